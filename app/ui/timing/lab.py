"""The window's one measuring process, driven from a worker thread."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from app.core.errors import SHOWN_ERRORS, explain
from app.timing import lab as client
from app.timing.report import Report
from app.timing.request import Remote, Request


class Lab(QObject):
    """Its callbacks come on the GUI thread, and never after their task has been cancelled."""

    moved = Signal()  # to another machine
    reports_changed = Signal()  # those opened from files
    _returned = Signal(object, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.client = client.Lab()
        self.remote: Remote | None = None
        self.opened: list[Report] = []
        self.warm: set[str] = set()  # the workloads that the process has loaded and compiled
        self.handovers: dict[str, Any] = {}  # by workload, for a panel that is built anew
        self._candidate: client.Lab | None = None
        self._measuring = ThreadPoolExecutor(1, thread_name_prefix="timing")
        self._errands = ThreadPoolExecutor(2, thread_name_prefix="reports")
        self._closed = False
        self._returned.connect(self._receive, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        request: Request,
        report: Report | None,
        advanced: Callable[[client.Update], None],
        ended: Callable[[str], None],
    ) -> threading.Event:
        """Queue `request`. `ended` gets an error's message, or "". Setting the event cancels it."""
        cancel, process = threading.Event(), self.client

        def work() -> None:
            for update in process.run(request, report, cancel):
                self._returned.emit(partial(advanced, update), cancel)

        self._submit(self._measuring, work, lambda _: ended(""), ended, cancel)
        return cancel

    def errand(
        self, work: Callable[[], Any], then: Callable[[Any], None], failed: Callable[[str], None]
    ) -> threading.Event:
        """Do something slow that times nothing, such as reading a file."""
        cancel = threading.Event()
        self._submit(self._errands, work, then, failed, cancel)
        return cancel

    def connect_to(self, remote: Remote, ended: Callable[[str], None]) -> threading.Event:
        """Move to `remote` once it has answered. If it does not, nothing changes."""
        self.abandon_connecting()
        candidate = self._candidate = client.Lab(remote)
        cancel = threading.Event()

        def answered(_machine: object) -> None:
            self._candidate = None
            self._move(candidate, remote)
            ended("")

        self._submit(self._errands, partial(candidate.machine, cancel), answered, ended, cancel)
        return cancel

    def abandon_connecting(self) -> None:
        if self._candidate:
            self._candidate.close()
            self._candidate = None

    def come_home(self) -> None:
        self._move(client.Lab(), None)

    def set_opened(self, reports: list[Report]) -> None:
        self.opened = reports
        self.reports_changed.emit()

    def menu_actions(self, window: QWidget) -> list[QAction]:
        from app.ui.timing.menu import Menu

        return Menu(self, window).actions

    def close(self) -> None:
        self._closed = True
        self.abandon_connecting()
        self.client.close()
        for pool in (self._measuring, self._errands):
            pool.shutdown(cancel_futures=True)

    def _move(self, process: client.Lab, remote: Remote | None) -> None:
        old, self.client, self.remote = self.client, process, remote
        self.warm.clear()
        self.handovers.clear()
        self.moved.emit()
        old.close()

    def _submit(
        self,
        pool: ThreadPoolExecutor,
        work: Callable[[], Any],
        then: Callable[[Any], None],
        failed: Callable[[str], None],
        cancel: threading.Event,
    ) -> None:
        def guarded() -> None:
            if cancel.is_set():
                return
            try:
                outcome = partial(then, work())
            except Exception as error:
                if not (isinstance(error, SHOWN_ERRORS) or cancel.is_set()):
                    logging.getLogger(__name__).exception("Timing failed.")
                outcome = partial(failed, explain(error))
            self._returned.emit(outcome, cancel)

        if not self._closed:
            pool.submit(guarded)

    def _receive(self, callback: Callable[[], None], cancel: threading.Event) -> None:
        if not (self._closed or cancel.is_set()):
            callback()
