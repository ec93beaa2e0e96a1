"""Polynomials in a centred, scaled x, where years and Unix times are as easy as any other x."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from app.core.host import spread
from app.core.packing import Array
from app.workloads.ransac.thinning import bulk

CHUNK = 2**14  # points handled at once, so that the temporaries stay in the cache


@dataclass(frozen=True)
class Frame:
    center: float
    scale: float

    @classmethod
    def around(cls, x: Array) -> "Frame":
        """Round figures that put x within [-1, 1], apart from values very far from the rest."""
        low, high = float(x.min()), float(x.max())
        lower, upper = bulk(x)
        if upper > lower:
            low, high = (
                max(low, lower - 4 * (upper - lower)),
                min(high, upper + 4 * (upper - lower)),
            )
        if low == high:
            return cls(low, 1.0)
        digits = 1 - math.floor(math.log10(high / 2 - low / 2))
        center = round(low / 2 + high / 2, digits)
        reach = max(high - center, center - low)
        scale = round(reach, digits)
        return cls(center + 0.0, scale if scale >= reach else round(scale + 10.0**-digits, digits))

    def scaled(self, x: Any) -> Any:
        return (x - self.center) / self.scale

    def expansion(self, degree: int) -> Array:
        """The exact matrix that turns coefficients of scaled x into those of raw x."""
        shift, scale = -Fraction(self.center), Fraction(self.scale)
        terms = range(degree + 1)
        return np.array(
            [[math.comb(k, j) * shift ** max(k - j, 0) / scale**k for k in terms] for j in terms]
        )

    def raw(self, curve: Array) -> Array:
        """The coefficients of raw x, rounded only once."""
        exact = self.expansion(len(curve) - 1) @ np.array([Fraction(each) for each in curve])
        return nearest_floats(exact)


def nearest_floats(exact: Array) -> Array:
    """Fractions as float64, with infinity for those out of its range."""
    huge = Fraction(np.finfo(float).max)
    values = [float(v) if abs(v) <= huge else math.inf * (1 if v > 0 else -1) for v in exact.flat]
    return np.reshape(values, exact.shape)


def powers(x: Array, degree: int) -> Array:
    """1, x, x², ... along a new first axis."""
    result = np.ones((degree + 1, *x.shape))
    for k in range(degree):
        np.multiply(result[k], x, out=result[k + 1])
    return result


def evaluate(curve: Array, x: Array, out: Array | None = None) -> Array:
    """Horner's rule, in place. The constant comes first in `curve`."""
    result = np.empty(x.shape) if out is None else out
    result.fill(curve[-1])
    for coefficient in curve[-2::-1]:
        result *= x
        result += coefficient
    return result


def misfits(curve: Array, x: Array, y: Array, widths: Array | None) -> Array:
    """The residuals, each over its point's width, so that one tolerance serves them all."""
    result = np.empty(len(x))

    @np.errstate(all="ignore")
    def fill(start: int, stop: int) -> None:
        for at in range(start, stop, 4 * CHUNK):
            part = slice(at, min(at + 4 * CHUNK, stop))
            np.subtract(y[part], evaluate(curve, x[part], result[part]), out=result[part])
            if widths is not None:
                result[part] /= widths[part]

    spread(fill, len(x), 16 * CHUNK)
    return result


def least_squares(
    x: Array, y: Array, widths: Array | None, degree: int, inside: Array | None = None
) -> tuple[Array, Array]:
    """The curve through the points `inside`, and the inverse of the R of their QR.

    Raises `np.linalg.LinAlgError` if they are too few to fix it.
    """

    @np.errstate(all="ignore")
    def triangles(start: int, stop: int) -> list[Array]:
        found = []
        for at in range(start, stop, CHUNK):
            part = slice(at, min(at + CHUNK, stop))
            kept = part if inside is None else inside[part].nonzero()[0] + at
            columns = powers(x[kept], degree + 1)
            columns[-1] = y[kept]
            if widths is not None:
                columns /= widths[kept]
            found.append(_triangle(columns.T))
        return found

    if len(x) <= CHUNK:
        (triangle,) = triangles(0, len(x))
    else:
        parts = [each for some in spread(triangles, len(x), 8 * CHUNK) for each in some]
        triangle = _triangle(np.vstack(parts))
    terms = degree + 1
    square, right = triangle[:terms, :terms], triangle[:terms, terms:]
    solved = np.linalg.solve(square, np.concatenate([right, np.eye(len(square))], axis=1))
    if not np.isfinite(solved).all():
        raise np.linalg.LinAlgError("The points do not fix the curve.")
    return solved[:, 0], solved[:, 1:]


def _triangle(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def leverage(inverse: Array, x: Array) -> Array:
    """The variance of the fitted curve at x, over that of a point of width 1."""
    variance: Array = np.square(inverse.T @ powers(x, len(inverse) - 1)).sum(axis=0)
    return variance
