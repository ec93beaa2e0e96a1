"""The search itself: the best trial so far, and when to stop."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from app.core.implementation import Job
from app.core.packing import Array
from app.workloads.ransac.problem import Problem
from app.workloads.ransac.trials import (
    CONFIDENCE,
    clean_chance,
    confidence,
    curves_through,
    samples,
    trials_needed,
)
from gpu.ransac.search import DROPPED


@dataclass(frozen=True)
class Record:
    """A trial that held more points than any before it."""

    trial: int  # from 0
    count: int
    chance: float  # that a sample holds only inliers, if these are the inliers

    @property
    def needed(self) -> float:
        return trials_needed(self.chance)


class Progress:
    def __init__(self, problem: Problem, job: Job) -> None:
        self.search, self._job = problem.search, job
        self._early_stop = problem.method.early_stop
        self.records: list[Record] = []
        self.done = 0
        self.end = self.search.trials  # where it stops, unless a better trial comes first
        job.upload()
        job.reset()

    def advance(self, trials: int) -> None:
        count, search = min(trials, self.end - self.done), self.search
        if count <= 0:
            return
        self._job.compute(self.done, count)
        counts = self._job.download()
        best = self.records[-1].count if self.records else DROPPED
        before = np.maximum.accumulate(np.r_[best, counts[:-1]])
        # Taking the records in order makes the stop independent of how the trials were batched.
        for offset in np.flatnonzero(counts > before).tolist():
            trial, held = self.done + offset, int(counts[offset])
            if trial >= self.end:
                break
            chance = clean_chance(held, len(search.x), search.degree, search.sample)
            self.records.append(Record(trial, held, chance))
            if self._early_stop:
                self.end = int(min(self.end, max(self.records[-1].needed, trial + 1)))
        self.done = min(self.done + count, self.end)

    def records_within(self, trials: int) -> list[Record]:
        return self.records[: bisect_left(self.records, trials, key=lambda each: each.trial)]

    @property
    def confidence(self) -> float:
        return confidence(self.records[-1].chance, self.done) if self.records else 0.0

    @property
    def sure(self) -> bool:
        return self.confidence >= CONFIDENCE or math.isinf(self.search.tolerance)

    def recompute(self, trial: int) -> tuple[Array, Array]:
        """Any trial's sample and curve, from its hash. So the curve is the same on every device."""
        chosen = samples(self.search, trial, 1)
        return chosen[:, 0], curves_through(self.search, chosen)[0]
