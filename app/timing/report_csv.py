"""Reports as one long table, in which the column `part` says what each row is."""

import csv
from collections.abc import Iterator, Sequence
from typing import IO, Any

from app.core.measurement import Measurement
from app.core.settings import spell
from app.files.table_export import as_text
from app.timing.report import Report

_TIMES = ("total_s", "compute_s", "upload_s", "download_s", "compile_s")
_RESULT = ("using", "device", "precision", "correct", "error", *_TIMES, "estimated", "skipped")
_QUARTILES = ("total_q1_s", "total_q3_s", "compute_q1_s", "compute_q3_s")
_COLUMNS = ("machine", "workload", "preset", "case", "part", "name", "value", "x", "y", "text")


def write(file: IO[str], reports: Sequence[Report]) -> None:
    file.write("\ufeff")  # without it, Excel misreads µ and ×
    table = csv.DictWriter(file, (*_COLUMNS, *_RESULT, *_QUARTILES))
    table.writeheader()
    for report in reports:
        shared = {"machine": report.source, "workload": report.workload, "preset": report.preset}
        for part, row in _parts(report):
            cells = shared | {"case": report.case, "part": part} | row
            table.writerow({k: as_text(v) if isinstance(v, str) else v for k, v in cells.items()})


def _result(result: Measurement) -> dict[str, Any]:
    quartiles = (*(result.total_quartiles_s or ()), *(result.compute_quartiles_s or ()))
    row = {name: getattr(result, name) for name in _RESULT}
    return row | dict(zip(_QUARTILES, quartiles, strict=False)) | {"text": result.detail}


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
