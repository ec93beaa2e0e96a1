"""The direct sum in Numba: six filters by a run of pixels stay in vector registers.

At a stride of 1, a padded plane can be taken as one long row. The sums whose windows wrap round
its edge are dropped.
"""

import numpy as np
from numba import prange

from app.core import register_tile
from app.core.counters import peek, take_one
from app.core.packing import Array
from app.workloads.convolution.compiled import parallel, read_row, serial, write_row

FILTERS, PIXELS = register_tile.ROWS, register_tile.COLUMNS
PIECES_PER_THREAD = 8
COUNTER_PITCH = 16  # so that each thread's counter has a cache line to itself


@parallel
def pad(padded: Array, planes: Array, rows: Array, columns: Array, left: int) -> None:
    width = len(columns)
    for task in prange(len(planes) * len(rows)):
        plane, y = divmod(np.intp(task), len(rows))
        target = padded[plane][y * width : (y + 1) * width]
        read_row(target, planes[plane], rows[y], columns, 0, left)


@serial
def _next_piece(taken: Array, thread: np.intp, threads: int) -> int:
    """Its own come first, as its cache knows them. Then it helps slower cores. -1 is the end."""
    for other in range(thread, thread + threads):
        owner = other % threads
        if peek(taken, owner * COUNTER_PITCH) < PIECES_PER_THREAD:
            piece: int = take_one(taken, owner * COUNTER_PITCH)
            if piece < PIECES_PER_THREAD:
                return int(owner * PIECES_PER_THREAD + piece)
    return -1


@serial
def _tasks(
    output: Array, sums: Array, padded: Array, offsets: Array, weights: Array, bias: Array,
    strides: tuple[int, int, int], first: int, rows: int, width: int, taken: Array,
    thread: np.intp, threads: int,
) -> None:  # fmt: skip
    """One thread's work. A piece's tasks take the same pixels in turn, which stay in its cache."""
    images, _, _, out_width = output.shape
    groups, group_filters, _ = weights.shape
    places = (rows - 1) * width + out_width
    runs, blocks = -(-places // PIXELS), -(-group_filters // FILTERS)
    count, group_size = images * groups * runs * blocks, padded.size // (images * groups)
    pieces, pitch = threads * PIECES_PER_THREAD, padded.shape[1]
    latest = pitch - offsets[-1] % pitch - PIXELS  # a later run would read past its plane's end
    while True:
        piece = _next_piece(taken, thread, threads)
        if piece < 0:
            return
        for task in range(count * piece // pieces, count * (piece + 1) // pieces):
            low, start = task % blocks * FILTERS, min(task // blocks % runs * PIXELS, latest)
            image, group = divmod(task // blocks // runs, groups)
            block = weights[group][low : low + FILTERS]
            corner = (image * groups + group) * group_size + start
            register_tile.multiply(sums, padded, corner, offsets, block, 0)
            for y in range(max(start // width, 0), min((start + PIXELS - 1) // width + 1, rows)):
                left, right = max(start - y * width, 0), min(start + PIXELS - y * width, out_width)
                for index in range(len(block) if left < right else 0):
                    filter = group * group_filters + low + index
                    pixel = (first + y) * out_width + left
                    at = image * strides[0] + filter * strides[1] + pixel * strides[2]
                    target = output[image, filter, first + y][left:right]
                    write_row(target, sums[index][y * width + left - start :], bias, at, strides[2])


@parallel
def convolve(
    output: Array, sums: Array, padded: Array, offsets: Array, weights: Array, bias: Array,
    strides: tuple[int, int, int], first: int, rows: int, width: int, taken: Array, threads: int,
) -> None:  # fmt: skip
    for thread in prange(threads):
        _tasks(
            output, sums[thread], padded, offsets, weights, bias, strides, first, rows, width,
            taken, np.intp(thread), threads,
        )  # fmt: skip
