"""A curve as text: to read, or to paste into Python or a spreadsheet."""

import math
from collections.abc import Callable

import numpy as np

from app.core.data import SECONDS_A_DAY
from app.core.numerals import superscript, typeset
from app.core.packing import Array
from app.workloads.ransac.polynomial import evaluate, powers
from app.workloads.ransac.problem import Problem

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
    return typeset(_sum(coefficients, lambda k: f" {_power(k, letter)}"))


def with_errors(coefficients: Array, errors: Array) -> str:
    """Such as "(2.03 ± 0.12) x + (5.1 ± 1.4)". Empty if the errors are unknown."""
    if not np.isfinite([coefficients, errors]).all():
        return ""
    terms = []
    for k, (value, error) in enumerate(zip(coefficients.tolist(), errors.tolist(), strict=True)):
        digits = (
            math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
            if value and error
            else 6
        )
        short = float(f"{value:.{min(max(digits, 2), 12)}g}")
        error_text = _number(float(f"{error:.2g}"))
        terms.append(f"({_number(short)} ± {error_text})" + (f" {_power(k)}" if k else ""))
    return typeset(" + ".join(reversed(terms)))


def _power(power: int, letter: str = "x") -> str:
    return letter + (superscript(power) if power > 1 else "")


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


def _shortest(value: float, step: float, digits: int) -> float:
    """`value` to these digits, or to three if that is as good, as for 0.99999999999998."""
    if digits <= 0:
        return 0.0
    short = float(f"{value:.3g}")
    return short if abs(short - value) <= step else float(f"{value:.{max(digits, 3)}g}")


@np.errstate(all="ignore")
def without_dust(problem: Problem, curve: Array) -> Array:
    """The coefficients of raw x, with 0 for a term that is only rounding error at every point."""
    raw = problem.frame.raw(curve)
    sizes = np.abs(raw) * np.abs(problem.x_range).max() ** np.arange(len(raw))
    return np.where(sizes < 1e-14 * min(sizes.max(), np.abs(curve).sum()), 0.0, raw)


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

    def rounded(coefficients: Array, at: Array) -> tuple[Array, int]:
        """Each term may be off by its share of what is allowed."""
        steps = (allowed / np.abs(powers(at, len(curve) - 1))).min(axis=1) / len(curve)
        digits = np.nan_to_num(np.ceil(np.log10(5 * np.abs(coefficients) / steps))).clip(-1, 99)
        short = map(_shortest, coefficients.tolist(), steps.tolist(), digits.astype(int).tolist())
        return np.array(list(short)), int(digits.max())

    (short, digits), (raw, raw_digits) = rounded(curve, scaled), rounded(frame.raw(curve), x)
    exact = np.all(np.abs(evaluate(raw, x) - wanted) <= allowed)
    return (raw, True) if exact and raw_digits <= max(digits, 4) + SPARE_DIGITS else (short, False)
