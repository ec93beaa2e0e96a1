"""What is left on auto: the tolerance, the weights and the degree. It depends on no seed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.core.packing import Array
from app.workloads.ransac.band import Band, Cloud, resolution_of
from app.workloads.ransac.consensus import MOST_TRIALS, find_band, thinned
from app.workloads.ransac.scatter import Scatter, likelihoods, likeliest

MOST_POINTS = 4000
HIGHEST_AUTO_DEGREE = 5
# A richer model must plainly be better: by more than chance gives a small set, and by more than a
# large set gains from a trifle. In log-likelihood, as (in all, for each inlier).
WEIGHTS_MARGIN = (5.0, 0.03)
DEGREE_MARGIN = (3.0, 0.1)
BEYOND_DOUBT = 0.4  # a further gain for each point, which no swallowing of outliers would bring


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


@np.errstate(all="ignore")
def estimate(
    raw_x: Array, x: Array, y: Array, widths: Array | None, degrees: range, *, weigh: bool
) -> Estimate:
    """The lowest of `degrees` that no higher one plainly beats. `weigh` lets it choose weights."""
    kept = thinned(x, MOST_POINTS, degrees[-1])
    kept = kept[np.argsort(x[kept], kind="stable")]
    widths = np.ones(len(kept)) if widths is None else widths[kept]
    cloud = Cloud(x[kept], y[kept], widths, degrees[0], resolution_of(y[kept]))
    best = _at_degree(cloud, raw_x[kept], weigh)
    for degree in degrees[1:]:
        added = degree - best.cloud.degree
        if added > 2 and best.band.tolerance < cloud.spread / 3 and best.band.inside.mean() > 0.9:
            break
        rival = _at_degree(replace(cloud, degree=degree), raw_x[kept], weigh)
        # A curve passes through as many points as it has terms, so those prove nothing.
        if (free := rival.band.count - degree - 2) > 0:
            margin = added * DEGREE_MARGIN[0] + DEGREE_MARGIN[1] * min(
                best.band.count, rival.band.count
            )
            gain = (rival.likelihood - best.likelihood) * free / rival.band.count
            # Across a wide gap in x, one more term lets a curve reach any cluster at all.
            places = cloud.x[rival.band.inside]
            gapped = np.diff(places).max() > np.ptp(places) / 4
            if gain > margin and rival.suits_inliers_of(best, margin if gapped else 1):
                best = rival
    return best


def _at_degree(cloud: Cloud, raw_x: Array, weigh: bool) -> Estimate:
    best = even = latest = Estimate(cloud, find_band(cloud))
    if not weigh or len(raw_x) < 2 * cloud.degree + 7:
        return even
    margin = WEIGHTS_MARGIN[0] + WEIGHTS_MARGIN[1] * even.band.count
    # A curve fitted with the wrong weights blurs the picture, so look again after each refit.
    tried = set()
    for _ in range(3):
        scatter, gain = likeliest(cloud, raw_x, latest.band)
        if scatter is None or gain < WEIGHTS_MARGIN[0] / 2 or scatter.name in tried:
            break
        tried.add(scatter.name)
        widths = scatter.widths(raw_x, cloud.x)
        middle = float(np.median(widths))
        weighted = replace(cloud, widths=widths / middle)
        latest = Estimate(weighted, find_band(weighted, MOST_TRIALS // 8), scatter, middle)
        gain = latest.likelihood - even.likelihood - margin
        if (
            gain > 0
            and latest.likelihood > best.likelihood
            and (gain > BEYOND_DOUBT * len(raw_x) or latest.suits_inliers_of(even, 0))
        ):
            best = latest
    return best
