"""Judging a trainer in float64, with arithmetic of its own.

Training magnifies rounding, so each judged step starts from the trainer's own weights. The same
steps are then taken in one call, which must end in the same place.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.core.check import Check, combined, compare
from app.core.packing import Array
from gpu.mlp.task import Task

EPSILON = float(np.finfo(np.float32).eps)
ALLOWED = {"float32": 32 * EPSILON, "tf32": 2.0**-9}
MOST_STEPS = 40  # more than a graph holds
SAMPLED_INPUTS = 64  # of a large first layer
TINY = 1e-30  # float32 may flush what is smaller


@dataclass(frozen=True)
class Exact:
    """A step's results, each with the sum of the sizes of its terms."""

    loss: float
    loss_size: float
    places: Array  # in the weights' vector
    gradient: Array
    gradient_sizes: Array


def exact_step(task: Task, weights: Array, step: int, allowed: float = 0.0) -> Exact:
    inputs, hidden = task.x.shape[1], task.hidden
    rows = task.order[(step * task.batch + np.arange(task.batch)) % task.period]
    x, y, w = task.x[rows].astype(float), task.y[rows].astype(float), weights.astype(float)
    w1, w2, bias = w[: inputs * hidden].reshape(inputs, hidden), w[inputs * hidden : -1], w[-1]
    z = x @ w1
    z_size = np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(w1, axis=0))  # at least |x| |w1|
    if task.activation == "relu":
        at_kink = np.abs(z) <= allowed * z_size  # rounding may put these on either side
        h, slope = np.where(z < 0, 0, z), np.heaviside(z, 0)
        h_size, slope_size = (slope + at_kink) * z_size, slope + at_kink / (allowed or 1)
    else:
        sigmoid = task.activation == "sigmoid"
        t = np.tanh(z / 2 if sigmoid else z)
        h, slope = ((1 + t) / 2, (1 - t * t) / 4) if sigmoid else (t, 1 - t * t)
        h_size, slope_size = slope * z_size + np.abs(h) + EPSILON, 2 * slope * z_size + 1
    error = h @ w2 + bias - y
    error_size = h_size @ np.abs(w2) + abs(bias) + np.abs(y)

    few = inputs * hidden * task.batch <= 2**26
    sample = np.unique(np.linspace(0, inputs - 1, inputs if few else SAMPLED_INPUTS).astype(int))
    x, size = x[:, sample], np.abs(error)
    gradient = [(x.T * error) @ slope * w2, error @ h, error.sum()]
    factor_size = error_size[:, None] * slope + size[:, None] * slope_size
    sizes = [np.abs(x).T @ factor_size * np.abs(w2), error_size @ np.abs(h) + size @ h_size]
    places = [sample[:, None] * hidden + np.arange(hidden), np.arange(inputs * hidden, len(w))]
    return Exact(
        error @ error,
        (2 * size + allowed * error_size) @ error_size,
        np.concatenate(places, axis=None),
        2 * np.concatenate(gradient, axis=None),
        2 * np.concatenate([*sizes, error_size.sum()], axis=None),
    )


def _exact_change(task: Task, state: Array, gradient: Array, step: int) -> tuple[Array, Array]:
    """How a step with this gradient moves the weights, and the size of that change's terms."""
    g = gradient.astype(float) / task.batch
    change, size = -task.rate * g, task.rate * np.abs(g)
    if task.adam:
        mean, square = state[1:].astype(float)
        rate = task.rate * np.sqrt(1 - 0.999 ** (step + 1)) / (1 - 0.9 ** (step + 1))
        gain = rate / (np.sqrt(0.999 * square + 0.001 * g * g) + 1e-8)
        change, size = -gain * (0.9 * mean + 0.1 * g), gain * (np.abs(mean) + np.abs(g))
    change[-1] *= task.biases
    return change, size


def _failures(*checks: Check) -> list[Check]:
    """The error that is reported is that of the arithmetic: of the loss and the gradient."""
    return [check for check in checks if not check.correct]


class Judge:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._first_steps: dict[float, Exact] = {}  # the same for every trainer

    def __call__(self, job: Any, steps: int) -> Check:
        with np.errstate(all="ignore"):
            return combined(self._checks(job, min(steps, MOST_STEPS, self._task.steps)))

    def _checks(self, job: Any, count: int) -> Iterator[Check]:
        task, allowed = self._task, ALLOWED[getattr(job, "precision", "float32")]
        job.reset()
        before = task.start
        for step in range(count):
            judged = step in (0, count - 1)
            if judged and step:
                before = job.download().state.copy()
            job.compute(step, 1)
            if judged:
                yield from self._step_checks(job.download(), before, step, allowed)
        if count == 1:
            return
        apart = job.download()
        change, losses = apart.state[0] - task.start[0], apart.losses[:count].copy()
        job.reset()
        job.compute(0, count)
        together, what = job.download(), f"{count} steps in one call, the"
        reach = np.abs(change).max() + 1e3 * EPSILON * np.abs(task.start[0]) + TINY
        grouped = (
            compare(f"Over {what} loss", together.losses[:count], losses, losses + TINY, 1e-3),
            compare(f"After {what} change", together.state[0] - task.start[0], change, reach, 1e-3),
        )
        yield from _failures(*grouped)

    def _step_checks(self, got: Any, before: Array, step: int, allowed: float) -> Iterator[Check]:
        task, at = self._task, f"At step {step}, the"
        if step == 0 and allowed not in self._first_steps:
            self._first_steps[allowed] = exact_step(task, before[0], 0, allowed)
        exact = exact_step(task, before[0], step, allowed) if step else self._first_steps[allowed]
        if step and not max(exact.loss_size, exact.gradient_sizes.max()) < 1e18:
            return  # it has diverged, and its squares are past float32's range
        yield compare(f"{at} loss", got.losses[step], exact.loss, exact.loss_size + TINY, allowed)
        gradient, sizes = got.gradient[exact.places], exact.gradient_sizes + TINY
        yield compare(f"{at} gradient", gradient, exact.gradient, sizes, allowed, exact.places)
        change, sizes = _exact_change(task, before, got.gradient, step)
        sizes += np.abs(before[0]) / 16 + 1e-12  # storing a weight rounds it once
        moved = got.state[0].astype(float) - before[0]
        yield from _failures(compare(f"{at} change", moved, change, sizes, ALLOWED["float32"]))
