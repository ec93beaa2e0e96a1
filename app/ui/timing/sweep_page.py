"""Time against one setting, drawn as it is measured."""

import math
from collections.abc import Collection
from dataclasses import replace

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from app.core.wording import time_text
from app.timing.figures import Point, break_even_sentences, sweep_figure, value_text
from app.timing.findings import Sweep
from app.timing.report import Report
from app.timing.sweep import sweepable
from app.ui.fields import Scroller
from app.ui.labels import label, tip
from app.ui.timing.figure_plot import FigurePlot
from app.ui.timing.page import Page, offer, picker
from app.ui.timing.schedule import Schedule

LINGER_MS = 400  # someone who only passes through this page starts no sweep
HINT = "Click a point to set the slider, or use the arrow keys and Enter."


def _timed_in(sweep: Sweep) -> set[str]:
    return {each.using for point in sweep.points for each in point.results if each.total_s}


def _computing_of(sweep: Sweep, names: Collection[str]) -> Sweep:
    """Only these implementations, without the transfers that would hide how they differ."""
    points = tuple(
        point.but(
            results=tuple(r.but(total_s=r.compute_s) for r in point.results if r.using in names)
        )
        for point in sweep.points
    )
    return Sweep(setting=sweep.setting, label=sweep.label, values=sweep.values, points=points)


class SweepPage(Page):
    follows_case = True
    set_requested = Signal(dict)
    started = Signal()  # by the user

    def __init__(self, schedule: Schedule) -> None:
        super().__init__(schedule)
        self.plot = FigurePlot("Sweep")
        self.setting = picker("setting to sweep", "The setting that the sweep varies.")
        self.button = QPushButton("Sweep")
        tip(self.button, "Time the job over this setting's range, or stop doing so.")
        self.every = QCheckBox("Every implementation")
        tip(self.every, "Sweep them all, not only the default of each side. It takes longer.")
        self.every.setVisible(self.notes.workload.race)
        self.warning, self.findings = label(role="warning", wrap=True), label(wrap=True)
        self.readout = label(HINT, "muted", wrap=True)
        self._recording: Report | None = None
        self._sweep: Sweep | None = None
        self._pointed: float | None = None

        controls, side = QHBoxLayout(), QWidget()
        controls.addWidget(self.setting, 1)
        controls.addWidget(self.button)
        column = QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(10)
        column.addLayout(controls)
        for widget in (self.every, self.warning, self.findings, self.readout):
            column.addWidget(widget)
        column.addStretch()
        self.row.addWidget(self.plot, 5)
        self.row.addWidget(Scroller(side), 2)

        self._linger = QTimer(self, singleShot=True, interval=LINGER_MS)
        self._linger.timeout.connect(self._start_unasked)
        self.button.clicked.connect(self._start_or_cancel)
        self.setting.activated.connect(lambda: self.start(self.setting.currentData(), urgent=True))
        self.every.clicked.connect(self._every_toggled)
        self.plot.hovered.connect(lambda at: self._point_at(self._value_near(at)))
        self.plot.clicked.connect(lambda x, y: self._set(self._value_near((x, y))))
        self.plot.installEventFilter(self)

    def can_show(self, recording: Report) -> bool:
        return recording.sweep is not None

    def start(self, setting: str | None, *, urgent: bool) -> None:
        if setting:
            self._linger.stop()
            if urgent:
                self.started.emit()
            self.schedule.start_sweep(setting, every=self._shows_every, urgent=urgent)

    def refresh(self, recording: Report | None) -> None:
        notes, ordered = self.notes, self.schedule.sweep
        report = recording or notes.swept
        sweep = self._sweep = report.sweep if report else None
        self._recording = recording
        names = sweepable(notes.workload, notes.setup) if notes.setup else []
        chosen = ordered.setting if ordered else sweep.setting if sweep else None
        items = [(notes.workload.controls[name].label, name) for name in names]
        offer(self.setting, items, chosen or self.setting.currentData())
        self.button.setText("Cancel" if ordered else "Sweep here" if recording else "Sweep")
        self.button.setEnabled(bool(names))

        self.warning.setText(self._warning())
        self.warning.setVisible(bool(self.warning.text()))
        timed = _timed_in(sweep) if sweep else set()
        if report and sweep and (timed or ordered):
            if len(rivals := timed.intersection(notes.pinned)) > 1 and not self._shows_every:
                sweep = _computing_of(sweep, rivals)
                figure = replace(sweep_figure(report, sweep, every=True), y_label="compute alone")
            else:
                figure = sweep_figure(report, sweep, every=self._shows_every)
            self.plot.show_figure(figure)
            now = notes.setup.current_values().get(sweep.setting) if notes.setup else None
            self.plot.rule(now if isinstance(now, int | float) else None)
            self.findings.setText("\n".join(filter(None, break_even_sentences(sweep))))
        else:
            note = "This sweep timed nothing." if sweep else "Pick a setting to sweep."
            self.plot.show_note(self.absence() if ordered else note)
            self.findings.clear()
        self.findings.setVisible(bool(self.findings.text()))
        self._point_at(self._pointed)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._linger.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        values = self._values()
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right) and values:
            step = 1 if event.key() == Qt.Key.Key_Right else -1
            index = values.index(self._pointed) + step if self._pointed in values else 0
            self._point_at(values[index % len(values)])
            return True
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._set(self._pointed)
            return True
        return False

    @property
    def _shows_every(self) -> bool:
        return self.every.isChecked() or not self.notes.workload.race

    def _warning(self) -> str:
        sweep, own = self._sweep, not self._recording
        if sweep and own and not self.notes.sweep_applies:
            return "This sweep is of earlier settings."
        if self.schedule.sweep_error or not sweep or (own and self.schedule.sweep):
            return self.schedule.sweep_error
        done, whole = len(sweep.points), len(sweep.values)
        return f"This sweep was stopped after {done} of {whole} values." if done < whole else ""

    def _start_unasked(self) -> None:
        if self.isVisible() and not (self._sweep or self.schedule.sweep):
            self.start(self.setting.currentData(), urgent=False)

    def _start_or_cancel(self) -> None:
        if self.schedule.sweep:
            self.schedule.cancel_sweep()
        else:
            self.start(self.setting.currentData(), urgent=True)

    def _every_toggled(self) -> None:
        if not self._recording:
            self.schedule.widen_sweep(every=self._shows_every)
        self.refresh(self._recording)

    def _values(self) -> list[float]:
        points = self._sweep.points if self._sweep else ()
        return [point.value for point in points if point.value > 0 and not point.skipped]

    def _value_near(self, at: Point | None) -> float | None:
        if at is None:
            return None
        return min(self._values(), key=lambda value: abs(math.log10(value) - at[0]), default=None)

    def _point_at(self, value: float | None) -> None:
        self._pointed = value
        curves = self.plot.figure.curves if self.plot.figure else ()
        found = {c.name: point for c in curves for point in c.points if point[0] == value}
        self.plot.ring(*found.values())
        if value and found and self._sweep:
            lines = [f"{name}: {time_text(seconds)}" for name, (_, seconds) in found.items()]
            self.readout.setText("\n".join([f"{self._sweep.label}: {value_text(value)}", *lines]))
        else:
            self.readout.setText(HINT if curves else "")

    def _set(self, value: float | None) -> None:
        control = self._sweep and self.notes.workload.controls.get(self._sweep.setting)
        if value and control and self._sweep:
            self.set_requested.emit({self._sweep.setting: round(value) if control.whole else value})
