"""The Tensor tab's settings."""

from typing import Literal

from app.core.settings import Settings, choice, slider

Fill = Literal["count", "zeros", "random"]


class Example(Settings):
    samples: int = slider(
        2, low=1, high=4096, span=(1, 8), help="N: samples in the batch. It varies slowest."
    )
    channels: int = slider(3, low=1, high=4096, span=(1, 8), help="C: channels in each sample.")
    height: int = slider(4, low=1, high=4096, span=(1, 32), help="H: rows in each channel.")
    width: int = slider(
        5, low=1, high=4096, span=(1, 32), help="W: columns, which lie side by side in memory."
    )
    dtype: Literal["float32", "int32"] = choice(
        "float32", label="type", help="The type of each element. Both take 4 bytes."
    )
    fill: Fill = choice(
        "count", label="first values", help="What it starts with. A count is each cell's offset."
    )
    seed: int = slider(
        0, low=0, high=2**31 - 1, span=(0, 100), more=True, help="Picks the random values."
    )


class Copying(Settings):
    copy_size: int | None = slider(
        None,
        low=4,
        high=2**30,
        log=True,
        unit="bytes",
        help="How much each bar copies, rounded up to whole elements. Auto is the tensor's size.",
    )
