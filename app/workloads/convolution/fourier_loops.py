"""Fourier transforms of tiles in Numba. Two tiles travel as the real and imaginary parts of one.

A tile is (2, side, side + LANES): the spare columns keep its rows in different cache sets. A vector
holds neighbouring columns, so a transform runs down the columns, transposes, and runs down again.
Frequencies come out in a shuffled order, and the inverse expects the same.
"""

import numpy as np
from numba import prange

from app.core.packing import Array
from app.core.vectors import load, splat, store
from app.workloads.convolution.compiled import parallel, read_row, serial, write_row

LANES = 16
FORWARD, INVERSE = np.False_, np.True_  # plain constants would each be compiled for
SIZE_BITS = 0x7FFFFFFF
HUGE_BITS = int(np.float32(1e6).view(np.int32))  # beyond any picture's range
DWARFED_BITS = 8 << 23  # taken from a float's bits, this divides it by 256


@serial
def _columns(tile: Array, roots: Array, inverse: np.bool_, width: int) -> None:
    """Radix-2 butterflies, on the first `width` columns."""
    _, side, pitch = tile.shape
    imaginary = side * pitch
    for strip in range(0, width, LANES):
        half = 1 if inverse else side // 2
        while 0 < half < side:
            turn = side // 2 // half
            for k in range(half):
                cos, sin = splat(roots[0, k * turn], LANES), splat(roots[1, k * turn], LANES)
                a = k * pitch + strip
                for _ in range(turn):
                    b = a + half * pitch
                    ar, ai = load(tile, a, LANES), load(tile, a + imaginary, LANES)
                    br, bi = load(tile, b, LANES), load(tile, b + imaginary, LANES)
                    if inverse:
                        br, bi = br * cos - bi * sin, br * sin + bi * cos
                    dr, di = ar - br, ai - bi
                    if not inverse:
                        dr, di = dr * cos + di * sin, di * cos - dr * sin
                    store(tile, a, ar + br)
                    store(tile, a + imaginary, ai + bi)
                    store(tile, b, dr)
                    store(tile, b + imaginary, di)
                    a += 2 * half * pitch
            half = half * 2 if inverse else half // 2


@serial
def _transform(tile: Array, roots: Array, inverse: np.bool_, width: int) -> None:
    """Forwards, columns past `width` are zero. Backwards, they are not wanted."""
    side = np.uintp(tile.shape[1])  # an unsigned index needs no test for being negative
    _columns(tile, roots, inverse, tile.shape[1] if inverse else width)
    for part in range(2):
        for y in range(side):
            for x in range(y):
                tile[part, y, x], tile[part, x, y] = tile[part, x, y], tile[part, y, x]
    _columns(tile, roots, inverse, width if inverse else tile.shape[1])


@serial
def _is_wild(values: Array) -> bool:
    """Whether some values would drown the others. A size's bits sort as it does, with NaN last."""
    largest, dwarfed = np.int32(0), 0
    for index in range(values.size):
        largest = max(largest, np.int32(np.float32(values.flat[index]).view(np.int32) & SIZE_BITS))
    for index in range(0, values.size, 13):
        size = np.float32(values.flat[index]).view(np.int32) & SIZE_BITS
        dwarfed += int(0 < size < largest - DWARFED_BITS)
    return bool(largest > HUGE_BITS or dwarfed * 13 * 32 > values.size)


@serial
def _transform_kernel(tile: Array, kernel: Array, roots: Array) -> None:
    for index in range(0, tile.size, LANES):
        store(tile, index, splat(0, LANES))
    for y in range(kernel.shape[0]):
        for x in range(kernel.shape[1]):
            tile[0, y, x] = kernel[y, x]
    _transform(tile, roots, FORWARD, kernel.shape[1])


@serial
def _transform_pair(
    tile: Array, input: Array, channel: int, corners: Array, rows: Array, columns: Array, left: int,
    roots: Array,
) -> bool:  # fmt: skip
    """`corners` holds each tile's image, row and column. Returns whether they are wild."""
    side = tile.shape[1]
    for half in range(2):
        plane, top = input[corners[half, 0], channel], corners[half, 1]
        for y in range(side):
            row = rows[top + y] if top + y < len(rows) else -1
            read_row(tile[half, y][:side], plane, row, columns, corners[half, 2], left)
    wild = input.itemsize > 1 and _is_wild(tile)
    _transform(tile, roots, FORWARD, side)
    return wild


@parallel
def transform(
    spectra: Array, kernel_spectra: Array, wild: Array, input: Array, kernels: Array, pairs: Array,
    rows: Array, columns: Array, left: int, roots: Array,
) -> None:  # fmt: skip
    """Every channel of each pair of tiles, and any kernels."""
    channels = input.shape[1]
    count = len(pairs) * channels
    for task in prange(count + len(kernels)):
        index = np.intp(task)
        if index < count:
            wild[index] = _transform_pair(
                spectra[index], input, index % channels, pairs[index // channels], rows, columns,
                left, roots,
            )  # fmt: skip
        else:
            _transform_kernel(kernel_spectra[index - count], kernels[index - count], roots)


@serial
def _correlate(sums: Array, tiles: Array, kernels: Array) -> None:
    """The sum over channels of each tile times the conjugate of its kernel."""
    half = sums.size // 2
    for index in range(0, half, LANES):
        real = imaginary = splat(0, LANES)
        for channel in range(len(tiles)):
            at = channel * 2 * half + index
            tr, ti = load(tiles, at, LANES), load(tiles, at + half, LANES)
            kr, ki = load(kernels, at, LANES), load(kernels, at + half, LANES)
            real, imaginary = real + tr * kr + ti * ki, imaginary + ti * kr - tr * ki
        store(sums, index, real)
        store(sums, index + half, imaginary)


@serial
def _finish_pair(
    task: np.intp, output: Array, sums: Array, spectra: Array, kernels: Array, pairs: Array,
    roots: Array, bias: Array, strides: tuple[int, int, int], valid: tuple[int, int], groups: int,
    end: int,
) -> None:  # fmt: skip
    _, filters, _, width = output.shape
    pair, filter, channels = task // filters, task % filters, len(kernels) // filters
    first = (pair * groups + filter * groups // filters) * channels
    _correlate(sums, spectra[first : first + channels], kernels[filter * channels :])
    _transform(sums, roots, INVERSE, valid[1])
    for half in range(2):
        image, top, left = pairs[pair, half, 0], pairs[pair, half, 1], pairs[pair, half, 2]
        for y in range(top, min(top + valid[0], end)):
            at = image * strides[0] + filter * strides[1] + (y * width + left) * strides[2]
            target = output[image, filter, y][left : left + valid[1]]
            write_row(target, sums[half, y - top], bias, at, strides[2])


@parallel
def finish(
    output: Array, products: Array, spectra: Array, kernels: Array, pairs: Array, roots: Array,
    bias: Array, strides: tuple[int, int, int], valid: tuple[int, int], groups: int, end: int,
) -> None:  # fmt: skip
    """Multiply, transform back and write out, for every filter and each pair of tiles."""
    for task in prange(len(pairs) * output.shape[1]):
        _finish_pair(
            np.intp(task), output, products[task], spectra, kernels, pairs, roots, bias, strides,
            valid, groups, end,
        )  # fmt: skip
