"""The Matrix tab's settings."""

from typing import Literal

from app.core.settings import Settings, choice, slider

MOST_SIDE = 2**24
MOST_ENTRIES = 2**28  # in one matrix, so that a kernel's 32-bit offsets cannot overflow

Fill = Literal["random", "integers", "identity", "zero", "positive", "mixed", "dependent", "huge"]
Operation = Literal[
    "product", "block", "matrix-vector", "rank-one", "add", "subtract", "copy", "norm", "qr"
]
Tiles = Literal[
    "auto", "per-element", "coalesced", "shared-tiles", "register-tiles", "warp-tiles", "tf32"
]


def _side(default: int | None, help: str) -> int:
    side: int = slider(default, low=1, high=MOST_SIDE, span=(1, 4096), log=True, help=help)
    return side


class Example(Settings):
    size: int = _side(8, "Rows of A, after any transpose. The sizes left on auto follow it.")
    inner: int | None = _side(None, "Terms in each sum: the columns of A, and the rows of B.")
    columns: int | None = _side(None, "Columns of the result.")
    fill_a: Fill = choice(
        "random",
        label="A holds",
        help="A's entries. Mixed ones span 16 powers of ten, dependent columns repeat each other, "
        "and the squares of huge ones overflow.",
    )
    fill_b: Fill = choice("random", label="others hold", help="The other operands' entries.")
    seed: int = slider(
        0, low=0, high=2**32 - 1, span=(0, 100), more=True, help="Picks the random entries."
    )


class Method(Settings):
    operation: Operation = choice("product", help="What to work out.")
    transpose: Literal["neither", "A", "B", "both"] = choice(
        "neither", help="The operands to read as their transposes. No copy is made."
    )
    tiles: Tiles = choice(
        "auto",
        label="play tiles of",
        help="The kernel whose reads playback shows, with or without a GPU. Auto is the one that "
        "it runs on.",
    )
    alpha: float = slider(
        1.0, low=-1e30, high=1e30, span=(-4, 4), help="α, which scales the product."
    )
    beta: float = slider(1.0, low=-1e30, high=1e30, span=(-4, 4), help="β, which scales the old y.")
    block_row: int = slider(
        2, low=0, high=MOST_SIDE, span=(0, 16), more=True, help="The block's first row in C."
    )
    block_column: int = slider(
        3, low=0, high=MOST_SIDE, span=(0, 16), more=True, help="The block's first column in C."
    )
    precision: Literal["float32", "float64"] = choice(
        "float32", more=True, help="The type of every entry."
    )
