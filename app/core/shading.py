"""Turning the visible part of a matrix into the bytes of a heatmap, off the GUI thread."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.core.packing import Array

Scale = Literal["diverging", "sequential", "grey"]
BLANK = 255  # the level of a cell that is NaN, or not computed yet
MOST_NUMBERS = 1024  # with more cells than this in sight, none is large enough for its number


@dataclass(frozen=True)
class Region:
    """Cells from `top` up to `bottom`, and from `left` up to `right`."""

    top: int
    left: int
    bottom: int
    right: int

    def within(self, rows: int, columns: int) -> "Region":
        """The part that lies inside the matrix, or the whole matrix if none does."""
        top, left = max(self.top, 0), max(self.left, 0)
        bottom, right = min(self.bottom, rows), min(self.right, columns)
        inside = top < bottom and left < right
        return Region(top, left, bottom, right) if inside else Region(0, 0, rows, columns)


@dataclass(frozen=True)
class Shade:
    levels: Array  # uint8, (rows, columns), with a last axis of RGB or RGBA for a picture
    shape: tuple[int, int]  # of the whole matrix
    region: Region  # the part that `levels` covers
    low: float
    high: float
    scale: Scale
    numbers: Array | None  # the values in `region`, if they are few


def limits_of(values: Array, scale: Scale) -> tuple[float, float]:
    """A colour range that holds the finite values. A diverging one is centred on zero."""
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    if not math.isfinite(high - low):
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if scale == "diverging":
        reach = max(-low, high) or 1.0
        return -reach, reach
    return (low, high) if low < high else (min(low, 0.0), max(high, 0.0) if low else 1.0)


def shade(
    matrix: Array,
    scale: Scale = "diverging",
    *,
    limits: tuple[float, float] | None = None,
    region: Region | None = None,
    most: tuple[int, int] = (512, 512),
    done: int | None = None,
) -> Shade:
    """`region` of a (rows, columns) or (rows, columns, 3) array, thinned to `most` cells.

    Only the first `done` cells, counted row by row, are shown.
    """
    rows, columns = matrix.shape[:2]
    part = (region or Region(0, 0, rows, columns)).within(rows, columns)
    down = math.ceil((part.bottom - part.top) / max(most[0], 1))
    across = math.ceil((part.right - part.left) / max(most[1], 1))
    seen = matrix[part.top : part.bottom : down, part.left : part.right : across]
    few = down == across == 1 and seen.ndim == 2 and seen.size <= MOST_NUMBERS
    with np.errstate(all="ignore"):
        wide = few or seen.itemsize > 4
        cells: Array = seen.astype(np.float64 if wide else np.float32, order="C")
        if done is not None and done < rows * columns:
            row = np.arange(part.top, part.bottom, down)[:, None]
            cells[row * columns + np.arange(part.left, part.right, across) >= done] = np.nan
        low, high = limits or limits_of(cells, scale)
        numbers = cells.copy() if few else None
        cells /= (high / 2 - low / 2) / 127 or 1.0  # halved, so that the range cannot overflow
        cells -= low / ((high / 2 - low / 2) / 127 or 1.0) - 0.5
        np.clip(cells, 0, BLANK - 1, out=cells)
        np.copyto(cells, BLANK, where=np.isnan(cells))
    return Shade(cells.astype(np.uint8), (rows, columns), part, low, high, scale, numbers)
