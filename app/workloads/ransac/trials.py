"""What a trial is: a sample drawn from a hash, and the least-squares curve through it."""

import math
from typing import Any

import numpy as np

from app.core.packing import Array
from app.workloads.ransac.polynomial import powers
from app.workloads.ransac.settings import MOST_SAMPLE
from gpu.ransac.search import ATTEMPTS, Search

CONFIDENCE = 0.999


def pick(seed: Any, trial: Any, slot: Any, attempt: Any, count: Any) -> Any:
    """A point's index, by SplitMix64 of a counter. Takes uint64, in NumPy and in Numba alike."""
    word = np.uint64
    counter = (trial * word(MOST_SAMPLE) + slot) * word(ATTEMPTS) + attempt + word(1)
    z = seed + counter * word(0x9E3779B97F4A7C15)
    z = (z ^ z >> word(30)) * word(0xBF58476D1CE4E5B9)
    z = (z ^ z >> word(27)) * word(0x94D049BB133111EB)
    return ((z ^ z >> word(31)) >> word(32)) * count >> word(32)


def samples(search: Search, first: int, count: int) -> Array:
    """The points of each trial, as (sample, count). The first degree + 1 have distinct x."""
    word, x = np.uint64, search.x
    seed, size = word(search.seed), word(len(x))
    trials = np.arange(first, first + count, dtype=word)
    slots = np.arange(search.sample, dtype=word)[:, None]
    chosen: Array = pick(seed, trials, slots, word(0), size).astype(np.intp)
    for slot in range(1, search.degree + 1):
        clashing = np.flatnonzero((x[chosen[:slot]] == x[chosen[slot]]).any(axis=0))
        attempt = 1
        while len(clashing):
            if attempt < ATTEMPTS:
                again = pick(seed, trials[clashing], word(slot), word(attempt), size)
            else:
                again = search.spares[attempt - ATTEMPTS]
            chosen[slot, clashing] = again
            clashing = clashing[(x[chosen[:slot, clashing]] == x[again]).any(axis=0)]
            attempt += 1
    return chosen


def curves_through(search: Search, chosen: Array) -> Array:
    """Each sample's curve, as (count, degree + 1), by Householder QR of all samples at once."""
    terms = search.degree + 1
    with np.errstate(all="ignore"):  # a hopeless sample gives NaN, and then holds no point
        columns = np.concatenate([powers(search.x[chosen], search.degree), [search.y[chosen]]])
        if search.widths is not None:
            columns /= search.widths[chosen]
        for j in range(terms):
            reflector, rest = columns[j, j:].copy(), columns[j + 1 :, j:]
            diagonal = -np.copysign(np.linalg.norm(reflector, axis=0), reflector[0])
            reflector[0] -= diagonal
            along = (rest * reflector).sum(axis=1) / (diagonal * reflector[0])
            rest += along[:, None] * reflector
            columns[j, j] = diagonal
        curves = columns[terms, :terms]
        for j in reversed(range(terms)):
            curves[j] /= columns[j, j]
            curves[:j] -= columns[j, :j] * curves[j]
    return curves.T


def clean_chance(inliers: int, points: int, degree: int, sample: int) -> float:
    """The chance that one sample holds only inliers."""
    distinct = math.prod(max(inliers - k, 0) / (points - k) for k in range(degree + 1))
    return float(distinct * (inliers / points) ** (sample - degree - 1))


def trials_needed(chance: float) -> float:
    """How many trials make it `CONFIDENCE` sure that one of them was clean. It may be infinite."""
    if chance >= 1:
        return 1
    if chance < 1e-300:
        return math.inf
    return math.ceil(math.log1p(-CONFIDENCE) / math.log1p(-chance))


def confidence(chance: float, trials: int) -> float:
    return 1.0 if chance >= 1 else -math.expm1(trials * math.log1p(-chance))
