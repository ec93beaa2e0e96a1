"""What is left on auto: the tolerance, the weights and the degree. It depends on no seed."""

from dataclasses import dataclass, replace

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
DEGREE_MARGIN = (5.0, 0.15)


@dataclass(frozen=True)
class Estimate:
    curve: Array
    tolerance: float  # at a width of 1
    scatter: Scatter | None  # if weights were to be chosen, and were called for
    resolution: float
    likelihood: float
    inliers: int  # among the points that were looked at

    @property
    def degree(self) -> int:
        return len(self.curve) - 1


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
        if degree > best.degree + 2 and best.tolerance < cloud.spread / 3:
            break
        rival = _at_degree(replace(cloud, degree=degree), raw_x[kept], weigh)
        # A curve passes through as many points as it has terms, so those prove nothing.
        free = max(rival.inliers - degree - 2, 0) / max(rival.inliers, 1)
        margin = (degree - best.degree) * DEGREE_MARGIN[0] + DEGREE_MARGIN[1] * best.inliers
        if free * (rival.likelihood - best.likelihood) > margin:
            best = rival
    return best


def _at_degree(cloud: Cloud, raw_x: Array, weigh: bool) -> Estimate:
    band = find_band(cloud)
    even = _described(cloud, band, None)
    if not weigh or len(raw_x) < 2 * cloud.degree + 7:
        return even
    best, to_beat = even, even.likelihood + WEIGHTS_MARGIN[0] + WEIGHTS_MARGIN[1] * band.count
    # A curve fitted with the wrong weights blurs the picture, so look again after each refit.
    tried = set()
    for _ in range(3):
        scatter, gain = likeliest(cloud, raw_x, band)
        if scatter is None or gain < WEIGHTS_MARGIN[0] / 2 or scatter.name in tried:
            break
        tried.add(scatter.name)
        widths = scatter.widths(raw_x, cloud.x)
        middle = float(np.median(widths))
        weighted = replace(cloud, widths=widths / middle)
        band = find_band(weighted, MOST_TRIALS // 8)
        rival = _described(weighted, band, scatter)
        if rival.likelihood - scatter.cost > to_beat:
            best = replace(rival, tolerance=rival.tolerance / middle)
            to_beat = rival.likelihood - scatter.cost
    return best


def _described(cloud: Cloud, band: Band, scatter: Scatter | None) -> Estimate:
    likelihood = float(likelihoods(cloud, band, cloud.widths[None])[0])
    return Estimate(band.curve, band.tolerance, scatter, cloud.resolution, likelihood, band.count)
