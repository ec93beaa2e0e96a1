"""Launching float32 products on tensor cores: pack the operands, multiply, settle any doubts."""

import math
from typing import Any

from gpu import runtime
from gpu.matrix.views import bands, corner, strides
from gpu.runtime import DeviceArray
from gpu.tensor import allocate, clear

ROUNDED = "matrix/tensor_cores.cu"
SPLIT = "matrix/split_operands.cu"
WARPGROUPS = "matrix/warpgroups.cu"
_PACK = "matrix/pack.cu"

# As in slabs.cuh and pack.cu.
TILE, PATCH, LINE_BYTES = 128, 64, 128
_STAGE_BYTES = 2 * TILE * LINE_BYTES
_MULTIPLICATIONS = 2**33  # what a slow multiprocessor does in a fraction of a second


def slab_depth(half: bool, split: bool) -> int:
    """The numbers that a slab holds of each line."""
    return LINE_BYTES // ((2 if half else 4) * (2 if split else 1))


class TensorProduct:
    """c = a b for float32 views of at most m x k and k x n, by the kernel in `file`."""

    def __init__(self, file: str, m: int, n: int, k: int, *, half: bool, split: bool) -> None:
        self._file, self._half, self._split = file, half, split
        self._depth = PATCH * math.ceil(k / PATCH)
        lines = TILE * (_tiles(m) + _tiles(n))
        # Split float16 needs the room of split TF32, which takes over if its range is too small.
        self._packed = allocate(lines * self._depth * (8 if split else 2 if half else 4), "uint8")
        self._room = 16 + m * n // 4096  # settling this many costs a fraction of the product
        tallies = allocate(2 * lines + 1 + self._room, "int32")
        self._lines = tallies[: 2 * lines + 1]  # with the count of doubts, to clear them together
        self._doubts = tallies[2 * lines :] if half and split else None

    def __call__(self, a: DeviceArray, b: DeviceArray, c: DeviceArray) -> None:
        k, n = b.shape
        for rows in bands(len(a), n, k, _MULTIPLICATIONS):
            m = len(a[rows])
            operands = (m, n, k, corner(a[rows]), *strides(a), corner(b), *strides(b.T))
            output = (corner(c[rows]), strides(c)[0], self._doubts, self._room)
            self._multiply(operands, output, self._half)
            if self._doubts is not None:
                settle = runtime.kernel(_PACK, "settle_doubts", HALF=1, SPLIT=1)
                settle.launch(runtime.device().multiprocessors, 1024, *operands[1:], *output)
                self._multiply(operands, output, half=False)

    def _multiply(self, operands: tuple[Any, ...], output: tuple[Any, ...], half: bool) -> None:
        defines, (m, n) = {"HALF": int(half), "SPLIT": int(self._split)}, operands[:2]
        patches = TILE * (_tiles(m) + _tiles(n)) * self._depth // PATCH**2
        if half:
            clear(self._lines)
            find_largest = runtime.kernel(_PACK, "find_largest", **defines)
            find_largest.launch(patches, 256, *operands, self._lines)
        pack = runtime.kernel(_PACK, "pack", **defines)
        pack.launch(patches, 256, *operands, self._lines, self._packed, self._doubts, self._room)

        blocks, threads, shared = _tiles(m) * _tiles(n), 128, 3 * _STAGE_BYTES
        if self._file == WARPGROUPS:
            blocks = min(blocks, runtime.device().multiprocessors)
            threads, shared = 384, 6 * _STAGE_BYTES + 1024  # the ring starts at a multiple of 1,024
        slabs = (self._depth // slab_depth(half, self._split), self._packed, self._lines)
        product = runtime.kernel(self._file, "product", **defines)
        product.launch(blocks, threads, m, n, *slabs, *output, shared=shared)


def _tiles(lines: int) -> int:
    return math.ceil(lines / TILE)
