"""Many steps in one compiled call, with the products done on tiles that fit the registers.

The weights are kept as panels of WIDTH hidden units, each with its rows of w1 and then its row of
w2, so that a product never has to repack them. The output's bias and the loss come last.

A large batch is cut into parts for the cores. Waking a thread takes longer than many a step, so
the threads stay in the call, and take their next piece of work from a counter.
"""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np
from numba import njit

from app.core.counters import give_way, peek, take_one
from app.core.host import cores, spread
from app.core.packing import Array
from app.core.vectors import aligned, load, store
from app.workloads.mlp.tiles import INNER, SIDE, WIDTH, Function, inlined, multiply_tile
from gpu.mlp.task import ADAM_EPSILON, MEAN_DECAY, SQUARE_DECAY, Activation, Progress, Task

SIGMOID, TANH, RELU = range(3)
BLOCK = 256  # rows or inputs at a time, so that a panel of them stays in the nearest cache
PART_WORK, PART_ROWS = 2**18, 64  # the least multiply-adds and rows that are worth a core
TAKEN, DONE = 0, 16  # counters of pieces of work, a cache line apart
PATIENT_LOOKS = 20_000  # at a counter. After that, the awaited thread may need this core.
f32 = np.float32

# No flag promises finite values: a run that diverges must show it.
_LOOSE = {"contract", "reassoc", "arcp"}
_compiled: Callable[[Function], Function] = njit(fastmath=_LOOSE, **INNER)
_called: Callable[[Function], Function] = njit(
    fastmath=_LOOSE, nogil=True, cache=True, error_model="numpy"
)


@inlined
def _expm1(z: Any) -> Any:
    """exp(z) - 1 as plain arithmetic, which the compiler can do for a vector at a time."""
    z = f32(-40) if z < f32(-40) else f32(40) if z > f32(40) else z
    whole = np.floor(z * f32(1.442695041) + f32(0.5))
    r = z - whole * f32(0.693359375) + whole * f32(2.12194440e-4)  # z - whole ln 2
    series = f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040))
    series = r + r * r * (f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r * series)))
    power = np.int32((np.int32(whole) + 127) << 23).view(f32)
    return power * series + (power - f32(1))


@inlined
def _slope(h: Any, activation: int) -> Any:
    smooth = (h if activation == SIGMOID else f32(1)) - h * h
    return smooth if activation != RELU else f32(1) if h > 0 else f32(0)


@_compiled
def _activate(z: Array, activation: int) -> None:
    if activation == SIGMOID:
        for i in range(len(z)):
            z[i] = f32(1) / (f32(2) + _expm1(-z[i]))
    elif activation == TANH:
        for i in range(len(z)):
            grown = _expm1(f32(2) * z[i])
            z[i] = grown / (grown + f32(2))
    else:
        for i in range(len(z)):
            z[i] = f32(0) if z[i] < 0 else z[i]


