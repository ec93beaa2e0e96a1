"""Reports as files: JSON, CSV and HTML, and the recorded ones that ship with the program."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

import resources
from app.core.errors import UserError
from app.core.packing import Packable
from app.core.setup import Setup
from app.core.wording import size_text
from app.files.atomic import replacing
from app.timing.report import Report

SUFFIXES = (".html", ".json", ".csv")
RECORDED = resources.FOLDER / "recorded"
MOST_BYTES = 50_000_000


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
            from app.timing.report_csv import write

            write(file, reports)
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
def _shipped(folder: Path, workload: str) -> list[Report]:
    return [report for path in sorted(folder.glob(f"*-{workload}.json")) for report in load(path)]


def recorded(setup: Setup) -> Report | None:
    """The shipped report for these very settings."""
    return next(
        (each for each in _shipped(RECORDED, setup.workload) if each.describes(setup)), None
    )
