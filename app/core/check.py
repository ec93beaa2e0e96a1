"""Comparing a result with its oracle."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from app.core.implementation import Job


@dataclass(frozen=True)
class Check:
    correct: bool
    error: float  # the largest difference, as a share of the sum of its terms' sizes
    detail: str = ""  # the first differing element and both values


# Given an uploaded job and the most steps that it may spend, an oracle resets the job, runs it,
# and judges what it downloads.
Oracle = Callable[[Job, int], Check]


def compare(
    what: str,
    actual: ArrayLike,
    expected: ArrayLike,
    sizes: ArrayLike = 1.0,
    allowed: float = 0.0,
    places: ArrayLike | None = None,
) -> Check:
    """Each element must be within `allowed * sizes`. NaN and infinity must match the oracle's.

    `sizes` is the sum of the sizes of an element's terms. For sampled elements, `places` holds
    each one's index in the whole result.
    """
    got, wanted = (np.atleast_1d(np.asarray(side, np.float64)) for side in (actual, expected))
    if got.shape != wanted.shape:
        return Check(False, np.inf, f"{what} has shape {got.shape}, and should be {wanted.shape}.")
    with np.errstate(all="ignore"):
        errors = np.abs(got - wanted) / np.asarray(sizes, np.float64)
    errors[np.isnan(errors)] = np.inf
    errors[(got == wanted) | (np.isnan(got) & np.isnan(wanted))] = 0
    worst = float(errors.max(initial=0))
    if worst <= allowed:
        return Check(True, worst)
    first = tuple(np.argwhere(errors > allowed)[0])
    place = first if places is None else np.atleast_1d(np.asarray(places)[first[0]])
    index = ", ".join(str(int(axis)) for axis in place)
    detail = f"{what}[{index}] is {got[first]:.9g}, and should be {wanted[first]:.9g}."
    return Check(False, worst, detail)


def combined(checks: Iterable[Check]) -> Check:
    """The first failure, or else the check with the largest error."""
    worst = Check(True, 0.0)
    for check in checks:
        if not check.correct:
            return check
        worst = max(worst, check, key=lambda each: each.error)
    return worst
