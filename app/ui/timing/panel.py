"""The panel under a tab's pictures: the verdict, and the pages that explain it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from app.core.measurement import Measurement
from app.core.setup import Setup
from app.core.workload import AnyWorkload
from app.timing.kept import Kept
from app.ui import theme
from app.ui.labels import label, tip
from app.ui.timing.bars_page import BarsPage
from app.ui.timing.footer import OWN, Footer
from app.ui.timing.lab import Lab
from app.ui.timing.notebook import Notebook
from app.ui.timing.page import ALL_THE_ROOM, Page
from app.ui.timing.schedule import Schedule

PAGES = {
    "Bars": "Which is faster here",
    "Sweep": "From what size the GPU wins",
    "Why": "What bounds each implementation, on a roofline",
    "Pitfalls": "How benchmarks mislead",
    "Code": "Read each implementation, or write your own kernel",
}


@dataclass(frozen=True)
class Handover:
    """If `kept` itself comes back, the panel was only built anew, and all can go on as it was."""

    kept: Kept
    notes: Notebook
    page: int
    unfolded: bool


class TimingPanel(QFrame):
    holding = Signal(bool)  # playback must stand still while this is True
    set_requested = Signal(dict)
    measured = Signal()  # the bars have changed
    edited = Signal()  # the user's kernel has changed
    room_wanted = Signal(bool)

    def __init__(self, workload: AnyWorkload, lab: Lab) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setAccessibleName("Timing")
        self.notes = Notebook(workload, opened=lab.opened)
        self.schedule = Schedule(self.notes, lab, self)
        self.verdict = label(wrap=True)
        self.verdict.setFont(theme.font(1.05, bold=True))
        self.tabs = QTabBar(drawBase=False, usesScrollButtons=False)
        tip(self.tabs, "The evidence for the verdict.", "Timing pages")
        for number, (name, about) in enumerate(PAGES.items(), 1):
            self.tabs.setTabToolTip(self.tabs.addTab(name), f"{about} (Alt+{number})")
        self.footer = Footer(self.schedule)
        self._lab = lab
        self._pages: dict[str, Page] = {}
        self._stack = QStackedWidget()
        self._stack.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._stack.setMinimumHeight(3 * self.fontMetrics().height() + 8)
        self._roomy, self._page_height = False, 0
        self._asked = 0  # the height that was wanted when room was last shared out
        self._ink = ""

        header, column = QHBoxLayout(), QVBoxLayout(self)
        header.setContentsMargins(4, 0, 0, 0)
        header.addWidget(self.verdict, 1)
        header.addWidget(self.tabs, 0, Qt.AlignmentFlag.AlignTop)
        column.setContentsMargins(8, 2, 8, 4)
        column.setSpacing(4)
        column.addLayout(header)
        column.addWidget(self._stack, 1)
        column.addWidget(self.footer)

        self.schedule.changed.connect(self._refresh)
        self.schedule.measured.connect(self.measured)
        self.schedule.holding.connect(self.holding)
        self.tabs.currentChanged.connect(self._turn_page)
        self.footer.more.toggled.connect(self._turn_page)
        self.footer.changed.connect(self._refresh)
        lab.reports_changed.connect(self._take_opened)
        self._turn_page()

    def set_setup(self, setup: Setup) -> None:
        self.schedule.set_setup(setup)

    def set_active(self, active: bool) -> None:
        self.schedule.set_active(active)

    def set_playing(self, playing: bool) -> None:
        self.schedule.set_playing(playing)

    def set_using(self, name: str) -> None:
        if name != self.notes.using:
            self.notes.using = name
            self._refresh()

    def set_no_gpu(self, no_gpu: bool) -> None:
        self.notes.no_gpu = no_gpu
        self._refresh()
        self.measured.emit()

    def pin(self, names: Collection[str]) -> None:
        """These implementations keep their bars while the others are folded away."""
        self.notes.pinned = names
        self._refresh()

    def start_sweep(self, setting: str) -> None:
        """Open the Sweep page on `setting`. It is measured once playback ends or pauses."""
        self.footer.choose(None)
        self.open_page("Sweep").start(setting, urgent=False)

    def measurements(self) -> Sequence[Measurement]:
        """The bars of today's settings, on the measuring machine."""
        return self.notes.results()

    def kept(self) -> Kept:
        notes = self.notes
        report = notes.worth_keeping()
        kept = Kept(report=report, kernel=notes.kernel, case=notes.case, reduced=notes.reduced)
        page, unfolded = self.tabs.currentIndex(), self.footer.more.isChecked()
        self._lab.handovers[notes.workload.name] = Handover(kept, notes, page, unfolded)
        return kept

    def restore(self, kept: Kept) -> None:
        """What comes from a file is a recording, and its kernel waits for the user's click."""
        notes = self.notes
        handover: Handover | None = self._lab.handovers.pop(notes.workload.name, None)
        if handover and handover.kept is kept:
            handover.notes.opened, handover.notes.pinned = self._lab.opened, notes.pinned
            self.schedule.adopt(handover.notes)
            self.footer.more.setChecked(handover.unfolded)
            self.tabs.setCurrentIndex(handover.page)
            return
        notes.kernel, notes.swept = kept.kernel, None
        notes.restored = kept.report and kept.report.but(recorded=True)
        self.schedule.cancel_sweep()
        self.schedule.withdraw_kernel()
        self.schedule.set_case(kept.case)
        self.schedule.set_reduced(kept.reduced)

    def height_wanted(self) -> int:
        """What the open page can use. `room_wanted` comes when that changes."""
        beside_tabs = self.width() - self.tabs.sizeHint().width() - 30
        header = max(self.tabs.sizeHint().height(), self.verdict.heightForWidth(beside_tabs))
        return min(header + self._page_height + self.footer.sizeHint().height() + 26, ALL_THE_ROOM)

    def open_page(self, name: str) -> Any:
        """Show one of `PAGES`, and return it."""
        self.tabs.setCurrentIndex(list(PAGES).index(name))
        return self._pages[name]

    @property
    def _page(self) -> Page:
        return self._pages[self.tabs.tabText(self.tabs.currentIndex())]

    def _build(self, name: str) -> Page:
        """The larger pages, and what they import, cost nothing until they are opened."""
        if name == "Sweep":
            from app.ui.timing.sweep_page import SweepPage

            sweep = SweepPage(self.schedule)
            sweep.set_requested.connect(self.set_requested)
            sweep.started.connect(lambda: self.footer.choose(OWN))
            return sweep
        if name == "Why":
            from app.ui.timing.why_page import WhyPage

            return WhyPage(self.schedule)
        if name == "Pitfalls":
            from app.ui.timing.pitfalls_page import PitfallsPage

            return PitfallsPage(self.schedule)
        if name == "Code":
            from app.ui.timing.code_page import CodePage

            code = CodePage(self.schedule)
            code.edited.connect(self.edited)
            return code
        bars = BarsPage(self.schedule)
        bars.bars.pointed.connect(self.footer.point_at)
        bars.bars.opened.connect(lambda using: self.open_page("Code").choose(using))
        return bars

    def _turn_page(self) -> None:
        name = self.tabs.tabText(self.tabs.currentIndex())
        if name not in self._pages:
            self._pages[name] = self._build(name)
            self._stack.addWidget(self._pages[name])
            self._order_focus()
        page = self._pages[name]
        self._stack.setCurrentWidget(page)
        if isinstance(page, BarsPage):
            page.unfolded = self.footer.more.isChecked()
        self.schedule.want(page.needs)
        roomy = not isinstance(page, BarsPage) or page.unfolded
        if roomy != self._roomy:
            self._roomy, self._asked = roomy, self.height_wanted()
            self.room_wanted.emit(roomy)

    def _order_focus(self) -> None:
        """Tab goes from the page's name into the page, though that was built last."""
        chain: list[QWidget] = [self.tabs]
        for holder in (*self._pages.values(), self.footer):
            inside = (each for each in holder.findChildren(QWidget) if self.isAncestorOf(each))
            chain += [each for each in inside if each.focusPolicy() & Qt.FocusPolicy.TabFocus]
        for before, after in pairwise(chain):
            self.setTabOrder(before, after)

    def _take_opened(self) -> None:
        self.notes.opened = self._lab.opened
        self._refresh()

    def _refresh(self) -> None:
        page, recordings = self._page, self.notes.recordings()
        self._show_verdict()
        self.footer.refresh(page, recordings)
        page.refresh(self.footer.recording)
        self._ask_for_room(page)

    def _ask_for_room(self, page: Page) -> None:
        self._page_height = page.height_wanted()
        before, wanted, room = self._asked, self.height_wanted(), self.height()
        dragging = self.notes.report is None and self.notes.old and self.notes.old.results
        if dragging and wanted < before:
            return
        self._asked = wanted
        shrunk = wanted < before and room < before + 16  # unless the user gave it more
        if shrunk or wanted > max(before, room):
            self.room_wanted.emit(self._roomy)

    def _show_verdict(self) -> None:
        notes, colours = self.notes, theme.current()
        if notes.error:
            text, ink = notes.error, colours.red
        elif notes.report and notes.report.verdict and "best" in notes.finished:
            text, ink = notes.report.verdict, colours.text
        else:
            waiting = "Measuring…" if self.schedule.active else "Timing is switched off."
            text, ink = (notes.old.verdict if notes.old else "") or waiting, colours.muted
        self.verdict.setText(text)
        if ink != self._ink:
            self._ink = ink
            self.verdict.setStyleSheet(f"color: {ink}")
