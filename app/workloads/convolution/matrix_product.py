"""The windows are copied into the columns of a matrix, which BLAS multiplies by the weights."""

import math
from functools import cache
from typing import Any

import numpy as np

from app.core.host import cores, spread
from app.workloads.convolution.cpu_job import CpuJob, bands, windows
from app.workloads.convolution.problem import Problem

BAND_VALUES = 2**18  # of the matrix, so that it stays in the cache
FEWEST_COLUMNS = 256  # fewer would not repay BLAS for packing the weights
MOST_VALUES = 2**24  # of the matrix, whatever the shape
POOL_SECONDS = 4e-3  # less work than this is left to BLAS's own threads, which start sooner


def core_seconds(problem: Problem) -> float:
    """A rough cost, to choose by."""
    shape = problem.shape
    copied = shape.products / shape.group_filters
    return copied * (4e-10 + 6e-9 / shape.out[1]) + shape.products * 2e-11


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class MatrixProduct(CpuJob):
    def compute(self, first: int, count: int) -> None:
        shape = self.shape
        row_values = shape.groups * shape.terms * shape.out[1]
        most = max(BAND_VALUES // row_values, math.ceil(FEWEST_COLUMNS / shape.out[1]))
        pooled = core_seconds(self.problem) * count / shape.out[0] > POOL_SECONDS
        parts = bands(first, count, min(most if pooled else count, MOST_VALUES // row_values))
        tasks = shape.images * len(parts)

        def work(start: int, stop: int) -> None:
            with np.errstate(all="ignore"):
                for task in range(start, stop):
                    self._fill(task // len(parts), parts[task % len(parts)])

        if pooled and 2 * tasks >= cores():
            with _blas().limit(limits=1):
                spread(work, tasks)
        else:
            work(0, tasks)

    def _fill(self, image: int, rows: range) -> None:
        problem, shape = self.problem, self.shape
        weights = problem.weights.reshape(shape.groups, shape.group_filters, shape.terms)
        view = windows(problem.padded(problem.input[image], rows), shape, len(rows))
        sums = np.empty((shape.filters, len(rows), shape.out[1]), np.float32)
        width = max(1, MOST_VALUES // (shape.groups * shape.terms * len(rows)))
        for left in range(0, shape.out[1], width):
            matrix = np.ascontiguousarray(view[..., left : left + width], np.float32)
            product = weights @ matrix.reshape(shape.groups, shape.terms, -1)
            sums[..., left : left + width] = product.reshape(shape.filters, len(rows), -1)
        self.store(sums, image, slice(None), rows)
