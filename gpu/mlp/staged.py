"""Trainers that launch a kernel for each stage of a step."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpu import runtime
from gpu.matrix.cublas import product
from gpu.mlp.task import Task
from gpu.mlp.trainer import DeviceTrainer, ceil_div
from gpu.runtime import DeviceArray
from gpu.tensor import allocate, clear, copy

THREADS = 256
PLANNED_STEPS = 32  # at a time, and so the length of a graph
_SPLIT_STAGES = {"split_half": 3, "split_warpgroups": 6}  # of two slabs, by the product's file
_CUBLAS_TF32 = 3  # CUBLAS_TF32_TENSOR_OP_MATH


def floats(*shape: int) -> DeviceArray:
    return allocate(shape, np.float32)


def blocks(threads: int) -> int:
    return ceil_div(threads, THREADS)


def multiply(a: DeviceArray, b: DeviceArray, out: DeviceArray, *, tf32: bool = False) -> None:
    """Queue out = a b, by cuBLAS."""
    cuda = runtime.cupy().cuda
    handle = cuda.get_cublas_handle()
    usual = cuda.cublas.getMathMode(handle)
    cuda.cublas.setMathMode(handle, _CUBLAS_TF32 if tf32 else usual)
    try:
        product(a, b, out)
    finally:
        cuda.cublas.setMathMode(handle, usual)


class StagedTrainer(DeviceTrainer):
    """`backward` leaves the gradient in `parts`, whose first rows the update adds up."""

    graphed = False

    def __init__(self, task: Task, w1_parts: int = 1, w2_parts: int = 1) -> None:
        super().__init__(task)
        self.w1, self.w2, _ = task.layers(self.state[0])  # kernels find the bias just past w2
        self.parts = floats(max(w1_parts, w2_parts), task.size + 1)
        clear(self.parts, 255)
        self._part_counts = w1_parts, w2_parts
        self._rows = allocate((PLANNED_STEPS, task.batch), np.int32)
        self._rates, self._planned_losses = floats(PLANNED_STEPS), floats(PLANNED_STEPS)
        self._plan, self._update = self.kernel("stages", "plan"), self.kernel("stages", "update")
        self._graph: Any = None

    @abstractmethod
    def forward(self, rows: DeviceArray) -> None: ...

    @abstractmethod
    def backward(self, rows: DeviceArray) -> None: ...

    def queue(self, first: int, count: int) -> None:
        task = self.task
        for start in range(first, first + count, PLANNED_STEPS):
            steps = min(PLANNED_STEPS, first + count - start)
            self._plan.launch(
                (blocks(task.batch), steps), THREADS, self.order, task.period, task.batch, start,
                self.rate, self.schedule, len(self.schedule), self._rows, self._rates,
            )  # fmt: skip
            if self.graphed and steps == PLANNED_STEPS:
                self._graph = self._graph or runtime.capture(partial(self._launch, steps))
                self._graph.launch()
            else:
                self._launch(steps)
            copy(self.losses[start : start + steps], self._planned_losses[:steps])

    def phases(self) -> dict[str, Callable[[], None]]:
        """The parts of one step, to be timed apart once a step has been computed."""
        return {
            "forward": partial(self.forward, self._rows[0]),
            "backward": partial(self.backward, self._rows[0]),
            "update": partial(self._descend, 0),
        }

    def _launch(self, steps: int) -> None:
        for step in range(steps):
            self.forward(self._rows[step])
            self.backward(self._rows[step])
            self._descend(step)

    def _descend(self, step: int) -> None:
        task = self.task
        self._update.launch(
            blocks(task.size + 1), THREADS, self.parts, *self._part_counts, task.size, task.hidden,
            task.trained, task.batch, self._rates[step:], self.state, self.gradient,
            self._planned_losses[step:],
        )  # fmt: skip


class _Layered(StagedTrainer):
    """A kernel for each layer of the forward pass."""

    def __init__(self, task: Task, w2_parts: int = 1) -> None:
        super().__init__(task, w2_parts=w2_parts)
        self.h, self.errors = floats(task.batch, task.hidden), floats(task.batch)
        self._hidden_layer = self.kernel("stages", "hidden_layer")
        self._output_layer = self.kernel("stages", "output_layer")

    def hidden_layer(self, rows: DeviceArray) -> None:
        task = self.task
        sizes = task.batch, task.inputs, task.hidden
        self._hidden_layer.launch(
            blocks(self.h.size), THREADS, self.x, rows, self.w1, *sizes, self.h
        )

    def forward(self, rows: DeviceArray) -> None:
        self.hidden_layer(rows)
        self._output_layer.launch(
            blocks(32 * self.task.batch), THREADS, self.h, self.w2, self.y, rows, *self.h.shape,
            self.errors,
        )  # fmt: skip


class PerSample(_Layered):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._gradients = floats(task.batch, task.size + 1)
        self._ones = floats(1, task.batch)
        self._ones.set(np.ones(self._ones.shape, np.float32))
        self._kernel = self.kernel("per_sample", "sample_gradients")

    def backward(self, rows: DeviceArray) -> None:
        task = self.task
        self._kernel.launch(
            (blocks(task.size + 1), task.batch), THREADS, self.x, rows, self.h, self.errors,
            self.state, task.inputs, task.hidden, self._gradients,
        )  # fmt: skip
        multiply(self._ones, self._gradients, self.parts)


class PerWeight(_Layered):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._kernel = self.kernel("per_weight", "weight_gradients")

    def backward(self, rows: DeviceArray) -> None:
        task = self.task
        self._kernel.launch(
            blocks(task.size + 1), THREADS, self.x, rows, self.h, self.errors, self.state,
            task.inputs, task.hidden, task.batch, self.parts,
        )  # fmt: skip


class SharedFactor(_Layered):
    def __init__(self, task: Task, precision: str = "float32") -> None:
        self._rows_per_part = max(16, ceil_div(task.batch, 64))
        super().__init__(task, ceil_div(task.batch, self._rows_per_part))
        self.precision = precision
        self._multiply = partial(multiply, tf32=precision == "tf32")
        self._picked, self._factors = floats(task.batch, task.inputs), floats(*self.h.shape)
        self._w1_gradient = task.layers(self.parts[0])[0]
        self._gather = self.kernel("shared_factor", "gather")
        self._kernel = self.kernel("shared_factor", "shared_factors")

    def hidden_layer(self, rows: DeviceArray) -> None:
        picked = self._picked
        self._gather.launch(blocks(picked.size), THREADS, self.x, rows, *picked.shape, picked)
        self._multiply(picked, self.w1, self.h)

    def backward(self, rows: DeviceArray) -> None:
        task = self.task
        self._kernel.launch(
            (blocks(task.hidden + 2), len(self.parts)), THREADS, self.h, self.errors, self.w2,
            task.batch, self._rows_per_part, task.hidden, task.size, self._factors, self.parts,
        )  # fmt: skip
        self._multiply(self._picked.T, self._factors, self._w1_gradient)


def _rows_per_part(batch: int, wanted_parts: int) -> int:
    """Whole slabs of 32 rows. More than 64 parts would take too long to add up."""
    return 32 * ceil_div(batch, 32 * min(max(wanted_parts, 1), 64))


class Fused(StagedTrainer):
    graphed = True
    TILE = 64

    def __init__(self, task: Task) -> None:
        self._tiles = across, down = (
            ceil_div(task.hidden, self.TILE),
            ceil_div(task.inputs, self.TILE),
        )
        filling = 4 * runtime.device().multiprocessors // (across * down)
        self._rows_per_part = _rows_per_part(task.batch, filling)
        parts = ceil_div(task.batch, self._rows_per_part)
        super().__init__(task, parts, parts)
        self._h, self._predictions = floats(task.batch, task.hidden), floats(across, task.batch)
        few = across * task.batch <= 8 * runtime.device().multiprocessors
        self._forward = self.kernel("fused", "forward_few" if few else "forward")
        grid = across, ceil_div(task.batch, 2 if few else self.TILE)
        self._forward_shape = grid, 1024 if few else THREADS
        self._backward = self.kernel("fused", "backward")

    def forward(self, rows: DeviceArray) -> None:
        task = self.task
        self._forward.launch(
            *self._forward_shape, self.x, rows, self.state, task.batch, task.inputs, task.hidden,
            self._h, self._predictions,
        )  # fmt: skip

    def backward(self, rows: DeviceArray) -> None:
        task = self.task
        self._backward.launch(
            (*self._tiles, len(self.parts)), THREADS, self.x, self.y, rows, self.state, self._h,
            self._predictions, task.batch, self._rows_per_part, task.inputs, task.hidden,
            self.parts,
        )  # fmt: skip


class SplitHalf(StagedTrainer):
    graphed = True
    TILE, DEPTH = 128, 32

    def __init__(self, task: Task, file: str) -> None:
        tile = self.TILE
        self._shared = _SPLIT_STAGES[file] * 2 * tile * self.DEPTH * 4
        across, down, deep = (ceil_div(n, tile) for n in (task.hidden, task.inputs, task.batch))
        filling = runtime.device().multiprocessors // (across * down)
        self._rows_per_part = _rows_per_part(task.batch, filling)
        parts = ceil_div(task.batch, self._rows_per_part)
        super().__init__(task, parts, deep)
        slabs = ceil_div(task.inputs, self.DEPTH)
        self._weight_grid, self._forward_grid = (across, slabs), (across, deep)
        self._factor_grid, self._backward_grid = (4 * across, deep), (across, down, parts)
        # Two float16 parts take the room of one float.
        self._x, self._x_unscale = floats(len(task.x), down * tile), floats(len(task.x))
        self._w, self._w_unscale = floats(slabs * self.DEPTH, across * tile), floats(across, slabs)
        self._factors, self._factor_unscale = floats(deep * tile, across * tile), floats(deep)
        self._h, self._predictions = floats(*self._factors.shape), floats(across, task.batch)
        splitting = "split_table", "split_weights", "split_factors"
        self._kernels = {name: self.kernel("split_operands", name) for name in splitting}
        self._kernels |= {name: self.kernel(file, name) for name in ("forward", "backward")}
        self._table_is_split = False

    def reset(self) -> None:
        super().reset()
        self._table_is_split = False

    def queue(self, first: int, count: int) -> None:
        if not self._table_is_split:
            self._kernels["split_table"].launch(
                blocks(32 * len(self.x)), THREADS, self.x, *self.x.shape, self._x, self._x_unscale
            )
            self._table_is_split = True
        super().queue(first, count)

    def forward(self, rows: DeviceArray) -> None:
        task = self.task
        self._kernels["split_weights"].launch(
            self._weight_grid, THREADS, self.w1, *self.w1.shape, self._w, self._w_unscale
        )
        self._kernels["forward"].launch(
            self._forward_grid, THREADS, self._x, self._x_unscale, rows, self._w, self._w_unscale,
            self.w2, task.batch, *self.w1.shape, self._h, self._predictions, shared=self._shared,
        )  # fmt: skip

    def backward(self, rows: DeviceArray) -> None:
        task = self.task
        self._kernels["split_factors"].launch(
            self._factor_grid, THREADS, self._h, self._predictions, self.y, self._x_unscale, rows,
            self.w2, task.batch, task.hidden, task.size, self._factors, self._factor_unscale,
            self.parts,
        )  # fmt: skip
        self._kernels["backward"].launch(
            self._backward_grid, THREADS, self._x, rows, self._factors, self._factor_unscale,
            self.w2, task.batch, self._rows_per_part // self.DEPTH, *self.w1.shape, self.parts,
            shared=self._shared,
        )  # fmt: skip
