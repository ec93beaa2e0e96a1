"""What the CPU implementations share."""

import math
import threading

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike

from app.core.host import cores
from app.core.packing import Array
from app.workloads.convolution.problem import Problem
from gpu.convolution.shape import Shape


class CpuJob:
    """A step is one row of every output plane. A subclass gives `compute`."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.shape = problem, problem.shape
        self.output = np.zeros(problem.shape.output_shape, problem.dtype)
        whole = self.output.shape
        self._bias = None if problem.bias is None else np.broadcast_to(problem.bias, whole)
        self.flat_bias = np.zeros(1, np.float32) if problem.bias is None else problem.bias.ravel()
        self._scratch = threading.local()

    def upload(self) -> None:
        """The inputs are on the host already."""

    def reset(self) -> None:
        """Each row is written whole, so there is nothing to undo."""

    def download(self) -> Array:
        return self.output

    def scratch(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
        """This thread's working space. Fresh pages would cost more than the arithmetic."""
        size, kept = math.prod(shape), vars(self._scratch)
        if name not in kept or kept[name].size < size:
            kept[name] = np.empty(size, dtype)
        space: Array = kept[name][:size].reshape(shape)
        return space

    def store(self, sums: Array, images: int | slice, filters: int | slice, rows: range) -> None:
        """Add the bias, and put `sums` in the output."""
        place = images, filters, slice(rows.start, rows.stop)
        if self._bias is not None:
            np.add(sums, self._bias[place], out=self.output[place])
        elif sums.dtype == self.output.dtype:
            self.output[place] = sums
        else:
            self.output[place] = np.rint(sums).clip(0, 255)


def band_values() -> int:
    """A thread's share at a time. A small one stays in the cache, but waits more for the GIL."""
    return 2**15 * max(cores(), 4)


def bands(first: int, count: int, most: int) -> list[range]:
    """`count` rows from `first`, in even parts of at most `most`."""
    parts = -(-count // max(most, 1))
    return [
        range(first + count * i // parts, first + count * (i + 1) // parts) for i in range(parts)
    ]


def windows(padded: Array, shape: Shape, rows: int) -> Array:
    """A view of (..., kernel row, kernel column, output row, output column)."""
    *outer, down, across = padded.strides
    taps = down * shape.dilation[0], across * shape.dilation[1]
    steps = down * shape.stride[0], across * shape.stride[1]
    sizes = (*padded.shape[:-2], *shape.kernel, rows, shape.out[1])
    return as_strided(padded, sizes, (*outer, *taps, *steps), writeable=False)
