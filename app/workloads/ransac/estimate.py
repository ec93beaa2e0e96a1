"""What is left on auto: the tolerance, the weights and the degree. It depends on no seed."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from app.core.packing import Array
from app.workloads.ransac.band import Band, Cloud, resolution_of
from app.workloads.ransac.consensus import MOST_TRIALS, find_band
from app.workloads.ransac.scatter import Scatter, likeliest, likelihoods
from app.workloads.ransac.thinning import thinned

MOST_POINTS = 4000
HIGHEST_AUTO_DEGREE = 5
# A richer model must plainly be better: by more than chance gives a small set, and by more than a
# large set gains from a trifle. In log-likelihood, as (in all, for each inlier).
WEIGHTS_MARGIN = (5.0, 0.03)
DEGREE_MARGIN = (3.0, 0.1)
BEYOND_DOUBT = 0.3  # a further gain for each inlier, which no swallowing of outliers would bring


@dataclass(frozen=True)
class Estimate:
    cloud: Cloud
    band: Band
    scatter: Scatter | None = None  # if weights were to be chosen, and were called for
    unit_width: float = 1.0  # the scatter's width that the cloud has as 1

    @property
    def curve(self) -> Array:
        return self.band.curve

    @property
    def tolerance(self) -> float:
        """At a width of 1."""
        return self.band.tolerance / self.unit_width

    @cached_property
    def likelihood(self) -> float:
        found = float(likelihoods(self.cloud, self.band, self.cloud.widths[None])[0])
        return found - (self.scatter.cost if self.scatter else 0)

    def closeness(self, among: Array) -> float:
        """The log-likelihood of these points alone, as Gaussian scatter about the curve."""
        widths = self.cloud.widths[among]
        sizes = np.maximum(
            np.abs(self.cloud.residuals(self.curve)[among]), self.cloud.resolution / 4
        )
        sizes /= widths * self.cloud.spread
        return float(-np.log(widths).sum() - len(sizes) / 2 * np.log(sizes @ sizes / len(sizes)))

    def suits_inliers_of(self, simpler: "Estimate", margin: float) -> bool:
        """If not, all that this richer model does is bend, or widen, to swallow the outliers."""
        both = self.band.inside & simpler.band.inside
        return bool(both.any()) and self.closeness(both) - simpler.closeness(both) > margin


def estimate(
    raw_x: Array, x: Array, y: Array, widths: Array | None, degrees: range, *, weigh: bool
) -> Estimate:
    """The lowest of `degrees` that no higher one plainly beats. `weigh` lets it choose weights."""
    kept = thinned(x, MOST_POINTS, degrees[-1])
    kept = kept[np.argsort(x[kept], kind="stable")]
    widths = np.ones(len(kept)) if widths is None else widths[kept]
    return _estimate(np.array([raw_x[kept], x[kept], y[kept], widths]).tobytes(), degrees, weigh)


@lru_cache(maxsize=8)  # most sliders leave the points as they were
@np.errstate(all="ignore")
def _estimate(points: bytes, degrees: range, weigh: bool) -> Estimate:
    raw_x, x, y, widths = np.frombuffer(points).reshape(4, -1)
    cloud = Cloud(x, y, widths, degrees[0], resolution_of(y))
    best = _at_degree(cloud, raw_x, weigh)
    for degree in degrees[1:]:
        added = degree - best.cloud.degree
        if added > 2 and best.band.tolerance < cloud.spread / 3 and best.band.inside.mean() > 0.9:
            break
        rival = _at_degree(replace(cloud, degree=degree), raw_x, weigh)
        # A curve passes through as many points as it has terms, so those prove nothing.
        if (free := rival.band.count - degree - 2) > 0:
            if _is_exact(rival) and best.band.deviation > cloud.resolution:
                return rival
            margin = added * DEGREE_MARGIN[0] + DEGREE_MARGIN[1] * min(
                best.band.count, rival.band.count
            )
            gain = (rival.likelihood - best.likelihood) * free / rival.band.count
            if gain > margin and _is_no_mere_bend(rival, best, gain, margin):
                best = rival
    return best


def _is_exact(found: Estimate) -> bool:
    """Whether it passes through every point, to within rounding."""
    cloud = found.cloud
    return bool(np.abs(cloud.residuals(found.curve)).max() < 1e-11 * cloud.spread)


def _is_no_mere_bend(rival: Estimate, simpler: Estimate, gain: float, margin: float) -> bool:
    """Whether a higher degree does more than reach out for the lower one's outliers."""
    inside = rival.band.inside
    places, new = rival.cloud.x[inside], ~simpler.band.inside[inside]
    gaps, span = np.diff(places), np.ptp(places)
    # Across a wide gap in x, one more term lets a curve reach any cluster at all.
    if rival.suits_inliers_of(simpler, margin if gaps.max() > span / 4 else 1):
        return True
    # The lower degree may follow just one stretch, and its inliers are picked to suit it. So it is
    # enough to suit them nearly as well, and to reach more new places than it has new terms.
    reached = len(np.unique((places[new] - places[new.argmax()]) // (span / 12)))
    apart = gaps[new[1:] != new[:-1]].max(initial=0) > span / 4
    if reached <= rival.cloud.degree - simpler.cloud.degree or (
        apart and np.ptp(places[new]) < span / 4
    ):
        return False
    return bool(simpler.band.inside.mean() <= 1 / 2) or rival.suits_inliers_of(
        simpler, (margin - gain) / 3
    )


def _at_degree(cloud: Cloud, raw_x: Array, weigh: bool) -> Estimate:
    even = Estimate(cloud, find_band(cloud))
    decades = _spans_decades(raw_x)
    if not weigh or len(raw_x) < 2 * cloud.degree + (4 if decades else 7):
        return even
    margin = WEIGHTS_MARGIN[0] + WEIGHTS_MARGIN[1] * even.band.count
    tried: dict[str, Estimate] = {}
    latest = even
    # A curve fitted with the wrong weights blurs the picture, so look again after each refit, and
    # give the commonest weights their own turn, above all where x spans decades.
    for _ in range(3):
        scatter, gain = likeliest(cloud, raw_x, latest.band)
        promising = gain > WEIGHTS_MARGIN[0] / 2 or (not tried and decades)
        if scatter is None or not promising or scatter.name in tried:
            break
        for each in (Scatter.with_x(2, raw_x), scatter):
            if each.name not in tried:
                tried[each.name] = _weighted(cloud, raw_x, each)
        latest = max(tried.values(), key=lambda each: each.likelihood)

    def convinces(rival: Estimate) -> bool:
        gain = rival.likelihood - even.likelihood - margin
        if decades and rival.band.count >= even.band.count:
            # Standards are spaced so because their scatter is in proportion. So it is even scatter
            # that must prove itself, the more so if it calls some of them outliers.
            return gain + WEIGHTS_MARGIN[0] > (-2 if rival.band.count > even.band.count else 0)
        if gain <= 0 or rival.suits_inliers_of(even, margin / 2):
            return gain > 0
        # Even scatter picks inliers that suit it, so a gain beyond doubt is enough. It must come
        # from the weights, and not only from a wider band.
        own_gain = rival.likelihood - Estimate(cloud, rival.band).likelihood - margin
        return min(gain, 3 * own_gain) > BEYOND_DOUBT * rival.band.count

    return max(filter(convinces, tried.values()), key=lambda each: each.likelihood, default=even)


def _spans_decades(x: Array) -> bool:
    """Whether x is spaced by ratios, apart from any blanks at zero."""
    if x.min() < 0 or not x.any():
        return False
    low, middle, high = np.quantile(x[x > 0], (0.15, 0.5, 0.85))
    return bool(high > 20 * low and high > 2.5 * middle)


def _weighted(cloud: Cloud, raw_x: Array, scatter: Scatter) -> Estimate:
    widths = scatter.widths(raw_x, cloud.x)
    middle = float(np.median(widths))
    weighted = replace(cloud, widths=widths / middle)
    return Estimate(weighted, find_band(weighted, MOST_TRIALS // 8), scatter, middle)
