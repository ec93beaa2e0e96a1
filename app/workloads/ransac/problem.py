"""The points with their settings, and the search that those call for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from app.core.errors import UserError
from app.core.packing import Array
from app.core.setup import Action
from app.core.wording import counted
from app.workloads.ransac.estimate import HIGHEST_AUTO_DEGREE, Estimate, estimate
from app.workloads.ransac.points import Points
from app.workloads.ransac.polynomial import Frame, misfits
from app.workloads.ransac.scatter import Scatter
from app.workloads.ransac.settings import WEIGHT_POWERS, Method
from app.workloads.ransac.thinning import distinct_points, some_of
from app.workloads.ransac.trials import trials_needed
from gpu.ransac.search import Search

MOVE, FORCE = "move", "force"
LARGEST = 1e150  # beyond it, a square is out of float64's range


@dataclass(frozen=True, eq=False)
class Problem:
    """Make one with `posed`. What is costly is worked out when first asked for."""

    points: Points
    method: Method
    degrees: range  # those that the settings and the points allow
    frame: Frame
    x: Array  # in the frame
    forced: Mapping[int, bool] = field(default_factory=dict)  # points put in, or out, by the user

    @cached_property
    def estimate(self) -> Estimate:
        points, method = self.points, self.method
        weigh = method.weights is None and method.tolerance is None
        return estimate(points.x, self.x, points.y, self._given_widths, self.degrees, weigh=weigh)

    @cached_property
    def x_range(self) -> tuple[float, float]:
        return float(self.points.x.min()), float(self.points.x.max())

    @property
    def degree(self) -> int:
        return self.degrees[0] if len(self.degrees) == 1 else self.estimate.cloud.degree

    @cached_property
    def scatter(self) -> Scatter | None:
        if power := WEIGHT_POWERS.get((self.method.weights or "").lower()):
            return Scatter.with_x(power, self.points.x)
        auto = self.method.weights is None and self.method.tolerance is None
        return self.estimate.scatter if auto else None

    @property
    def weights_name(self) -> str | None:
        if self.points.weights is not None:
            return f'column "{self.method.weights}"'
        return self.scatter.name if self.scatter else None

    @cached_property
    def _middle_width(self) -> float:
        """Widths are divided by this, so that the tolerance is that of a typical point."""
        return float(np.median(self._raw_widths(some_of(len(self.x), 20_000))))

    def _raw_widths(self, some: Array | slice) -> Array:
        if self.scatter:
            return self.scatter.widths(self.points.x[some], self.x[some])
        return np.ones(1) if self.points.weights is None else self.points.weights[some] ** -0.5

    @cached_property
    def _given_widths(self) -> Array | None:
        if self.method.weights is None or self.weights_name is None:
            return None
        with np.errstate(over="ignore"):
            return np.clip(self._raw_widths(slice(None)) / self._middle_width, 1e-30, 1e30)

    @cached_property
    def widths(self) -> Array | None:
        """Each point's factor on the tolerance, or None if it is 1 for all."""
        if self.method.weights is None and self.scatter:
            return self.widths_at(self.points.x)
        return self._given_widths

    def widths_at(self, x: Array) -> Array:
        """The width of a new point at raw x. Weights from a column say nothing of that."""
        if self.scatter is None:
            return np.ones(len(x))
        widths = self.scatter.widths(x, self.frame.scaled(x)) / self._middle_width
        if self.method.weights is None:
            np.maximum(widths, self.estimate.cloud.resolution / self.tolerance, out=widths)
        return widths

    @cached_property
    def tolerance(self) -> float:
        if self.method.tolerance is not None:
            return self.method.tolerance
        found = self.estimate
        return found.tolerance * (self._middle_width if found.scatter else 1)

    @cached_property
    def search(self) -> Search:
        method, degree = self.method, self.degree
        # At the whole of an estimated tolerance, a wrong curve through a far cluster can hold
        # every point. A given one is taken as it is.
        tolerance = self.tolerance / (2 if method.tolerance is None else 1)
        return Search(
            self.x, self.points.y, self.widths, distinct_points(self.x, degree + 1), degree,
            method.sample or degree + 1, method.seed, tolerance, method.trials,
        )  # fmt: skip

    @cached_property
    def expected_tests(self) -> float:
        """Roughly how many tests of a point against a curve the whole search stands for."""
        search = self.search
        trials: float = search.trials
        if self.method.early_stop and math.isinf(search.tolerance):
            trials = 1
        elif self.method.early_stop:
            some = some_of(len(self.x), 2000)
            sizes = np.abs(misfits(self.estimate.curve, *self.arrays(some)))
            share = float(np.mean(sizes < search.tolerance))
            trials = min(trials, trials_needed(share**search.sample))
        return trials * (len(self.x) + search.fit_operations)

    def arrays(self, some: Array | slice = slice(None)) -> tuple[Array, Array, Array | None]:
        """The scaled x, the y and the widths of these points."""
        return self.x[some], self.points.y[some], None if self.widths is None else self.widths[some]

    def edited(self, action: Action) -> "Problem":
        index, values = action.values.get("point"), action.values
        if action.kind not in (MOVE, FORCE):
            raise UserError(f'This tab has no action "{action.kind}".')
        if not isinstance(index, int) or not 0 <= index < len(self.x):
            raise UserError(f"There is no point {index}.")
        if action.kind == MOVE:
            return self._moved(index, values.get("x"), values.get("y"))
        forced = {point: inside for point, inside in self.forced.items() if point != index}
        if values.get("inside") is not None:
            forced[index] = bool(values["inside"])
        out = [point for point, inside in forced.items() if not inside]
        if len(distinct_points(np.delete(self.x, out), self.degree + 1)) <= self.degree:
            raise UserError(
                f"Too few points would be left for a curve of degree {self.degree}. "
                "Release another point first."
            )
        changed = replace(self, forced=forced)
        vars(changed).update(vars(self) | {"forced": forced})  # keeps what was worked out
        return changed

    def _moved(self, index: int, to_x: Any, to_y: Any) -> "Problem":
        if self.points.table is not None:
            raise UserError("Only made-up points can be moved. Force a row in or out instead.")
        if not all(isinstance(to, int | float) and math.isfinite(to) for to in (to_x, to_y)):
            raise UserError("A point can only be moved to a finite x and y.")
        x, y = self.points.x.copy(), self.points.y.copy()
        x[index], y[index] = to_x, to_y
        return replace(posed(replace(self.points, x=x, y=y), self.method), forced=self.forced)


