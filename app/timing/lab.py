"""The timing lab, as the window and the commands use it."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from app.core.errors import UserError
from app.timing.findings import Machine
from app.timing.link import Cancelled, Link, Lost
from app.timing.report import Report
from app.timing.request import Remote, Request
from app.timing.tasks import Task, Update
from app.timing.wire import Call, Reply

__all__ = ["Lab", "Update"]


class Lab:
    """Starts its measuring process when needed, and again after a crash or a hang.

    One thread at a time may ask it things. Any thread may close it.
    """

    def __init__(self, remote: Remote | None = None) -> None:
        self.remote = remote
        self._link: Link | None = None
        self._machine: Machine | None = None  # known once this process has been asked
        self._changing = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """Of the measuring process, or of its ssh."""
        return self._link.pid if self._link else None

    def machine(self, cancel: threading.Event | None = None) -> Machine:
        """Where it measures. Raises `UserError` if that cannot be reached, or on a cancel."""
        try:
            return self._started(cancel or threading.Event())[1]
        except Cancelled:
            raise UserError("Measuring was cancelled.") from None

    def run(
        self, request: Request, report: Report | None = None, cancel: threading.Event | None = None
    ) -> Iterator[Update]:
        """The report as it grows. An earlier `report` of the same setup is extended.

        Setting `cancel` ends this quietly. Bad settings and a lost link raise `UserError`.
        """
        cancel = cancel or threading.Event()
        with suppress(Cancelled):
            machine = self._started(cancel)[1]
            yield from Task(request, machine, report, lambda call: self._ask(call, cancel)).run()

    def finish(self, request: Request, report: Report | None = None) -> Report:
        """As `run`, but only its last report."""
        *_, last = self.run(request, report)
        return last.report

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        with self._changing:
            if self._link:
                self._link.close()
            self._link = self._machine = None

    def _started(self, cancel: threading.Event) -> tuple[Link, Machine]:
        if (link := self._link) and not link.ready(cancel):
            self._stop()
        with self._changing:
            if self._closed:
                raise Cancelled
            link = self._link = self._link or Link(self.remote)
            machine = self._machine
        if not machine:
            found = self._exchange(link, Call(verb="machine"), cancel).machine
            assert found
            machine = self._machine = found.but(host=self.remote.host if self.remote else "")
        return link, machine

    def _ask(self, call: Call, cancel: threading.Event) -> Reply:
        link = self._started(cancel)[0]
        try:
            return self._exchange(link, call, cancel)
        except Lost as loss:
            if loss.hung or call.kernel:
                raise
        # It may have been killed or cut off from outside. If the call is at fault, it fails again.
        return self._exchange(self._started(cancel)[0], call, cancel)

    def _exchange(self, link: Link, call: Call, cancel: threading.Event) -> Reply:
        try:
            reply = link.ask(call, cancel)
        except (Lost, ValueError):  # the latter if another thread has closed it
            if self._closed:
                raise Cancelled from None
            self._stop()
            raise
        if reply.check and not reply.check.log:
            reply = reply.but(check=reply.check.but(log=link.printed()))
        if reply.spoiled:
            self._stop()
        if reply.error:
            raise UserError(reply.error)
        return reply
