"""The final curve, with the inliers, residuals and uncertainty that belong to it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.core.packing import Array
from app.workloads.ransac import student
from app.workloads.ransac.polynomial import (
    CHUNK,
    evaluate,
    least_squares,
    leverage,
    misfits,
    nearest_floats,
    powers,
)
from app.workloads.ransac.problem import Problem
from app.workloads.ransac.thinning import distinct_points, thinned

LEVEL = 0.95
MOST_REFITS = 50
MOST_CORRECTIONS = 12
EDGE = 0.15  # of the tolerance, on either side of it
SETTLING_POINTS = 20_000  # a larger set settles on this many, and is then corrected in full


@dataclass(frozen=True)
class Fit:
    problem: Problem
    curve: Array  # in the problem's frame
    inside: Array
    misfits: Array  # the residuals over their widths
    inverse: Array | None  # of the inliers' R. None if the curve is a trial's, and not refitted.

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.inside))

    @property
    def freedom(self) -> int:
        return self.count - len(self.curve)

    @property
    def residuals(self) -> Array:
        widths = self.problem.widths
        return self.misfits if widths is None else self.misfits * widths

    @cached_property
    def _inliers(self) -> Array:
        return np.flatnonzero(self.inside)

    @cached_property
    @np.errstate(all="ignore")
    def _squares(self) -> float:
        return float(np.square(self.misfits[self._inliers]).sum())

    @property
    def deviation(self) -> float:
        """The inliers' residual standard deviation, at a width of 1."""
        return math.sqrt(self._squares / self.freedom) if self.freedom > 0 else math.nan

    @cached_property
    @np.errstate(all="ignore")
    def r_squared(self) -> float:
        """Over the inliers, with their weights. NaN if their y are all the same."""
        y, widths = self.problem.points.y[self._inliers], self.problem.widths
        if not len(y) or y.min() == y.max():
            return math.nan
        weights = None if widths is None else widths[self._inliers] ** -2
        variance = np.average(np.square(y - np.average(y, weights=weights)), weights=weights)
        total = float(variance * (len(y) if weights is None else weights.sum()))
        return 1 - self._squares / total if total else math.nan

    @cached_property
    def _root(self) -> Array:
        """The coefficients' covariance is this times its transpose. NaN if it is unknown."""
        if self.inverse is None:
            return np.full((len(self.curve),) * 2, np.nan)
        # Points at the band's edge follow the curve in and out, which lets it wander further than
        # least squares on a fixed set would. This is the sandwich estimate of how much.
        near = np.count_nonzero(_near_edge(self.misfits, self.problem.tolerance))
        wander = 1 / max(1 - near / (2 * EDGE) / self.count, 0.25)
        return self.inverse * (self.deviation * wander)

    @property
    def _t(self) -> float:
        return student.two_sided(LEVEL, self.freedom) if self.freedom > 0 else math.nan

    def standard_errors(self, *, raw: bool) -> Array:
        """Of the coefficients of raw x, or of scaled x."""
        root = self._root
        with np.errstate(all="ignore"):
            if raw:
                root = nearest_floats(self.problem.frame.expansion(len(self.curve) - 1)) @ root
            errors: Array = np.hypot.reduce(np.abs(root), axis=1)
        return errors

    def at(self, x: Array) -> Array:
        return evaluate(self.curve, self.problem.frame.scaled(x))

    def margin(self, x: Array, *, new_point: bool = False) -> Array:
        """Half the 95% interval at raw x, for the curve or for one more measurement."""
        variance = leverage(self._root, self.problem.frame.scaled(x))
        if new_point:
            variance = variance + (self.deviation * self.problem.widths_at(x)) ** 2
        margin: Array = self._t * np.sqrt(variance)
        return margin


@np.errstate(all="ignore")
def conclude(problem: Problem, winner: Array, *, sure: bool) -> Fit:
    """The fit that the winning trial leads to. `sure` says that the search met its confidence."""
    everything = slice(None)
    if not problem.method.refit:
        fit = _judged(problem, winner, everything, None)
        fit.inside[list(problem.forced)] = list(problem.forced.values())
        return fit
    size = len(problem.x)
    some = (
        thinned(problem.x, SETTLING_POINTS, problem.degree)
        if size > SETTLING_POINTS
        else everything
    )
    fit = _refitted(problem, winner, some)
    if sure and math.isfinite(problem.tolerance):
        # A clean sample is still a noisy one, and a search may stop after a handful. So the curve
        # of the estimate is a second start, and the winner must do no worse.
        other = _refitted(problem, problem.estimate.curve, some)
        if fit.count < other.count or (
            problem.method.tolerance is None and _loss(other) <= _loss(fit)
        ):
            fit = other
    if size > SETTLING_POINTS:
        fit = _extended(problem, fit)
    return _with_forced_in(fit) if any(problem.forced.values()) else fit


