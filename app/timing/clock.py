"""Reading clocks. Every time that a user sees is read here."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.core.packing import Array
from gpu import runtime

Work = Callable[[], object]
FEWEST_REPEATS, MOST_REPEATS = 5, 100
FEWEST_SLOW_REPEATS, SLOW_SECONDS = 3, 0.01
SHORT_SECONDS = 2e-3  # under this, Python's launches would show in the device's time
HOLD_SECONDS = 2e-4


def nothing() -> None:
    pass


def wall_seconds(*works: Work) -> float:
    started = time.perf_counter()
    for work in works:
        work()
    return time.perf_counter() - started


@dataclass(frozen=True)
class Sampler:
    """Repeats a reading for about `budget` seconds."""

    budget: float
    checkpoint: Work = nothing  # called between readings; it may raise to stop them

    def repeat(self, reading: Callable[[], Any], share: float = 1.0) -> Array:
        samples: list[Any] = []
        started = time.perf_counter()
        while len(samples) < MOST_REPEATS:
            self.checkpoint()
            samples.append(reading())
            spent = time.perf_counter() - started
            slow = spent > len(samples) * SLOW_SECONDS
            fewest = FEWEST_SLOW_REPEATS if slow else FEWEST_REPEATS
            if len(samples) >= fewest and spent > share * self.budget:
                break
        return np.array(samples)

    def device_seconds(self, work: Work, reset: Work, wall: float, capturable: bool) -> Array:
        """Samples of the GPU's own time for `work`, which took `wall` by the host's clock."""

        def once() -> float:
            reset()
            return runtime.event_seconds(lambda: _all(1, work), HOLD_SECONDS)

        if wall > SHORT_SECONDS:
            return self.repeat(once, 0.3)

        repeats = max(1, min(20, int(SHORT_SECONDS / wall)))
        whole = self._queued(lambda: _all(repeats, reset, work), capturable)
        # Each repeat needs its reset, which is no part of the job. What resets take alone comes
        # off, less what the events themselves take.
        resets = self._queued(lambda: _all(repeats, reset), capturable)
        alone = float(np.median(resets) - np.median(self._queued(nothing, capturable)))
        return (whole - min(max(alone, 0.0), 0.9 * float(whole.min()))) / repeats

    def _queued(self, work: Callable[[], None], capturable: bool) -> Array:
        """Samples of `work` with no gaps from the host: in a graph, or queued behind a wait."""
        if capturable:
            work, hold = runtime.capture(work).launch, HOLD_SECONDS
        else:
            hold = HOLD_SECONDS + 1.5 * wall_seconds(work)
        work()
        runtime.synchronize()
        return self.repeat(lambda: runtime.event_seconds(work, hold), 0.04)


def _all(repeats: int, *works: Work) -> None:
    for _ in range(repeats):
        for work in works:
            work()
