"""The definition of the convolution, in float64, for chosen outputs."""

import math
from functools import partial

import numpy as np

from app.core.check import Check, Oracle, compare
from app.core.implementation import Job
from app.core.packing import Array
from app.workloads.convolution.problem import EPSILON, Problem

MOST_TERMS = 1_000_000  # for one check; a smaller problem is checked in full
FEWEST_SAMPLES = 32
LARGEST = float(np.finfo(np.float32).max)


def oracle(problem: Problem) -> Oracle:
    return partial(_judge, problem)


def _judge(problem: Problem, job: Job, steps: int) -> Check:
    rows = min(steps, problem.shape.out[0])
    job.reset()
    job.compute(0, rows)
    output = job.download()[:, :, :rows]
    places = _places(output, problem.shape.terms)
    actual = output[tuple(places.T)].astype(np.float64)
    with np.errstate(all="ignore"):
        expected, sizes, spoiled = _definition(problem, places)
        # A plain float32 sum of equal terms drifts by up to a quarter of epsilon with each.
        allowed = EPSILON * min(64 + problem.shape.terms / 8, 2048)
        if output.dtype == np.uint8:  # a sum that is all but halfway may round either way
            expected += np.clip(actual - expected, -allowed * sizes, allowed * sizes)
            expected = np.where(abs(actual - expected) <= 0.5, actual, expected)
    excused = spoiled & ~np.isfinite(actual)  # NaN and infinity stand for each other
    return compare("output", actual, np.where(excused, actual, expected), sizes, allowed, places)


def _places(output: Array, terms: int) -> Array:
    """Every output, or else corners, edges, a random sample and any that are not finite."""
    count = max(MOST_TERMS // terms, FEWEST_SAMPLES)
    if output.size <= count:
        return np.indices(output.shape).reshape(4, -1).T
    random, last = np.random.default_rng(0), np.array(output.shape) - 1
    places = random.integers(output.shape, size=(min(count, 8192), 4))
    edges = places[: len(places) // 2]
    at_edge = random.random(edges.shape) < 0.4
    np.copyto(edges, random.integers(2, size=edges.shape) * last, where=at_edge)
    corners = np.indices((2,) * 4).reshape(4, -1).T * last
    if output.dtype.kind != "f" or math.isfinite(float(output.max()) - float(output.min())):
        return np.concatenate([corners, places])
    suspects = random.choice(np.flatnonzero(~np.isfinite(output)), len(edges))
    return np.concatenate([corners, places, np.transpose(np.unravel_index(suspects, output.shape))])


def _definition(problem: Problem, places: Array) -> tuple[Array, Array, Array]:
    """The outputs, the sizes of their terms, and whether a value beyond float32 reaches them."""
    shape = problem.shape
    image, filter, y, x = (axis[:, None, None, None] for axis in places.T)
    channel, i, j = np.indices(shape.weights_shape[1:], sparse=True)
    channel = channel + filter // shape.group_filters * shape.group_channels
    row = y * shape.stride[0] + i * shape.dilation[0] - shape.padding[0]
    column = x * shape.stride[1] + j * shape.dilation[1] - shape.padding[1]
    height, width = shape.size
    inside = _folded(row, height, shape.border), _folded(column, width, shape.border)
    values = problem.input[(image, channel, *inside)].astype(np.float64)
    if shape.border == "zero":
        values = np.where((inside[0] == row) & (inside[1] == column), values, 0)
    weights = problem.weights[places[:, 1]].astype(np.float64)
    bias = np.broadcast_to(0.0 if problem.bias is None else problem.bias, shape.output_shape)
    biases, window = bias[tuple(places.T)], (1, 2, 3)

    terms = values * weights
    spoiled = ~(abs(terms).sum(window) + abs(biases) < LARGEST)
    terms[weights == 0] = 0  # a NaN under a weight of zero may be skipped, or may count
    # A Fourier transform's error follows the values around a window too, even where that is black.
    sample = abs(problem.input.ravel()[:: problem.input.size // 4096 | 1].astype(np.float64))
    ordinary = sample[(sample > 0) & np.isfinite(sample)]
    level = np.percentile(ordinary, 25) if ordinary.size else 0
    sizes = abs(terms).sum(window) + abs(biases) + level * abs(weights).sum(window)
    return terms.sum(window) + biases, sizes, spoiled


def _folded(index: Array, size: int, border: str) -> Array:
    if border != "reflect" or size == 1:
        return index.clip(0, size - 1)
    mirrored: Array = size - 1 - abs(index % (2 * size - 2) - (size - 1))
    return mirrored
