"""Reading y from x, or x from y, off the fitted curve."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import polynomial

from app.core.data import SECONDS_A_DAY
from app.core.errors import UserError
from app.workloads.ransac.fit import Fit


@dataclass(frozen=True)
class Reading:
    x: float
    y: float
    wanted: str  # "x" or "y"
    low: float  # the 95% interval: of the curve's y, or of the x behind one new measurement
    high: float
    extrapolated: bool
    date: str | None = None  # that x stands for

    def __str__(self) -> str:
        given, value = ("x", self.y) if self.wanted == "y" else ("y", self.x)
        width = self.high - self.low
        digits = math.log10(abs(value) / width) + 3 if value and 0 < width < math.inf else 6
        figure = f"{{:.{int(min(max(digits, 3), 15))}g}}".format
        text = f"{self.wanted} = {figure(value)} at {given} = {getattr(self, given):.15g}"
        if self.date and self.wanted == "y":
            text += f", {self.date}"
        if math.isinf(width):
            text += " (too flat there to bound it)"
        elif not math.isnan(width):
            text += f" (95%: {figure(self.low)} to {figure(self.high)})"
        if self.date and self.wanted == "x":
            text += f", which is {self.date}"
        return text + (", extrapolated beyond the inliers" if self.extrapolated else "")


def read(fit: Fit, given: str, text: str) -> list[Reading]:
    """The other coordinate, where `given`, which is "x" or "y", has the value in `text`."""
    value = _value(text, fit.problem.points.epoch if given == "x" else None)
    with np.errstate(all="ignore"):
        found = [_y_at(fit, value)] if given == "x" else _x_at(fit, value)
    return [replace(each, date=fit.problem.points.date_at(each.x)) for each in found]


def _value(text: str, epoch: float | None) -> float:
    text = text.strip().replace("−", "-")
    try:
        if epoch is not None and text[4:5] == "-":
            return (float(np.datetime64(text, "ms").astype(np.int64)) / 1e3 - epoch) / SECONDS_A_DAY
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    example = "2.5" if epoch is None else "2.5 for days, or a date such as 2025-03-31"
    raise UserError(
        f'"{text}" is not a value to read the curve at. Give a number, such as {example}.'
    )


def _span(fit: Fit) -> tuple[float, float]:
    x = fit.problem.points.x
    return (
        float(x.min(where=fit.inside, initial=math.inf)),
        float(x.max(where=fit.inside, initial=-math.inf)),
    )


def _y_at(fit: Fit, x: float) -> Reading:
    y, margin = float(fit.at(np.array([x]))[0]), float(fit.margin(np.array([x]))[0])
    first, last = _span(fit)
    return Reading(x, y, "y", y - margin, y + margin, not first <= x <= last)


def _x_at(fit: Fit, y: float) -> list[Reading]:
    """Every crossing among the inliers, or else the nearest one beyond them."""
    frame, (first, last) = fit.problem.frame, _span(fit)
    shifted = polynomial.polysub(fit.curve, [y])
    roots = polynomial.polyroots(polynomial.polytrim(shifted, 1e-14 * np.abs(fit.curve).max()))
    places = np.unique(roots.real[np.abs(roots.imag) < 1e-7]) * frame.scale + frame.center
    if not len(places):
        raise UserError(f"The curve does not cross y = {y:g}. Give a y within its range.")
    beyond = np.maximum(first - places, places - last) - 1e-9 * frame.scale
    chosen = np.flatnonzero(beyond <= 0) if beyond.min() <= 0 else np.array([beyond.argmin()])
    return [
        Reading(x, y, "x", _limit(fit, x, y, -1), _limit(fit, x, y, 1), bool(beyond[index] > 0))
        for index, x in zip(chosen, places[chosen].tolist(), strict=True)
    ]


def _limit(fit: Fit, x: float, y: float, direction: int) -> float:
    """How far x can go before a measurement of y would be a surprise there."""
    steps = np.r_[0, np.geomspace(1e-14, 1e3, 200)] * fit.problem.frame.scale
    for _ in range(3):  # each pass looks more closely at the step where that happens
        places = x + direction * steps
        excess = np.abs(fit.at(places) - y) - fit.margin(places, new_point=True)
        if math.isnan(excess[0]):
            return math.nan
        if not (excess[1:] > 0).any():
            return direction * math.inf
        past = int((excess[1:] > 0).argmax()) + 1
        steps = np.linspace(steps[past - 1], steps[past], 200)
    return x + direction * float(steps[0])
