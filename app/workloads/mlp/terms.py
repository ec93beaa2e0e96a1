"""One cell of a gradient, as its sum over the batch and as a finite difference."""

from dataclasses import dataclass

import numpy as np

from app.core.packing import Array
from app.workloads.mlp import network
from app.workloads.mlp.problem import Problem
from app.workloads.mlp.timeline import Moment

MOST_SHOWN = 2048


@dataclass(frozen=True)
class Cell:
    input: int | None  # None for a weight of the output layer
    unit: int


@dataclass(frozen=True)
class Terms:
    cell: Cell
    name: str
    formula: str
    batch: int
    places: Array  # in the batch. A large one is thinned.
    terms: Array
    running: Array  # the sum up to each of them
    total: float
    computed: float  # by the implementation, in float32
    finite_difference: float


def explain(problem: Problem, moment: Moment, cell: Cell) -> Terms | None:
    """None if this network has no such cell."""
    task, unit = problem.task, cell.unit
    if unit >= task.hidden or (cell.input or 0) >= task.inputs:
        return None
    rows, weights = task.rows(moment.step), moment.weights.astype(np.float64)
    x = task.x[rows].astype(np.float64)
    w1, w2, _ = task.layers(weights)
    h, predictions = network.forward(task, weights, x)
    errors, own = predictions - task.y[rows], h[:, unit]
    if cell.input is None:
        index, name, formula = task.inputs, f"unit {unit} → output", "2 · error · activation"
        terms = 2 * errors * own
    else:
        index, name = cell.input, f"{problem.input_names[cell.input]} → unit {unit}"
        formula = "2 · error · output weight · slope · input"
        terms = 2 * errors * w2[unit] * network.slope(own, task.activation) * x[:, index]
    index = index * task.hidden + unit
    others, weight = errors - own * w2[unit], weights[index]

    def loss(change: float) -> float:
        weights[index] = weight + change  # only this unit's share of a prediction moves
        share = network.activate(x @ w1[:, unit], task.activation) * w2[unit]
        return float(np.sum((others + share) ** 2))

    nudge = 1e-6 * max(abs(weight), 1)
    finite_difference = (loss(nudge) - loss(-nudge)) / (2 * nudge)
    places = np.unique(np.linspace(0, task.batch - 1, MOST_SHOWN).round().astype(int))
    return Terms(
        cell, name, formula, task.batch, places, terms[places], np.cumsum(terms)[places],
        float(terms.sum()), float(moment.gradient[index]), finite_difference,
    )  # fmt: skip
