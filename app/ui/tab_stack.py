"""The tabs, each built when it is first wanted, without holding up the event loop."""

import importlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QStackedWidget, QWidget

from app import workloads
from app.timing.kept import Kept
from app.ui.draft import Draft
from app.ui.tab import Tab, view_type
from app.ui.timing.lab import Lab
from gpu import runtime

# Modules that are slow to import, and are needed only later.
LATE_MODULES = ("table_dialog", "timing.code_page", "timing.sweep_page", "timing.why_page")


def _load(name: str) -> None:
    workloads.load(name).preset()
    view_type(name)


def _delete(tab: Tab) -> None:
    tab.deleteLater()
    QApplication.sendPostedEvents(tab, QEvent.Type.DeferredDelete)  # or it is styled anew


class TabStack(QStackedWidget):
    """A draft outlives its tab, and may come before it."""

    drafted = Signal(object)  # a new Draft
    built = Signal(object)  # a new Tab
    probed = Signal()  # it is known whether there is a GPU
    _loaded = Signal()

    def __init__(self, lab: Lab) -> None:
        super().__init__()
        self.drafts: dict[str, Draft] = {}
        self.tabs: dict[str, Tab] = {}
        self._lab = lab
        self._building: dict[str, tuple[Tab, Iterator[None]]] = {}
        self._chores: deque[Callable[[], None]] = deque()  # one a turn, before any building
        self._parked: dict[str, Kept] = {}  # the timing of each draft that has no tab
        self._loader = ThreadPoolExecutor(2, thread_name_prefix="loading")
        self._ordered: tuple[str, Future[None]] | None = None  # and the import of its modules
        self._closed = False
        self._turn = QTimer(self, singleShot=True, interval=1)
        self._turn.timeout.connect(self._build_on)
        self._loaded.connect(self._build_on, Qt.ConnectionType.QueuedConnection)

    def draft_of(self, name: str) -> Draft:
        if name not in self.drafts:
            self.drafts[name] = Draft(workloads.load(name), self)
            self.drafted.emit(self.drafts[name])
        return self.drafts[name]

    def tab_of(self, name: str) -> Tab:
        """It is built at once, if need be."""
        while name not in self.tabs:
            self._build_part(name)
        return self.tabs[name]

    def order(self, name: str) -> None:
        """Import off the GUI thread, and build over several turns. The newest order wins."""
        self._ordered = name, self._loader.submit(_load, name)
        self._ordered[1].add_done_callback(lambda _: self._loaded.emit())

    def look_around(self) -> None:
        """Off the GUI thread: find the GPU, and import all that may be wanted later."""

        def work() -> None:
            runtime.available()
            self.probed.emit()
            for name in workloads.TITLES:
                _load(name)
            for module in LATE_MODULES:
                importlib.import_module(f"app.ui.{module}")

        if not self._closed:
            self._loader.submit(work)

    def timing_of(self, name: str) -> Kept:
        return self.tabs[name].panel.kept() if name in self.tabs else self._parked.get(name, Kept())

    def restore_timing(self, name: str, kept: Kept) -> None:
        if tab := self.tabs.get(name):
            tab.panel.restore(kept)
        else:
            self._parked[name] = kept

    def clear(self, then: Callable[[], None]) -> None:
        """Drop the tabs, but keep their runs and their timing. `then` precedes the next build."""
        for name, tab in self.tabs.items():
            self._parked[name] = tab.panel.kept()
            tab.retire()
        old = [*self.tabs.values(), *(tab for tab, _ in self._building.values())]
        self._chores += [partial(_delete, tab) for tab in sorted(old, key=QWidget.isVisible)]
        self._chores.append(then)
        self.tabs.clear()
        self._building.clear()

    def shut_down(self) -> None:
        self._ordered, self._closed = None, True
        for tab in self.tabs.values():
            tab.rest()
        self._lab.close()
        for draft in self.drafts.values():
            draft.player.close()
        self._loader.shutdown(cancel_futures=True)

    def _build_on(self) -> None:
        if self._ordered and self._ordered[1].done() and self._ordered[0] not in self.tabs:
            self._build_part(self._ordered[0])
            self._turn.start()

    def _build_part(self, name: str) -> None:
        if self._chores:
            self._chores.popleft()()
            return
        if name not in self._building:
            tab = Tab(self.draft_of(name), self)
            self._building[name] = tab, tab.build(self._lab)
        tab, parts = self._building[name]
        for _ in parts:
            return
        del self._building[name]
        self.tabs[name] = tab
        if name in self._parked:
            tab.panel.restore(self._parked.pop(name))
        self.built.emit(tab)
