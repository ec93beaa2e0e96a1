"""Turning a curve and its points into no more than the screen can show."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from app.core.host import spread
from app.core.packing import Array
from app.workloads.ransac import formula
from app.workloads.ransac.fit import Fit
from app.workloads.ransac.polynomial import CHUNK, evaluate, least_squares
from app.workloads.ransac.problem import Problem
from app.workloads.ransac.snapshot import (
    DENSITY_LEVELS,
    NOTHING,
    Focus,
    InSight,
    Pairs,
    Picture,
    Residuals,
    Ribbon,
    Span,
)
from app.workloads.ransac.thinning import bulk, some_of, thinned

MOST_DOTS = 5000
MOST_RESIDUAL_DOTS = 800
MOST_WHILE_SEARCHING = 250_000  # points binned for a curve that will soon be replaced
MOST_FOR_CONTRAST = 50_000  # points behind the least-squares curve
CELL = 2  # device pixels across one cell of the density image
CURVE_POINTS = 160
FAR = 30  # a point this many times the spread of the others away is left out of the first view


class Drawing:
    def __init__(self, problem: Problem, home: tuple[Span, Span] | None = None) -> None:
        self.problem, self._points = problem, problem.points
        self.home = home or (_extent(self._points.x), _extent(self._points.y))
        self._last: tuple[Fit | None, Focus, Picture] | None = None

    @cached_property
    def _least_squares(self) -> Array:
        problem = self.problem
        x, y, _ = problem.arrays(thinned(problem.x, MOST_FOR_CONTRAST, problem.degree))
        try:
            return least_squares(x, y, None, problem.degree)[0]
        except np.linalg.LinAlgError:
            return np.array([np.nan])

    def trace(self, curve: Array, focus: Focus) -> Pairs:
        window = focus.window or self.home
        x = np.linspace(*window[0], CURVE_POINTS)
        with np.errstate(all="ignore"):
            return x, _tamed(evaluate(curve, self.problem.frame.scaled(x)), window[1])

    def picture(self, fit: Fit | None, focus: Focus, *, final: bool) -> Picture:
        """`fit` is the final one, or the best trial's, or None before any trial."""
        same = self._last is not None and self._last[0] is fit
        if self._last is None or not same or self._last[1] != focus:
            words = self._last[2] if self._last and same else self._words(fit, final)
            self._last = fit, focus, self._framed(words, fit, focus, final)
        return self._last[2]

    @np.errstate(all="ignore")
    def _words(self, fit: Fit | None, final: bool) -> Picture:
        """All that does not depend on the zoom."""
        problem, points = self.problem, self._points
        forced, unit = list(problem.forced), f" ({points.y_unit})" if points.y_unit else ""
        picture = Picture(
            self.home,
            (points.x_label, points.y_name + unit),
            points.x_name if points.epoch is None else "days",
            InSight(self.home, NOTHING, NOTHING, None, 0),
            (points.x[forced], points.y[forced]),
            NOTHING,
            self._plain_equation,
        )
        if fit is None or not np.isfinite(fit.curve).all():
            return picture
        tolerance = problem.tolerance if final else problem.search.tolerance
        errors = formula.with_errors(problem.frame.raw(fit.curve), fit.standard_errors(raw=True))
        half = ", half the estimated tolerance" if problem.method.tolerance is None else ""
        return replace(
            picture,
            residuals=self._residuals(fit, tolerance),
            count=fit.count,
            equation=formula.readable(problem, fit.curve, np.nan_to_num(fit.deviation) / 20),
            figures=figures(fit) if final else f"Searching within ±{tolerance:.3g}{half}",
            coefficients=errors and f"With standard errors: {errors}",
            python=formula.python(problem, fit.curve),
            spreadsheet=formula.spreadsheet(problem, fit.curve),
        )

    @np.errstate(all="ignore")
    def _framed(self, picture: Picture, fit: Fit | None, focus: Focus, final: bool) -> Picture:
        window = focus.window or self.home
        inside = fit.inside if fit else np.zeros(len(self._points.x), bool)
        picture = replace(
            picture,
            cloud=self._cloud(inside, window, focus, final),
            least_squares=self.trace(self._least_squares, focus),
        )
        if fit is None or picture.residuals is None:
            return picture
        x, y = self.trace(fit.curve, focus)

        def ribbon(margin: Array) -> Ribbon | None:
            if not np.isfinite(margin).all():
                return None
            middle = fit.at(x)
            return Ribbon(x, _tamed(middle - margin, window[1]), _tamed(middle + margin, window[1]))

        band = ribbon(picture.residuals.tolerance * self.problem.widths_at(x))
        return replace(picture, curve=(x, y), band=band, interval=ribbon(fit.margin(x)))

    @cached_property
    def _plain_equation(self) -> str:
        low, high = self.home[1]
        return formula.readable(self.problem, self._least_squares, (high - low) / 2000)

    def _cloud(
        self, inside: Array, window: tuple[Span, Span], focus: Focus, final: bool
    ) -> InSight:
        size = len(inside)
        some = some_of(size, size if final else MOST_WHILE_SEARCHING)
        x, y, inside = self._points.x[some], self._points.y[some], inside[some]
        (left, right), (bottom, top) = window
        seen = (x >= left) & (x < right) & (y >= bottom) & (y < top)
        hidden = size - int(np.count_nonzero(seen)) * size // len(x)
        if size - hidden <= MOST_DOTS:
            kept, lost = seen & inside, seen & ~inside
            return InSight(window, (x[kept], y[kept]), (x[lost], y[lost]), None, hidden)
        columns, rows = max(focus.width // CELL, 1), max(focus.height // CELL, 1)

        def tally(start: int, stop: int) -> Array:
            cells = np.empty(stop - start, np.intp)
            for at in range(start, stop, CHUNK):
                part = slice(at, min(at + CHUNK, stop))
                with np.errstate(all="ignore"):
                    cell = ((y[part] - bottom) * (rows / (top - bottom))).astype(np.int32) * columns
                    cell += ((x[part] - left) * (columns / (right - left))).astype(np.int32)
                # Slot 0 takes the points out of sight, and each cell has a pair of slots after it.
                cells[at - start : part.stop - start] = (2 * cell + 1 + inside[part]) * seen[part]
            return np.bincount(cells, minlength=2 * rows * columns + 1)[1 : 2 * rows * columns + 1]

        counts = np.sum(spread(tally, len(x), 500_000), axis=0).reshape(rows, columns, 2)
        total = (counts[..., 0] + counts[..., 1]).astype(np.float32)
        levels = np.ceil(np.sqrt(total / (total.max() + 1)) * DENSITY_LEVELS)
        levels += np.float32(DENSITY_LEVELS) * (counts[..., 1] * 2 > counts[..., 0])
        return InSight(window, NOTHING, NOTHING, levels.astype(np.uint8), hidden)

    def _residuals(self, fit: Fit, tolerance: float) -> Residuals:
        some = some_of(len(fit.misfits), 100_000)
        x, misfits, inside = self._points.x[some], fit.misfits[some], fit.inside[some]
        largest = float(np.abs(misfits[np.isfinite(misfits)]).max(initial=0))
        reach = (
            2 * tolerance if tolerance < 50 * largest else 1.2 * largest or min(2 * tolerance, 1)
        )
        reach = max(reach, 1e-300)
        seen = np.flatnonzero(np.abs(misfits) <= reach)
        bins = 4 * min(max(round(math.sqrt(len(seen)) / 2.5), 3), 12)
        heights, edges = np.histogram(misfits[seen], bins, (-reach, reach))
        inlier_heights, _ = np.histogram(misfits[inside], bins, (-reach, reach))
        seen = seen[some_of(len(seen), MOST_RESIDUAL_DOTS)]
        scale = len(fit.misfits) / len(misfits)
        kept, lost = seen[inside[seen]], seen[~inside[seen]]
        return Residuals(
            (x[kept], misfits[kept]), (x[lost], misfits[lost]), reach, tolerance,
            edges, heights * scale, inlier_heights * scale, self.problem.widths is not None,
        )  # fmt: skip


def figures(fit: Fit) -> str:
    problem = fit.problem
    parts = [
        f"Tolerance {problem.tolerance:.3g}{' (estimated)' * (problem.method.tolerance is None)}"
    ]
    if not math.isnan(fit.deviation):
        parts.append(f"residual deviation {fit.deviation:.3g}")
    if math.isfinite(fit.r_squared):
        digits = min(max(2 - math.floor(math.log10(max(1 - fit.r_squared, 1e-12))) - 1, 3), 10)
        parts.append(f"R² {fit.r_squared:.{digits}f}")
    return ", ".join(parts)


def _extent(values: Array) -> Span:
    low, high = float(values.min()), float(values.max())
    lower, upper = bulk(values)
    reach = FAR * (upper - lower)
    if reach and (low < lower - reach or high > upper + reach):
        near = values[(values >= lower - reach) & (values <= upper + reach)]
        low, high = float(near.min()), float(near.max())
    margin = max(0.04 * (high - low), 1e-12 * abs(high)) if high > low else abs(high) / 10 or 1.0
    return low - margin, high + margin


def _tamed(y: Array, span: Span) -> Array:
    """A wild curve, cut off well out of sight, as Qt cannot draw to just any distance."""
    low, high = span
    return np.clip(y, low - 20 * (high - low), high + 20 * (high - low))
