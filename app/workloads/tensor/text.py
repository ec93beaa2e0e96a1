"""A tensor as text, by sample and channel."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from app.core.packing import Array
from app.files.atomic import replacing


def element_text(value: np.generic) -> str:
    """The shortest text that reads back as the same element."""
    return str(value).removesuffix(".0")


def lines(values: Array) -> Iterator[str]:
    """Tabs part the columns, so that a spreadsheet gives each element a cell."""
    for sample, channel in np.ndindex(values.shape[:2]):
        gap = "\n" if sample or channel else ""
        yield f"{gap}# sample {sample}, channel {channel}\n"
        for row in values[sample, channel]:
            yield "\t".join(map(element_text, row)) + "\n"


def write_text(path: Path, values: Array) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(lines(values))
