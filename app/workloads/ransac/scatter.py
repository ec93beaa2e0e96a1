"""Scatter that grows with x or with y, and how well a model of it explains the residuals."""

import math
from dataclasses import dataclass

import numpy as np

from app.core.packing import Array
from app.workloads.ransac.band import Band, Cloud
from app.workloads.ransac.polynomial import evaluate
from app.workloads.ransac.thinning import some_of

# In log-likelihood, what a model must gain to be worth more than plain 1/x or 1/x². A floor taken
# by chance spoils the low end of a calibration, so it costs most.
CURVE_COST, FLOOR_COST = 1.5, 4.5


@dataclass(frozen=True)
class Scatter:
    """A point's weight is 1 / size ** power, where its size is |x|, or |y| on `curve`."""

    power: int
    floor: float  # sizes below this count as this, so that a blank at zero has a finite weight
    curve: Array | None = None
    levels_off: bool = False  # whether `floor` lies above the smallest sizes
    ceiling: float = math.inf  # else a curve that shoots off could hold any point, however far

    @classmethod
    def with_x(cls, power: int, x: Array) -> "Scatter":
        return cls(power, _smallest(np.abs(x)))

    @property
    def name(self) -> str:
        letter = "x" if self.curve is None else "y"
        name = f"1/{letter}{'²' if self.power == 2 else ''}"
        return f"{name}, even below |{letter}| = {self.floor:.3g}" if self.levels_off else name

    @property
    def cost(self) -> float:
        return FLOOR_COST * self.levels_off + CURVE_COST * (self.curve is not None)

    def widths(self, raw_x: Array, scaled_x: Array) -> Array:
        sizes = np.abs(raw_x if self.curve is None else evaluate(self.curve, scaled_x))
        widths: Array = np.clip(sizes, self.floor, self.ceiling) ** (self.power / 2)
        return widths


def _smallest(sizes: Array) -> float:
    return float(sizes.min(where=sizes > 0, initial=math.inf)) if sizes.any() else 1.0


def likeliest(cloud: Cloud, raw_x: Array, band: Band) -> tuple[Scatter | None, float]:
    """The model that best explains the residuals from `band`, and its gain over even scatter."""
    models = []
    for curve in (None, band.curve) if cloud.degree else (None,):
        sizes = np.sort(np.abs(raw_x if curve is None else evaluate(curve, cloud.x)))
        smallest = _smallest(sizes)
        ceiling = math.inf if curve is None else 3 * float(np.abs(cloud.y).max())
        higher = {float(sizes[int(share * len(sizes))]) for share in (0.1, 0.25, 0.5)}
        for floor in (smallest, *sorted(each for each in higher if each > 1.5 * smallest)):
            if min(sizes[-1], ceiling) > 2 * floor:
                models += [
                    Scatter(power, floor, curve, floor > smallest, ceiling) for power in (1, 2)
                ]
    if not models:
        return None, 0.0
    some = some_of(len(raw_x), 500)
    widths = [np.ones(len(raw_x[some])), *(m.widths(raw_x[some], cloud.x[some]) for m in models)]
    even, *others = likelihoods(cloud, band, np.array(widths), some)
    gains = np.array(others) - even - [model.cost for model in models]
    return models[gains.argmax()], float(gains.max())


def likelihoods(
    cloud: Cloud, band: Band, widths: Array, some: Array | slice = slice(None)
) -> Array:
    """For each row of `widths`, the log-likelihood of Gaussian inliers among scattered outliers."""
    residuals, inside = cloud.residuals(band.curve)[some] / cloud.spread, band.inside[some]
    if not inside.any():
        return np.full(len(widths), -np.inf)
    as_outlier = 0.9  # evenly over y's range, of which its spread is nine tenths
    squares = np.minimum(residuals**2, 1e100) / widths**2
    least = (cloud.resolution / cloud.spread / 4) ** 2
    variance = np.median(squares[:, inside], axis=1, keepdims=True) / 0.455
    most = 3 * variance  # beyond this it would describe some other band
    share = np.full_like(variance, min(inside.mean(), 0.95))
    for _ in range(6):  # expectation maximisation
        each = np.maximum(variance * widths**2, least)
        as_inlier = share * np.exp(-squares * widths**2 / each / 2) / np.sqrt(2 * math.pi * each)
        density = as_inlier + (1 - share) * as_outlier
        belief = as_inlier / density
        total = belief.sum(axis=1, keepdims=True)
        share = (total + 0.5) / (len(residuals) + 1)
        freedom = np.maximum(total - cloud.degree - 1, 0.5)
        variance = np.minimum((belief * squares).sum(axis=1, keepdims=True) / freedom, most)
    found: Array = np.log(density).sum(axis=1)
    return found
