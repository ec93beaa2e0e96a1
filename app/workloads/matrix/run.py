"""What the runs of all matrix operations share: edits, panels and saving."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from app.core.implementation import Implementation
from app.core.numerals import figure
from app.core.packing import Array
from app.core.run import Export, Run, Viewport
from app.core.settings import Values
from app.core.setup import Action
from app.core.shading import Scale, Shade, one_cell, shade
from app.workloads.matrix.problem import PRODUCTS, SYMBOLS, Problem, edited, shape_text
from app.workloads.matrix.scene import Cells, Hover, Panel, Remark, Scene

MOST_CELLS = 320  # along a side of a panel
PROMPT_ENTRIES = 2**12  # with no more in any operand, an edit is worked through at once


class MatrixRun(Run[Scene]):
    def __init__(self, problem: Problem, implementation: Implementation[Problem]) -> None:
        self._implementation = implementation
        self._begin(problem)

    def _begin(self, problem: Problem) -> None:
        job: Any = self._implementation.prepare(problem)
        job.upload()
        job.reset()
        self._problem, self._job, self.step = problem, job, 0
        self._shades: dict[str, tuple[object, Shade]] = {}

    @abstractmethod
    def _matrices(self, step: int) -> Mapping[str, Array | Cells]:
        """What each panel shows at `step`, by name."""

    @abstractmethod
    def _explain(self, hover: Hover, value: float) -> Remark:
        """About a cell of a panel that is no operand."""

    @abstractmethod
    def _results(self) -> Mapping[str, Any]:
        """For each label, a function that gives the finished matrix."""

    def apply(self, action: Action) -> None:
        step = self.step
        self._begin(edited(self._problem, action))
        if step and max(each.size for each in self._problem.operands.values()) <= PROMPT_ENTRIES:
            self.advance(step)

    def inspect(self, query: Hover) -> Remark | None:
        row, column, step = query.row, query.column, min(query.step, self.step)
        matrix = self._matrices(step).get(query.panel)
        if matrix is None or not (0 <= row < matrix.shape[0] and 0 <= column < matrix.shape[1]):
            return None
        value = float(matrix[row : row + 1, column : column + 1][0, 0])
        if query.panel not in SYMBOLS:
            return self._explain(Hover(query.panel, row, column, step), value)
        text = f"{SYMBOLS[query.panel]}[{row}, {column}] = {figure(value, 7)}"
        return Remark(f"{text}. Double-click to change it.", {query.panel: one_cell(row, column)})

    def resolved(self) -> Values:
        problem = self._problem
        if problem.method.operation in PRODUCTS:
            return {"inner": problem.terms, "columns": problem.shape[1]}
        return {"columns": problem.read("a").shape[1]}

    def exports(self) -> Sequence[Export]:
        operands = {SYMBOLS[name]: array.view for name, array in self._problem.operands.items()}
        return [
            Export(label, (".npy", ".csv", ".tsv", ".xlsx"), partial(_save, matrix))
            for label, matrix in {**self._results(), **operands}.items()
        ]

    def _operand_panel(self, name: str, viewport: Viewport) -> Panel:
        """Operands change only with an edit, so their shades are kept."""
        array, region = self._problem.operands[name], dict(viewport.focus or ()).get(name)
        if self._shades.get(name, ((),))[0] != region:
            self._shades[name] = region, shade_of(name, array, viewport)
        read = f", read as {SYMBOLS[name]}ᵀ" * self._problem.transposed(name)
        title = f"{SYMBOLS[name]}, {shape_text(array.shape)}{read}"
        return Panel(name, SYMBOLS[name] if name in "xy" else title, self._shades[name][1], name)


def shade_of(
    name: str,
    matrix: Array | Cells,
    viewport: Viewport,
    scale: Scale = "diverging",
    limits: tuple[float, float] | None = None,
    knee: float | None = None,
) -> Shade:
    region = dict(viewport.focus or ()).get(name)
    most = (MOST_CELLS, MOST_CELLS)
    return shade(cast(Array, matrix), scale, limits=limits, knee=knee, region=region, most=most)


def _save(matrix: Any, path: Path) -> None:
    from app.files.arrays import write_array
    from app.files.table_export import write_table

    values = matrix()
    if path.suffix.lower() == ".npy":
        write_array(path, values)
    else:
        write_table(path, None, {f"column {index}": each for index, each in enumerate(values.T)})
