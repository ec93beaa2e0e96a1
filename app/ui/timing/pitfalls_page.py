"""How benchmarks mislead: the same job timed the usual wrong ways, under the right one."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QVBoxLayout, QWidget

from app.core.wording import time_text
from app.timing.chart import DEVICE_HUES, LogScale, pitfall_bars, pitfall_scale
from app.timing.findings import Pitfall
from app.timing.report import Report
from app.ui import theme
from app.ui.fields import Scroller
from app.ui.labels import label, tip
from app.ui.timing.bar_drawing import LEFT, write
from app.ui.timing.figure_plot import hue
from app.ui.timing.page import Page
from app.ui.timing.schedule import Schedule

NO_RACE = "Pitfalls are shown in the tabs that race the CPU against the GPU, as this one does not."


class Pair(QWidget):
    """One way's CPU and GPU bars. The one that it leaves as it was is pale."""

    def __init__(self, pitfall: Pitfall, right: Pitfall, scale: LogScale) -> None:
        super().__init__()
        self._bars, self._scale = pitfall_bars(pitfall, right), scale
        self._line = self.fontMetrics().height()
        self.setAccessibleName(
            ", ".join(f"{device} {time_text(seconds)}" for device, seconds, _ in self._bars)
        )

    def minimumSizeHint(self) -> QSize:
        return QSize(10 * self._line, 2 * self._line + 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, em = theme.current(), self._line
        left, span = 2.3 * em, self.width() - 6.5 * em
        top = (self.height() - len(self._bars) * (em + 1)) / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for device, seconds, changed in self._bars:
                colour, line = hue(DEVICE_HUES[device]), QRectF(0, top, self.width(), em)
                write(painter, line, device.upper(), theme.font(0.88, bold=True), colour, LEFT)
                bar = QRectF(left, top + 2, span * self._scale.place(seconds), em - 4)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme.faded(colour, 1 if changed else 0.3))
                painter.drawRoundedRect(bar, 2, 2)
                line.setLeft(bar.right() + 6)
                ink = colours.text if changed else colours.muted
                write(painter, line, time_text(seconds), theme.font(bold=changed), ink, LEFT)
                top += em + 1


class PitfallsPage(Page):
    needs = "pitfalls"

    def __init__(self, schedule: Schedule) -> None:
        super().__init__(schedule)
        self.shown: tuple[Pitfall, ...] = ()
        self._area = Scroller()
        self._area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        tip(self._area, "The arrow keys scroll it.", "How benchmarks mislead")
        self._note = label(role="muted")
        self._note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.row.addWidget(self._area)
        self.row.addWidget(self._note)

    def height_wanted(self) -> int:
        return (4 * max(len(self.shown), 3) + 1) * self.fontMetrics().height()

    def can_show(self, recording: Report) -> bool:
        return bool(recording.pitfalls)

    def refresh(self, recording: Report | None) -> None:
        report = recording or self.notes.report
        pitfalls = report.pitfalls if report else ()
        self._note.setText(self.absence() if self.notes.workload.race else NO_RACE)
        self._note.setVisible(not pitfalls)
        self._area.setVisible(bool(pitfalls))
        if pitfalls and pitfalls != self.shown:
            self._area.setWidget(_table(pitfalls))
        self.shown = pitfalls


def _table(pitfalls: tuple[Pitfall, ...]) -> QWidget:
    table, scale = QWidget(), pitfall_scale(pitfalls)
    grid = QGridLayout(table)
    grid.setContentsMargins(4, 0, 4, 0)
    grid.setHorizontalSpacing(20)
    grid.setVerticalSpacing(9)
    headings = "How benchmarks mislead", "What it measures (log scale)", "What it seems to say"
    for column, (heading, stretch) in enumerate(zip(headings, (9, 6, 5), strict=True)):
        grid.addWidget(label(heading, "heading"), 0, column)
        grid.setColumnStretch(column, stretch)
    for index, pitfall in enumerate(pitfalls):
        rule = QFrame()
        rule.setFixedHeight(1)
        rule.setStyleSheet(f"background: {theme.current().border}")
        title, why = label(pitfall.title, wrap=True), label(pitfall.why, "muted", wrap=True)
        claim = label(pitfall.claim, "warning" if index else "", wrap=True)
        title.setFont(theme.font(bold=True))
        why.setFont(theme.font(0.92))
        claim.setFont(theme.font(bold=not index))
        words = QVBoxLayout()
        words.setSpacing(0)
        words.addWidget(title)
        words.addWidget(why)
        row = 2 * index + 2
        grid.addWidget(rule, row - 1, 0, 1, 3)
        grid.addLayout(words, row, 0)
        grid.addWidget(Pair(pitfall, pitfalls[0], scale), row, 1)
        grid.addWidget(claim, row, 2)
    grid.setRowStretch(grid.rowCount(), 1)
    return table
