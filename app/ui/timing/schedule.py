"""Decides what to measure next, so that timing and playback never overlap."""

import threading
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from PySide6.QtCore import QObject, QTimer, Signal

from app.core.setup import Setup
from app.timing import store
from app.timing.findings import KernelCheck
from app.timing.lab import Update
from app.timing.report import Report
from app.timing.request import YOUR_KERNEL, Case, Request, UserKernel
from app.timing.verdict import judged
from app.ui.timing.lab import Lab
from app.ui.timing.notebook import Notebook, Step, same_problem

REST_MS = 150  # the sliders have rested after this
HOLD_MS = 1200  # the longest that playback waits for bars that nobody asked for

# Warming loads and compiles, and times nothing, so playback may go on meanwhile.
UNTIMED: tuple[Step, ...] = ("warm", "compile")


@dataclass
class Progress:
    step: Step | None = None
    doing: str = ""
    done: int = 0
    total: int = 0
    # Setting one of these cancels a task: the measuring, and the search for a recorded report.
    cancels: dict[str, threading.Event] = field(default_factory=dict)

    def cancel(self, *names: str) -> None:
        for name in names or tuple(self.cancels):
            if name in self.cancels:
                self.cancels.pop(name).set()


class Schedule(QObject):
    changed = Signal()
    measured = Signal()
    holding = Signal(bool)

    def __init__(self, notes: Notebook, lab: Lab, parent: QObject) -> None:
        super().__init__(parent)
        self.notes, self.progress = notes, Progress()
        self.active = self.playing = self.held = False
        self.sweep: Request | None = None  # ordered, and not yet finished
        self.sweep_error = ""
        self._lab = lab
        self._may_hold = self._sweep_is_urgent = False
        self._wanted: Step | None = None  # by the page on show
        self._kernel_order: tuple[Step, UserKernel] | None = None
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self._rested)
        self._patience = QTimer(self, singleShot=True, interval=HOLD_MS)
        self._patience.timeout.connect(self._stop_holding)
        lab.moved.connect(self._moved)
        progress = self.progress
        self.destroyed.connect(lambda: progress.cancel())

    @property
    def idle(self) -> bool:
        return self.progress.step is None and not self._rest.isActive()

    @property
    def kernel_is_running(self) -> bool:
        return self._kernel_order is not None and self._kernel_order[0] == "kernel"

    def set_setup(self, setup: Setup) -> None:
        notes = self.notes
        if same_problem(setup, notes.setup):
            return
        notes.setup, notes.shipped = setup, None
        if self.sweep and not same_problem(setup, self.sweep.setup, {self.sweep.setting}):
            self.sweep = None
        self.measure_again()

    def set_case(self, case: Case) -> None:
        if case != self.notes.case:
            self.notes.case, self.sweep = case, None
            self.measure_again()

    def set_reduced(self, reduced: bool) -> None:
        notes = self.notes
        notes.reduced = reduced
        self._interrupt()
        notes.report = notes.report and judged(notes.report, reduced)
        self._proceed()
        self.measured.emit()

    def set_active(self, active: bool) -> None:
        self.active = active
        if not active:
            self._kernel_order, self._sweep_is_urgent = None, False
        self._rested()

    def set_playing(self, playing: bool) -> None:
        if playing != self.playing:
            self.playing, self._sweep_is_urgent = playing, False
            if not self._rest.isActive():  # in a drag, nothing depends on it
                self._proceed()

    def want(self, step: Step | None) -> None:
        self._wanted = step
        self._proceed()

    def measure_again(self) -> None:
        if self.progress.step not in UNTIMED:
            self._interrupt()
        self.progress.cancel("recorded")
        self.notes.retire()
        self._may_hold = True
        self._rest.start()
        self._proceed()
        self.measured.emit()

    def adopt(self, earlier: Notebook) -> None:
        """Go on from where another panel of this tab has stopped."""
        setup = self.notes.setup
        self._interrupt()
        vars(self.notes).update(vars(earlier), finished=set(earlier.finished))
        if setup:
            self.set_setup(setup)
        self._proceed()
        self.measured.emit()

    def start_sweep(self, setting: str, *, every: bool, urgent: bool) -> None:
        """An urgent sweep holds playback. Any other waits for it to end or pause."""
        notes = self.notes
        if notes.setup is None:
            return
        self._interrupt()
        notes.swept = None
        self._order_sweep(notes.setup, setting, every, urgent=urgent)

    def widen_sweep(self, *, every: bool) -> None:
        """Add the other implementations to the last sweep, or stop adding them."""
        notes = self.notes
        if notes.sweep_applies and notes.swept and notes.swept.sweep and notes.swept_setup:
            self._interrupt()
            self._order_sweep(notes.swept_setup, notes.swept.sweep.setting, every, urgent=True)

    def _order_sweep(self, setup: Setup, setting: str, every: bool, *, urgent: bool) -> None:
        request = self._request(setup).but(task="sweep", setting=setting, best_only=not every)
        self.sweep = request if every else request.but(using=self.notes.rivals)
        self.notes.swept_setup, self.sweep_error, self._sweep_is_urgent = setup, "", urgent
        self._proceed()

    def cancel_sweep(self) -> None:
        self.sweep = None
        self._proceed()

    def order_kernel(self, step: Literal["compile", "kernel"], kernel: UserKernel) -> None:
        if step == "compile" and self.kernel_is_running:
            return
        if self.progress.step in ("compile", "kernel"):
            self._interrupt()
        self._kernel_order = step, kernel
        if step == "kernel":
            self._drop_kernel_bar()
        self._proceed()

    def withdraw_kernel(self) -> None:
        self._kernel_order = None
        self._drop_kernel_bar()
        self._proceed()

    def _drop_kernel_bar(self) -> None:
        self._interrupt()
        notes = self.notes
        notes.check = notes.checked = notes.proven = None
        notes.report, notes.old = _without_kernel(notes.report), _without_kernel(notes.old)
        self.notes.finished -= {"kernel", "roofline"}
        self.measured.emit()

    def _next(self) -> Step | None:
        if self.notes.setup is None:
            return None
        if self.active and self.progress.step == "warm":
            return "warm"
        if self._rest.isActive():
            return "compile" if self.progress.step == "compile" else None
        if self._kernel_order:
            return self._kernel_order[0]
        if self.sweep and self._sweep_is_urgent:
            return "sweep"
        if self.notes.error or not self.active:
            return None
        if "best" not in self.notes.finished:
            if self.playing and self.notes.workload.name not in self._lab.warm:
                return "warm"
            return "best" if self._may_hold or not self.playing else None
        if self.playing:
            return None
        if self.sweep:
            return "sweep"
        steps: tuple[Step | None, ...] = (
            "kernel" if self.notes.proven else None,
            "rest",
            self._wanted,
        )
        return next((step for step in steps if step and step not in self.notes.finished), None)

    def _proceed(self) -> None:
        step = self._next()
        begins = step is not None and step != self.progress.step
        if step != self.progress.step:
            self._interrupt()
        held = self.playing and step is not None and step not in UNTIMED
        if not (held and step == "best"):
            self._patience.stop()
        elif not self._patience.isActive():
            self._patience.start()
        if begins and step and self.notes.setup:
            self._begin(step, self.notes.setup)
        if held != self.held:
            self.held = held
            self.holding.emit(held)
        self.changed.emit()

    def _request(self, setup: Setup) -> Request:
        return Request(setup=setup, case=self.notes.case, reduced=self.notes.reduced)

    def _begin(self, step: Step, setup: Setup) -> None:
        request, report = self._request(setup), self.notes.report
        if step == "warm":
            request, report = request.but(task="warm"), None
        elif step == "best":
            request = request.but(best_only=True)
        elif step == "sweep" and self.sweep:
            request, report = self.sweep.but(reduced=self.notes.reduced), self.notes.swept
        elif step in ("compile", "kernel"):
            kernel = self._kernel_order[1] if self._kernel_order else self.notes.proven
            request = request.but(task=step, kernel=kernel)
            report = report.but(kernel=None) if report and step == "kernel" else None
        elif step != "rest":
            request = request.but(task=step, kernel=self.notes.proven)
        self.progress.step = step
        self.progress.cancels["measuring"] = self._lab.run(
            request, report, partial(self._advanced, request), partial(self._ended, request)
        )

    def _advanced(self, request: Request, update: Update) -> None:
        notes, progress, report = self.notes, self.progress, update.report
        progress.doing, progress.done, progress.total = update.doing, update.done, update.total
        if request.kernel and report.kernel:
            notes.check, notes.checked = report.kernel, request.kernel
        if progress.step == "sweep":
            notes.swept = report
        elif progress.step not in UNTIMED:
            before, notes.report = notes.results(), report
            if report.results != before:
                self.measured.emit()
        elif notes.latest is None:
            notes.old = report.but(results=(), verdict="")  # which machine it is, at least
        self.changed.emit()

    def _ended(self, request: Request, error: str) -> None:
        notes, step = self.notes, self.progress.step
        self._interrupt()
        if step == "sweep":
            self.sweep, self.sweep_error = None, error
        elif step in ("compile", "kernel"):
            self._kernel_order = None
            if error:
                notes.check, notes.checked = (
                    KernelCheck(outcome="unchecked", sentence=error),
                    request.kernel,
                )
            if step == "kernel":
                is_right = notes.check is not None and notes.check.outcome == "right"
                self.notes.proven = request.kernel if is_right else None
        elif step != "warm":
            notes.error = error
        if step in ("warm", "best"):
            self._lab.warm.add(notes.workload.name)
        if step == "rest" and not error:
            notes.old = None
        if step:
            notes.finished.add(step)
        self._proceed()
        if step == "rest":
            self.measured.emit()

    def _interrupt(self) -> None:
        progress = self.progress
        progress.cancel("measuring")
        progress.step, progress.doing, progress.done, progress.total = None, "", 0, 0

    def _rested(self) -> None:
        notes = self.notes
        if self.active and notes.setup and not (notes.has_gpu or self._rest.isActive()):
            self.progress.cancel("recorded")
            self.progress.cancels["recorded"] = self._lab.errand(
                partial(store.recorded, notes.setup), self._found_recorded, lambda _: None
            )
        self._proceed()

    def _found_recorded(self, report: Report | None) -> None:
        self.notes.shipped = report
        self.changed.emit()
        self.measured.emit()

    def _stop_holding(self) -> None:
        self._may_hold = False
        self._proceed()

    def _moved(self) -> None:
        self._interrupt()
        notes = self.notes
        notes.report = notes.old = notes.swept = self.sweep = None
        self._kernel_order = self.notes.proven = None  # it runs there only on a new click
        self.measure_again()


def _without_kernel(report: Report | None) -> Report | None:
    if report is None:
        return None
    others = tuple(each for each in report.results if each.using != YOUR_KERNEL)
    return judged(report.but(results=others, kernel=None), report.reduced)
