"""The windows are copied into the columns of a matrix, which BLAS multiplies by the weights."""

import math
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from app.core.host import cores, spread
from app.workloads.convolution.cpu_job import CpuJob, band_values, bands, windows
from app.workloads.convolution.problem import Problem

MOST_ROW_VALUES = 2**24  # of the matrix, for one row of the output
FEWEST_COLUMNS = 256  # fewer would not repay BLAS for packing the weights
POOL_SECONDS = 4e-3  # less work than this is left to BLAS's own threads, which start sooner


def refuses(problem: Problem) -> str | None:
    shape = problem.shape
    if shape.groups * shape.terms * shape.out[1] > MOST_ROW_VALUES:
        return "The windows of even one row would take too much memory."
    return None


def core_seconds(problem: Problem) -> float:
    """A rough cost, to choose by."""
    shape = problem.shape
    copied = shape.products / shape.group_filters
    return copied * (8e-10 + 6e-9 / shape.out[1]) + shape.products * 3e-11


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class MatrixProduct(CpuJob):
    def compute(self, first: int, count: int) -> None:
        shape = self.shape
        column_values = shape.groups * shape.terms
        columns = max(4 * band_values() // column_values, FEWEST_COLUMNS)
        most_rows = min(columns, MOST_ROW_VALUES // column_values) // shape.out[1]
        pooled = core_seconds(self.problem) * count / shape.out[0] > POOL_SECONDS
        if pooled:
            most_rows = min(most_rows, math.ceil(shape.images * count / cores()))
        images = bands(0, shape.images, most_rows // count)
        tasks = list(product(images, bands(first, count, most_rows)))

        def work(start: int, stop: int) -> None:
            with np.errstate(all="ignore"):
                for task in tasks[start:stop]:
                    self._fill(*task)

        if pooled:
            with _blas().limit(limits=1):
                spread(work, len(tasks))
        else:
            work(0, len(tasks))

    def _fill(self, images: range, rows: range) -> None:
        problem, shape, some = self.problem, self.shape, slice(images.start, images.stop)
        view = windows(problem.padded(problem.input[some], rows), shape, len(rows))
        matrix = self.scratch("matrix", view.shape)
        matrix[...] = view
        weights = problem.weights.reshape(shape.groups, shape.group_filters, shape.terms)
        sums = self.output[some, :, rows.start : rows.stop]
        if sums.dtype != np.float32:
            sums = self.scratch("sums", sums.shape)
        grouped = len(images), shape.groups, -1, len(rows) * shape.out[1]
        np.matmul(weights, matrix.reshape(grouped), out=sums.reshape(grouped))
        self.store(sums, some, slice(None), rows)
