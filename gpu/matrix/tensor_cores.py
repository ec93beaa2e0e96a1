"""Launching float32 products on tensor cores: pack the operands, multiply, settle any doubts."""

import math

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
TUNE = {"CHUNK": 2, "CLUSTER": 1, "WIDE": 1, "TURNS": 0, "STAGES": 6, "WARP_COLUMNS": 64}


def slab_depth(half: bool, split: bool) -> int:
    """The numbers that a slab holds of each line."""
    return LINE_BYTES // ((2 if half else 4) * (2 if split else 1))


class _Packed:
    """Room for one operand's slabs, and for the scale of each line."""

    def __init__(self, lines: int, depth: int, bytes_each: int) -> None:
        self.depth = depth
        self.slabs = allocate(_whole(lines, 2 * TILE) * depth * bytes_each, "uint8")
        self.lines = allocate((_whole(lines, 2 * TILE), 2), "int32")

    def fill(
        self, matrix: DeviceArray, defines: dict[str, int], doubts: DeviceArray | None, room: int
    ) -> None:
        """`matrix` has a row for each line."""
        patches = _whole(len(matrix), TILE) * self.depth // PATCH**2
        source = (corner(matrix), *matrix.shape, *strides(matrix), self.depth, self.lines)
        if defines["HALF"]:
            clear(self.lines)
            runtime.kernel(_PACK, "find_largest", **defines).launch(patches, 256, *source)
        pack = runtime.kernel(_PACK, "pack", **defines)
        pack.launch(patches, 256, *source, self.slabs, doubts, room)


class TensorProduct:
    """c = a b for float32 views of at most m x k and k x n, by the kernel in `file`."""

    def __init__(self, file: str, m: int, n: int, k: int, *, half: bool, split: bool) -> None:
        self._file, self._half, self._split = file, half, split
        self._depth = _whole(k, PATCH)
        # Split float16 needs room for split TF32, which takes over when its range is too small.
        bytes_each = 8 if split else 2 if half else 4
        self._a, self._b = _Packed(m, self._depth, bytes_each), _Packed(n, self._depth, bytes_each)
        self._room = 16 + m * n // 4096  # settling this many costs a fraction of the product
        self._doubts = allocate(1 + self._room, "int32") if half and split else None

    def __call__(self, a: DeviceArray, b: DeviceArray, c: DeviceArray) -> None:
        for rows in bands(len(a), c.shape[1], len(b), _MULTIPLICATIONS):
            if self._doubts is not None:
                clear(self._doubts[:1])
            self._multiply(a[rows], b, c[rows], self._half)
            if self._doubts is not None:
                self._settle(a[rows], b, c[rows])
                self._multiply(a[rows], b, c[rows], half=False)

    def _multiply(self, a: DeviceArray, b: DeviceArray, c: DeviceArray, half: bool) -> None:
        defines = {"HALF": int(half), "SPLIT": int(self._split)}
        self._a.fill(a, defines, self._doubts, self._room)
        self._b.fill(b.T, defines, self._doubts, self._room)
        m, n = c.shape
        blocks, threads, shared = math.ceil(m / TILE) * math.ceil(n / TILE), 128 * 64 // TUNE["WARP_COLUMNS"], 3 * _STAGE_BYTES
        if self._file == WARPGROUPS:
            blocks = min(_whole(blocks, TUNE["CLUSTER"]), runtime.device().multiprocessors)
            threads, shared = 384, TUNE["STAGES"] * _STAGE_BYTES * (1 + TUNE["WIDE"]) // 2 + 1024  # the ring is aligned to 1,024
        runtime.kernel(self._file, "product", **defines, **TUNE_FOR(self._file)).launch(
            blocks,
            threads,
            *(m, n, self._depth // slab_depth(half, self._split)),
            *(self._a.slabs, self._a.lines, self._b.slabs, self._b.lines),
            *(corner(c), strides(c)[0], self._doubts, self._room),
            shared=shared,
        )

    def _settle(self, a: DeviceArray, b: DeviceArray, c: DeviceArray) -> None:
        runtime.kernel(_PACK, "settle_doubts", HALF=1, SPLIT=1).launch(
            runtime.device().multiprocessors,
            1024,
            *b.T.shape,
            *(corner(a), *strides(a), corner(b), *strides(b.T), corner(c), strides(c)[0]),
            *(self._doubts, self._room),
        )


def TUNE_FOR(file: str) -> dict[str, int]:
    return {k: v for k, v in TUNE.items() if (k == "WARP_COLUMNS") != (file == WARPGROUPS)}


def _whole(count: int, multiple: int) -> int:
    return math.ceil(count / multiple) * multiple
