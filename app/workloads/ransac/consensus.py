"""Finding the curve and its scatter with no tolerance given."""

import math
from dataclasses import replace

import numpy as np

from app.core.packing import Array
from app.workloads.ransac.band import Band, Cloud, settle, stands_out
from app.workloads.ransac.polynomial import least_squares
from app.workloads.ransac.scatter import likelihoods
from app.workloads.ransac.thinning import distinct_points, thinned
from app.workloads.ransac.trials import (
    clean_chance,
    curves_through,
    samples,
    trials_needed,
)
from gpu.ransac.search import Search

MOST_JUDGES = 400  # points that candidate curves are scored on
FIRST_TRIALS, MOST_TRIALS = 600, 20_000
SHORTLIST = 12
GAUSSIAN_WIDTH = math.sqrt(2 * math.pi * math.e)  # of even scatter with the same entropy
FEW = 120  # points, under which chance plays so large a part that it is weighed in full
COUNTS = 16  # sizes of band tried for each curve


def find_band(cloud: Cloud, most_trials: int = MOST_TRIALS) -> Band:
    """The band of the majority, unless a far tighter one is too full to be chance."""
    judges = _judges(cloud)
    curves = _candidates(judges, 0, FIRST_TRIALS)
    sizes = _ranked(judges, curves)
    wide = _majority(cloud, judges, curves, sizes)
    if wide.tolerance <= 2 * cloud.resolution or len(cloud.x) < 2 * cloud.degree + 5:
        return wide

    if _is_curve(cloud, wide):
        most_trials = FIRST_TRIALS
    density = wide.count / len(cloud.x) / max(math.sqrt(2 * math.pi) * wide.deviation, 1e-300)
    best, tried, surprise = wide, FIRST_TRIALS, 0.0
    while True:
        # The judges shortlist a few curves, and all the points then have their say.
        shortlist = curves[np.argsort(-_surprises(judges, sizes, density)[0])[:SHORTLIST]]
        scores, tolerances = _surprises(cloud, _ranked(cloud, shortlist), density)
        for each in np.argsort(-scores)[:2]:
            if (score := scores[each]) > max(surprise, math.log(tried * COUNTS)):
                band = settle(cloud, shortlist[each], 1.001 * tolerances[each])
                if _is_better(cloud, band, wide) and (best is wide or _rivals(band, best)):
                    best, surprise = band, score
        if best is wide and len(cloud.x) <= FEW and not _is_curve(cloud, wide):
            # Among few points, a band that grows can step from one outlier to the next.
            each = scores.argmax()
            band = settle(cloud, shortlist[each], 2 * tolerances[each], growing=False)
            if _is_likelier(cloud, band, wide) and _is_better(cloud, band, wide):
                best, surprise = band, scores[each]
        share = best.count * len(judges.x) // len(cloud.x)
        needed = 2 * trials_needed(
            clean_chance(share, len(judges.x), cloud.degree, cloud.degree + 1)
        )
        if tried >= most_trials or (best is not wide and tried >= needed):
            return best
        curves = _candidates(judges, tried, min(tried, 4000))
        sizes, tried = _ranked(judges, curves), tried + len(curves)


def _judges(cloud: Cloud) -> Cloud:
    if len(cloud.x) <= MOST_JUDGES:
        return cloud
    kept = thinned(cloud.x, MOST_JUDGES, cloud.degree)
    return replace(cloud, x=cloud.x[kept], y=cloud.y[kept], widths=cloud.widths[kept])


def _candidates(cloud: Cloud, first: int, count: int) -> Array:
    terms = cloud.degree + 1
    spares = distinct_points(cloud.x, terms)
    search = Search(cloud.x, cloud.y, None, spares, cloud.degree, terms, 0, math.inf, count)
    return curves_through(search, samples(search, first, count))


def _ranked(cloud: Cloud, curves: Array) -> Array:
    """Each curve's distances from the points, smallest first, as shares of y's spread."""
    scale = 1 / (cloud.widths * cloud.spread)
    system = np.vstack([cloud.basis, cloud.y]) * scale
    augmented = np.c_[curves, -np.ones(len(curves))]
    sizes = np.empty((len(curves), len(cloud.x)), np.float32)
    for start in range(0, len(curves), 128):
        np.abs(
            augmented[start : start + 128] @ system,
            out=sizes[start : start + 128],
            casting="same_kind",
        )
    sizes[~np.isfinite(curves).all(axis=1)] = np.inf
    sizes.sort(axis=1)
    return sizes