def _with_forced_in(fit: Fit) -> Fit:
    """The other inliers stay. Else a wild point would pull the curve off them, and lose them."""
    problem, inside = fit.problem, fit.inside.copy()
    inside[list(problem.forced)] = list(problem.forced.values())
    try:
        curve, inverse = least_squares(*problem.arrays(), problem.degree, inside)
    except np.linalg.LinAlgError:
        return replace(fit, inside=inside)
    return Fit(problem, curve, inside, misfits(curve, *problem.arrays()), inverse)


def of_trial(problem: Problem, curve: Array) -> Fit:
    """A trial's curve, with the inliers that the search counted for it."""
    sizes = misfits(curve, *problem.arrays())
    tolerance = problem.search.tolerance
    return Fit(problem, curve, (sizes < tolerance) & (sizes > -tolerance), sizes, None)


def held_by(problem: Problem, curve: Array) -> int:
    """A trial's count alone, with no array as long as the points."""
    parts = (slice(at, at + 2 * CHUNK) for at in range(0, len(problem.x), 2 * CHUNK))
    sizes = (misfits(curve, *problem.arrays(part)) for part in parts)
    tolerance = problem.search.tolerance
    return sum(int(np.count_nonzero(np.abs(each, out=each) < tolerance)) for each in sizes)


def _loss(fit: Fit) -> float:
    return float(np.square(np.fmin(np.abs(fit.misfits) / fit.problem.search.tolerance, 1)).sum())


def _judged(problem: Problem, curve: Array, some: Array | slice, inverse: Array | None) -> Fit:
    sizes = misfits(curve, *problem.arrays(some))
    inside = (sizes < problem.tolerance) & (sizes > -problem.tolerance)
    if isinstance(some, slice):
        inside[[point for point, put_in in problem.forced.items() if not put_in]] = False
    return Fit(problem, curve, inside, sizes, inverse)


def _refitted(problem: Problem, curve: Array, some: Array | slice) -> Fit:
    """Least squares on the inliers, again and again until they stay the same."""
    x, y, widths = problem.arrays(some)
    fit = _judged(problem, curve, some, None)
    for _ in range(MOST_REFITS):
        if len(distinct_points(x[fit.inside], len(curve))) < len(curve):
            break
        try:
            curve, inverse = least_squares(x, y, widths, len(curve) - 1, fit.inside)
        except np.linalg.LinAlgError:
            break
        before, fit = fit.inside, _judged(problem, curve, some, inverse)
        if np.array_equal(before, fit.inside):
            break
    return fit


def _extended(problem: Problem, settled: Fit) -> Fit:
    """From a fit to some of the points, the fit to them all.

    That fit's R makes the powers of x nearly orthogonal, so the normal equations lose no digits
    here. After the first pass, only points near the edge of the band can change sides.
    """
    everything, inverse = slice(None), settled.inverse
    fit = _judged(problem, settled.curve, everything, None)
    if inverse is None:
        return fit
    near = np.flatnonzero(_near_edge(fit.misfits, problem.tolerance))
    near = near[~np.isin(near, list(problem.forced))]
    x, y, widths = problem.arrays(near)
    curve, root, inside = fit.curve, None, fit.inside[near]
    gram, pull = _sums(problem, inverse, np.flatnonzero(fit.inside), fit.misfits)
    for _ in range(MOST_CORRECTIONS):
        try:
            root = inverse @ np.linalg.inv(np.linalg.cholesky(gram)).T
        except np.linalg.LinAlgError:
            break
        curve = curve + inverse @ np.linalg.solve(gram, pull)
        sizes = fit.misfits[near] = misfits(curve, x, y, widths)
        before, inside = inside, np.abs(sizes) < problem.tolerance
        if np.array_equal(before, inside):
            break
        joined = _sums(problem, inverse, near[inside & ~before], fit.misfits)
        left = _sums(problem, inverse, near[before & ~inside], fit.misfits)
        gram, pull = gram + joined[0] - left[0], joined[1] - left[1]
    return _judged(problem, curve, everything, root)


def _near_edge(sizes: Array, tolerance: float) -> Array:
    near = np.empty(len(sizes), bool)
    low, high = (1 - EDGE) * tolerance, (1 + EDGE) * tolerance
    for start in range(0, len(sizes), CHUNK):
        part = np.abs(sizes[start : start + CHUNK])
        near[start : start + CHUNK] = (part > low) & (part < high)
    return near


def _sums(problem: Problem, inverse: Array, points: Array, sizes: Array) -> tuple[Array, Array]:
    """These points' share of the normal equations, in the basis that `inverse` gives."""
    gram, pull = np.zeros_like(inverse), np.zeros(len(inverse))
    for start in range(0, len(points), CHUNK):
        some = points[start : start + CHUNK]
        basis = inverse.T @ powers(problem.x[some], len(gram) - 1)
        if problem.widths is not None:
            basis /= problem.widths[some]
        gram += basis @ basis.T
        pull += basis @ sizes[some]
    return gram, pull
