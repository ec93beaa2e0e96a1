"""What is measured on the way through a run: the losses, and the sizes of the gradients."""

import math
from dataclasses import dataclass

import numpy as np

from app.core.packing import Array
from app.workloads.mlp import network
from app.workloads.mlp.problem import Problem, Rows, mean_square

SAMPLE_WORK, SAMPLE_ROWS = 2**25, (64, 512)
READINGS = 100  # in a run that does not stop early


@dataclass(frozen=True)
class Curves:
    """One element for each reading. The losses are mean squared errors."""

    steps: Array
    training: Array
    test: Array
    validation: Array  # NaN without early stopping
    w1_norm: Array
    w2_norm: Array


class History:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        task = problem.task
        rows = int(np.clip(SAMPLE_WORK // task.size, *SAMPLE_ROWS))
        # The rows are in random order, so the first ones are a fair sample.
        self.training, self.test = problem.training[:rows], problem.test[:rows]
        self._interval = math.ceil(task.steps / READINGS)
        if problem.method.early_stopping:
            self._interval = problem.check_steps
        self._readings = np.empty((2 * READINGS, 6))
        self._count = 0
        self.peaks = np.zeros(4)  # of w1, w2 and their gradients

    def due_after(self, step: int) -> int:
        """The step of the next reading. The first ones come sooner, as the loss falls fastest."""
        regular = (step // self._interval + 1) * self._interval
        early = 1 << step.bit_length()
        return min(early if early < self._interval else regular, self._problem.task.steps)

    def _loss(self, weights: Array, rows: Rows) -> float:
        if not len(rows):
            return math.nan
        return mean_square(network.predict(self._problem.task, weights, rows), rows.y)

    def read(self, step: int, weights: Array, gradient: Array) -> tuple[float, float]:
        """Take a reading, and return the training and validation losses."""
        problem = self._problem
        parts = *problem.task.layers(weights)[:2], *problem.task.layers(gradient)[:2]
        samples = self.training, self.test, problem.validation
        with network.sparing_threads(problem.task):
            losses = [self._loss(weights, rows) for rows in samples]
        norms = [float(np.linalg.norm(part.astype(np.float64))) for part in parts[2:]]
        peaks = np.array([np.abs(part).max() for part in parts])
        self.peaks = np.maximum(self.peaks, np.where(np.isfinite(peaks), peaks, 0))
        if self._count == len(self._readings):
            self._readings = np.concatenate([self._readings, np.empty_like(self._readings)])
        self._readings[self._count] = step, *losses, *norms
        self._count += 1
        return losses[0], losses[2]

    def forget_from(self, step: int) -> None:
        self._count = int(np.searchsorted(self._readings[: self._count, 0], step))

    def curves(self, step: int, most: int) -> Curves:
        """The readings up to `step`, thinned to about `most`. The first and last are kept."""
        count = int(np.searchsorted(self._readings[: self._count, 0], step, "right"))
        kept = np.r_[0 : count - 1 : math.ceil(count / most), count - 1]
        return Curves(*self._readings[kept].T)