def _majority(cloud: Cloud, judges: Cloud, curves: Array, sizes: Array) -> Band:
    """From least trimmed squares: the curve whose closest half of the points is closest."""
    half = min((len(judges.x) + cloud.degree + 2) // 2, len(judges.x))
    trimmed = np.square(sizes[:, :half]).sum(axis=1)
    starts = [_concentrate(judges, curves[each], half) for each in np.argsort(trimmed)[:3]]
    _, reach, curve = min(starts, key=lambda start: start[0])
    band = settle(cloud, curve, 1.001 * reach)
    if 0 < band.count < 0.8 * len(cloud.x) and len(cloud.x) <= FEW:
        wider = settle(cloud, band.curve, 2.5 * band.tolerance)
        if wider.count > 1.25 * band.count and _is_luck(cloud, band, wider):
            return wider
    return band


def _is_luck(cloud: Cloud, core: Band, whole: Band) -> bool:
    """Whether Gaussian scatter would now and then put so many of its points so close."""
    misfits = cloud.residuals(core.curve) / cloud.widths
    close, others = misfits[core.inside], misfits[whole.inside & ~core.inside]
    if len(cloud.x) > FEW or min(np.sum(others > 0), np.sum(others < 0)) < 2:
        return False  # Gaussian tails lie on both sides
    size = len(close) + len(others)
    deviation = max(math.sqrt(close @ close / max(len(close) - cloud.degree - 1, 1)), 1e-300)
    # In log-likelihood, what is gained by taking the others as spread evenly over their range.
    gain = size * math.log(GAUSSIAN_WIDTH * max(whole.deviation, 1e-300))
    gain -= len(close) * math.log(GAUSSIAN_WIDTH * deviation * size / len(close))
    gain -= len(others) * math.log(np.ptp(others) * size / len(others))
    return gain < 4


def _concentrate(cloud: Cloud, curve: Array, half: int) -> tuple[float, float, Array]:
    """Refit on the closest half. Gives its sum of squares, its reach, and the curve."""
    for step in range(3):
        sizes = np.abs(cloud.residuals(curve)) / cloud.widths
        closest = np.partition(sizes, half - 1)[:half]
        if step == 2:
            break
        try:
            curve, _ = least_squares(
                cloud.x, cloud.y, cloud.widths, cloud.degree, sizes <= closest[-1]
            )
        except np.linalg.LinAlgError:
            break
    return float(closest @ closest), float(closest[-1]), curve


def _surprises(cloud: Cloud, sizes: Array, density: float) -> tuple[Array, Array]:
    """Each curve's band that is least likely to arise by chance: -log of that, and its tolerance.

    `density` is the share of the points that chance puts in a unit of y: the majority's peak.
    """
    size, terms = len(cloud.x), cloud.degree + 1
    counts = np.unique(np.geomspace(max(2 * terms + 2, size / 40), size - 1, COUNTS).astype(int))
    tolerances = np.maximum(sizes[:, counts - 1].astype(float) * cloud.spread, cloud.resolution)
    share = (counts - terms) / (size - terms)
    chance = np.fmin(2 * tolerances * density, share)
    divergence = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    best = np.arange(len(sizes)), divergence.argmax(axis=1)
    return (size - terms) * divergence[best], tolerances[best]


def _is_better(cloud: Cloud, band: Band, wide: Band) -> bool:
    if _rivals(band, wide):
        return True
    if band.tolerance > wide.tolerance / 3 or not (
        stands_out(cloud, band, 2) or _is_likelier(cloud, band, wide)
    ):
        return False
    if _is_luck(cloud, band, wide):
        return False
    # A minority with one y is a default, a limit or a favourite round number, and not a curve.
    flat, share = np.ptp(cloud.y[band.inside]) <= 2 * band.tolerance, band.count / len(cloud.x)
    if wide.inside[band.inside].mean() < 0.8:  # it lies apart, so the majority must be a mere blob
        return not flat and not _is_curve(cloud, wide)
    if share < 1 / 4 and np.ptp(cloud.x[band.inside]) < np.ptp(cloud.x[wide.inside]) / 3:
        return False  # only a quiet stretch of the wider curve
    return bool(share > 1 / 3 or not flat or band.tolerance > 2 * cloud.resolution)


def _is_likelier(cloud: Cloud, band: Band, wide: Band) -> bool:
    """Among few points the strips beside a band say little, so all the points are asked."""
    size, terms = len(cloud.x), cloud.degree + 1
    if size > FEW or _is_curve(cloud, wide) or band.count < max(size / 4, 2 * terms + 4):
        return False
    tight, loose = (likelihoods(cloud, each, cloud.widths[None])[0] for each in (band, wide))
    # The points given up count as spread over all of their range, and not only over its bulk.
    thinning = math.log(max(0.9 * np.ptp(cloud.y[wide.inside]) / cloud.spread, 1))
    gain = tight - loose - thinning * (wide.count - band.count)
    # The best of all samples gains about this much by chance.
    return bool(gain > (terms + 1) * math.log(size) + 1)


def _is_curve(cloud: Cloud, band: Band) -> bool:
    """Whether it is far tighter than y's spread."""
    return band.deviation < cloud.spread / 10


def _rivals(band: Band, other: Band) -> bool:
    """Whether it holds more points, and no less densely."""
    return band.count > other.count and band.count / band.tolerance >= other.count / other.tolerance
