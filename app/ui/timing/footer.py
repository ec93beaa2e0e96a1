"""The line under the panel's pages: what is compared, whose figures they are, and progress."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QProgressBar, QWidget

from app.timing.report import Report
from app.timing.request import CASES
from app.ui.fields import flat_button
from app.ui.labels import Line, tip
from app.ui.timing.bars_page import BarsPage
from app.ui.timing.page import Page, offer, picker
from app.ui.timing.rows import Row, recorded_verdict
from app.ui.timing.schedule import Schedule

OWN = "own"  # among the sources, the measuring machine


class Footer(QWidget):
    changed = Signal()

    def __init__(self, schedule: Schedule) -> None:
        super().__init__()
        self.recording: Report | None = None  # what the page shows in place of its own figures
        what = "Show every implementation, or only the best of each side."
        self.more = flat_button("", what, checkable=True)
        self.case = picker("case", "Which case is yours: what the total covers.")
        self.source = picker("figures from", "Whose figures this page shows.")
        self.reduced = QCheckBox("Count less precise results")
        tip(self.reduced, "Let TF32 and float16 results into the verdict.")
        self.status = Line(role="muted")
        self.progress = QProgressBar(textVisible=False)
        self.progress.setAccessibleName("progress")
        self.progress.setFixedSize(90, 4)
        self._schedule, self._notes = schedule, schedule.notes
        self._source: str | None = None  # as the user chose it
        self._pointed: Row | None = None

        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 4, 0)
        row.setSpacing(10)
        for widget in (self.more, self.case, self.source, self.reduced):
            row.addWidget(widget)
        row.addWidget(self.status, 1)
        row.addWidget(self.progress)
        self.case.activated.connect(lambda: schedule.set_case(self.case.currentData()))
        self.source.activated.connect(lambda: self.choose(self.source.currentData()))
        self.reduced.clicked.connect(schedule.set_reduced)

    def choose(self, source: str | None) -> None:
        """With None, a recording shows wherever there is no GPU to measure."""
        self._source = source
        self.changed.emit()

    def point_at(self, row: Row | None) -> None:
        self._pointed = row
        self.changed.emit()

    def refresh(self, page: Page, recordings: Sequence[Report]) -> None:
        notes, progress = self._notes, self._schedule.progress
        on_bars, unfolded = isinstance(page, BarsPage), self.more.isChecked()
        has_gpu = notes.has_gpu
        self.more.setVisible(on_bars and (notes.workload.race or bool(notes.beside())))
        self.more.setText("▾ Fewer" if unfolded else "▸ More")
        offer(self.case, [(text, case) for case, text in CASES.items()], notes.case)
        matters = (has_gpu and notes.workload.race) or notes.case != "call"
        self.case.setVisible(page.follows_case and matters)
        some_reduced = any(each.reduced for each in notes.workload.implementations) and has_gpu
        self.reduced.setVisible(on_bars and ((unfolded and some_reduced) or notes.reduced))
        self.reduced.setChecked(notes.reduced)

        usable = {each.source: each for each in recordings if page.can_show(each)}
        own = notes.latest.machine.title if notes.latest else ""
        items = [(f"Measured on {own}" if own else "Measured here", OWN)]
        items += [(source, source) for source in usable]
        offer(self.source, items, self._source or (OWN if has_gpu else next(iter(usable), OWN)))
        self.source.setVisible(bool(usable))
        self.recording = usable.get(self.source.currentData())

        self.status.setText(self._status(notes.beside() if on_bars else (), "" if usable else own))
        self.progress.setVisible(progress.step is not None)
        self.progress.setRange(0, progress.total + 1)
        self.progress.setValue(progress.done + 1 if progress.total else 0)

    def _status(self, recordings: Sequence[Report], machine: str) -> str:
        schedule, row = self._schedule, self._pointed
        if row and row.idea:
            return f"{row.using}: {row.idea}" if row.using else row.idea
        if schedule.progress.step == "warm":
            return "Starting the measuring process, and compiling…"
        if schedule.progress.step:
            doing = schedule.progress.doing or "Measuring"
            return f"{doing.rstrip('.…')}…{' Playback waits.' if schedule.held else ''}"
        if recordings:
            return f"Recorded: {recorded_verdict(recordings[0])}"
        if schedule.active and schedule.playing and "rest" not in self._notes.finished:
            return f"{machine}{'. ' if machine else ''}Timing goes on once playback ends or pauses."
        return machine
