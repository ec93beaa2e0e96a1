"""The lab's log-log plots as data, which the window and the HTML report each draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle

from app.core.implementation import Device
from app.core.wording import time_text
from app.timing.chart import DEVICE_HUES, DEVICES, LogScale, drawable
from app.timing.findings import Clock, Roofline, Sweep
from app.timing.report import Report
from app.timing.verdict import best

Point = tuple[float, float]
HUES: dict[Device, tuple[str, ...]] = {
    "cpu": ("blue", "sky", "muted"),
    "gpu": ("green", "orange", "purple", "red", "text"),
}


@dataclass(frozen=True)
class Curve:
    """A line through measured points, named in the legend."""

    name: str
    hue: str  # the name of a colour of the theme
    points: tuple[Point, ...]
    dashed: bool = False


@dataclass(frozen=True)
class Limit:
    """A straight line, with its name written along it or at its end."""

    name: str
    start: Point
    end: Point

    @property
    def level(self) -> bool:
        return self.start[1] == self.end[1]


@dataclass(frozen=True)
class Spot:
    """A point, with its name written beside it."""

    name: str
    hue: str
    at: Point
    hollow: bool = False
    named: bool = True  # if not, its name shows only under the pointer


def short_number(value: float) -> str:
    """Such as 0.02, 500, 10k or 2T."""
    for size, letter in ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{letter}"
    return f"{value:.3g}".replace("e-0", "e-").replace("-", "−")


def value_text(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Figure:
    title: str
    x_label: str
    y_label: str
    x: LogScale
    y: LogScale
    x_text: Callable[[float], str] = short_number
    y_text: Callable[[float], str] = short_number
    curves: tuple[Curve, ...] = ()
    limits: tuple[Limit, ...] = ()
    spots: tuple[Spot, ...] = ()


def _titled(title: str, report: Report) -> str:
    """A figure may be saved and shown alone, so one of recorded times says so itself."""
    return f"{title} (recorded: {report.machine.title})" if report.recorded else title


def break_even_sentences(sweep: Sweep) -> list[str]:
    found = (even.sentence for even in (sweep.with_transfers, sweep.without_transfers))
    skipped = [point for point in sweep.points if point.skipped]
    gaps = [f"Left out at {value_text(point.value)}: {point.skipped}" for point in skipped[:1]]
    return [*filter(None, found), *gaps]


def sweep_figure(report: Report, sweep: Sweep, *, every: bool) -> Figure:
    """The best of each side, or `every` implementation, with the break-evens."""
    curves = _every_curve(sweep) if every or report.own_verdict else _best_curves(report, sweep)
    spots = []
    for even, words in ((sweep.with_transfers, ""), (sweep.without_transfers, " by compute alone")):
        hollow = even is sweep.without_transfers
        if even.value and even.seconds and not (hollow and every):
            name = f"break-even{words}: {value_text(float(f'{even.value:.2g}'))}"
            spots.append(Spot(name, "text", (even.value, even.seconds), hollow))
    seconds = [y for curve in curves for _, y in curve.points]
    return Figure(
        _titled(f"Time against {sweep.label}", report),
        sweep.label,
        "time per item" if report.case == "stream" else "time",
        LogScale.around(sweep.values, 0.03),
        LogScale.around(seconds or (1e-5, 1e-1)),
        y_text=time_text,
        curves=tuple(curves),
        spots=tuple(spot for spot in spots if all(map(drawable, spot.at))),
    )


def _best_curves(report: Report, sweep: Sweep) -> list[Curve]:
    def curve(device: Device, clock: Clock) -> Curve:
        found = [
            (point.value, result)
            for point in sweep.points
            if (result := best(point.results, device, report.reduced, clock))
        ]
        names = dict.fromkeys(result.using for _, result in found)
        name = f"{device.upper()}: {' or '.join(names)}" if len(names) < 3 else device.upper()
        points = _drawable([(value, getattr(result, clock)) for value, result in found])
        if clock == "compute_s":
            return Curve("GPU, compute alone", DEVICE_HUES[device], points, dashed=True)
        return Curve(name, DEVICE_HUES[device], points)

    curves = curve("cpu", "total_s"), curve("gpu", "total_s"), curve("gpu", "compute_s")
    return [each for each in curves if each.points]


def _every_curve(sweep: Sweep) -> list[Curve]:
    devices = {each.using: each.device for point in sweep.points for each in point.results}
    looks = {
        device: cycle([(hue, dashed) for dashed in (False, True) for hue in hues])
        for device, hues in HUES.items()
    }
    curves = []
    for using, points in sweep.series().items():
        hue, dashed = next(looks[devices[using]])
        curves.append(Curve(using, hue, _drawable(points), dashed))
    return sorted(curves, key=lambda curve: devices[curve.name])


def _drawable(points: Sequence[tuple[float, float | None]]) -> tuple[Point, ...]:
    return tuple(sorted((x, y) for x, y in points if y and drawable(x) and drawable(y)))


def roofline_devices(roofline: Roofline) -> list[Device]:
    """Those that have a roofline, the GPU first."""
    return [each for each in DEVICES[::-1] if any(roof.device == each for roof in roofline.roofs)]


def roofline_figure(report: Report, roofline: Roofline, device: Device) -> Figure:
    limits = tuple(
        Limit(
            roof.label.removeprefix(f"{device.upper()} ").replace(" on tensor cores", " tensor"),
            roof.start,
            roof.end,
        )
        for roof in roofline.roofs
        if roof.device == device and all(map(drawable, (*roof.start, *roof.end)))
    )
    spots = tuple(
        Spot(point.using, DEVICE_HUES[device], (point.x, point.y))
        for point in roofline.points
        if point.device == device and point.x and point.y
        if drawable(point.x) and drawable(point.y)
    )
    corners = [end for limit in limits for end in (limit.start, limit.end)]
    corners += [spot.at for spot in spots]
    ends = {limit.end for limit in limits if limit.level}
    x = LogScale.around((x for x, y in corners if (x, y) not in ends), 0.005)
    return Figure(
        _titled(f"Roofline of the {device.upper()}", report),
        roofline.x_label,
        roofline.y_label,
        LogScale(x.low, x.high * (x.high / x.low) ** 0.75),  # with room for the roofs' names
        LogScale.around((y for _, y in corners), 0.1),
        limits=limits,
        spots=spots,
    )


def error_figure(report: Report) -> Figure | None:
    """What less precision buys and costs. None unless a less precise result was timed."""
    # At full precision the errors are alike, so there is no room for all the names.
    exact = [each for each in report.results if each.compute_s and not each.reduced]
    crowd = sorted((m for m in exact if m.device == "gpu"), key=lambda m: m.compute_s or 0)[4:]
    spots = tuple(
        Spot(m.using, DEVICE_HUES[m.device], (m.compute_s, m.error), m.reduced, m not in crowd)
        for m in report.results
        if m.compute_s and m.error and drawable(m.compute_s) and drawable(m.error)
    )
    if not any(spot.hollow for spot in spots):
        return None
    return Figure(
        _titled("Error against time", report),
        "compute time (hollow: less precise)",
        "relative error",
        LogScale.around((spot.at[0] for spot in spots), 0.12),
        LogScale.around((spot.at[1] for spot in spots), 0.2),
        x_text=time_text,
        spots=spots,
    )