@_compiled
def _gradient(
    x: Array, y: Array, rows: Array, hidden: int, weights: Array, activation: int, room: Any,
    gradient: Array,
) -> None:  # fmt: skip
    """The gradient over `rows`, with their loss as its last element."""
    picked, h, errors = room  # (input tile, row, SIDE), (panel, row, WIDTH) and (row,), flat
    inputs, tall = x.shape[1], len(errors)
    tiles, whole, table = (inputs + SIDE - 1) // SIDE, inputs // SIDE, x.reshape(x.size)
    panels, panel_size = len(h) // (tall * WIDTH), (tiles * SIDE + 1) * WIDTH
    bias_sum = loss = 0.0
    for start in range(0, len(rows), BLOCK):
        count = min(BLOCK, len(rows) - start)
        row_tiles = (count + SIDE - 1) // SIDE
        for slot in range(count):
            row = rows[start + slot]
            for tile in range(whole):
                run = load(table, row * inputs + tile * SIDE, SIDE)
                store(picked, (tile * tall + slot) * SIDE, run)
            for i in range(whole * SIDE, inputs):
                picked[(whole * (tall - 1) + slot) * SIDE + i] = x[row, i]
            errors[slot] = weights[-1] - y[row]

        for panel in range(panels):
            own, w1 = h[panel * tall * WIDTH :], weights[panel * panel_size :]
            for tile in range(0, tiles, BLOCK // SIDE):
                at, depth = tile * SIDE * WIDTH, min(BLOCK // SIDE, tiles - tile)
                for slot in range(0, count, SIDE):
                    soon = at + (depth * SIDE + slot) * WIDTH
                    multiply_tile(
                        picked, (tile * tall + slot) * SIDE, SIDE, 1, depth, tall * SIDE, w1, at,
                        own, slot * WIDTH, tile > 0, w1, soon,
                    )  # fmt: skip
            _activate(own[: count * WIDTH], activation)
            w2 = w1[panel_size - WIDTH : panel_size]
            for slot in range(count):
                values, share = own[slot * WIDTH :], f32(0)
                for unit in range(len(w2)):
                    share += values[unit] * w2[unit]
                errors[slot] += share
        for slot in range(count):
            bias_sum, loss = bias_sum + 2 * errors[slot], loss + errors[slot] * errors[slot]

        for panel in range(panels):
            own, sums = h[panel * tall * WIDTH :], gradient[panel * panel_size :]
            w2 = weights[(panel + 1) * panel_size - WIDTH : (panel + 1) * panel_size]
            w2_sums = sums[panel_size - WIDTH : panel_size]
            for unit in range(0 if start else len(w2)):
                w2_sums[unit] = 0
            for slot in range(count):
                values, twice = own[slot * WIDTH :], f32(2) * errors[slot]
                for unit in range(len(w2)):
                    value = values[unit]
                    w2_sums[unit] += twice * value
                    values[unit] = twice * w2[unit] * _slope(value, activation)
            for unit in range(hidden - panel * WIDTH, WIDTH):  # padding must stay at zero
                w2_sums[unit] = 0
            for i in range(count * WIDTH, row_tiles * SIDE * WIDTH):
                own[i] = 0
            for tile in range(tiles):
                at = tile * SIDE * WIDTH
                multiply_tile(
                    picked, tile * tall * SIDE, 1, SIDE, row_tiles, SIDE * SIDE, own, 0,
                    sums, at, start > 0, sums, at + 2 * SIDE * WIDTH,
                )  # fmt: skip
    gradient[-2], gradient[-1] = bias_sum, loss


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


@_called
def _train(
    x: Array, y: Array, order: Array, batch: int, hidden: int, size: int, biases: bool,
    activation: int, first: int, count: int, rate: Any, schedule: Array, state: Array,
    parts: Array, losses: Array, counters: Array, room: Any,
) -> None:  # fmt: skip
    """A step is two rounds of pieces: the gradient's parts, then the update's slices.

    A thread waits only for pieces that another has taken, so any number of them can call this.
    """
    pieces, elements = len(parts), size + 1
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
            weights, gradient = state[0, :size], parts[piece, :elements]
            _gradient(x, y, rows, hidden, weights, activation, room, gradient)
        else:
            start, stop = elements * piece // pieces, elements * (piece + 1) // pieces
            step_rate = rate * schedule[min(step, len(schedule) - 1)]
            _descend(state, parts, start, stop, size if biases else size - 1, batch, step_rate)
            if stop == elements:
                losses[step] = parts[0, size]
        take_one(counters, DONE)


class CompiledTrainer:
    def __init__(self, task: Task) -> None:
        self.task, self.rate = task, task.rate
        tiles, panels = -(-task.inputs // SIDE), -(-task.hidden // WIDTH)
        panel_rows = tiles * SIDE + 1
        size = self._size = panels * panel_rows * WIDTH + 1
        worthwhile = min(task.batch * task.size // PART_WORK, task.batch // PART_ROWS)
        threads = max(1, min(worthwhile, cores()))
        tall = (-(-min(BLOCK, task.batch) // SIDE) | 1) * SIDE  # odd tiles spread over cache sets
        lengths = tiles * SIDE * tall, panels * WIDTH * tall, tall
        self._rooms = [tuple(map(aligned, lengths)) for _ in range(threads)]
        line = -(-(size + 1) // 16) * 16
        self._parts, self._state = aligned(threads, line), aligned(len(task.start), line)
        units = np.arange(task.hidden)
        rows = np.r_[: task.inputs, tiles * SIDE][:, None]
        places = (units // WIDTH * panel_rows + rows) * WIDTH + units % WIDTH
        self._places = np.append(places, size - 1)  # of each weight, among the panels
        self._losses = np.empty(task.steps + 1, f32)
        self.reset()

    def upload(self) -> None:
        """The arrays are already where they are needed."""

    def reset(self) -> None:
        self.restore(self.task.start)

    def restore(self, state: Array) -> None:
        for panelled, plain in zip(self._state, state, strict=True):
            panelled.fill(0)  # a run that diverged has spoiled the padding too
            panelled[self._places] = plain

    def compute(self, first: int, count: int) -> None:
        task, counters = self.task, np.zeros(2 * DONE, np.int64)
        activation = get_args(Activation).index(task.activation)

        def work(thread: int, _stop: int) -> None:
            _train(
                task.x, task.y, task.order, task.batch, task.hidden, self._size, task.biases,
                activation, first, count, f32(self.rate), task.schedule, self._state, self._parts,
                self._losses, counters, self._rooms[thread],
            )  # fmt: skip

        spread(work, len(self._rooms))

    def download(self) -> Progress:
        state = self._state.take(self._places, axis=1)
        return Progress(state, self._parts[0].take(self._places), self._losses)
