"""Many steps in one compiled call, with BLAS for the products and vector code for the rest.

A large batch is cut into parts for the cores. Waking a thread takes longer than many a step, so
the threads stay in the call, and take their next piece of work from a counter.
"""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import numpy as np
import scipy.linalg  # noqa: F401  # loads the BLAS that Numba calls, so that it can be limited
from numba import njit
from threadpoolctl import ThreadpoolController

from app.core.host import cores, spread
from app.core.packing import Array
from app.workloads.mlp.counters import give_way, peek, take_one
from app.workloads.mlp.plain import PlainTrainer
from gpu.mlp.task import ADAM_EPSILON, MEAN_DECAY, SQUARE_DECAY, Activation, Task

SIGMOID, TANH, RELU = range(3)
BLOCK_ROWS = 256  # at a time, so that the activations stay in the cache
PART_WORK, PART_ROWS = 2**18, 64  # the least multiply-adds and rows that are worth a core
TAKEN, DONE = 0, 16  # counters of pieces of work, a cache line apart
PATIENT_LOOKS = 20_000  # at a counter. After that, the awaited thread may need this core.
_BLAS = ThreadpoolController().select(user_api="blas")
f32 = np.float32

# No flag promises finite values: a run that diverges must show it.
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy"}
Function = TypeVar("Function", bound=Callable[..., Any])
_compiled: Callable[[Function], Function] = njit(
    fastmath={"contract", "reassoc", "arcp"}, **_OPTIONS
)
_inlined: Callable[[Function], Function] = njit(fastmath={"contract"}, forceinline=True, **_OPTIONS)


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
    count: int, rate: Any, schedule: Array, state: Array, parts: Array, losses: Array,
    counters: Array, room: Any,
) -> None:  # fmt: skip
    """A step is two rounds of pieces: the gradient's parts, then the update's slices.

    A thread waits only for pieces that another has taken, so any number of them can call this.
    """
    pieces, elements = len(parts), state.shape[1] + 1
    while True:
        taken = take_one(counters, TAKEN)
        if taken >= 2 * pieces * count:
            return
        step, piece = first + taken // (2 * pieces), taken % pieces
        looks = 0
        while peek(counters, DONE) < taken - piece:
            looks += 1
            if looks > PATIENT_LOOKS:
                give_way()
        if taken // pieces % 2 == 0:
            position = step * batch % (len(order) - batch)
            start, stop = batch * piece // pieces, batch * (piece + 1) // pieces
            rows = order[position + start : position + stop]
            _gradient(x, y, rows, state[0], activation, room, parts[piece])
        else:
            start, stop = elements * piece // pieces, elements * (piece + 1) // pieces
            step_rate = rate * schedule[min(step, len(schedule) - 1)]
            _descend(state, parts, start, stop, trained, batch, step_rate)
            if stop == elements:
                losses[step] = parts[0, -1]
        take_one(counters, DONE)


def _aligned(*shape: int) -> Array:
    """Floats that start on a cache line, so that no vector straddles two."""
    memory = np.empty(int(np.prod(shape)) + 16, f32)
    return memory[-memory.ctypes.data % 64 // 4 :][: len(memory) - 16].reshape(shape)


class CompiledTrainer(PlainTrainer):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        worthwhile = min(task.batch * task.size // PART_WORK, task.batch // PART_ROWS)
        threads = max(1, min(worthwhile, cores()))
        rows = min(BLOCK_ROWS, task.batch)
        shapes = (rows, task.inputs), *[(rows, task.hidden)] * 2, (task.inputs, task.hidden)
        self._rooms = [tuple(_aligned(*shape) for shape in shapes) for _ in range(threads)]
        self._parts = _aligned(threads, task.size + 1)
        self._activation = get_args(Activation).index(task.activation)
        self.state, self.gradient = _aligned(*task.start.shape), self._parts[0, :-1]
        self.reset()

    def compute(self, first: int, count: int) -> None:
        task, counters = self.task, np.zeros(2 * DONE, np.int64)

        def work(thread: int, _stop: int) -> None:
            _train(
                task.x, task.y, task.order, task.batch, task.trained, self._activation, first,
                count, f32(self.rate), task.schedule, self.state, self._parts, self.losses,
                counters, self._rooms[thread],
            )  # fmt: skip

        with _BLAS.limit(limits=1):
            spread(work, len(self._rooms))
