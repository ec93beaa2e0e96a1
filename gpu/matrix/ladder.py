"""Launching the product kernels that use no tensor cores. They share one signature."""

import math
from dataclasses import dataclass, field

from gpu import runtime
from gpu.matrix.views import bands, corner, layout
from gpu.runtime import DeviceArray


@dataclass(frozen=True)
class Rung:
    file: str
    rows: int  # a block's tile of C
    columns: int
    block: tuple[int, ...]
    multiplications: int  # what a slow multiprocessor does in a fraction of a second
    defines: dict[str, int] = field(default_factory=dict)

    def __call__(self, a: DeviceArray, b: DeviceArray, c: DeviceArray) -> None:
        """Queue c = a b."""
        (flip_a, a_stride), (flip_b, b_stride), (_, c_stride) = map(layout, (a, b, c))
        kernel = runtime.kernel(
            self.file,
            "product",
            REAL="float" if c.itemsize == 4 else "double",
            TRANSPOSE_A=int(flip_a),
            TRANSPOSE_B=int(flip_b),
            **self.defines,
        )
        n, k = c.shape[1], a.shape[1]
        most = self.multiplications if c.itemsize == 4 else min(self.multiplications, 2**29)
        for rows in bands(len(c), n, k, most):
            m = len(c[rows])
            grid = (math.ceil(n / self.columns), math.ceil(m / self.rows))
            operands = (corner(a[rows]), a_stride, corner(b), b_stride, corner(c[rows]), c_stride)
            kernel.launch(grid, self.block, m, n, k, *operands)


per_element = Rung("matrix/per_element.cu", 32, 32, (32, 32), 2**28)
coalesced = Rung("matrix/coalesced.cu", 32, 32, (32, 32), 2**28)
shared_tiles = Rung("matrix/shared_tiles.cu", 32, 32, (32, 32), 2**30)
register_tiles = Rung("matrix/register_tiles.cu", 128, 128, (16, 16), 2**32)

WARP_TILES = "matrix/warp_tiles.cu"
_LARGE = {"ROWS": 128, "COLUMNS": 128, "DEPTH": 16, "OWN_ROWS": 8, "OWN_COLUMNS": 8}
_SMALL = {"ROWS": 64, "COLUMNS": 64, "DEPTH": 16, "OWN_ROWS": 8, "OWN_COLUMNS": 4}
_SMALL_SLOWDOWN = 1.2  # for each element, as small tiles reuse less


def warp_tiles(a: DeviceArray, b: DeviceArray, c: DeviceArray) -> None:
    """Small tiles serve where large ones would leave multiprocessors idle."""

    def busiest(shape: dict[str, int]) -> int:
        """The elements that the busiest multiprocessor works out."""
        tiles = math.ceil(len(c) / shape["ROWS"]) * math.ceil(c.shape[1] / shape["COLUMNS"])
        each: int = math.ceil(tiles / runtime.device().multiprocessors)
        return each * shape["ROWS"] * shape["COLUMNS"]

    large = busiest(_LARGE) < _SMALL_SLOWDOWN * busiest(_SMALL)
    shape = _LARGE if large else _SMALL
    if c.itemsize == 8:
        shape = shape | {"DEPTH": 8}  # to fill no more shared memory
    rows, columns = shape["ROWS"], shape["COLUMNS"]
    threads = rows * columns // (shape["OWN_ROWS"] * shape["OWN_COLUMNS"])
    defines = shape | {"RUN_A": _run(a), "RUN_B": _run(b)}
    Rung(WARP_TILES, rows, columns, (threads,), 2**32, defines)(a, b, c)


def _run(matrix: DeviceArray) -> int:
    """The numbers that one load can move."""
    flipped, stride = layout(matrix)
    length = matrix.shape[0 if flipped else 1]
    return 4 if stride % 4 == length % 4 == matrix.data.ptr % 16 == 0 else 1
