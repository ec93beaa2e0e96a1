"""The convolution tab's settings."""

from typing import Annotated, Any, Literal

from pydantic import PlainValidator

from app.core.settings import AUTO, Settings, choice, slider, toggle

SAME = "same"
MOST_PADDING = 4096


def _wholes(*counts: int, word: str | None = None) -> PlainValidator:
    """Reads one whole number, or as many as one of `counts` says, or else `word`."""

    def read(value: Any) -> Any:
        if word and (value is None or str(value).strip().lower() in (word, AUTO, "")):
            return word if str(value).strip().lower() == word else None
        parts = (
            value.lower().replace("x", ",").replace("×", ",").split(",")
            if isinstance(value, str)
            else value
        )
        try:
            numbers = [
                float(part) for part in (parts if isinstance(parts, list | tuple) else [parts])
            ]
        except (TypeError, ValueError, OverflowError):
            numbers = []
        if len(numbers) not in (1, *counts) or not all(each.is_integer() for each in numbers):
            several = " or ".join(map(str, counts))
            otherwise = f', or "{word}"' if word else ""
            raise ValueError(f"it takes one whole number, or {several} with commas{otherwise}")
        return int(numbers[0]) if len(numbers) == 1 else tuple(map(int, numbers))

    return PlainValidator(read)


PerAxis = Annotated[int | tuple[int, ...], _wholes(2)]
Padding = Annotated[int | tuple[int, ...] | str | None, _wholes(2, 4, word=SAME)]
KernelName = Literal[
    "identity", "box", "gaussian", "sharpen", "sobel-x", "sobel-y", "laplacian", "emboss", "random"
]


def pair(value: int | tuple[int, ...]) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[1])


class Example(Settings):
    content: Literal["picture", "random"] = choice(
        "picture", more=True, help="An 8-bit picture, or random numbers from 0 to 5."
    )
    size: PerAxis = slider(
        48, low=1, high=32_768, span=(4, 4096), log=True,
        help="Height and width of the input: N, or H,W.",
    )  # fmt: skip
    channels: int = slider(
        1, low=1, high=8192, span=(1, 512), log=True, help="Channels of the input."
    )
    batch: int = slider(
        1, low=1, high=4096, span=(1, 64), log=True, more=True, help="Images convolved at once."
    )


class Layer(Settings):
    kernel: KernelName = choice(
        "sobel-x",
        help="A named kernel, which works on each channel, or random weights from 0 to 15.",
    )
    kernel_size: PerAxis = slider(
        3, low=1, high=501, span=(1, 63), help="Height and width of the kernel: N, or H,W."
    )
    filters: int | None = slider(
        None, low=1, high=8192, span=(1, 512), log=True,
        help="Channels of the output, for random weights. Auto is as many as the input has.",
    )  # fmt: skip
    stride: PerAxis = slider(
        1, low=1, high=1024, span=(1, 8), help="Step from one window to the next: N, or H,W."
    )
    padding: Padding = slider(
        None, low=0, high=MOST_PADDING, span=(0, 16),
        help="Rows and columns added around the input: N, H,W, T,L,B,R or same. "
        "Auto is same for a named kernel, and otherwise 0.",
    )  # fmt: skip
    dilation: PerAxis = slider(
        1, low=1, high=1024, span=(1, 8), help="Step between a window's taps: N, or H,W."
    )
    border: Literal["auto", "zero", "reflect", "repeat"] = choice(
        "auto",
        more=True,
        help="What the padding holds. Auto reflects for a named kernel, and is otherwise zero.",
    )
    groups: int | None = slider(
        None, low=1, high=65_536, span=(1, 64), more=True,
        help="Sets of channels that are convolved apart. Auto is what the weights' shape implies.",
    )  # fmt: skip
    random_bias: Literal["none", "channel", "element"] = choice(
        "none", more=True, help="A bias from 0 to 15, for each output channel or each element."
    )
    flip: bool = toggle(
        False, more=True, label="flip the kernel",
        help="Turn the kernel half round, for a true convolution in place of cross-correlation.",
    )  # fmt: skip
    depth: Literal["auto", "float32"] = choice(
        "auto",
        more=True,
        help="Auto keeps an 8-bit picture in 8 bits, where no result can leave 0 to 255.",
    )
    seed: int = slider(
        0, low=0, high=2**32 - 1, span=(0, 100), more=True, help="Seed of all that is random."
    )
