"""One search in progress, with the user's edits and questions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from app.core.errors import UserError
from app.core.implementation import Implementation
from app.core.run import Export, Run, Viewport
from app.core.settings import Values
from app.core.setup import Action
from app.files.tables import EXPORT_SUFFIXES
from app.workloads.ransac import formula, reading
from app.workloads.ransac.drawing import Drawing
from app.workloads.ransac.fit import Fit, conclude, held_by, of_trial
from app.workloads.ransac.points import TRUE_CURVE
from app.workloads.ransac.problem import MOVE, Problem
from app.workloads.ransac.progress import Progress, Record
from app.workloads.ransac.results import FORMULA_SUFFIXES, Result, notes
from app.workloads.ransac.settings import NO_WEIGHTS
from app.workloads.ransac.snapshot import (
    Focus,
    Pairs,
    Point,
    PointInRow,
    PointNear,
    Readings,
    ReadOff,
    Snapshot,
    Trial,
)


class RansacRun(Run[Snapshot]):
    def __init__(self, problem: Problem, implementation: Implementation[Problem]) -> None:
        self._implementation = implementation
        self._start(problem)

    def _start(self, problem: Problem) -> None:
        self.progress = Progress(problem, self._implementation.prepare(problem))
        self.step = 0
        self._adopt(problem)

    def _adopt(self, problem: Problem) -> None:
        self.problem = problem
        self._drawing: Drawing | None = None
        self._result: Result | None = None
        self._shown: tuple[Record | None, Fit | None] = (None, None)  # the last frame's best trial
        self._on_screen: Fit | None = None

    @property
    def length(self) -> int:
        return self.progress.end

    def advance(self, steps: int) -> None:
        self.progress.advance(steps)
        self.step = self.progress.done

    @property
    def result(self) -> Result:
        """Only once the search has finished."""
        if self._result is None:
            _, winner = self.progress.recompute(self.progress.records[-1].trial)
            fit = conclude(self.problem, winner, sure=self.progress.sure)
            self._result = Result(fit, self.progress)
        return self._result

    def apply(self, action: Action) -> None:
        problem, step = self.problem.edited(action), self.step
        home = self._drawing.home if self._drawing else None
        if action.kind == MOVE:  # every count may have changed, so the search is done again
            self._start(problem)
            self.advance(step)
        else:
            self._adopt(problem)
        self._drawing = Drawing(problem, home)  # the plot holds still under a drag

    def snapshot(self, step: int, viewport: Viewport) -> Snapshot:
        problem, points = self.problem, self.problem.points
        focus = viewport.focus or Focus(viewport.width, viewport.height)
        drawing = self._drawing = self._drawing or Drawing(problem)
        records, final = self.progress.records_within(step), self.finished and step >= self.step
        fit = self.result.fit if final else self._fit_of(records[-1] if records else None)
        self._on_screen = fit

        trial = None
        if step and not final:
            sample, curve = self.progress.recompute(step - 1)
            count = held_by(problem, curve)
            dots = points.x[sample], points.y[sample]
            trial = Trial(step, dots, drawing.trace(curve, focus), count)
        return Snapshot(
            drawing.picture(fit, focus, final=final),
            trial,
            step,
            self.length,
            len(points.x),
            _staircase(records, [each.count for each in records], step),
            _staircase(records, [min(each.needed, 1e9) for each in records], step),
            max(records[-1].needed - step, 0) if records else math.inf,
            final,
            f"y = {formula.spelled(TRUE_CURVE)}" if points.table is None else "",
            " ".join(notes(problem)),
            (self.result.failure or self.result.doubt or "") if final else "",
        )

    def _fit_of(self, record: Record | None) -> Fit | None:
        if record != self._shown[0]:
            fit = (
                of_trial(self.problem, self.progress.recompute(record.trial)[1]) if record else None
            )
            self._shown = record, fit
        return self._shown[1]

    def inspect(self, query: Any) -> Point | Readings | None:
        fit = self._on_screen or (self.result.fit if self.finished and not self._drawing else None)
        points = self.problem.points
        if isinstance(query, PointNear):
            near = np.flatnonzero(
                (points.x > query.x - query.reach[0]) & (points.x < query.x + query.reach[0])
            )
            distances = np.hypot(
                (points.x[near] - query.x) / query.reach[0],
                (points.y[near] - query.y) / query.reach[1],
            )
            if distances.min(initial=2) > 1:
                return None
            return self._point(int(near[distances.argmin()]), fit)
        if isinstance(query, PointInRow):
            index = points.index_of(query.row)
            return None if index is None else self._point(index, fit)
        if not isinstance(query, ReadOff):
            return None
        if fit is None:
            return Readings((), "There is no curve to read yet.")
        try:
            found = tuple(reading.read(fit, query.given, query.value))
        except UserError as error:
            return Readings((), str(error))
        return Readings(found, "; ".join(map(str, found)))

    def _point(self, index: int, fit: Fit | None) -> Point:
        points, forced = self.problem.points, self.problem.forced.get(index)
        row, x, y = int(points.row_numbers(index)), float(points.x[index]), float(points.y[index])
        text = f"Row {row:,}: x = {x:.10g}, y = {y:.6g}"
        if fit:
            side = "an inlier" if fit.inside[index] else "an outlier"
            if forced is not None:
                side = "forced in" if forced else "forced out"
            text += f", residual {y - fit.at(np.array([x]))[0]:.3g}, {side}"
        return Point(index, row, x, y, forced, points.table is None, text)

    def resolved(self) -> Values:
        problem = self.problem
        return {
            "x": problem.points.x_name,
            "y": problem.points.y_name,
            "degree": problem.degree,
            "sample": problem.search.sample,
            "tolerance": float(f"{problem.tolerance:.3g}"),
            "weights": problem.weights_name or NO_WEIGHTS,
        }

    def exports(self) -> Sequence[Export]:
        return (
            Export("Table with the fit", EXPORT_SUFFIXES, lambda to: self.result.write_table(to)),
            Export(
                "Curve as a formula", FORMULA_SUFFIXES, lambda to: self.result.write_formula(to)
            ),
        )


def _staircase(records: list[Record], values: list[float], step: int) -> Pairs:
    corners = np.repeat([*(each.trial + 1 for each in records), step], 2)[1:-1]
    return corners.astype(float), np.repeat(values, 2).astype(float)
