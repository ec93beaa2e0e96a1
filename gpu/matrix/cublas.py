"""The algebra on cuBLAS. Nothing is copied: a view's strides say where its block lies.

cuBLAS reads matrices column by column, so it sees each of ours as its transpose.
"""

import importlib
from typing import Any

import numpy as np

from gpu import runtime
from gpu.matrix.views import layout
from gpu.runtime import DeviceArray


def product(a: DeviceArray, b: DeviceArray, c: DeviceArray) -> None:
    (m, n), k = c.shape, a.shape[1]
    (flip_a, a_stride), (flip_b, b_stride) = layout(a), layout(b)
    sizes = (flip_b, flip_a, n, m, k)  # Cᵀ = BᵀAᵀ
    _call("gemm", c, *sizes, 1.0, b, b_stride, a, a_stride, 0.0, c, layout(c)[1])


def matrix_vector(
    alpha: float, a: DeviceArray, x: DeviceArray, beta: float, y: DeviceArray
) -> None:
    flipped, stride = layout(a)
    sizes = a.shape if flipped else a.shape[::-1]
    _call("gemv", y, not flipped, *sizes, alpha, a, stride, x, 1, beta, y, 1)


def rank_one(a: DeviceArray, alpha: float, x: DeviceArray, y: DeviceArray) -> None:
    _call("ger", a, *a.shape[::-1], alpha, y, 1, x, 1, a, layout(a)[1])


def add(target: DeviceArray, source: DeviceArray, subtract: bool = False) -> None:
    _combine(target, 1.0, target, -1.0 if subtract else 1.0, source)


def copy(target: DeviceArray, source: DeviceArray, scale: float = 1.0) -> None:
    _combine(target, scale, source, 0.0, source)


def norm(a: DeviceArray, result: DeviceArray) -> None:
    """cuBLAS sums large, middling and small entries apart, so their squares cannot overflow."""
    importlib.import_module("cupy.cublas").nrm2(a.ravel(), out=result.reshape(()))


def _combine(c: DeviceArray, alpha: float, a: DeviceArray, beta: float, b: DeviceArray) -> None:
    """c = α a + β b. An operand whose factor is zero is not read."""
    (flip_a, a_stride), (flip_b, b_stride) = layout(a), layout(b)
    terms = (alpha, a, a_stride, beta, b, b_stride)
    _call("geam", c, flip_a, flip_b, *c.shape[::-1], *terms, c, layout(c)[1])


def _call(name: str, result: DeviceArray, *arguments: Any) -> None:
    """Call the routine for `result`'s precision. Arrays and floats are passed by address."""
    cuda = runtime.cupy().cuda
    routine = getattr(cuda.cublas, ("s" if result.itemsize == 4 else "d") + name)
    held = [np.array(each, result.dtype) if isinstance(each, float) else each for each in arguments]
    routine(cuda.get_cublas_handle(), *map(_plain, held))


def _plain(argument: Any) -> int:
    if isinstance(argument, int):
        return int(argument)  # False and True are cuBLAS's "as it is" and "transposed"
    return int(argument.data.ptr if hasattr(argument, "get") else argument.ctypes.data)
