"""A curve as text: to read, or to paste into Python or a spreadsheet."""

from collections.abc import Callable

import numpy as np

from app.core.packing import Array
from app.workloads.ransac.points import SECONDS_A_DAY
from app.workloads.ransac.polynomial import evaluate, powers
from app.workloads.ransac.problem import Problem

SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
SHEET_DAY_OF_1970 = 25_569
SPARE_DIGITS = 3  # that powers of raw x may need beyond those of scaled x, and still be preferred


def readable(problem: Problem, curve: Array, error: float) -> str:
    """With just the digits that keep it within `error` of the curve."""
    coefficients, raw = _shortened(problem, curve, error)
    if raw:
        return f"y = {spelled(coefficients)}"
    variable = _variable(problem, "x").replace(" - ", " − ")
    return f"y = {spelled(coefficients, 'u')}, where u = {variable}"


def spelled(coefficients: Array, letter: str = "x") -> str:
    return _sum(coefficients, lambda k: f" {term_name(k, letter)}").replace("-", "−")


def term_name(power: int, letter: str = "x") -> str:
    return {0: "constant", 1: letter}.get(power, letter + str(power).translate(SUPERSCRIPTS))


def python(problem: Problem, curve: Array, error: float = 0.0) -> str:
    """An expression in x. With no `error` allowed, it has every digit."""
    coefficients, raw = _shortened(problem, curve, error) if error else (curve, False)
    variable = "x" if raw else f"({_variable(problem, 'x')})"
    return _sum(coefficients, lambda k: f" * {variable}{f'**{k}' if k > 1 else ''}")


def spreadsheet(problem: Problem, curve: Array) -> str:
    """A formula for the x in cell A2. If x was a date, the cell holds a date."""
    cell, epoch = "A2", problem.points.epoch
    if epoch is not None:
        cell = _sum_text(cell, -(epoch / SECONDS_A_DAY + SHEET_DAY_OF_1970))
    variable = f"({_variable(problem, cell)})"
    text = _sum(curve, lambda k: f"*{variable}{f'^{k}' if k > 1 else ''}")
    return "=" + text.replace(" ", "").upper()


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _sum_text(left: str, right: float) -> str:
    return f"{left} {'-' if right < 0 else '+'} {_number(abs(right))}"


def _variable(problem: Problem, x: str) -> str:
    return f"({_sum_text(x, -problem.frame.center)}) / {_number(problem.frame.scale)}"


def _sum(coefficients: Array, times_power: Callable[[int], str]) -> str:
    """The highest power first, and without the terms that are zero."""
    text = ""
    for k in np.flatnonzero(coefficients)[::-1].tolist():
        text = _sum_text(text, coefficients[k]) if text else _number(coefficients[k])
        text += times_power(k) if k else ""
    return text or "0"


@np.errstate(all="ignore")
def _shortened(problem: Problem, curve: Array, error: float) -> tuple[Array, bool]:
    """Rounded coefficients, and whether they are of raw x."""
    if not np.isfinite(curve).all():
        return curve, False
    frame = problem.frame
    x = np.linspace(*problem.x_range, 33)
    scaled = frame.scaled(x)
    wanted = evaluate(curve, scaled)
    allowed = np.fmax(error * problem.widths_at(x), 1e-13 * np.abs(wanted).max())

    def fewest_digits(coefficients: Array, at: Array) -> tuple[int, Array]:
        negligible = np.abs(coefficients[:, None] * powers(at, len(curve) - 1)) < allowed / 100
        kept = np.where(negligible.all(axis=1), 0, coefficients)
        for digits in range(4, 17):
            rounded = np.array([float(f"{each:.{digits}g}") for each in kept])
            if np.all(np.abs(evaluate(rounded, at) - wanted) <= allowed):
                return digits, rounded
        return 99, coefficients

    digits, rounded = fewest_digits(curve, scaled)
    raw_digits, raw = fewest_digits(frame.raw(curve), x)
    return (raw, True) if raw_digits <= min(digits + SPARE_DIGITS, 17) else (rounded, False)
