"""Opens a user's file off the GUI thread, with progress and, for a table, a preview."""

import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from app.core.data import Data, Table
from app.core.errors import explain
from app.core.wording import counted
from app.files import progress, reading
from app.files.tables import PASTED, Findings, TableOptions, Unsettled
from app.ui.labels import Line
from app.ui.table_models import gap_rows
from app.ui.table_preview import Preview

_PATIENCE_MS = 400  # a shorter read shows no progress
_POLL_MS = 15


def load_data(
    parent: QWidget,
    source: Path | str,
    kinds: Collection[str],
    done: Callable[[Data], None],
    failed: Callable[[str], None],
    *,
    review: bool = False,
    flags: Sequence[str] = (),
) -> None:
    """Reads a file or pasted cells, and later calls `done` or `failed`; if cancelled, neither.

    A table is shown first if `review` is set, or if the reader has a question. `flags` are an
    earlier read's `Origin.flags`, to start from.
    """
    for earlier in parent.findChildren(TableDialog):
        earlier.reject()  # the newest wins
    TableDialog(parent, source, kinds, done, failed, review, TableOptions.of_flags(flags))


@dataclass
class _Attempt:
    """One read, on a thread of its own."""

    found: Findings = field(default_factory=Findings)
    cancelled: threading.Event = field(default_factory=threading.Event)
    share: float = 0.0
    gaps: list[int] = field(default_factory=list)

    def read(self, source: Path | str, kinds: Collection[str], options: TableOptions) -> Data:
        try:
            with progress.watching(self._watch):
                self._watch(0.0)
                return reading.read(source, kinds, options, self.found)
        finally:
            self.gaps = gap_rows(self.found.table) if self.found.table else []

    def _watch(self, share: float) -> None:
        self.share = share
        if self.cancelled.is_set():
            raise progress.Cancelled


class _Reader:
    """Runs one attempt at a time. It holds no widget, so it can be stopped as they are deleted."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(1, thread_name_prefix="read")
        self.attempt = _Attempt()

    def start(self, *arguments: Any) -> Future[Data]:
        self.attempt.cancelled.set()
        self.attempt = _Attempt()
        return self.pool.submit(self.attempt.read, *arguments)

    def stop(self, *, wait: bool) -> None:
        self.attempt.cancelled.set()
        self.pool.shutdown(wait=wait, cancel_futures=True)


class TableDialog(QDialog):
    """It stays hidden unless the read is slow, or there is a table to look at."""

    def __init__(
        self,
        parent: QWidget,
        source: Path | str,
        kinds: Collection[str],
        done: Callable[[Data], None],
        failed: Callable[[str], None],
        review: bool,
        options: TableOptions,
    ) -> None:
        super().__init__(parent)
        self._source, self._kinds, self._review = source, kinds, review
        self._deliver, self._fail = done, failed
        self._name = PASTED if isinstance(source, str) else source.name
        self._options, self._kept = replace(options, keep_columns=None), options.keep_columns
        self._data: Data | None = None
        self._closed = False
        self.preview: Preview | None = None
        self.setWindowTitle("Open data")
        self.setWindowModality(Qt.WindowModality.WindowModal)

        self.status = Line(f"Reading {self._name}…", "heading")
        self.bar = QProgressBar(textVisible=False)
        self.bar.setMinimumWidth(340)
        self.bar.setMaximumHeight(8)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.open_button = self.buttons.addButton("&Open", QDialogButtonBox.ButtonRole.AcceptRole)
        self.open_button.hide()
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self._layout = QVBoxLayout(self)
        for widget in (self.status, self.bar, self.buttons):
            self._layout.addWidget(widget)

        self._reader = reader = _Reader()
        self.destroyed.connect(lambda: reader.stop(wait=False))
        self._window = parent.window()
        self._window.installEventFilter(self)
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._look)
        self._patience = QTimer(self, interval=_PATIENCE_MS, singleShot=True)
        self._patience.timeout.connect(self._show_progress)
        self._read()

    def _read(self) -> None:
        self._data = None
        self.open_button.setEnabled(False)
        self._future = self._reader.start(self._source, self._kinds, self._options)
        self._poll.start()
        self._patience.start()

    def _show_progress(self) -> None:
        self.status.setText(f"Reading {self._name}…")
        self.bar.show()
        self.show()

    def _look(self) -> None:
        attempt = self._reader.attempt
        if not self._future.done():
            self.bar.setRange(0, 100 if attempt.share else 0)
            self.bar.setValue(round(100 * attempt.share))
            return
        if self._closed:
            self.reject()
            return
        self._poll.stop()
        self._patience.stop()
        error = self._future.exception()
        self._data = None if error else self._future.result()
        wanted = self._review and isinstance(self._data, Table)
        if self.preview or wanted or isinstance(error, Unsettled):
            self._show_preview(attempt, error)
        elif error:
            self.reject()
            self._fail(explain(error))
        else:
            self.accept()

    def _show_preview(self, attempt: _Attempt, error: BaseException | None) -> None:
        if not self.preview:
            self.preview = Preview(self._change, self._keep)
            self._layout.insertWidget(1, self.preview, 1)
            self.open_button.show()
            self.open_button.setDefault(True)
            self.resize(900, 540)
            if self.isVisible():
                self.move(self._window.geometry().center() - self.rect().center())
        table = attempt.found.table
        size = table and f": {counted(table.rows, 'row')}, {counted(len(table.columns), 'column')}"
        self.status.setText(f"{self._name}{size or ''}")
        self.bar.hide()
        if table and self._kept:
            self.preview.tick_only(table, self._kept)
            self._kept = None
        self.preview.fill(attempt.found, self._options, attempt.gaps)
        self.preview.columns.setEnabled("table" in self._kinds)
        self._judge(error)
        if (kept := self.preview.kept()) is not None:
            self._keep(kept)
        self.show()

    def _judge(self, error: BaseException | None) -> None:
        assert self.preview
        self.preview.show_problem(error)
        self.open_button.setEnabled(self._data is not None)

    def _change(self, option: str, value: Any) -> None:
        self._options = replace(self._options, **{option: value})
        if option == "sheet":
            self._options = replace(self._options, header_row=None)
        self._read()

    def _keep(self, columns: tuple[str, ...] | None) -> None:
        """Leaving a column out needs no second read."""
        if self._poll.isActive():
            return
        self._data, error = None, None
        try:
            if columns == ():
                raise Unsettled("No column is ticked.", "keep_columns", "")
            options = replace(self._options, keep_columns=columns)
            self._data = self._reader.attempt.found.chosen(options)
        except Unsettled as doubt:
            error = doubt
        self._judge(error)

    def done(self, result: int) -> None:
        data, self._data = self._data, None
        self._poll.stop()
        self._patience.stop()
        self._reader.stop(wait=self._future.done())
        super().done(result)
        self._closed = True
        if self._future.done():
            self.deleteLater()
        else:
            self._poll.start()  # the window may yet close, and must then wait for the thread
        if result == QDialog.DialogCode.Accepted and data is not None:
            self._deliver(data)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:
            self._reader.stop(wait=True)
            self.reject()
        return False
