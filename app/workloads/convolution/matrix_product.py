"""The windows are copied into the columns of a matrix, which BLAS multiplies by the weights."""

import math
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from app.core.host import cores, spread
from app.core.packing import Array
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


def _copy_rows(target: Array, source: Array) -> None:
    """NumPy starts afresh at each row, so a short row goes faster as one item."""
    if source.dtype == target.dtype and source.strides[-1] == source.itemsize:
        row = np.dtype((np.void, source.shape[-1] * source.itemsize))
        target, source = target.view(row), source.view(row)
    target[...] = source


class MatrixProduct(CpuJob):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        shape = self.shape
        self._row_seconds = core_seconds(problem) / shape.out[0]
        self._first_row = replace(shape, kernel=(1, shape.kernel[1]))
        self._stacks = (
            shape.stride[0] == 1 < shape.kernel[0]
            and shape.group_channels * shape.kernel[1] > 2 * shape.group_filters
        )

    def compute(self, first: int, count: int) -> None:
        shape, rows = self.shape, range(first, first + count)
        if self._row_seconds * count < POOL_SECONDS:
            stacked = self._stacks and count > 2 * shape.span[0]
            with np.errstate(all="ignore"):
                (self._fill_stacked if stacked else self._fill)(range(shape.images), rows)
            return

        column_values = shape.groups * shape.terms
        columns = max(4 * band_values() // column_values, FEWEST_COLUMNS)
        most_rows = min(columns, MOST_ROW_VALUES // column_values) // shape.out[1]
        most_rows = max(min(most_rows, math.ceil(shape.images * count / cores())), 1)
        tasks = list(
            product(bands(0, shape.images, most_rows // count), bands(first, count, most_rows))
        )

        def work(start: int, stop: int) -> None:
            with np.errstate(all="ignore"):
                for task in tasks[start:stop]:
                    self._fill(*task)

        with _blas().limit(limits=1):
            spread(work, len(tasks))

    def _matrix(self, view: Array) -> Array:
        """(images, groups, terms, places), from a view of the windows."""
        matrix = self.scratch("matrix", view.shape)
        _copy_rows(matrix, view)
        return matrix.reshape(len(view), self.shape.groups, -1, math.prod(view.shape[-2:]))

    def _fill(self, images: range, rows: range) -> None:
        problem, shape, some = self.problem, self.shape, slice(images.start, images.stop)
        matrix = self._matrix(windows(problem.padded(problem.input[some], rows), shape, len(rows)))
        weights = problem.weights.reshape(shape.groups, shape.group_filters, shape.terms)
        sums = self.output[some, :, rows.start : rows.stop]
        if sums.dtype != np.float32:
            sums = self.scratch("sums", sums.shape)
        np.matmul(weights, matrix, out=sums.reshape(len(images), *weights.shape[:2], -1))
        self.store(sums, some, slice(None), rows)

    def _fill_stacked(self, images: range, rows: range) -> None:
        """For a small job, where one core does all the copying, and so should copy less.

        Each row of a kernel is taken as a filter of its own. Their outputs are shifted and added.
        """
        problem, shape, some = self.problem, self.shape, slice(images.start, images.stop)
        padded = problem.padded(problem.input[some], rows)
        matrix = self._matrix(windows(padded, self._first_row, padded.shape[-2]))
        by_row = problem.weights.swapaxes(1, 2)
        weights = self.scratch("weights", by_row.shape)
        _copy_rows(weights, by_row)
        lines = weights.reshape(shape.groups, -1, matrix.shape[2]) @ matrix
        lines = lines.reshape(len(images), shape.filters, shape.kernel[0], -1, shape.out[1])
        image, filter, tap, row, column = lines.strides
        sizes = *lines.shape[:3], len(rows), shape.out[1]
        shifted = as_strided(
            lines, sizes, (image, filter, tap + shape.dilation[0] * row, row, column)
        )
        self.store(shifted.sum(axis=2), some, slice(None), rows)