def posed(points: Points, method: Method) -> Problem:
    """Raises `UserError` if the points cannot fix such a curve."""
    for name, values in ((points.x_name, points.x), (points.y_name, points.y)):
        if max(values.max(), -values.min()) > LARGEST:
            row = points.row_numbers(int(np.abs(values).argmax()))
            raise points.refusal(
                f'"{name}" is beyond ±{LARGEST:g} in row {row}, which is too large to fit. '
                "Blank that cell, or use larger units."
            )
    frame = Frame.around(points.x)
    with np.errstate(over="ignore"):
        x = frame.scaled(points.x)
    np.clip(x, -LARGEST, LARGEST, out=x)
    lowest = 1 if method.degree is None else method.degree
    highest = HIGHEST_AUTO_DEGREE if method.degree is None else method.degree
    distinct = len(distinct_points(x, highest + 1))
    if distinct <= lowest:
        raise _too_few(points, distinct, lowest)
    highest = min(highest, distinct - 1, (method.sample or highest + 1) - 1)
    return Problem(points, method, range(min(lowest, highest), highest + 1), frame, x)


def _too_few(points: Points, distinct: int, degree: int) -> UserError:
    need = f"and a curve of degree {degree} needs {degree + 1}. Lower the degree to {distinct - 1}"
    if len(points.x) <= degree:
        noun = "point" if points.table is None else "usable row"
        verb = "is" if len(points.x) == 1 else "are"
        return points.refusal(f"there {verb} {counted(len(points.x), noun)}, {need}, or add more.")
    held = counted(distinct, "distinct value")
    return points.refusal(
        f'column "{points.x_name}" has {held}, {need}, or pick another column for x.'
    )
