"""The algebra in plain NumPy. Its BLAS reads a transpose or a block where it lies."""

import numpy as np

from app.core.packing import Array

SMALL = 2**18  # entries. One thread is through fewer before a second one has woken.


def product(a: Array, b: Array, c: Array) -> None:
    np.matmul(a, b, out=c)


def matrix_vector(alpha: float, a: Array, x: Array, beta: float, y: Array) -> None:
    y[:] = alpha * (a @ x) + beta * y


def rank_one(a: Array, alpha: float, x: Array, y: Array) -> None:
    a += np.outer(alpha * x, y)


def add(target: Array, source: Array, subtract: bool = False) -> None:
    (np.subtract if subtract else np.add)(target, source, out=target)


def copy(target: Array, source: Array, scale: float = 1.0) -> None:
    if scale == 1:
        np.copyto(target, source)
    else:
        np.multiply(source, scale, out=target)


def norm(a: Array, result: Array) -> None:
    """Divided by the largest entry, no square can overflow, and the largest cannot vanish."""
    largest = max(a.max(), -a.min())
    scaled = a / (largest or 1)
    result[...] = largest * np.sqrt(np.square(scaled, out=scaled).sum())
