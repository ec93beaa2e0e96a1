"""Turning a curve and its points into no more than the screen can show."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from app.core.packing import Array
from app.workloads.ransac import formula
from app.workloads.ransac.density import Scene
from app.workloads.ransac.fit import Fit
from app.workloads.ransac.polynomial import evaluate, least_squares
from app.workloads.ransac.problem import Problem
from app.workloads.ransac.snapshot import (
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

MOST_RESIDUAL_DOTS = 1000  # of inliers, and of outliers
MOST_MARKED_BEYOND = 100
MOST_IN_HISTOGRAM = 50_000
MOST_FOR_CONTRAST = 50_000  # points behind the least-squares curve
CURVE_POINTS = 160
FAR = 30  # a point this many times the spread of the others away is left out of the first view


class Drawing:
    def __init__(self, problem: Problem, home: tuple[Span, Span] | None = None) -> None:
        self.problem, self._points = problem, problem.points
        self.home = home or (_extent(self._points.x), _extent(self._points.y))
        self._scene = Scene(self._points.x, self._points.y)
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
        forced, unit = list(problem.forced), points.y_unit
        named = any(each in points.y_name for each in (f"({unit})", f"[{unit}]"))
        picture = Picture(
            self.home,
            (points.x_label, f"{points.y_name} ({unit})" if unit and not named else points.y_name),
            points.x_name if points.epoch is None else "days",
            InSight(self.home, NOTHING, NOTHING, None, 0),
            (points.x[forced], points.y[forced]),
            NOTHING,
            self._plain_equation,
        )
        if fit is None or not np.isfinite(fit.curve).all():
            return picture
        tolerance = problem.tolerance if final else problem.search.tolerance
        noise, errors = min(tolerance, np.ptp(self.home[1])) / 2, ""
        if final:
            noise, raw = fit.deviation, formula.without_dust(problem, fit.curve)
            errors = formula.with_errors(raw, fit.standard_errors(raw=True))
            errors = errors and f"With standard errors: {errors}"
            if not problem.method.refit:
                errors = "This is the best trial's own curve. A refit would give standard errors."
        half = ", half the estimated tolerance" if problem.method.tolerance is None else ""
        return replace(
            picture,
            residuals=self._residuals(fit, tolerance),
            count=fit.count,
            equation=formula.readable(problem, fit.curve, np.nan_to_num(noise) / 20),
            figures=figures(fit) if final else f"Searching within ±{tolerance:.3g}{half}",
            coefficients=errors,
            python=formula.python(problem, fit.curve),
            spreadsheet=formula.spreadsheet(problem, fit.curve),
        )

    @np.errstate(all="ignore")
    def _framed(self, picture: Picture, fit: Fit | None, focus: Focus, final: bool) -> Picture:
        window = focus.window or self.home
        inside = fit.inside if fit else np.zeros(len(self._points.x), bool)
        picture = replace(
            picture,
            cloud=self._scene.in_sight(inside, window, focus, lasting=final and not focus.moving),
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
        """Shown in place of the true one, which only made-up points have."""
        if self._points.table is None:
            return ""
        low, high = self.home[1]
        equation = formula.readable(self.problem, self._least_squares, (high - low) / 2000)
        basis = "all" if len(self._points.x) <= MOST_FOR_CONTRAST else "a sample"
        return f"{equation} (least squares on {basis})"

    def _residuals(self, fit: Fit, tolerance: float) -> Residuals:
        some = some_of(len(fit.misfits), MOST_IN_HISTOGRAM)
        x, misfits, inside = self._points.x[some], fit.misfits[some], fit.inside[some]
        largest = float(np.abs(misfits[np.isfinite(misfits)]).max(initial=0))
        reach = (
            2 * tolerance if tolerance < 50 * largest else 1.2 * largest or min(2 * tolerance, 1)
        )
        reach = max(reach, 1e-300)
        seen = np.flatnonzero(np.abs(misfits) <= reach)
        bins = 4 * min(max(round(math.sqrt(len(seen)) / 2.5), 3), 12)
        edges = np.linspace(-reach, reach, bins + 1)
        slots = np.minimum((misfits[seen] / reach + 1) * (bins / 2), bins - 1).astype(int)
        heights, inlier_heights = (np.bincount(slots, each, bins) for each in (None, inside[seen]))
        scale = len(fit.misfits) / len(misfits)
        kept, lost = (
            each[some_of(len(each), MOST_RESIDUAL_DOTS)]
            for each in (seen[inside[seen]], seen[~inside[seen]])
        )
        off = (fit.misfits > reach) | (fit.misfits < -reach)
        off_count = int(np.count_nonzero(off))
        marked = np.flatnonzero(off) if off_count <= MOST_MARKED_BEYOND else np.empty(0, int)
        return Residuals(
            (x[kept], misfits[kept]), (x[lost], misfits[lost]),
            (self._points.x[marked], np.copysign(0.95 * reach, fit.misfits[marked])), off_count,
            len(kept) + len(lost) + off_count < len(off), reach, tolerance,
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
        parts.append(f"R² {fit.r_squared:z.{digits}f}")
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
