"""The kernels that have names. At 3 x 3 they are the usual ones, and each grows to any size."""

import math

import numpy as np

from app.core.errors import UserError
from app.core.packing import Array

EDGE_GAIN = 4  # what the positive weights of an edge filter add up to


def named_kernel(name: str, height: int, width: int) -> Array:
    y, x = _offsets(height), _offsets(width)
    identity: Array = np.outer(_impulse(height), _impulse(width))
    blur = np.outer(_bell(height), _bell(width))
    match name:
        case "identity":
            return identity
        case "box":
            return np.full((height, width), 1 / (height * width))
        case "gaussian":
            return blur
        case "sobel-x":
            return _edge_filter(name, blur * x)
        case "sobel-y":
            return _edge_filter(name, blur * y[:, None])
        case "emboss":
            relief: Array = identity + _edge_filter(name, np.add.outer(y, x))
            return relief
    along_rows = np.outer(_narrow_bell(height), _curvature(width))
    laplacian = _edge_filter(name, along_rows + np.outer(_curvature(height), _narrow_bell(width)))
    return laplacian if name == "laplacian" else identity - laplacian


def _offsets(size: int) -> Array:
    return np.arange(size) - (size - 1) / 2


def _impulse(size: int) -> Array:
    return np.where(np.arange(size) == (size - 1) // 2, 1.0, 0.0)


def _bell(size: int) -> Array:
    """Binomial up to 5 taps, and then a Gaussian as wide as OpenCV makes it for that size."""
    if size <= 5:
        bell = np.array([math.comb(size - 1, tap) for tap in range(size)], float)
    else:
        bell = np.exp(-0.5 * (_offsets(size) / (0.15 * size + 0.35)) ** 2)
    scaled: Array = bell / bell.sum()
    return scaled


def _narrow_bell(size: int) -> Array:
    return np.pad(_bell(size - 2), 1) if size > 2 else _bell(size)


def _curvature(size: int) -> Array:
    """A second derivative, which gives nothing on a flat or evenly sloping picture."""
    bell, squares = _bell(size), _offsets(size) ** 2
    curvature: Array = bell * (squares - bell @ squares)
    return curvature


def _edge_filter(name: str, weights: Array) -> Array:
    positive = float(weights[weights > 0].sum())
    if not positive:
        height, width = weights.shape
        raise UserError(f"A {name} kernel of {height}×{width} finds no edge. Raise its size to 3.")
    return weights * (EDGE_GAIN / positive)
