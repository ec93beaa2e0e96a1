"""The points in sight: as dots, or if there are many, as an image of their density."""

from functools import cached_property

import numpy as np

from app.core.host import spread
from app.core.packing import Array
from app.workloads.ransac.polynomial import CHUNK
from app.workloads.ransac.snapshot import DENSITY_LEVELS, NOTHING, Focus, InSight, Span
from app.workloads.ransac.thinning import some_of

MOST_DOTS = 5000
MOST_IN_A_GLIMPSE = 150_000  # points binned for a picture that will soon be replaced
CELL = 2  # device pixels across one cell of the image


class Scene:
    def __init__(self, x: Array, y: Array) -> None:
        self._x, self._y = x, y

    @cached_property
    def _glimpse(self) -> tuple[Array | slice, Array, Array]:
        some = some_of(len(self._x), MOST_IN_A_GLIMPSE)
        return some, self._x[some], self._y[some]

    def in_sight(
        self, inside: Array, window: tuple[Span, Span], focus: Focus, *, lasting: bool
    ) -> InSight:
        """A picture that is not `lasting` is made from some of the points, if they fill it."""
        x, y, size = self._x, self._y, len(self._x)
        if not lasting and size > MOST_IN_A_GLIMPSE:
            some, some_x, some_y = self._glimpse
            seen = _within(some_x, some_y, window)
            if (count := int(np.count_nonzero(seen))) > MOST_DOTS:
                image = _image(some_x, some_y, inside[some], seen, window, focus)
                return InSight(window, NOTHING, NOTHING, image, size - count * size // len(seen))
        seen = _within(x, y, window)
        count = int(np.count_nonzero(seen))
        if count < size / 8 or count <= MOST_DOTS:
            few = np.flatnonzero(seen)
            x, y, inside, seen = x[few], y[few], inside[few], seen[few]
        if count <= MOST_DOTS:
            inliers, outliers = (x[inside], y[inside]), (x[~inside], y[~inside])
            return InSight(window, inliers, outliers, None, size - count)
        image = _image(x, y, inside, seen, window, focus)
        return InSight(window, NOTHING, NOTHING, image, size - count)


def _within(x: Array, y: Array, window: tuple[Span, Span]) -> Array:
    (left, right), (bottom, top) = window
    seen = np.zeros(len(x), bool)
    for start in range(0, len(x), 4 * CHUNK):
        part = slice(start, start + 4 * CHUNK)
        if (across := (x[part] >= left) & (x[part] < right)).any():
            seen[part] = across & (y[part] >= bottom) & (y[part] < top)
    return seen


def _image(
    x: Array, y: Array, inside: Array, seen: Array, window: tuple[Span, Span], focus: Focus
) -> Array:
    (left, right), (bottom, top) = window
    columns, rows = max(focus.width // CELL, 1), max(focus.height // CELL, 1)

    @np.errstate(all="ignore")
    def tally(start: int, stop: int) -> Array:
        cells = np.empty(stop - start, np.intp)
        for at in range(start, stop, CHUNK):
            part = slice(at, min(at + CHUNK, stop))
            cell = ((y[part] - bottom) * (rows / (top - bottom))).astype(np.int32) * columns
            cell += ((x[part] - left) * (columns / (right - left))).astype(np.int32)
            # Slot 0 takes the points out of sight, and each cell has a pair of slots after it.
            cells[at - start : part.stop - start] = (2 * cell + 1 + inside[part]) * seen[part]
        return np.bincount(cells, minlength=2 * rows * columns + 1)[1 : 2 * rows * columns + 1]

    counts = sum(spread(tally, len(x), 500_000), np.zeros(1, np.float32)).reshape(rows, columns, 2)
    outliers, inliers = _widened(counts[..., 0]), _widened(counts[..., 1])
    total = outliers + inliers
    levels = np.ceil(np.sqrt(total / (total.max() + 1)) * DENSITY_LEVELS)
    levels += np.float32(DENSITY_LEVELS) * (inliers * 2 > outliers)
    return np.asarray(levels, np.uint8)


def _widened(counts: Array) -> Array:
    """Each point covers two cells each way, as a dot would, so that a thin curve shows."""
    counts = counts.astype(np.float32)
    counts[1:] += counts[:-1]
    counts[:, 1:] += counts[:, :-1]
    return counts
