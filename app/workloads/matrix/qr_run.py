"""Playing Householder QR. A step is one reflector, applied to R or, later, to Q."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from app.core.numerals import figure
from app.core.packing import Array
from app.core.run import Viewport
from app.core.shading import Region, one_cell
from app.workloads.matrix.householder import QrJob, stage_count
from app.workloads.matrix.problem import Problem
from app.workloads.matrix.run import MatrixRun, shade_of
from app.workloads.matrix.scene import Cells, Hover, Panel, Remark, Scene


class QrRun(MatrixRun):
    """Each step takes one outer product off R or Q, so any earlier step can be shown again."""

    _job: QrJob

    def _begin(self, problem: Problem) -> None:
        super()._begin(problem)
        self._count = min(problem.shape)
        self._v, self._w, self._z = self._job.history(0)

    @property
    def length(self) -> int:
        return stage_count(self._problem)

    def advance(self, steps: int) -> None:
        step = min(self.step + steps, self.length)
        self._job.go_to(step)
        self._v, self._w, self._z = self._job.history(self.step)
        if self.step < step == self.length:
            self._q, self._r = self._job.download()
            self._residuals = self._job.residuals()
        self.step = step

    def snapshot(self, step: int, viewport: Viewport) -> Scene:
        matrices = self._matrices(step)
        titles = {
            "v": "Reflectors",
            "r": "R" if step >= self._count else "A, turning into R",
            "q": "Q" if step == self.length else "I, turning into Q",
        }
        panels = [self._operand_panel("a", viewport)]
        for name, title in titles.items():
            limits = None if name == "r" or self._problem.shape[0] > 32 else (-1.0, 1.0)
            panels.append(
                Panel(name, title, shade_of(name, matrices[name], viewport, limits=limits))
            )
        return Scene(step, tuple(panels), self._remark(step), self._problem.notes)

    def _matrices(self, step: int) -> Mapping[str, Array | Cells]:
        a, (m, n), p = self._problem.operands["a"], self._problem.shape, self._count
        found, built = min(step, p), min(2 * p - step, p)  # v is known up to one, z from the other

        height = m if step <= p else p  # R's rows of zeros are dropped once they have been seen

        def indices(rows: slice, columns: slice, width: int) -> tuple[Array, Array]:
            return np.arange(*rows.indices(m))[:, None], np.arange(*columns.indices(width))

        def v(rows: slice, columns: slice) -> Array:
            y, x = indices(rows, columns, p)
            return np.where((x < found) & (y >= x), self._v[columns, rows].T, np.nan)

        @np.errstate(all="ignore")
        def r(rows: slice, columns: slice) -> Array:
            y, x = indices(rows, columns, n)
            cells = a[rows, columns] - self._v[:found, rows].T @ self._w[:found, columns]
            return np.where((x < found) & (y > x), 0, cells)

        @np.errstate(all="ignore")
        def q(rows: slice, columns: slice) -> Array:
            y, x = indices(rows, columns, p)
            return np.asarray((y == x) - self._v[built:, rows].T @ self._z[built:, columns])

        finished = step == self.length
        return {
            "a": a,
            "v": Cells((m, p), v),
            "r": self._r if finished else Cells((height, n), r),
            "q": self._q if finished else Cells((m, p), q),
        }

    def _remark(self, step: int) -> Remark:
        (m, n), p = self._problem.shape, self._count
        if step == 0:
            return Remark("Each step will reflect one column onto the diagonal.")
        if step == self.length:
            size, rebuilt, orthogonal = self._residuals
            if not math.isfinite(rebuilt):
                return Remark(f"R overflows {self._problem.method.precision}.")
            return Remark(
                f"‖QR − A‖ = {figure(rebuilt, 2)}, where ‖A‖ = {figure(size, 4)}.   "
                f"‖QᵀQ − I‖ = {figure(orthogonal, 2)}."
            )
        j = step - 1 if step <= p else 2 * p - step
        reflector = Region(j, j, m, j + 1)
        if not self._v[j, j]:
            text = f"Column {j} had only zeros below the diagonal, so it needs no reflector."
            return Remark(text, {"v": reflector, "r": reflector})
        if step <= p:
            text = f"Reflector {j}, I − τvvᵀ, makes the zeros below the diagonal in column {j}."
            return Remark(text, {"v": reflector, "r": Region(j, j, m, n)})
        text = f"Q is the product of the reflectors, built from the last: this is reflector {j}."
        return Remark(text, {"v": reflector, "q": Region(j, j, m, p)})

    def _explain(self, hover: Hover, value: float) -> Remark:
        row, column, name = hover.row, hover.column, hover.panel
        place = (
            f"Entry {row} of reflector {column}"
            if name == "v"
            else f"{name.upper()}[{row}, {column}]"
        )
        outcome = f"is {figure(value, 7)}"
        if name == "v" and math.isnan(value):
            outcome = "is 0: the rows above are left alone" if row < column else "is still to come"
        return Remark(f"{place} {outcome}.", {name: one_cell(row, column)})

    def _results(self) -> Mapping[str, Callable[[], Array]]:
        return {"Q": lambda: self._q, "R": lambda: self._r}
