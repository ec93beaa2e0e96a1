"""What the panel's pages have in common."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QWidget

from app.timing.report import Report
from app.ui.labels import tip
from app.ui.timing.notebook import Step
from app.ui.timing.schedule import Schedule
from app.ui.view import GAP

ALL_THE_ROOM = 10_000  # pixels


class Page(QWidget):
    """It is built when first opened, and is refreshed only while it shows."""

    needs: Step | None = None  # measured while this page is open
    follows_case = False

    def __init__(self, schedule: Schedule) -> None:
        super().__init__()
        self.schedule, self.notes = schedule, schedule.notes
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(0, 0, 0, 0)
        self.row.setSpacing(2 * GAP)

    def height_wanted(self) -> int:
        return ALL_THE_ROOM

    def can_show(self, recording: Report) -> bool:
        """Whether `recording` has figures to show in place of the measuring machine's."""
        return False

    def refresh(self, recording: Report | None) -> None:
        raise NotImplementedError

    def absence(self) -> str:
        """Why what this page needs is not here."""
        if self.notes.error:
            return "Nothing was measured."
        if self.needs in self.notes.finished:
            return "There is nothing to show for these settings on this machine."
        if not self.schedule.active and self.schedule.idle:
            return "Timing is switched off. The Timing menu turns it on."
        if self.schedule.playing and not self.schedule.held:
            return "This is measured once playback ends or pauses."
        return "Measuring…"


def picker(name: str, help: str) -> QComboBox:
    box = QComboBox()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setMaxVisibleItems(20)
    box.setMinimumWidth(90)
    tip(box, help, name)
    return box


def offer(box: QComboBox, items: Sequence[tuple[str, Any]], chosen: Any) -> None:
    """Fill `box` with (text, data), and pick the item whose data is `chosen`, or else the first."""
    with QSignalBlocker(box):
        if list(items) != [(box.itemText(i), box.itemData(i)) for i in range(box.count())]:
            box.clear()
            for text, data in items:
                box.addItem(text, data)
        box.setCurrentIndex(max(box.findData(chosen), 0))
