"""Turning the visible part of a matrix into the bytes of a heatmap, off the GUI thread."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from app.core.packing import Array

Scale = Literal["diverging", "sequential", "grey"]
BLANK = 255  # the level of a cell that is NaN, or not computed yet
MOST_NUMBERS = 1024  # with more cells than this in sight, none is large enough for its number
WASHED_OUT = 25  # a typical cell this many times under the largest would have next to no colour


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

    def thinned(self, most: tuple[int, int]) -> tuple[Array, Array]:
        """At most so many of its rows and columns."""
        return spaced(self.top, self.bottom, most[0]), spaced(self.left, self.right, most[1])


def one_cell(row: int, column: int) -> Region:
    return Region(row, column, row + 1, column + 1)


def spaced(start: int, stop: int, most: int) -> Array:
    return np.arange(start, stop, math.ceil((stop - start) / max(most, 1)))


@dataclass(frozen=True)
class Shade:
    levels: Array  # uint8, (rows, columns), with a last axis of RGB or RGBA for a picture
    shape: tuple[int, int]  # of the whole matrix
    region: Region  # the part that `levels` covers
    low: float
    high: float
    scale: Scale
    numbers: Array | None  # the values in `region`, if they are few
    knee: float = 0.0  # if given, colours follow the logarithm of sizes above this
    zero: bool = False  # every cell in `region` is 0

    def share(self, value: float) -> float:
        """How far along the colour scale a value lies."""
        low, at, high = (float(_bent(each, self.knee)) / 2 for each in (self.low, value, self.high))
        return (at - low) / (high - low or 1)

    def landmarks(self) -> list[float]:
        """The values that a colour bar names, the most important first."""
        values = [self.high, self.low, *[0.0] * (self.low == -self.high)]
        if self.knee:
            reach = max(self.high, -self.low)
            half = 10.0 ** round((math.log10(self.knee) + math.log10(reach)) / 2)
            values += [value for value in (half, -half) if self.low < value < self.high]
        return values


def _bent(values: Any, knee: float) -> Any:
    return np.arcsinh(values / knee) if knee else values


def knee_of(values: Array) -> float:
    """For values that a few large ones would wash out, where a log scale should start. Else 0."""
    sizes = np.abs(values.ravel()[:: 1 + values.size // 4096 | 1].astype(np.float64))
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
    reach = limits_of(values, "diverging")[1]
    if not sizes.size or sizes[sizes.size // 2] > reach / WASHED_OUT:
        return 0.0
    return max(float(sizes[sizes.size // 10]), reach * 1e-20)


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
    knee: float | None = 0.0,
    region: Region | None = None,
    most: tuple[int, int] = (512, 512),
    done: int | None = None,
) -> Shade:
    """`region` of a (rows, columns) or (rows, columns, 3) array, thinned to `most` cells.

    Only the first `done` cells, counted row by row, are shown. A `knee` of None is chosen here.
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
            y, x = part.thinned(most)
            cells[y[:, None] * columns + x >= done] = np.nan
        low, high = limits or limits_of(cells, scale)
        knee = knee_of(cells) if knee is None else knee
        numbers, zero = cells.copy() if few else None, not (cells.flat[0] or cells.any())
        if knee:
            cells = _bent(cells.astype(np.float64), knee)
        first, last = _bent(low, knee), _bent(high, knee)
        step = float(last / 2 - first / 2) / 127 or 1.0  # halved, so that it cannot overflow
        cells /= step
        cells -= float(first) / step - 0.5
        np.clip(cells, 0, BLANK - 1, out=cells)
        np.copyto(cells, BLANK, where=np.isnan(cells))
    levels = cells.astype(np.uint8)
    return Shade(levels, (rows, columns), part, low, high, scale, numbers, knee, zero)
