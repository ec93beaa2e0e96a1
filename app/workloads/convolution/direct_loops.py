"""The direct sum in Numba: six filters by a run of pixels stay in vector registers.

At a stride of 1, a padded plane can be taken as one long row. The sums whose windows wrap round
its edge are dropped.
"""

import llvmlite.binding
import numpy as np
from numba import prange

from app.core.packing import Array
from app.core.vectors import load, splat, store
from app.workloads.convolution.compiled import parallel, read_row, serial, write_row

FILTERS = 6
# Six such vectors, and one of inputs, all but fill the registers.
PIXELS = 64 if llvmlite.binding.get_host_cpu_features().get("avx512f") else 16


@parallel
def pad(padded: Array, planes: Array, rows: Array, columns: Array, left: int) -> None:
    width = len(columns)
    for task in prange(len(planes) * len(rows)):
        plane, y = divmod(np.intp(task), len(rows))
        target = padded[plane][y * width : (y + 1) * width]
        read_row(target, planes[plane], rows[y], columns, 0, left)


@serial
def _multiply(sums: Array, padded: Array, corner: int, offsets: Array, weights: Array) -> None:
    """Where there are under six filters, the last stands in for the missing ones."""
    last = len(weights) - 1
    w0, w1, w2 = weights[0], weights[min(1, last)], weights[min(2, last)]
    w3, w4, w5 = weights[min(3, last)], weights[min(4, last)], weights[min(5, last)]
    s0 = s1 = s2 = s3 = s4 = s5 = splat(0, PIXELS)
    for term in range(len(offsets)):
        values = load(padded, corner + offsets[term], PIXELS)
        s0 = s0 + splat(w0[term], PIXELS) * values
        s1 = s1 + splat(w1[term], PIXELS) * values
        s2 = s2 + splat(w2[term], PIXELS) * values
        s3 = s3 + splat(w3[term], PIXELS) * values
        s4 = s4 + splat(w4[term], PIXELS) * values
        s5 = s5 + splat(w5[term], PIXELS) * values
    for index, each in enumerate((s0, s1, s2, s3, s4, s5)):
        store(sums, index * PIXELS, each)


@serial
def _tasks(
    output: Array, sums: Array, padded: Array, offsets: Array, weights: Array, bias: Array,
    strides: tuple[int, int, int], first: int, rows: int, width: int, thread: np.intp, threads: int,
) -> None:  # fmt: skip
    """One thread's share. Its tasks take the same pixels in turn, which stay in its cache."""
    images, _, _, out_width = output.shape
    groups, group_filters, _ = weights.shape
    places = (rows - 1) * width + out_width
    runs, blocks = -(-places // PIXELS), -(-group_filters // FILTERS)
    count, group_size = images * groups * runs * blocks, padded.size // (images * groups)
    for task in range(count * thread // threads, count * (thread + 1) // threads):
        low, start = task % blocks * FILTERS, task // blocks % runs * PIXELS
        image, group = divmod(task // blocks // runs, groups)
        block = weights[group][low : low + FILTERS]
        _multiply(sums, padded, (image * groups + group) * group_size + start, offsets, block)
        for y in range(start // width, min((start + PIXELS - 1) // width + 1, rows)):
            left, right = max(start - y * width, 0), min(start + PIXELS - y * width, out_width)
            for index in range(len(block) if left < right else 0):
                filter, pixel = group * group_filters + low + index, (first + y) * out_width + left
                at = image * strides[0] + filter * strides[1] + pixel * strides[2]
                target = output[image, filter, first + y][left:right]
                write_row(target, sums[index][y * width + left - start :], bias, at, strides[2])


@parallel
def convolve(
    output: Array, sums: Array, padded: Array, offsets: Array, weights: Array, bias: Array,
    strides: tuple[int, int, int], first: int, rows: int, width: int, threads: int,
) -> None:  # fmt: skip
    for thread in prange(threads):
        _tasks(
            output, sums[thread], padded, offsets, weights, bias, strides, first, rows, width,
            np.intp(thread), threads,
        )  # fmt: skip
