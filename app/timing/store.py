"""Reports as files: JSON, CSV and HTML, and the recorded ones that ship with the program."""

import csv
import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

import resources
from app.core.errors import UserError
from app.core.measurement import Measurement
from app.core.packing import Packable
from app.core.settings import spell
from app.core.setup import Setup
from app.core.wording import size_text
from app.files.atomic import replacing
from app.timing.report import Report

SUFFIXES = (".html", ".json", ".csv")
RECORDED = resources.FOLDER / "recorded"
MOST_BYTES = 50_000_000
_TIMES = ("total_s", "compute_s", "upload_s", "download_s", "compile_s")
_RESULT = ("using", "device", "precision", "correct", "error", *_TIMES, "estimated", "skipped")
_QUARTILES = ("total_q1_s", "total_q3_s", "compute_q1_s", "compute_q3_s")
COLUMNS = ("machine", "workload", "preset", "case", "part", "name", "value", "x", "y", "text")


class _File(Packable):
    format: Literal[1] = 1
    reports: tuple[Report, ...]


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"{path}: a report's name must end in .html, .json or .csv.")


def save(path: Path, reports: Sequence[Report]) -> None:
    """In the format that the suffix names."""
    check_suffix(path)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        if path.suffix.lower() == ".csv":
            file.write("\ufeff")  # without it, Excel misreads µ and ×
            table = csv.DictWriter(file, (*COLUMNS, *_RESULT, *_QUARTILES))
            table.writeheader()
            for report in reports:
                table.writerows({k: _cell(v) for k, v in row.items()} for row in _rows(report))
        elif path.suffix.lower() == ".json":
            # Read back so that an infinite error becomes null, as JSON has no word for it.
            text = _File(reports=tuple(reports)).model_dump_json()
            json.dump(json.loads(text, parse_constant=_finite), file, ensure_ascii=False)
        else:
            from app.timing.page import render

            file.write(render(reports))


def _finite(_constant: str) -> None:
    return None


def load(path: Path) -> list[Report]:
    """From a saved JSON report, or from what `bench --json` printed."""
    if (size := path.stat().st_size) > MOST_BYTES:
        raise UserError(f"{path.name} is {size_text(size)}, too large for a timing report.")
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("format", 1) != 1:
            raise UserError(f"{path.name} comes from a newer Kernelscope. Update this one.")
        several = isinstance(content, dict) and "reports" in content
        reports = _File.model_validate(content if several else {"reports": [content]}).reports
    except (ValueError, ValidationError, RecursionError):
        raise UserError(
            f"{path.name} is not a timing report, or it is damaged. Open the .json file that "
            "Kernelscope saved."
        ) from None
    return [report.but(recorded=True) for report in reports]


@cache
def _shipped(workload: str) -> list[Report]:
    return [report for path in sorted(RECORDED.glob(f"*-{workload}.json")) for report in load(path)]


def recorded(setup: Setup) -> Report | None:
    """The shipped report for these very settings."""
    return next((each for each in _shipped(setup.workload) if each.describes(setup)), None)


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def _result(result: Measurement) -> dict[str, Any]:
    quartiles = (*(result.total_quartiles_s or ()), *(result.compute_quartiles_s or ()))
    row = {name: getattr(result, name) for name in _RESULT}
    return row | dict(zip(_QUARTILES, quartiles, strict=False)) | {"text": result.detail}


def _rows(report: Report) -> Iterator[dict[str, Any]]:
    """One long table, in which `part` says what each row is."""
    shared = {"machine": report.source, "workload": report.workload, "preset": report.preset}
    for part, row in _parts(report):
        yield shared | {"case": report.case, "part": part} | row


def _parts(report: Report) -> Iterator[tuple[str, dict[str, Any]]]:
    machine = report.machine
    yield "verdict", {"value": report.comparison.ratio, "text": report.verdict}
    for result in report.results:
        yield "bar", _result(result)
        for name, seconds in result.phases_s.items():
            yield "phase", {"name": name, "using": result.using, "compute_s": seconds}
    if sweep := report.sweep:
        for point in sweep.points:
            for result in point.results:
                yield "sweep", {"name": sweep.setting, "value": point.value} | _result(result)
        for even in (sweep.with_transfers, sweep.without_transfers):
            if even.sentence:
                yield (
                    "break-even",
                    {"name": sweep.setting, "value": even.value, "text": even.sentence},
                )
    if roofline := report.roofline:
        for ceilings in roofline.ceilings:
            figures = ceilings.model_dump(exclude={"device", "operations_per_s"}, exclude_none=True)
            figures |= {f"{unit}_per_s": rate for unit, rate in ceilings.operations_per_s.items()}
            for name, figure in figures.items():
                yield "ceiling", {"name": name, "value": figure, "device": ceilings.device}
        for spot in roofline.points:
            row = spot.model_dump(include={"using", "device", "x", "y"})
            yield "roofline", row | {"name": spot.bound, "value": spot.ceiling, "text": spot.reason}
    for pitfall in report.pitfalls:
        for device, total in (("cpu", pitfall.cpu_s), ("gpu", pitfall.gpu_s)):
            if total:
                row = {"name": pitfall.name, "device": device, "total_s": total}
                yield "pitfall", row | {"text": pitfall.claim}
    for name, value in report.settings.items():
        numeric = isinstance(value, int | float) and not isinstance(value, bool)
        yield "setting", {"name": name} | ({"value": value} if numeric else {"text": spell(value)})
    facts = {"date": report.date, "CPU": machine.cpu, "system": machine.system, **machine.versions}
    for part, texts in (("input", report.inputs), ("machine", facts)):
        for name, text in texts.items():
            yield part, {"name": name, "text": text}
    for text in report.method:
        yield "method", {"text": text}
