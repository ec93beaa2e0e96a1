"""Which bars to show, and in what state."""

from dataclasses import dataclass, replace

from app.core.implementation import Device
from app.core.measurement import Measurement
from app.timing.chart import DEVICES, split_text
from app.timing.report import Report
from app.timing.request import YOUR_KERNEL
from app.timing.verdict import best, remarks
from app.ui.timing.notebook import Notebook


@dataclass(frozen=True)
class Row:
    device: Device
    using: str  # empty for a side of which nothing has been timed
    result: Measurement | None = None
    old: bool = False  # of earlier settings
    best: bool = False
    note: str = ""  # why there is no bar, or what its figure does not say
    idea: str = ""

    @property
    def timed(self) -> Measurement | None:
        return self.result if self.result and self.result.total_s else None

    @property
    def wrong(self) -> bool:
        return self.result is not None and self.result.correct is False

    @property
    def description(self) -> str:
        split = f"Its parts: {split_text(self.timed)}." if self.timed else ""
        note = "; ".join(remarks(self.timed)) if self.timed else self.note
        return " ".join(filter(None, (self.idea, split, note[:1].upper() + note[1:])))


@dataclass(frozen=True)
class Group:
    """One machine's rows."""

    title: str
    machine: str
    rows: tuple[Row, ...]
    recorded: bool = False
    verdict: str = ""  # of a recording


def recorded_verdict(report: Report) -> str:
    return report.verdict.replace(" here", " there")


def groups(notes: Notebook, *, unfolded: bool) -> list[Group]:
    """The measuring machine's bars, and then each recording's."""
    latest = notes.latest
    rows = _rows(notes, notes.report, notes.old, unfolded, expected=True)
    machine = latest.machine.title if latest else ""
    title = "Measured over ssh" if latest and latest.machine.host else "Measured here"
    found = [Group(title, machine, rows)]
    for report in notes.beside():
        rows = _rows(notes, report, None, unfolded, expected=False)
        title, verdict = f"Recorded {report.date[:10]}", recorded_verdict(report)
        found.append(Group(title, report.machine.title, rows, True, verdict))
    return found


def _rows(
    notes: Notebook, report: Report | None, old: Report | None, unfolded: bool, *, expected: bool
) -> tuple[Row, ...]:
    """With `expected`, what has yet to be measured has a row too."""
    fresh = {each.using: each for each in report.results} if report else {}
    stale = {each.using: each for each in old.results} if old else {}
    ideas = {each.name: each.idea for each in notes.workload.implementations}
    devices = {each.name: each.device for each in notes.workload.implementations if expected}
    devices |= {using: each.device for using, each in (stale | fresh).items()}
    latest, no_race = report or old, not notes.workload.race
    rows = []
    for device in DEVICES:
        fastest = best(fresh.values(), device, notes.reduced)
        fastest = fastest or best(stale.values(), device, notes.reduced)
        side = []
        for using in (name for name, its in devices.items() if its == device):
            result = fresh.get(using) or stale.get(using)
            is_best = fastest is not None and fastest.using == using and not no_race
            note = "; ".join(remarks(result.but(estimated=False))) if result else ""
            is_old = result is not None and using not in fresh
            side.append(Row(device, using, result, is_old, is_best, note, ideas.get(using, "")))
        if device == "gpu" and latest and latest.machine.no_gpu:
            absent = Row(device, "", note="not measured here", idea=latest.machine.no_gpu)
            listed = unfolded and not notes.beside()
            side = [replace(row, note=absent.note) for row in side] if listed else [absent]
        elif not (unfolded or (no_race and latest and not notes.beside())):
            reason = next((row.note for row in side if row.note), "")
            wanted = {YOUR_KERNEL, *notes.pinned}
            if no_race and latest:  # none is the best, so the plainest stands for its side
                wanted |= {row.using for row in side[:1]}
            side = [row for row in side if row.best or row.wrong or row.using in wanted]
            side = side or [Row(device, "", note=reason)]
        rows += side
    return tuple(rows)
