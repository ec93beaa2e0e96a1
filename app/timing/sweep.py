"""Time against one setting, and the value at which the winner changes."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from app.core.errors import UserError
from app.core.settings import Control
from app.core.setup import Setup
from app.core.workload import AnyWorkload
from app.timing import verdict
from app.timing.findings import BreakEven, Clock, Sweep, SweepPoint
from app.timing.report import Report

POINTS = 9  # for a setting with no usual values of its own


def sweepable(workload: AnyWorkload, setup: Setup) -> list[str]:
    """The settings that can go along a log axis, with the usual ones first."""
    hidden, controls = workload.hidden(setup), workload.controls
    sliders = [name for name, each in controls.items() if each.kind == "slider" and each.high > 0]
    names = dict.fromkeys([*workload.sweeps, *sliders])
    return [name for name in names if name not in hidden and name != "seed"]


def begin(workload: AnyWorkload, setup: Setup, setting: str, values: Sequence[float]) -> Sweep:
    """A sweep with no points yet. An empty `setting` or `values` means the usual."""
    names = sweepable(workload, setup)
    setting = setting.strip().lower().replace("-", "_") or next(iter(names), "")
    if setting not in names:
        cause = " here, as it has no effect" if setting in workload.hidden(setup) else ""
        choices = ", ".join(name.replace("_", "-") for name in names)
        raise UserError(f'"{setting}" cannot be swept{cause}. Choose from {choices}.')
    control = workload.controls[setting]
    for value in values:
        workload.checked(setup.with_values(**{setting: value}))
        if not 0 < value < math.inf:
            raise UserError(f"A sweep's axis is logarithmic, so it cannot hold {value:g}.")
    values = values or workload.sweeps.get(setting) or _spread(control)
    label = f"{control.label} ({control.unit})" if control.unit else control.label
    return Sweep(setting=setting, label=label, values=tuple(sorted({v for v in values if v > 0})))


def _spread(control: Control) -> list[float]:
    low, high = control.span or (control.low, control.high)
    low = low if low > 0 else 1 if control.whole else high / 100
    values = np.geomspace(low, high, POINTS).tolist()
    tidy = [round(value) if control.whole else float(f"{value:.2g}") for value in values]
    return [min(max(value, low), high) for value in tidy]


def extended(sweep: Sweep, points: Sequence[SweepPoint], report: Report) -> Sweep:
    """`sweep` with these points, and the break-evens that they show."""
    sweep = sweep.but(points=tuple(points))
    if report.own_verdict:
        return sweep
    if not report.machine.gpu:
        return sweep.but(with_transfers=BreakEven(sentence="With no GPU, there is no break-even."))
    opening = {
        "call": "With transfers",
        "resident": "With the data already on the GPU",
        "stream": "In a stream",
    }[report.case]
    return sweep.but(
        with_transfers=break_even(sweep, "total_s", opening, report.reduced),
        without_transfers=break_even(sweep, "compute_s", "By compute alone", report.reduced),
    )


def break_even(sweep: Sweep, clock: Clock, opening: str, reduced: bool = False) -> BreakEven:
    """The last change from one clear winner to the other. Ties are noise, and decide nothing."""
    races = [
        (point, race)
        for point in sweep.points
        if (race := verdict.compare(point.results, reduced, clock)).winner
    ]
    if len(races) < 2:
        return BreakEven()
    clear = [index for index, (_, race) in enumerate(races) if race.winner != "tie"]
    span = f"from {_number(races[0][0].value)} to {_number(races[-1][0].value)}"
    if not clear:
        return BreakEven(sentence=f"{opening}, the CPU and the GPU are level {span}.")
    winner = str(races[clear[-1]][1].winner)
    losses = [index for index in clear if races[index][1].winner != winner]
    if not losses:
        how = "faster" if len(clear) == len(races) else "faster or level"
        sentence = f"{opening}, there is no break-even {span}: the {winner.upper()} is {how}."
        return BreakEven(gpu_above=winner == "gpu", sentence=sentence)

    # Between two measured values, each side's time is taken as a straight line on log axes.
    logs = [
        np.log([point.value, race.ratio or 1, _seconds(point, race.cpu, clock)])
        for point, race in races[losses[-1] :]
    ]
    left, right = next(pair for pair in pairwise(logs) if pair[0][1] * pair[1][1] <= 0)
    value, _, seconds = np.exp(left + (right - left) * left[1] / (left[1] - right[1])).tolist()
    side = "above" if winner == "gpu" else "below"
    name = sweep.label.partition(" (")[0]
    sentence = f"{opening}, the GPU wins {side} about {name} = {_number(float(f'{value:.2g}'))}."
    return BreakEven(value=value, seconds=seconds, gpu_above=winner == "gpu", sentence=sentence)


def _seconds(point: SweepPoint, using: str | None, clock: Clock) -> float:
    return float(next(getattr(each, clock) for each in point.results if each.using == using))


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:g}"
