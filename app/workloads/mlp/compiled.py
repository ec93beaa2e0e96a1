"""Many steps in one compiled call, with BLAS for the products and vector code for the rest.

A batch that is large enough to pay for waking threads is shared among the cores.
"""

from functools import cache, partial
from typing import Any, get_args

import numpy as np
import scipy.linalg  # noqa: F401  # loads the BLAS that Numba calls, so that it can be limited
from numba import njit
from threadpoolctl import ThreadpoolController

from app.core.host import cores, spread
from app.core.packing import Array
from app.workloads.mlp.plain import PlainTrainer
from gpu.mlp.task import ADAM_EPSILON, MEAN_DECAY, SQUARE_DECAY, Activation, Task

SIGMOID, TANH, RELU = range(3)
BLOCK_ROWS = 256  # at a time, so that the activations stay in the cache
WAKING_WORK = 2**20  # multiply-adds that a core does while one more thread is woken
f32 = np.float32

# No flag promises finite values: a run that diverges must show it.
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy"}
_compiled: Any = njit(fastmath={"contract", "reassoc", "arcp"}, **_OPTIONS)
_inlined: Any = njit(fastmath={"contract"}, forceinline=True, **_OPTIONS)


@_inlined
def _expm1(z: Any) -> Any:
    """exp(z) - 1 as plain arithmetic, which the compiler can do for a vector at a time."""
    z = f32(-40) if z < f32(-40) else f32(40) if z > f32(40) else z
    whole = np.floor(z * f32(1.442695041) + f32(0.5))
    r = z - whole * f32(0.693359375) + whole * f32(2.12194440e-4)  # z - whole ln 2
    series = f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040))
    series = r + r * r * (f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r * series)))
    power = np.int32((np.int32(whole) + 127) << 23).view(f32)
    return power * series + (power - f32(1))


@_compiled
def _activate(z: Array, slopes: Array, activation: int) -> None:
    if activation == SIGMOID:
        for i in range(len(z)):
            h = f32(1) / (f32(2) + _expm1(-z[i]))
            z[i], slopes[i] = h, h * (f32(1) - h)
    elif activation == TANH:
        for i in range(len(z)):
            grown = _expm1(f32(2) * z[i])
            h = grown / (grown + f32(2))
            z[i], slopes[i] = h, f32(1) - h * h
    else:
        for i in range(len(z)):
            z[i], slopes[i] = f32(0) if z[i] < 0 else z[i], f32(1) if z[i] > 0 else f32(0)


@_compiled
def _gradient(
    x: Array, y: Array, rows: Array, weights: Array, activation: int, room: Any, gradient: Array
) -> None:
    """The gradient over `rows`, with their loss as its last element."""
    picked, hs, slopes, w1_part = room
    inputs, hidden = w1_part.shape
    first = inputs * hidden
    w1, w2 = weights[:first].reshape(inputs, hidden), weights[first:]
    w1_sum, w2_sum = gradient[:first], gradient[first:]
    for unit in range(hidden):
        w2_sum[unit] = 0
    bias_sum = loss = 0.0
    for start in range(0, len(rows), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(rows) - start)
        for slot in range(count):
            row = rows[start + slot]
            for i in range(inputs):
                picked[slot, i] = x[row, i]
        h, factors = hs[:count], slopes[:count]
        np.dot(picked[:count], w1, h)
        _activate(h.reshape(count * hidden), factors.reshape(count * hidden), activation)
        for slot in range(count):
            error = f32(0)
            for unit in range(hidden):
                error += h[slot, unit] * w2[unit]
            error += w2[hidden] - y[rows[start + slot]]
            bias_sum, loss = bias_sum + 2 * error, loss + error * error
            for unit in range(hidden):
                factors[slot, unit] *= f32(2) * error * w2[unit]
            for unit in range(hidden):
                w2_sum[unit] += f32(2) * error * h[slot, unit]
        np.dot(picked[:count].T, factors, w1_part if start else w1_sum.reshape(inputs, hidden))
        added = w1_part.reshape(first)
        for i in range(first if start else 0):
            w1_sum[i] += added[i]
    w2_sum[hidden], w2_sum[hidden + 1] = bias_sum, loss


