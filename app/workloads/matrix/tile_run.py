"""Playing any operation but QR. A step is one read of the operands, for one tile of the result."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from app.core.numerals import figure
from app.core.packing import Array
from app.core.run import Viewport
from app.core.shading import Region, Scale, knee_of, limits_of, one_cell
from app.core.wording import counted
from app.workloads.matrix.implementations import TILES, Tile
from app.workloads.matrix.jobs import BandJob, band_count
from app.workloads.matrix.problem import PRODUCTS, Problem, shape_text
from app.workloads.matrix.run import MOST_CELLS, MatrixRun, shade_of
from app.workloads.matrix.scene import Cells, Hover, Panel, Remark, Scene
from app.workloads.matrix.working import RESULT, reads, sum_text
from gpu.matrix.views import BAND

MOST_STEPS = 4999  # past this a step skips reads. It is prime, so it skips them evenly.
MOST_SINGLY = 400  # a library's larger results are played row by row


class TileRun(MatrixRun):
    _job: BandJob

    def _begin(self, problem: Problem) -> None:
        super()._begin(problem)
        method, (rows, columns) = problem.method, problem.shape
        named = method.operation in PRODUCTS and method.tiles != "auto"
        self._kernel = method.tiles if named else self._implementation.name
        plain = Tile(1, 1 if rows * columns <= MOST_SINGLY else columns, problem.terms)
        tile = self._tile = TILES.get(self._kernel, plain)
        self._across = math.ceil(columns / tile.columns)
        self._slices = math.ceil(problem.terms / tile.depth)
        self._reads = math.ceil(rows / tile.rows) * self._across * self._slices
        self._bands = 0  # those computed, which may be well ahead of those shown
        self._result = np.empty((0, 0))
        self._limits: tuple[float, float] | None = None
        self._knee = 0.0

    @property
    def length(self) -> int:
        return min(self._reads, MOST_STEPS)

    def advance(self, steps: int) -> None:
        step, problem = min(self.step + steps, self.length), self._problem
        bands = band_count(problem)
        # A library's rounding can depend on how many rows it is given, so the groups are fixed.
        each = BAND * problem.shape[1] * max(problem.terms, 64)
        group = max(self._job.memory.call_multiplications // each, 1)
        while self._bands < min(math.ceil(self._read_at(step)[0].bottom / BAND), bands):
            count, top = min(group, bands - self._bands), problem.corner[0] + self._bands * BAND
            self._job.compute(self._bands, count)
            self._bands += count
            rows = () if self._bands == bands else (top, top + count * BAND)
            self._result, self._limits = self._job.download(*rows), None
        self.step = step

    def snapshot(self, step: int, viewport: Viewport) -> Scene:
        problem, matrices = self._problem, self._matrices(step)
        panels = [self._operand_panel(name, viewport) for name in matrices if name != RESULT]
        norm = problem.method.operation == "norm"
        scale: Scale = "sequential" if norm else "diverging"
        if self._bands and self._limits is None:
            sample = self._thinned()
            self._limits, self._knee = limits_of(sample, scale), knee_of(sample)
        shade = shade_of(RESULT, matrices[RESULT], viewport, scale, self._limits, self._knee)
        title = "Each entry's share of ‖A‖²" if norm else problem.formula
        panels.append(Panel(RESULT, title, shade, "c" if "c" in problem.operands else ""))
        return Scene(step, tuple(panels), self._remark(step), problem.notes)

    def _read_at(self, step: int) -> tuple[Region, int, int]:
        """The tile of the result, and the range of terms, that `step` has just read."""
        tile, (rows, columns) = self._tile, self._problem.shape
        index, part = divmod(max(step * self._reads // self.length - 1, 0), self._slices)
        top, left = index // self._across * tile.rows, index % self._across * tile.columns
        region = Region(top, left, min(top + tile.rows, rows), min(left + tile.columns, columns))
        return region, part * tile.depth, min((part + 1) * tile.depth, self._problem.terms)

    def _computed(self, rows: slice, columns: slice) -> Array:
        if self._problem.method.operation != "norm":
            return self._result[rows, columns]
        with np.errstate(all="ignore"):
            return np.square(self._problem.operands["a"][rows, columns] / (self._result[0, 0] or 1))

    def _thinned(self) -> Array:
        """A sample of what has been computed, for the colour range."""
        problem = self._problem
        (top, _), (rows, columns) = problem.corner, self._shape()
        if self._bands < band_count(problem):
            rows = top + self._bands * BAND
        else:
            top = 0
        down, across = (math.ceil(side / MOST_CELLS) for side in (rows - top, columns))
        return self._computed(slice(top, rows, down), slice(0, columns, across))

    def _shape(self) -> tuple[int, int]:
        whole = self._problem.operands.get("c")
        return self._problem.shape if whole is None else (whole.shape[0], whole.shape[1])

    def _matrices(self, step: int) -> Mapping[str, Array | Cells]:
        problem, shape = self._problem, self._shape()
        tile, _, stop = self._read_at(step)
        edge = tile.right if step and stop == problem.terms else tile.left

        def so_far(rows: slice, columns: slice) -> Array:
            if step == self.length:
                return self._computed(rows, columns)
            y = np.arange(*rows.indices(shape[0]))[:, None] - problem.corner[0]
            x = np.arange(*columns.indices(shape[1])) - problem.corner[1]
            done = (y < tile.top) | ((y < tile.bottom) & (x < edge))
            cells = np.where(done, self._computed(rows, columns) if step else 0, np.nan)
            if "c" not in problem.operands:
                return cells
            inside = (y >= 0) & (y < problem.shape[0]) & (x >= 0) & (x < problem.shape[1])
            return np.where(inside, cells, problem.operands["c"][rows, columns])

        operands = {name: array for name, array in problem.operands.items() if name != "c"}
        return {**operands, RESULT: Cells(shape, so_far)}

    def _remark(self, step: int) -> Remark:
        problem, (tile, start, stop) = self._problem, self._read_at(step)
        marks = reads(problem, tile, start, stop)
        if step == self.length:
            return self._closing_remark()
        if step == 0:
            return Remark("Grey cells are still to be worked out.")
        if self._kernel in TILES:
            rows, columns, depth = tile.bottom - tile.top, tile.right - tile.left, stop - start
            loads, products = (rows + columns) * depth, rows * columns * depth
            return Remark(
                f"{self._kernel}: a {self._tile.reader} reads {shape_text((rows, depth))} of A and "
                f"{shape_text((depth, columns))} of B. That is {counted(loads, 'number')} for "
                f"{counted(products, 'multiplication')}.",
                marks,
            )
        if self._tile.columns > 1:
            return Remark(f"Row {tile.top:,}, of {problem.shape[0]:,}.", marks)
        cell = marks[RESULT]
        return self.inspect(Hover(RESULT, cell.top, cell.left, step)) or Remark("")

    def _closing_remark(self) -> Remark:
        problem, precision = self._problem, self._problem.method.precision
        if not np.isfinite(self._thinned() if self._result.size > 1 else self._result).all():
            cure = " Set the precision to float64." * (precision == "float32")
            return Remark(f"The result overflows {precision}.{cure}")
        if problem.method.operation == "norm":
            norm = float(self._result[0, 0])
            large = norm > math.sqrt(np.finfo(precision).max)
            aside = f" Its square would overflow {precision}, so it is never formed." * large
            return Remark(f"‖A‖ = {figure(norm, 7)}: the root of the sum of all squares.{aside}")
        text = "Point at a cell of the result to see its sum. Double-click an operand to change it."
        if "c" not in problem.operands:
            return Remark(text)
        return Remark(text, {RESULT: reads(problem, Region(0, 0, *problem.shape), 0, 0)[RESULT]})

    def _explain(self, hover: Hover, value: float) -> Remark:
        problem, (top, left) = self._problem, self._problem.corner
        row, column = hover.row - top, hover.column - left
        name = "C" if problem.method.operation in PRODUCTS else RESULT
        place = f"{name}[{hover.row}, {hover.column}]"
        if not (0 <= row < problem.shape[0] and 0 <= column < problem.shape[1]):
            cell = one_cell(hover.row, hover.column)
            text = f"{place} = {figure(value, 7)}. It lies outside the block, and is left alone."
            return Remark(text, {RESULT: cell})
        waiting = math.isnan(value) and hover.step < self.length
        outcome = ", still to be worked out" if waiting else f" = {figure(value, 7)}"
        marks = reads(problem, one_cell(row, column), 0, problem.terms)
        return Remark(f"{place} = {sum_text(problem, row, column)}{outcome}", marks)

    def _results(self) -> Mapping[str, Callable[[], Array]]:
        return {"Result": lambda: self._result}
