"""The network in plain NumPy, in the precision of the weights that it is given."""

from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from app.core.packing import Array
from app.workloads.mlp.problem import Rows, blocks_of
from gpu.mlp.task import Activation, Task

THREADED_WEIGHTS = 2**15


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def sparing_threads(task: Task) -> Any:
    """A context for an occasional look at a network. After a product BLAS's threads spin for a
    while, which takes more from the training and the window than a small network gains."""
    return _blas().limit(limits=1 if task.size < THREADED_WEIGHTS else None)


def activate(z: Array, activation: Activation) -> Array:
    if activation == "sigmoid":
        z = 1 / (1 + np.exp(-np.maximum(z, -80)))  # beyond that it would overflow
    elif activation == "tanh":
        z = np.tanh(z)
    else:
        z = np.maximum(z, 0)
    return z


def slope(h: Array, activation: Activation) -> Array:
    """The activation's derivative, from its value."""
    if activation == "relu":
        return (h > 0).astype(h.dtype)
    result: Array = h * (1 - h) if activation == "sigmoid" else 1 - h * h
    return result


def forward(task: Task, weights: Array, x: Array) -> tuple[Array, Array]:
    """The hidden activations, and the predictions."""
    w1, w2, bias = task.layers(weights)
    with np.errstate(all="ignore"):
        h = activate(x @ w1, task.activation)
        return h, h @ w2 + bias


def predict(task: Task, weights: Array, rows: Rows) -> Array:
    blocks = blocks_of(rows, task.hidden)
    return np.concatenate([forward(task, weights, block.x)[1] for block in blocks])


def backward(task: Task, weights: Array, x: Array, h: Array, errors: Array) -> Array:
    """The gradient of the sum of squared errors, laid out as the weights are."""
    factors = np.outer(2 * errors, task.layers(weights)[1]) * slope(h, task.activation)
    return np.concatenate([(x.T @ factors).ravel(), 2 * errors @ h, [2 * errors.sum()]])
