"""A step at a time in NumPy. For a small network, the calls cost more than their arithmetic."""

import numpy as np

from app.core.packing import Array
from app.workloads.mlp import network
from gpu.mlp.task import ADAM_EPSILON, MEAN_DECAY, SQUARE_DECAY, Progress, Task


class PlainTrainer:
    def __init__(self, task: Task) -> None:
        self.task, self.rate = task, task.rate
        self.state = task.start.copy()
        self.gradient = np.full(task.size, np.nan, np.float32)
        self.losses = np.empty(task.steps + 1, np.float32)

    def upload(self) -> None:
        """The arrays are already where they are needed."""

    def reset(self) -> None:
        self.restore(self.task.start)

    def restore(self, state: Array) -> None:
        self.state[:] = state

    def compute(self, first: int, count: int) -> None:
        task, weights = self.task, self.state[0]
        with np.errstate(all="ignore"):  # a run that diverges is told by its losses
            for step in range(first, first + count):
                rows = task.rows(step)
                x = task.x[rows]
                h, predictions = network.forward(task, weights, x)
                errors = predictions - task.y[rows]
                self.losses[step] = errors @ errors
                self.gradient = network.backward(task, weights, x, h, errors)
                self._descend(self.gradient / task.batch, self._rate_at(step))

    def _rate_at(self, step: int) -> np.float32:
        schedule = self.task.schedule
        return np.float32(np.float32(self.rate) * schedule[min(step, len(schedule) - 1)])

    def _descend(self, direction: Array, rate: np.float32) -> None:
        if self.task.adam:
            _, mean, square = self.state
            mean[:] = MEAN_DECAY * mean + (1 - MEAN_DECAY) * direction
            square[:] = SQUARE_DECAY * square + (1 - SQUARE_DECAY) * direction * direction
            direction = mean / (np.sqrt(square) + ADAM_EPSILON)
        self.state[0, : self.task.trained] -= rate * direction[: self.task.trained]

    def download(self) -> Progress:
        return Progress(self.state, self.gradient, self.losses)
