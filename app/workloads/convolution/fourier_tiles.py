"""Overlapping tiles are multiplied as Fourier transforms. `fourier_loops.py` has the loops."""

import math
from functools import lru_cache

import numpy as np

from app.core.host import cores, spread
from app.core.packing import Array
from app.workloads.convolution.cpu_job import CpuJob
from app.workloads.convolution.opencv_filters import OpenCvFilters
from app.workloads.convolution.problem import Problem
from gpu.convolution.shape import Shape, ceil_div

SIDES = (32, 64, 128, 256, 512, 1024)
MOST_SPECTRA_BYTES = 2**28


def _transforms(shape: Shape, side: int) -> tuple[int, int]:
    """How many pairs of tiles are transformed, and how many are multiplied."""
    down, across = (
        ceil_div(n, side - span + 1) for n, span in zip(shape.out, shape.span, strict=True)
    )
    pairs, kernels = ceil_div(shape.images * down * across, 2), shape.filters * shape.group_channels
    return pairs * (shape.channels + shape.filters) + kernels, pairs * kernels


def _core_seconds(shape: Shape, side: int) -> float:
    """A long side costs more for each value, and the last tiles leave cores idle."""
    transformed, multiplied = _transforms(shape, side)
    each = 1e-9 * side**2 * (3 + math.pow(side, 0.25))
    return each * (transformed + multiplied / 12 + cores())


@lru_cache(maxsize=16)
def side_of(shape: Shape) -> int | None:
    most = MOST_SPECTRA_BYTES / 8 / (shape.filters * (shape.group_channels + 1) + shape.channels)
    fitting = (side for side in SIDES if max(shape.span) < side and side**2 < most)
    return min(fitting, key=lambda side: _core_seconds(shape, side), default=None)


def refuses(problem: Problem) -> str | None:
    if problem.shape.stride != (1, 1):
        return "It needs a stride of 1."
    return None if side_of(problem.shape) else "The transforms would take too much memory."


def operations(problem: Problem) -> float | None:
    if not (side := side_of(problem.shape)):
        return None
    transformed, multiplied = _transforms(problem.shape, side)
    return side**2 * (10 * math.log2(side) * transformed + 8 * multiplied)


def core_seconds(problem: Problem) -> float:
    """A rough cost, to choose by. Small pictures are left to what needs no compiling."""
    shape, side = problem.shape, side_of(problem.shape)
    start = 1e-4 * cores() if shape.group_channels > 1 else 1e-3 * cores()
    return start + _core_seconds(shape, side) if side else math.inf


class FourierTiles(CpuJob):
    """Rows that hold a NaN or a no-data value are done again by OpenCV, which contains the harm."""

    def __init__(self, problem: Problem) -> None:
        from app.core.vectors import aligned
        from app.workloads.convolution import compiled, fourier_loops

        super().__init__(problem)
        shape, side = self.shape, side_of(self.shape) or 0
        self._loops, self._all_cores = fourier_loops, compiled.all_cores
        self._side = side
        self._valid = side - shape.span[0] + 1, side - shape.span[1] + 1
        angles = np.arange(side // 2) * (2 * np.pi / side)
        self._roots = np.array([np.cos(angles), np.sin(angles)], np.float32)
        # The pairs of tiles at a time: enough for every core, and few enough for the cache.
        self._pairs = ceil_div(
            cores() * max(1, 2**16 // side**2), min(shape.channels, shape.filters)
        )
        self._kernels, self._spectra, self._products = (
            aligned(count, 2, side, side + fourier_loops.LANES)
            for count in (
                shape.filters * shape.group_channels,
                self._pairs * shape.channels,
                self._pairs * shape.filters,
            )
        )

    def compute(self, first: int, count: int) -> None:
        problem, shape, loops = self.problem, self.shape, self._loops
        kernels = np.zeros((len(self._kernels), *shape.span), np.float32)
        kernels[:, :: shape.dilation[0], :: shape.dilation[1]] = problem.weights.reshape(
            -1, *shape.kernel
        )
        kernels /= self._side**2  # what a transform and its inverse leave
        pairs, end = self._corners(first, count), first + count
        wild = np.zeros((len(pairs), shape.channels), bool)
        with self._all_cores():
            for start in range(0, len(pairs), self._pairs):
                corners = pairs[start : start + self._pairs]
                loops.transform(
                    self._spectra, self._kernels, wild[start:].reshape(-1), problem.input,
                    kernels[:0] if start else kernels, corners, *problem.sources, shape.padding[1],
                    self._roots,
                )  # fmt: skip
                loops.finish(
                    self.output, self._products, self._spectra, self._kernels, corners, self._roots,
                    self.flat_bias, shape.bias_strides, self._valid, shape.groups, end,
                )  # fmt: skip
        if wild.any():
            self._mend(pairs, wild, end)

    def _corners(self, first: int, count: int) -> Array:
        """(pairs, 2, 3): each tile's image, row and column. An odd tile pairs with itself."""
        (down, across), shape = self._valid, self.shape
        counts = shape.images, ceil_div(count, down), ceil_div(shape.out[1], across)
        corners = np.indices(counts).reshape(3, -1).T * (1, down, across) + (0, first, 0)
        whole = np.concatenate([corners, corners[len(corners) - len(corners) % 2 :]])
        return np.ascontiguousarray(whole).reshape(-1, 2, 3)

    def _mend(self, pairs: Array, wild: Array, end: int) -> None:
        shape, filters = self.shape, OpenCvFilters(self.problem)
        filters.output = self.output
        tasks = list({
            (image, int(channel) // shape.group_channels * shape.group_filters + filter, top)
            for pair, channel in np.argwhere(wild)
            for image, top, _ in pairs[pair].tolist()
            for filter in range(shape.group_filters)
        })  # fmt: skip

        def work(start: int, stop: int) -> None:
            with np.errstate(all="ignore"):
                for image, filter, top in tasks[start:stop]:
                    filters.fill(image, filter, range(top, min(top + self._valid[0], end)))

        spread(work, len(tasks))
