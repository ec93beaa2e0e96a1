"""Timing a peer. On a GPU, as for our own `compute_s`, Python and the launches are left out."""

import statistics
import time
from collections.abc import Callable

Call = Callable[[], object]
BUDGET_SECONDS = 0.25
FEWEST_REPEATS, MOST_REPEATS = 3, 50


def median(reading: Callable[[], float]) -> float:
    """After a warm-up. Something slow is read once more, and the better reading counts."""
    first = reading()
    if first > 2 * BUDGET_SECONDS:
        return min(first, reading())
    readings: list[float] = []
    while len(readings) < FEWEST_REPEATS or (
        len(readings) < MOST_REPEATS and sum(readings) < BUDGET_SECONDS
    ):
        readings.append(reading())
    return statistics.median(readings)


def wall_seconds(call: Call) -> float:
    """For a call that returns only when its work is done."""

    def reading() -> float:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    return median(reading)
