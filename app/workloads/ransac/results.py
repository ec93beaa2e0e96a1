"""A finished search, as the command prints it and as it is saved."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from app.core.errors import UserError
from app.core.packing import Array
from app.core.wording import counted
from app.files.atomic import replacing
from app.workloads.ransac import formula
from app.workloads.ransac.fit import Fit
from app.workloads.ransac.problem import Problem
from app.workloads.ransac.progress import Progress

FORMULA_SUFFIXES = (".py", ".txt")


@dataclass(frozen=True)
class Result:
    fit: Fit
    progress: Progress

    @property
    def failure(self) -> str | None:
        """Why this is no answer, if it is none."""
        problem, count = self.fit.problem, self.fit.count
        # Any sample's curve passes through degree + 1 points, and rounding lines up a few more.
        free = (problem.degree + 1) * (3 if self._too_tight else 1)
        if count > free or count == len(problem.x) or problem.forced:
            return None
        auto = problem.method.tolerance is None
        cure = "Allow more trials." if auto else "Raise the tolerance, or leave it on auto."
        return (
            f"No curve of degree {problem.degree} came within the tolerance of "
            f"{problem.tolerance:.3g} of more than {counted(count, 'point')}, in "
            f"{counted(self.progress.done, 'trial')}. {self._too_tight or cure}"
        )

    @property
    def _too_tight(self) -> str | None:
        problem = self.fit.problem
        if problem.method.tolerance is None or self.fit.count > len(problem.x) / 2:
            return None
        band = problem.estimate.band
        share = self.fit.count / len(problem.x)
        if problem.tolerance > band.tolerance / 10 or share > 0.6 * band.inside.mean():
            return None
        return (
            "The tolerance is far below the data's scatter. Raise it to about "
            f"{band.tolerance:.2g}, or leave it on auto."
        )

    @property
    def doubt(self) -> str | None:
        if self.progress.sure or self._too_tight:
            return self._too_tight
        needed, sure = self.progress.records[-1].needed, self.progress.confidence
        percent = f"{math.floor(1000 * sure) / 10:g}%" if sure >= 0.001 else "under 0.1%"
        need = f"{needed:,.0f} trials" if needed < 1e12 else "over a trillion trials"
        return (
            f"At its limit of {counted(self.progress.done, 'trial')}, the search is only {percent} "
            f"sure of having drawn a clean sample; 99.9% needs {need}. Allow more, or lower the "
            "sample or the degree."
        )

    @property
    def outlier_rows(self) -> Array:
        return self.fit.problem.points.row_numbers(np.flatnonzero(~self.fit.inside))

    def summary(self) -> dict[str, Any]:
        fit, problem = self.fit, self.fit.problem
        return {
            "x": problem.points.x_name,
            "y": problem.points.y_name,
            "x_is": problem.points.x_label,
            "degree": problem.degree,
            "coefficients": problem.frame.raw(fit.curve),
            "standard_errors": fit.standard_errors(raw=True),
            "center": problem.frame.center,
            "scale": problem.frame.scale,
            "scaled_coefficients": fit.curve,
            "scaled_standard_errors": fit.standard_errors(raw=False),
            "formula": formula.python(problem, fit.curve),
            "spreadsheet_formula": formula.spreadsheet(problem, fit.curve),
            "points": len(problem.x),
            "inliers": fit.count,
            "outlier_rows": self.outlier_rows,
            "skipped_rows": problem.points.skipped_rows,
            "tolerance": problem.tolerance,
            "weights": problem.weights_name,
            "r_squared": fit.r_squared,
            "residual_sd": fit.deviation,
            "trials": self.progress.done,
            "confidence": 1.0 if math.isinf(problem.tolerance) else self.progress.confidence,
        }

    def write_table(self, path: Path) -> None:
        """The input, row for row, with each row's fitted value, residual and inlier flag."""
        from app.files.table_export import write_table

        fit, points = self._answer(), self.fit.problem.points
        with np.errstate(all="ignore"):
            added = {"fitted": fit.at(points.x), "residual": fit.residuals, "inlier": fit.inside}
        if points.table is None:
            added = {"x": points.x, "y": points.y, **added}
        elif points.rows is not None:
            for name, values in added.items():
                added[name] = np.full(points.table.rows, np.nan)
                added[name][points.rows] = values
        write_table(path, points.table, added)

    def write_formula(self, path: Path) -> None:
        """A Python function for .py, and otherwise a spreadsheet formula."""
        fit = self._answer()
        points, text = fit.problem.points, formula.spreadsheet(fit.problem, fit.curve)
        if path.suffix.lower() == ".py":
            # As JSON, a column's name stays on its line, whatever it holds.
            names = f"y is {json.dumps(points.y_name)}, and x is {json.dumps(points.x_label)}."
            text = f"# {names}\ndef curve(x):\n    return {formula.python(fit.problem, fit.curve)}"
        with replacing(path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")

    def _answer(self) -> Fit:
        if self.failure:
            raise UserError(self.failure)
        return self.fit


def notes(problem: Problem) -> list[str]:
    """What was decided or left out on the user's behalf."""
    found = []
    if problem.weights_name:
        cause = "The scatter grows, so the" if problem.method.weights is None else "The"
        found.append(
            f"{cause} fit and the tolerance are weighted by {problem.weights_name}. The "
            "tolerance shown is for the median weight."
        )
    if len(skipped := problem.points.skipped_rows):
        lack = "finite x and y" if problem.points.weights is None else "x, y and positive weight"
        found.append(f"Skipped {counted(len(skipped), 'row')} with no {lack}: {listed(skipped)}.")
    return found


def listed(rows: Array, most: int = 30) -> str:
    """Such as "3, 15-20 and 4 more"."""
    breaks = np.flatnonzero(np.diff(rows) != 1)[:most] + 1
    runs = np.split(rows, breaks)
    text = ", ".join(
        f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs[:most]
    )
    return f"{text} and {len(runs[most]):,} more" if len(runs) > most else text
