"""The direct sum on all cores, in the CPU's vector registers. `direct_loops.py` has the loops."""

import math

import numpy as np

from app.core.host import cores
from app.workloads.convolution.cpu_job import CpuJob, bands
from app.workloads.convolution.problem import Problem
from gpu.convolution.shape import ceil_div

BAND_VALUES = 2**18  # of the padded input for each core, so that its copy stays in the caches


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
        from app.workloads.convolution import compiled
        from app.workloads.convolution import direct_loops as loops

        super().__init__(problem)
        shape, width = self.shape, self.shape.padded[1]
        planes = shape.images * shape.channels
        self._loops, self._all_cores = loops, compiled.all_cores
        # An input that needs no padding is read where it lies, if a run of pixels fits in it.
        places = (shape.out[0] - 1) * width + shape.out[1]
        plain = problem.input.dtype == np.float32 and not any(shape.padding)
        self._in_place = plain and problem.input.flags.c_contiguous and places >= loops.PIXELS
        if self._in_place:
            self._rows, self._padded = shape.out[0], problem.input.reshape(planes, -1)
        else:
            rows = max(BAND_VALUES * max(cores(), 4) // (planes * width), 4 * shape.span[0])
            self._rows = min(rows, shape.out[0])
            pitch = (self._rows + shape.span[0] - 1) * width + loops.PIXELS
            self._padded = np.zeros((planes, pitch), np.float32)
        # For each thread, with a spare row that keeps it off the next one's cache lines.
        self._sums = np.empty((cores(), loops.FILTERS + 1, loops.PIXELS), np.float32)
        channel, row, column = np.indices(shape.weights_shape[1:]).reshape(3, -1)
        down, across = shape.dilation
        self._offsets = channel * self._padded.shape[1] + row * down * width + column * across

    def compute(self, first: int, count: int) -> None:
        problem, shape, loops = self.problem, self.shape, self._loops
        planes, width = problem.input.reshape(-1, *shape.size), shape.padded[1]
        weights = problem.weights.reshape(shape.groups, shape.group_filters, -1)
        from_rows, from_columns = problem.sources
        values = self._padded.view()
        values.flags.writeable = False  # as an input may be, so that one compilation serves both
        with self._all_cores() as most:
            threads = min(most, len(self._sums))
            for rows in bands(first, count, self._rows):
                offsets = self._offsets
                if self._in_place:
                    offsets = offsets + rows.start * width
                else:
                    under = from_rows[rows.start : rows.stop + shape.span[0] - 1]
                    loops.pad(self._padded, planes, under, from_columns, shape.padding[1])
                taken = np.zeros(threads * loops.COUNTER_PITCH, np.int64)
                loops.convolve(
                    self.output, self._sums, values, offsets, weights, self.flat_bias,
                    shape.bias_strides, rows.start, len(rows), width, taken, threads,
                )  # fmt: skip