@_compiled
def _descend(
    state: Array, parts: Array, start: int, stop: int, trained: int, batch: int, rate: Any
) -> None:
    """Add up elements `start` to `stop` of the gradient's parts in the first, and take the step."""
    gradient, gain = parts[0, start:stop], f32(1 / batch)
    for part in range(1, len(parts)):
        added = parts[part, start:stop]
        for i in range(len(gradient)):
            gradient[i] += added[i]
    weights = state[0, start : min(stop, trained)]
    if len(state) == 1:
        for i in range(len(weights)):
            weights[i] -= rate * gain * gradient[i]
        return
    means, squares = state[1, start:], state[2, start:]
    for i in range(len(weights)):
        g = gain * gradient[i]
        mean = f32(MEAN_DECAY) * means[i] + f32(1 - MEAN_DECAY) * g
        square = f32(SQUARE_DECAY) * squares[i] + f32(1 - SQUARE_DECAY) * g * g
        # A dead unit's moments would fade into subnormal numbers, which are very slow.
        means[i] = f32(0) if abs(mean) < f32(1e-30) else mean
        squares[i] = f32(0) if square < f32(1e-30) else square
        weights[i] -= rate * mean / (np.sqrt(square) + f32(ADAM_EPSILON))


@_compiled
def _train(
    x: Array, y: Array, order: Array, batch: int, trained: int, activation: int, first: int,
    count: int, rate: Any, schedule: Array, room: Any, state: Array, parts: Array, losses: Array,
) -> None:  # fmt: skip
    for step in range(first, first + count):
        position = step * batch % (len(order) - batch)
        _gradient(x, y, order[position : position + batch], state[0], activation, room, parts[0])
        step_rate = rate * schedule[min(step, len(schedule) - 1)]
        _descend(state, parts, np.int64(0), trained, trained, batch, step_rate)
        losses[step] = parts[0, -1]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _aligned(*shape: int) -> Array:
    """Floats that start on a cache line, so that no vector straddles two."""
    memory = np.empty(int(np.prod(shape)) + 16, f32)
    return memory[-memory.ctypes.data % 64 // 4 :][: len(memory) - 16].reshape(shape)


class CompiledTrainer(PlainTrainer):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        # n threads take work / n to do it and n wakings to start, which is least at this n.
        best = int((task.batch * task.size / WAKING_WORK) ** 0.5)
        threads = max(1, min(best, cores(), task.batch // 16))
        rows = min(BLOCK_ROWS, task.batch)
        shapes = (rows, task.inputs), *[(rows, task.hidden)] * 2, (task.inputs, task.hidden)
        self._rooms = [tuple(_aligned(*shape) for shape in shapes) for _ in range(threads)]
        self._parts = _aligned(threads, task.size + 1)
        self._activation = get_args(Activation).index(task.activation)
        self.state, self.gradient = _aligned(*task.start.shape), self._parts[0, :-1]
        self.reset()

    def compute(self, first: int, count: int) -> None:
        task = self.task
        with _blas().limit(limits=1):
            if len(self._parts) == 1:
                _train(
                    task.x, task.y, task.order, task.batch, task.trained, self._activation, first,
                    count, f32(self.rate), task.schedule, self._rooms[0], self.state, self._parts,
                    self.losses,
                )  # fmt: skip
                return
            for step in range(first, first + count):
                spread(partial(self._find_parts, task.rows(step)), len(self._parts))
                least = WAKING_WORK // (2 * len(self._parts))
                spread(partial(self._take_step, self.rate_at(step)), task.size + 1, least)
                self.losses[step] = self._parts[0, -1]

    def _find_parts(self, rows: Array, start: int, stop: int) -> None:
        task, count = self.task, len(self._parts)
        for part in range(start, stop):
            own = rows[len(rows) * part // count : len(rows) * (part + 1) // count]
            room, gradient = self._rooms[part], self._parts[part]
            _gradient(task.x, task.y, own, self.state[0], self._activation, room, gradient)

    def _take_step(self, rate: np.float32, start: int, stop: int) -> None:
        _descend(self.state, self._parts, start, stop, self.task.trained, self.task.batch, rate)
