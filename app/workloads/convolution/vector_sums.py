"""The direct sum on all cores, in the CPU's vector registers. `direct_loops.py` has the loops."""

import math

import numpy as np

from app.core.host import cores
from app.workloads.convolution.cpu_job import CpuJob, bands
from app.workloads.convolution.problem import Problem
from gpu.convolution.shape import ceil_div

BAND_VALUES = 2**20  # of the padded input, so that its copy stays in the caches


def refuses(problem: Problem) -> str | None:
    return None if problem.shape.stride == (1, 1) else "It needs a stride of 1."


def core_seconds(problem: Problem) -> float:
    """A rough cost, to choose by. Small jobs are left to what needs no compiling."""
    shape = problem.shape
    places = ceil_div(shape.out[0] * shape.padded[1], 64) * 64
    filters = shape.groups * ceil_div(shape.group_filters, 6) * 6
    sums = shape.images * places * filters * (shape.terms + 20)
    start = 2e-5 * cores() if shape.group_channels > 1 else 1e-3 * cores()
    return start + 2e-11 * sums + 1e-9 * math.prod(shape.input_shape)


class VectorSums(CpuJob):
    def __init__(self, problem: Problem) -> None:
        from app.workloads.convolution import compiled, direct_loops

        super().__init__(problem)
        shape, width = self.shape, self.shape.padded[1]
        planes = shape.images * shape.channels
        self._loops, self._all_cores = direct_loops, compiled.all_cores
        self._rows = min(max(BAND_VALUES // (planes * width), 4 * shape.span[0]), shape.out[0])
        # The last run of pixels reads past a plane's end.
        pitch = (self._rows + shape.span[0] - 1) * width + direct_loops.PIXELS
        self._padded = np.zeros((planes, pitch), np.float32)
        # For each thread, with a spare row that keeps it off the next one's cache lines.
        self._sums = np.empty((cores(), direct_loops.FILTERS + 1, direct_loops.PIXELS), np.float32)
        channel, row, column = np.indices(shape.weights_shape[1:]).reshape(3, -1)
        self._offsets = (
            channel * pitch + row * shape.dilation[0] * width + column * shape.dilation[1]
        )

    def compute(self, first: int, count: int) -> None:
        problem, shape, loops = self.problem, self.shape, self._loops
        planes = problem.input.reshape(-1, *shape.size)
        weights = problem.weights.reshape(shape.groups, shape.group_filters, -1)
        from_rows, from_columns = problem.sources
        with self._all_cores() as most:
            threads = min(most, len(self._sums))
            for rows in bands(first, count, self._rows):
                under = from_rows[rows.start : rows.stop + shape.span[0] - 1]
                loops.pad(self._padded, planes, under, from_columns, shape.padding[1])
                loops.convolve(
                    self.output, self._sums, self._padded, self._offsets, weights, self.flat_bias,
                    shape.bias_strides, rows.start, len(rows), len(from_columns),
                    np.zeros(1, np.int64), threads,
                )  # fmt: skip
