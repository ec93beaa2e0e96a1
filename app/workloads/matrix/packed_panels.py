"""A float32 product on every core, built as a BLAS builds it: blocks for the caches, and tiles for
the registers. Each core takes the next block when it is free, so a slow one holds nobody up."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import as_strided

from app.core import host
from app.core.packing import Array
from app.core.register_tile import COLUMNS, ROWS, multiply
from app.core.vectors import aligned, load, store

HEIGHT, WIDTH, DEPTH = 1026, 256, 512  # of a block. Its part of B stays in a core's second cache.
LEAST_HEIGHT = 120  # a lower block would spend too much of its time on packing B


def _block(
    a: Array, b: Array, c: Array, pitch: int, left: int, width: int, panels: Array, sums: Array
) -> None:
    """`width` columns of a b, from `left` on. `c` is flat, with its rows `pitch` apart."""
    for first in range(0, len(b), DEPTH):
        depth = min(DEPTH, len(b) - first)
        offsets = np.arange(depth) * COLUMNS
        for term in range(depth):  # so that a tile reads its columns of B as one run of memory
            row = b[first + term, left : left + width]
            for x in range(0, width - COLUMNS + 1, COLUMNS):
                store(panels, x * depth + term * COLUMNS, load(row, x, COLUMNS))
            for x in range(width - width % COLUMNS, width):
                panels[(x - x % COLUMNS) * depth + term * COLUMNS + x % COLUMNS] = row[x]
        for top in range(0, len(a), ROWS):
            rows = a[top : top + ROWS]
            for x in range(0, width, COLUMNS):
                multiply(sums, panels, x * depth, offsets, rows, first)
                for y in range(len(rows)):
                    at = (top + y) * pitch + left + x
                    if x + COLUMNS > width:
                        for i in range(width - x):
                            c[at + i] = sums[y * COLUMNS + i] + (c[at + i] if first else 0)
                    elif first:
                        store(c, at, load(c, at, COLUMNS) + load(sums, y * COLUMNS, COLUMNS))
                    else:
                        store(c, at, load(sums, y * COLUMNS, COLUMNS))


_compiled = njit(nogil=True, cache=True, error_model="numpy")(_block)


def _bands(rows: int, across: int) -> Iterator[slice]:
    """They get lower towards the end, so that the cores finish together."""
    top = 0
    while top < rows:
        share = (rows - top) * across / (2 * host.cores())
        height = ROWS * math.ceil(min(max(share, LEAST_HEIGHT), HEIGHT) / ROWS)
        yield slice(top, top + height)
        top += height


def product(a: Array, b: Array, c: Array) -> None:
    a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)
    (m, n), pitch = c.shape, c.strides[0] // c.itemsize
    flat = as_strided(c, ((m - 1) * pitch + n,), (c.itemsize,))
    lefts = range(0, n, WIDTH)
    blocks = list(itertools.product(_bands(m, len(lefts)), lefts))
    waiting = iter(blocks)

    def work(_start: int, _stop: int) -> None:
        panels, sums = aligned(DEPTH * WIDTH), aligned(ROWS * COLUMNS)
        for band, left in waiting:
            width = min(WIDTH, n - left)
            _compiled(a[band], b, flat[band.start * pitch :], pitch, left, width, panels, sums)

    host.spread(work, len(blocks))
