"""All the training steps as one compiled JAX loop."""

import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from app.core.implementation import Device
from benchmarks.peers.clocks import wall_seconds
from benchmarks.peers.work import Timer, Training

RATE = 1e-6
UNROLLED = 10

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # other processes share the card
jax.config.update("jax_default_matmul_precision", "highest")


def _loss(weights: list[Any], x: Any, y: Any) -> Any:
    first, second, *biases = weights
    hidden = jax.nn.sigmoid(x @ first + biases[0] if biases else x @ first)
    output = hidden @ second + biases[1] if biases else hidden @ second
    return jnp.sum((output - y) ** 2)


def _adam(state: Any, gradients: list[Any]) -> Any:
    weights, (count, means, squares) = state
    count += 1
    means = jax.tree.map(lambda mean, g: 0.9 * mean + 0.1 * g, means, gradients)
    squares = jax.tree.map(lambda square, g: 0.999 * square + 0.001 * g * g, squares, gradients)

    def moved(weight: Any, mean: Any, square: Any) -> Any:
        spread = jnp.sqrt(square / (1 - 0.999**count)) + 1e-8
        return weight - RATE * mean / (1 - 0.9**count) / spread

    return jax.tree.map(moved, weights, means, squares), (count, means, squares)


def _sgd(state: Any, gradients: list[Any]) -> Any:
    return jax.tree.map(lambda weight, g: weight - RATE * g, state[0], gradients), ()


def scan(training: Training, device: Device) -> Timer:
    random, rows = np.random.default_rng(0), max(10_000, 4 * training.batch)

    def uniform(*shape: int) -> Any:
        return random.random(shape, np.float32) - 0.5

    shapes = [(training.inputs, training.hidden), (training.hidden, 1)]
    shapes += [(1, training.hidden), (1, 1)] * training.adam
    weights = [uniform(*shape) / 5 for shape in shapes]
    zeros = [np.zeros_like(each) for each in weights]
    start = weights, (np.float32(0), zeros, zeros) if training.adam else ()
    batches = random.integers(0, rows, (training.steps, training.batch), np.int32)
    arrays = start, uniform(rows, training.inputs), uniform(rows, 1), batches
    arrays = jax.device_put(arrays, jax.devices(device)[0])

    @jax.jit
    def train(start: Any, table: Any, targets: Any, batches: Any) -> Any:
        def step(state: Any, picked: Any) -> Any:
            loss, gradients = jax.value_and_grad(_loss)(state[0], table[picked], targets[picked])
            return (_adam if training.adam else _sgd)(state, gradients), loss

        return jax.lax.scan(step, start, batches, unroll=UNROLLED)

    program = train.lower(*arrays).compile()
    return lambda: wall_seconds(lambda: jax.block_until_ready(program(*arrays)))
