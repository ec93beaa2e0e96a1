"""Growing a band about a curve until it holds the curve's own scatter, and no more."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.core.packing import Array
from app.workloads.ransac import student
from app.workloads.ransac.polynomial import least_squares, leverage, powers

KEPT = 0.9973  # the share of Gaussian scatter that a band holds: three deviations
MOST_ROUNDS = 60


@dataclass(frozen=True)
class Cloud:
    """The points that an estimate works on, in order of x."""

    x: Array
    y: Array
    widths: Array
    degree: int
    resolution: float  # no difference in y below this means anything

    @cached_property
    def basis(self) -> Array:
        return powers(self.x, self.degree)

    @cached_property
    def spread(self) -> float:
        """y's range without its extremes, where one wild value would be."""
        ordered, cut = np.sort(self.y), math.ceil((len(self.y) - 2) / 20)
        return max(float(ordered[-1 - cut] - ordered[cut]), self.resolution)

    def residuals(self, curves: Array) -> Array:
        residuals: Array = self.y - curves @ self.basis
        return residuals


@dataclass(frozen=True)
class Band:
    curve: Array
    deviation: float
    tolerance: float
    inside: Array

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.inside))


def settle(cloud: Cloud, curve: Array, tolerance: float, *, growing: bool = True) -> Band:
    """Refit, and reset the tolerance from the inliers' deviation, until nothing changes."""
    floor = cloud.resolution / cloud.widths
    least = float(floor.min())
    inside = np.abs(cloud.residuals(curve)) / cloud.widths < np.maximum(tolerance, floor)
    band = Band(curve, tolerance / 3, max(tolerance, least), inside)
    for _ in range(MOST_ROUNDS):
        try:
            curve, inverse = least_squares(cloud.x, cloud.y, cloud.widths, cloud.degree, inside)
        except np.linalg.LinAlgError:
            break
        misfits = cloud.residuals(curve) / cloud.widths
        deviation = _deviation(misfits, inside, band.tolerance, cloud.degree)
        tolerance = max(deviation * _factor(misfits[inside], cloud.degree), least)
        band = Band(curve, deviation, tolerance, inside)

        sizes, few = np.abs(misfits), band.count // 500  # so few more would change nothing
        inside = sizes < np.maximum(tolerance, floor)
        if growing and _is_smooth(cloud.x[band.inside], misfits[band.inside]):
            # With no noise to measure, the band would creep along the curve a point at a time.
            inside = sizes < np.maximum(8 * tolerance, floor)
        if growing and np.count_nonzero(inside) <= band.count + few:
            # Before stopping, give the points outside the benefit of the doubt: the curve is less
            # sure away from its inliers, and the closest few of a small set flatter its deviation.
            doubt = np.sqrt(1 + leverage(inverse, cloud.x) / cloud.widths**2)
            freedom = max(band.count - cloud.degree - 1, 1)
            left_out = 1 - band.count / len(sizes)
            flattery = 1 + 5 * left_out / math.sqrt(freedom) if left_out < 0.5 else 1
            hopeful = band.inside | (sizes < np.maximum(tolerance * flattery * doubt, floor))
            growing = bool(np.count_nonzero(hopeful) > band.count + few)
            inside = hopeful if growing else inside
        if not growing and np.count_nonzero(inside != band.inside) <= few:
            break
    return band


def stands_out(cloud: Cloud, band: Band, contrast: float) -> bool:
    """Whether the band is this many times as full as either strip beside it, and not by chance."""
    strips = np.round(cloud.residuals(band.curve) / (2 * band.tolerance * cloud.widths))
    beside = int(max(np.count_nonzero(strips == side) for side in (-1, 1)))
    free = band.count - 2 * (cloud.degree + 1)  # a search can line up this many anywhere
    return (
        band.count > contrast * beside and free - beside > 2.5 * math.sqrt(band.count + beside) - 1
    )


def _deviation(misfits: Array, inside: Array, tolerance: float, degree: int) -> float:
    """The inliers' standard deviation, without the outliers that lie among them by chance."""
    kept = misfits[inside]
    count, squares = float(len(kept) - degree - 1), float(kept @ kept)
    if count < 1:
        return 0.0
    # Outliers are as dense inside the band as beside it. Of the four strips there, each half as
    # wide as the band, the two fullest may hold a cluster or the inliers' own tail.
    strips = np.floor(misfits[~inside & (np.abs(misfits) < 3 * tolerance)] / tolerance)
    beside = np.sort(np.bincount((strips + 3).astype(int), minlength=7)[[0, 1, 4, 5]])
    chance = 2 * float(beside[1])
    if beside[1] < 5:  # too few to go by: the emptier side of a wider view says more
        wider = misfits[~inside & (np.abs(misfits) < 7 * tolerance)]
        chance = max(chance, min(np.sum(wider > 0), np.sum(wider < 0)) / 3)
    plain = squares / count
    if count - chance < 3 * math.sqrt(chance):
        return math.sqrt(plain)
    corrected = (squares - chance * tolerance * tolerance / 3) / (count - chance)
    return math.sqrt(min(max(corrected, plain / 3), plain))


def _factor(misfits: Array, degree: int) -> float:
    """The tolerance, in deviations."""
    freedom = len(misfits) - degree - 1
    factor = student.two_sided(KEPT, min(max(freedom, 1), 1000))
    steps = np.diff(misfits)
    if steps @ steps < misfits @ misfits:
        # Neighbours agree, so this is a shape that the degree cannot follow, and not noise. Such a
        # misfit peaks at the ends, at √(2·degree + 3) deviations, and those are no outliers.
        return max(factor, 1.4 * math.sqrt(2 * degree + 3))
    return factor


def _is_smooth(x: Array, misfits: Array) -> bool:
    """Whether each residual lies on the line between its neighbours, as no noise's would."""
    steps, gaps = np.diff(misfits), np.diff(x)
    if len(x) < 12 or steps @ steps > misfits @ misfits:
        return False
    share = np.nan_to_num(gaps[:-1] / (gaps[:-1] + gaps[1:]), nan=0.5)
    kinks = steps[:-1] - share * (steps[:-1] + steps[1:])
    return bool(kinks @ kinks < steps @ steps / 10)


def resolution_of(y: Array) -> float:
    """One and a half of the steps that y was recorded in, and more than float64's rounding."""
    distinct = np.unique(y)
    size = float(np.sort(np.abs(y))[(len(y) - 1) * 3 // 4]) or float(np.abs(y).max()) or 1.0
    step = 0.0
    for decimals in range(max(0, -math.floor(math.log10(size))), 300):
        if 10.0**-decimals < size * 1e-11:
            break
        if _multiples(distinct, 10.0**-decimals):
            step = 10.0**-decimals
            break
    if 3 <= len(distinct) <= len(y) / 3:  # many ties: perhaps a coarser step, such as 0.25 or 5
        gaps = np.diff(distinct)
        smallest = float(gaps.min())
        if np.count_nonzero(gaps < 1.001 * smallest) >= 2 and _multiples(gaps, smallest):
            step = max(step, smallest)
    return max(1.5 * step, size * 1e-11, 1e-300)


def _multiples(values: Array, step: float) -> bool:
    steps = values / step
    return bool(np.all(np.abs(steps - np.round(steps)) <= 1e-13 * np.abs(steps) + 1e-9))
