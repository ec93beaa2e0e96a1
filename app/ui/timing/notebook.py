"""What one tab's panel knows: the figures measured so far, and those recorded elsewhere."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from app.core.measurement import Measurement
from app.core.setup import SET, Setup
from app.core.workload import AnyWorkload
from app.timing.findings import KernelCheck
from app.timing.report import Report
from app.timing.request import Case, UserKernel


def same_problem(one: Setup | None, other: Setup | None, apart_from: Collection[str] = ()) -> bool:
    """Whether both give the same job to time. When an edit was made does not matter."""

    def essence(setup: Setup) -> tuple[Any, ...]:
        values = {k: v for k, v in setup.current_values().items() if k not in apart_from}
        edits = [(action.kind, action.values) for action in setup.actions if action.kind != SET]
        return values, edits, {slot: id(data) for slot, data in setup.inputs.items()}

    return one is not None and other is not None and essence(one) == essence(other)


@dataclass
class Notebook:
    workload: AnyWorkload
    setup: Setup | None = None
    case: Case = "call"
    reduced: bool = False
    using: str = ""  # by the live run
    report: Report | None = None  # of `setup`, as far as it has come
    old: Report | None = None  # of an earlier setup, shown in grey until it is replaced
    swept: Report | None = None  # holds the last sweep, which outlives a move along its axis
    swept_setup: Setup | None = None
    kernel: UserKernel | None = None  # the user's text
    check: KernelCheck | None = None  # of `checked`
    checked: UserKernel | None = None
    shipped: Report | None = None
    restored: Report | None = None  # from an experiment file
    opened: Sequence[Report] = field(default_factory=list)
    error: str = ""

    @property
    def latest(self) -> Report | None:
        return self.report or self.old

    @property
    def sweep_applies(self) -> bool:
        """Whether the last sweep was of today's job, apart from the setting that it varies."""
        if not (self.swept and self.swept.sweep and self.swept.case == self.case):
            return False
        return same_problem(self.setup, self.swept_setup, {self.swept.sweep.setting})

    def retire(self) -> None:
        """Turn the bars grey. Those that had not yet been replaced keep their place."""
        if self.report and self.report.results:
            earlier = {each.using: each for each in self.old.results} if self.old else {}
            results = earlier | {each.using: each for each in self.report.results}
            self.old = self.report.but(results=tuple(results.values()))
        self.report, self.error = None, ""

    def results(self) -> Sequence[Measurement]:
        return self.report.results if self.report else ()

    def whole(self) -> Report | None:
        """All that is known of today's job on the measuring machine."""
        if self.report and self.swept and self.sweep_applies:
            return self.report.but(sweep=self.swept.sweep)
        return self.report

    def recordings(self) -> list[Report]:
        """The reports from files that describe today's job, to lay beside its own figures."""
        own, setup = self.latest, self.setup
        candidates = list(self.opened)
        if self.restored and not (self.report and self.report.machine == self.restored.machine):
            candidates.append(self.restored)
        found = [each for each in candidates if setup and each.describes(setup)]
        has_gpu = any(each.machine.gpu for each in (*found, own) if each)
        if self.shipped and own and not has_gpu:
            found.append(self.shipped)
        return [each for each in found if each.case == self.case]
