"""The algebra on every core. NumPy's BLAS already spreads the products; this spreads the rest.

Each thread goes through its rows in pieces, so that a temporary never leaves the cache.
"""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from app.core.host import spread
from app.core.packing import Array
from app.workloads.matrix import numpy_algebra

Result = TypeVar("Result")
PIECE = 2**16  # entries
LEAST = 2**18  # entries that are worth waking a thread for

product, matrix_vector = numpy_algebra.product, numpy_algebra.matrix_vector


def rank_one(a: Array, alpha: float, x: Array, y: Array) -> None:
    _in_pieces(a, lambda rows: numpy_algebra.rank_one(a[rows], alpha, x[rows], y))


def add(target: Array, source: Array, subtract: bool = False) -> None:
    _in_pieces(target, lambda rows: numpy_algebra.add(target[rows], source[rows], subtract), LEAST)


def copy(target: Array, source: Array, scale: float = 1.0) -> None:
    _in_pieces(target, lambda rows: numpy_algebra.copy(target[rows], source[rows], scale), LEAST)


def norm(a: Array, result: Array) -> None:
    flat, safe = a.reshape(-1, 1), np.sqrt(np.finfo(a.dtype).tiny)

    def length(rows: slice) -> float:
        squares = np.square(flat[rows]).sum()
        if safe < squares < math.inf:  # else the scaled sum is worth its two more passes
            return math.sqrt(squares)
        scaled = np.empty((), np.float64)
        numpy_algebra.norm(flat[rows], scaled)
        return float(scaled)

    result[...] = math.hypot(*_in_pieces(flat, length))


def _in_pieces(matrix: Array, work: Callable[[slice], Result], piece: int = PIECE) -> list[Result]:
    height = max(piece // matrix.shape[1], 1)

    def share(start: int, stop: int) -> list[Result]:
        with np.errstate(all="ignore"):  # each thread has its own setting
            return [work(slice(i * height, (i + 1) * height)) for i in range(start, stop)]

    shares = spread(share, math.ceil(len(matrix) / height), LEAST // piece)
    return [result for results in shares for result in results]
