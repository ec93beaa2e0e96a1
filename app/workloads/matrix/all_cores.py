"""The algebra on every core. NumPy's BLAS already spreads the products; this spreads the rest.

The update and the norm are compiled, so that each makes one pass and needs no temporary.
"""

import math
from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import as_strided

from app.core.host import spread
from app.core.packing import Array
from app.workloads.matrix import numpy_algebra
from app.workloads.matrix.numpy_algebra import SMALL

PIECE = 2**10  # entries that are summed in a row. The pieces' sums are then added in pairs.
_compiled: Callable[[Callable[..., None]], Callable[..., None]] = njit(
    nogil=True, cache=True, fastmath={"reassoc", "contract"}
)

product, matrix_vector = numpy_algebra.product, numpy_algebra.matrix_vector


@_compiled
def _add_outer(flat: Array, stride: int, x: Array, y: Array) -> None:
    for i in range(len(x)):
        row, factor = flat[i * stride : i * stride + len(y)], x[i]
        for j in range(len(y)):
            row[j] += factor * y[j]


@_compiled
def _sum_squares(flat: Array, sums: Array) -> None:
    for i in range(len(sums)):
        piece, total = flat[i * PIECE : (i + 1) * PIECE], 0.0
        for j in range(len(piece)):
            total += np.float64(piece[j]) * piece[j]
        sums[i] = total


def rank_one(a: Array, alpha: float, x: Array, y: Array) -> None:
    # Seen as one run of memory, a block's rows are contiguous, and their loop is vectorised.
    stride, scaled = a.strides[0] // a.itemsize, alpha * x
    flat = as_strided(a, ((len(x) - 1) * stride + len(y),), (a.itemsize,))
    spread(lambda i, j: _add_outer(flat[i * stride :], stride, scaled[i:j], y), *_rows(a))


def add(target: Array, source: Array, subtract: bool = False) -> None:
    spread(lambda i, j: numpy_algebra.add(target[i:j], source[i:j], subtract), *_rows(target))


def copy(target: Array, source: Array, scale: float = 1.0) -> None:
    spread(lambda i, j: numpy_algebra.copy(target[i:j], source[i:j], scale), *_rows(target))


def norm(a: Array, result: Array) -> None:
    flat, sums = a.reshape(-1), np.empty(math.ceil(a.size / PIECE))
    spread(lambda i, j: _sum_squares(flat[i * PIECE :], sums[i:j]), len(sums), SMALL // PIECE)
    if 1e-280 < (squares := sums.sum()) < math.inf:
        result[...] = math.sqrt(squares)
    else:  # even float64 cannot hold these squares
        numpy_algebra.norm(a, result)


def _rows(matrix: Array) -> tuple[int, int]:
    """How many there are, and the fewest that are worth a thread."""
    return len(matrix), SMALL // matrix.shape[1]
