"""The compiled loops of numba_job.py."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit

from app.core.packing import Array
from app.workloads.ransac.trials import pick
from gpu.ransac.search import ATTEMPTS, DROPPED, LEVEL_BITS, LEVELS

STRIP = 256  # points evaluated at once
NEGLIGIBLE = 1e-290  # a squared length too small to reflect along
ROUNDING = 1e-13  # more than float64 can lose, as a share of the sizes of a curve's terms

Function = TypeVar("Function", bound=Callable[..., Any])
compiled: Callable[[Function], Function] = njit(
    nogil=True, cache=True, error_model="numpy", fastmath={"contract"}
)
_pick = compiled(pick)


@compiled
def fit_trials(
    x: Array, y: Array, widths: Array, spares: Array, sample: int, seed: int, first: int,
    curves: Array,
) -> None:  # fmt: skip
    word, terms = np.uint64, curves.shape[1]
    columns, taken = np.empty((terms + 1, sample)), np.empty(terms)
    for trial in range(len(curves)):
        for slot in range(sample):
            for attempt in range(ATTEMPTS + terms):
                if attempt < ATTEMPTS:
                    point = np.int64(
                        _pick(
                            word(seed), word(first + trial), word(slot), word(attempt), word(len(x))
                        )
                    )
                else:
                    point = np.int64(spares[attempt - ATTEMPTS])
                repeated = False
                if slot < terms:
                    taken[slot] = x[point]
                    for earlier in range(slot):
                        repeated |= taken[earlier] == x[point]
                if not repeated:
                    break
            power = 1 / widths[point] if len(widths) else 1.0
            columns[terms, slot] = y[point] * power
            for k in range(terms):
                columns[k, slot] = power
                power *= x[point]

        for j in range(terms):
            squares = 0.0
            for i in range(j, sample):
                squares += columns[j, i] * columns[j, i]
            if squares < NEGLIGIBLE:
                continue
            diagonal = -math.copysign(math.sqrt(squares), columns[j, j])
            columns[j, j] -= diagonal
            factor = 1 / (diagonal * columns[j, j])
            for k in range(j + 1, terms + 1):
                along = 0.0
                for i in range(j, sample):
                    along += columns[j, i] * columns[k, i]
                along *= factor
                for i in range(j, sample):
                    columns[k, i] += along * columns[j, i]
            columns[j, j] = diagonal
        for j in range(terms - 1, -1, -1):
            rest = columns[terms, j]
            for k in range(j + 1, terms):
                rest -= columns[k, j] * curves[trial, k]
            curves[trial, j] = rest / columns[j, j]


@compiled
def count_strip(
    x: Array, y: Array, widths: Array, start: int, stop: int, tolerance: float, curve: Array,
    fitted: Array,
) -> int:  # fmt: skip
    """Inliers among at most STRIP points. One pass for each term lets every loop use SIMD."""
    first, size = np.uint64(start), np.uint64(stop - start)  # unsigned: no test for index < 0
    for i in range(size):
        fitted[i] = curve[-1]
    for k in range(len(curve) - 2, -1, -1):
        term = curve[k]
        for i in range(size):
            fitted[i] = fitted[i] * x[first + i] + term
    count = 0
    if len(widths):
        for i in range(size):
            count += abs(y[first + i] - fitted[i]) < tolerance * widths[first + i]
    else:
        for i in range(size):
            count += abs(y[first + i] - fitted[i]) < tolerance
    return count


@compiled
def level_of(tolerances: float) -> int:
    """A float's bits rise with its size, so their top few make a logarithmic scale."""
    bits = int(np.float64(abs(tolerances) + 1).view(np.int64)) - (1023 << 52)
    level = min(bits >> (52 - LEVEL_BITS), LEVELS // 2 - 1)
    return LEVELS // 2 - 1 - level if tolerances < 0 else LEVELS // 2 + level


@compiled
def find_cells(
    x: Array, y: Array, widths: Array, start: int, stop: int, leader: Array, tolerance: float,
    centres: Array, cells: Array, sizes: Array, slab_widths: Array,
) -> None:  # fmt: skip
    slabs = len(slab_widths)
    for point in range(start, stop):
        fitted = 0.0
        for k in range(len(leader) - 1, -1, -1):
            fitted = fitted * x[point] + leader[k]
        height, cell = (y[point] - fitted) / tolerance, slabs * LEVELS
        if abs(x[point]) <= 1 and math.isfinite(height):
            slab = min(int((x[point] + 1) * (slabs // 2)), slabs - 1)
            cell = slab * LEVELS + level_of(height - centres[slab])
            width = widths[point] if len(widths) else 1.0
            slab_widths[slab, 0] = min(slab_widths[slab, 0], width)
            slab_widths[slab, 1] = max(slab_widths[slab, 1], width)
        cells[point] = cell
        sizes[cell] += 1


@compiled
def sort_points(
    x: Array, y: Array, widths: Array, start: int, stop: int, cells: Array, places: Array,
    sorted_x: Array, sorted_y: Array, sorted_widths: Array,
) -> None:  # fmt: skip
    for point in range(start, stop):
        place = places[cells[point]]
        places[cells[point]] += 1
        sorted_x[place], sorted_y[place] = x[point], y[point]
        if len(widths):
            sorted_widths[place] = widths[point]


@compiled
def count_trials(
    x: Array, y: Array, widths: Array, tolerance: float, leader: Array, starts: Array,
    slab_widths: Array, centres: Array, best: int, curves: Array, counts: Array,
) -> int:  # fmt: skip
    """Count, or drop, each trial. With no `starts` the points are unsorted. Returns tests made."""
    slabs = len(slab_widths)
    terms, half, tested = curves.shape[1], 1 / max(slabs, 1), 0
    fitted, offset, series = np.empty(STRIP), np.empty(terms), np.empty(terms)
    edges = np.empty((2 * slabs + 1, 2), np.int64)  # stretches of points that must be tested
    for trial in range(len(curves)):
        curve, most, doubt = curves[trial], len(x), 0.0
        for k in range(terms):
            offset[k] = (curve[k] - leader[k]) / tolerance
            doubt += ROUNDING * (abs(curve[k]) + abs(leader[k])) / tolerance
        bounded = len(starts) > 0 and doubt < 1e30
        edges[0, 0], edges[0, 1], edge_count = starts[-2] if bounded else 0, len(x), 1

        for slab in range(slabs if bounded else 0):
            if most <= best:
                break
            row, middle, radius = slab * LEVELS, (2 * slab + 1) * half - 1, 0.0
            if starts[row] == starts[row + LEVELS]:
                continue
            for k in range(terms):  # the offset's Taylor series about the middle of the slab
                series[k] = offset[k]
            for j in range(terms - 1):
                for k in range(terms - 2, j - 1, -1):
                    series[k] += series[k + 1] * middle
            for k in range(terms - 1, 0, -1):
                radius = (radius + abs(series[k])) * half
            height = series[0] - centres[slab]
            radius = radius + doubt + ROUNDING * abs(centres[slab])
            low, high = height - radius, height + radius
            narrow = slab_widths[slab, 0] * (1 - ROUNDING)
            wide = slab_widths[slab, 1] * (1 + ROUNDING)
            start, end = starts[row + level_of(low - wide)], starts[row + level_of(high + wide) + 1]
            most -= starts[row + LEVELS] - starts[row] - (end - start)
            first, last = level_of(high - narrow) + 1, level_of(low + narrow)
            if first < last:  # the cells between are wholly inside the band
                edges[edge_count, 0], edges[edge_count, 1] = start, starts[row + first]
                start, edge_count = starts[row + last], edge_count + 1
            edges[edge_count, 0], edges[edge_count, 1] = start, end
            edge_count += 1

        for edge in range(edge_count):
            at, end = edges[edge, 0], edges[edge, 1]
            while at < end and most > best:
                stop = min(at + STRIP, end)
                most -= stop - at - count_strip(x, y, widths, at, stop, tolerance, curve, fitted)
                tested, at = tested + stop - at, stop
        counts[trial] = most if most > best else DROPPED
        best = max(best, most)
    return tested
