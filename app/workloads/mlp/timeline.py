"""Driving a trainer forward, and going back to any step in bounded memory."""

import time
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from app.core.packing import Array
from app.workloads.mlp.implementations import Trainer
from gpu.mlp.task import Progress, Task

CHECKPOINT_BYTES, MOST_CHECKPOINTS = 2**26, 256
REPLAY_SECONDS = 0.08  # a step that is further than this from a checkpoint is not replayed


@dataclass(frozen=True)
class Moment:
    """The state after `step` steps, and the gradient that the next batch gives there."""

    step: int
    state: Array
    gradient: Array

    @property
    def weights(self) -> Array:
        weights: Array = self.state[0]
        return weights


class Timeline:
    """Training is deterministic, so a few checkpoints and the log of rates give every step."""

    def __init__(self, task: Task, trainer: Trainer) -> None:
        self.step, self.state = 0, task.start
        self.diverged_at: int | None = None
        self._trainer = trainer
        self._rates = [(0, task.rate)]
        self._checkpoints = [(0, task.start)]
        self._most = int(np.clip(CHECKPOINT_BYTES // task.start.nbytes, 2, MOST_CHECKPOINTS))
        self._spacing = 1
        self._step_seconds = np.inf
        trainer.upload()
        trainer.reset()
        first = self._replay(0, task.start, 1)
        self.losses = first.losses  # by step. The trainer fills it.
        self.gradient = first.gradient.copy()  # the latest
        self._seen = Moment(0, task.start, self.gradient)

    def set_rate(self, rate: float) -> None:
        self._rates = [*(each for each in self._rates if each[0] < self.step), (self.step, rate)]

    def rate_at(self, step: int) -> float:
        return self._rates[bisect_right(self._rates, step, key=lambda each: each[0]) - 1][1]

    def advance(self, stop: int) -> None:
        """Go on to `stop`, or to the last state whose weights and loss are finite."""
        started = time.perf_counter()
        done = self._replay(self.step, self.state, stop)
        seconds = (time.perf_counter() - started) / (stop - self.step)
        self._step_seconds = min(self._step_seconds, seconds)
        finite = np.isfinite(done.losses[self.step : stop])
        if not (finite.all() and np.isfinite(done.state).all()):
            self._fall_back(stop if finite.all() else self.step + int(finite.argmin()))
            return
        self.step, self.state, self.gradient = stop, done.state.copy(), done.gradient.copy()
        if stop - self._checkpoints[-1][0] >= self._spacing:
            self._checkpoints.append((stop, self.state))
        if len(self._checkpoints) > self._most:
            self._spacing = 2 * stop // self._most
            self._checkpoints = self._checkpoints[::2]

    def moment(self, step: int, state: Array | None = None) -> Moment:
        """The moment at `step`, or at the checkpoint before it if a replay would take long."""
        if state is None:
            start, state = self._nearest(step)
            if start < step and (step - start) * self._step_seconds <= REPLAY_SECONDS:
                start, state = step, self._replay(start, state, step).state.copy()
            step = start
        if step != self._seen.step:
            self._seen = Moment(step, state, self._replay(step, state, step + 1).gradient.copy())
        return self._seen

    def _nearest(self, step: int) -> tuple[int, Array]:
        known = *self._checkpoints, (self._seen.step, self._seen.state), (self.step, self.state)
        return max((each for each in known if each[0] <= step), key=lambda each: each[0])

    def _replay(self, start: int, state: Array, stop: int) -> Progress:
        self._trainer.restore(state)
        for end in (*(step for step, _ in self._rates if start < step < stop), stop):
            self._trainer.rate = self.rate_at(start)
            self._trainer.compute(start, end - start)
            start = end
        return self._trainer.download()

    def _fall_back(self, bad: int) -> None:
        """Bisect for the last finite state: once a state is not finite, no later one is."""
        good, state = self._nearest(max(bad - 1, 0))
        while bad - good > 1:
            middle = (good + bad) // 2
            tried = self._replay(good, state, middle).state
            if np.isfinite(tried).all():
                good, state = middle, tried.copy()
            else:
                bad = middle
        self.step, self.state, self.diverged_at = good, state, good + 1
