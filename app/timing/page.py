"""Reports as one HTML page, which needs no other file, no script and no network."""

from collections.abc import Sequence
from dataclasses import dataclass

import jinja2

import app
import resources
from app.core.settings import spell
from app.core.wording import time_text
from app.timing import chart, figures, verdict
from app.timing.chart import LogScale
from app.timing.figures import Figure
from app.timing.lettering import Canvas
from app.timing.report import Report
from app.timing.request import CASES
from app.workloads import TITLES

LINE = 15  # pixels: the height of a figure's text, which is set at 12
LETTER = 6.4  # the mean width of a letter, as the reader's font is not known


@dataclass(frozen=True)
class Axis:
    scale: LogScale
    ticks: list[float]


def render(reports: Sequence[Report]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.FOLDER / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(time=_time, percent=_percent)
    environment.globals.update(
        chart=chart, figures=figures, verdict=verdict, cases=CASES,
        canvas_of=_canvas, axis_of=_axis, title_of=_title, has_others=_has_others,
        settings_of=_settings,
    )  # fmt: skip
    return environment.get_template("page.html").render(reports=reports, version=app.__version__)


def _time(seconds: float | None) -> str:
    return time_text(seconds) if seconds else "–"


def _percent(share: float) -> str:
    return f"{min(max(share, 0), 1):.2%}"


def _canvas(figure: Figure, width: int, height: int) -> Canvas:
    return Canvas(figure, width, height, LINE, lambda text: LETTER * len(text))


def _axis(report: Report) -> Axis:
    scale = LogScale.decades(each.total_s for each in report.results)
    return Axis(scale, scale.powers(6))


def _title(report: Report) -> str:
    subject = ", ".join(report.inputs.values()) or report.preset
    name = TITLES.get(report.workload, report.workload)
    return f"{name}: {subject}" if subject else name


def _settings(report: Report) -> list[tuple[str, str]]:
    return [(name.replace("_", " "), spell(value)) for name, value in report.settings.items()]


def _has_others(report: Report) -> bool:
    """Whether its sweep holds more than the best of each side."""
    points = report.sweep.points if report.sweep and not report.own_verdict else ()
    return any(len({r.device for r in p.results}) < len(p.results) for p in points)
