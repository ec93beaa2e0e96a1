"""What one tab's panel knows: the figures measured so far, and those recorded elsewhere."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from app.core.measurement import Measurement
from app.core.setup import SET, Setup
from app.core.workload import AnyWorkload
from app.timing.findings import KernelCheck
from app.timing.report import Report
from app.timing.request import Case, UserKernel

Step = Literal["warm", "best", "rest", "sweep", "roofline", "pitfalls", "compile", "kernel"]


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
    no_gpu: bool = False  # as the window has found, maybe before the measuring process is up
    using: str = ""  # by the live run
    pinned: Collection[str] = ()  # implementations that a lesson quotes
    report: Report | None = None  # of `setup`, as far as it has come
    old: Report | None = None  # of an earlier setup, shown in grey until it is replaced
    swept: Report | None = None  # holds the last sweep, which outlives a move along its axis
    swept_setup: Setup | None = None
    kernel: UserKernel | None = None  # the user's text
    check: KernelCheck | None = None  # of `checked`
    checked: UserKernel | None = None
    proven: UserKernel | None = None  # was run and was right, so its bar follows the sliders
    shipped: Report | None = None
    restored: Report | None = None  # from an experiment file
    opened: Sequence[Report] = field(default_factory=list)
    finished: set[Step] = field(default_factory=set)  # for `setup`
    error: str = ""

    @property
    def latest(self) -> Report | None:
        return self.report or self.old

    @property
    def has_gpu(self) -> bool:
        return self.latest is not None and self.latest.machine.gpu is not None

    @property
    def rivals(self) -> tuple[str, ...]:
        """A lesson that quotes several implementations sweeps those, if they can run here."""
        cpu_only = not self.has_gpu if self.latest else self.no_gpu
        names = [
            name
            for name in self.pinned
            if not cpu_only or self.workload.implementation(name).device == "cpu"
        ]
        return tuple(names) if len(names) > 1 else ()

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
            verdict = self.report.verdict or (self.old.verdict if self.old else "")
            self.old = self.report.but(results=tuple(results.values()), verdict=verdict)
        self.report, self.error = None, ""
        self.finished.clear()

    def results(self) -> Sequence[Measurement]:
        return self.report.results if self.report else ()

    def whole(self) -> Report | None:
        """All that is known of today's job on the measuring machine."""
        if self.report and self.swept and self.sweep_applies:
            return self.report.but(sweep=self.swept.sweep)
        return self.report

    def worth_keeping(self) -> Report | None:
        """Saving an experiment again must not lose figures that have not been measured anew."""
        own, restored = self.whole(), self.restored
        if not (own and restored in self.recordings() and restored):
            return own or restored
        if own.machine != restored.machine:
            return restored if restored.machine.gpu and not own.machine.gpu else own
        parts = ("results", "sweep", "roofline", "pitfalls")
        return own.but(**{part: getattr(own, part) or getattr(restored, part) for part in parts})

    def recordings(self) -> list[Report]:
        """The reports from files that describe today's job."""
        files = filter(None, (*self.opened, self.restored))
        found = [each for each in files if self.setup and each.describes(self.setup)]
        some_gpu = self.has_gpu or any(each.machine.gpu for each in found)
        if self.shipped and (self.latest or self.no_gpu) and not some_gpu:
            found.append(self.shipped)
        return [each for each in found if each.case == self.case]

    def beside(self) -> list[Report]:
        """Those that get bars. An experiment's own give way to new ones from the same machine."""
        machine = self.latest.machine if self.latest else None
        return [r for r in self.recordings() if r is not self.restored or r.machine != machine]
