"""Saving and opening experiments off the GUI thread, and keeping unsaved work safe."""

import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from PySide6.QtCore import QLockFile, QObject, QSettings, Qt, QTimer, Signal

from app.core import host
from app.core.errors import explain
from app.files import experiment
from app.files.experiment import SUFFIX, Experiment
from app.ui.stage import guarded

REST_MILLISECONDS = 1000  # after a change, until the work is written
MOST_RECENT, MOST_SHELVED = 10, 10


def preferences() -> QSettings:
    return QSettings(str(host.home() / "window.ini"), QSettings.Format.IniFormat)


class Keeper(QObject):
    """Unsaved work goes to a file that this process locks. An unlocked one is left by a crash.

    Work that is closed or replaced without being saved goes on a shelf of the last few.
    """

    failed = Signal(str)
    dirty_changed = Signal(bool)
    _returned = Signal(object, object)

    def __init__(self, gather: Callable[[], Experiment], parent: QObject) -> None:
        super().__init__(parent)
        self.dirty = False
        self._gather, self._changes, self._closed = gather, 0, False
        self._folder, self._shelf = host.home() / "working", host.home() / "unsaved"
        self._file = self._folder / f"{secrets.token_hex(6)}{SUFFIX}"
        self._lock = _lock_of(self._file)
        self._writing = self._warned = False
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="saving")
        self._timer = QTimer(self, singleShot=True, interval=REST_MILLISECONDS)
        self._timer.timeout.connect(self._keep)
        self._returned.connect(self._receive, Qt.ConnectionType.QueuedConnection)

    def touch(self) -> None:
        self._changes += 1
        self._set_dirty(True)
        if not self._timer.isActive():
            self._timer.start()

    def save(self, path: Path, then: Callable[[], None]) -> None:
        work, changes = self._gather(), self._changes

        def saved(_: None) -> None:
            if changes == self._changes:
                self.mark_clean()
            self.remember(path)
            then()

        self._submit(lambda: experiment.save(path, work), saved)

    def load(self, path: Path, then: Callable[[Experiment], None]) -> None:
        self._submit(lambda: experiment.load(path), then)

    def mark_clean(self) -> None:
        self._set_dirty(False)
        self._timer.stop()
        self._worker.submit(self._file.unlink, missing_ok=True)

    def shelve(self) -> None:
        if self.dirty:
            work = self._gather()
            self._submit(lambda: self._write_shelved(work), lambda _: None)
            self._set_dirty(False)
            self._timer.stop()

    def recover(self) -> Path | None:
        """Shelve what crashes have left, and give the newest."""
        newest = None
        for path in sorted(self._folder.glob(f"*{SUFFIX}"), key=lambda each: each.stat().st_mtime):
            if not path.name.startswith(".") and (lock := _lock_of(path)).tryLock(0):
                newest = path.replace(self._shelf_place(path.stat().st_mtime))
                lock.unlock()
        return newest

    def shelved(self) -> list[Path]:
        return sorted(self._shelf.glob(f"[0-9]*{SUFFIX}"), reverse=True)

    def recent(self) -> list[Path]:
        names: Any = preferences().value("recent", [], list)
        return [Path(name) for name in names]

    def remember(self, path: Path) -> None:
        path = path.resolve()
        paths = [path, *(each for each in self.recent() if each != path)][:MOST_RECENT]
        preferences().setValue("recent", [str(each) for each in paths])

    def close(self) -> str | None:
        """Shelve unsaved work and stop. If that fails, give the reason, and go on."""
        if self.dirty:
            work = self._gather()
            outcome = self._worker.submit(guarded, lambda: self._write_shelved(work)).result()
            if isinstance(outcome, Exception):
                self._set_dirty(False)
                return explain(outcome)
            self._set_dirty(False)
        self._closed = True
        self._timer.stop()
        self._worker.shutdown()
        self._lock.unlock()
        return None

    def _keep(self) -> None:
        if self._writing:
            self._timer.start()
            return
        work, started, self._writing = self._gather(), time.perf_counter(), True

        def write() -> None:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not self._lock.isLocked():
                self._lock.tryLock(0)
            experiment.save(self._file, work)

        def written(outcome: Any) -> None:
            # Large data is written seldom enough to take a tenth of the time.
            self._writing = False
            self._timer.setInterval(REST_MILLISECONDS + int(1e4 * (time.perf_counter() - started)))
            if isinstance(outcome, Exception) and not self._warned:
                self._warned = True
                self.failed.emit(f"Unsaved work would not survive a crash. {explain(outcome)}")

        self._submit(lambda: [guarded(write)], lambda outcome: written(outcome[0]))

    def _write_shelved(self, work: Experiment) -> None:
        experiment.save(self._shelf_place(time.time()), work)
        self._file.unlink(missing_ok=True)
        for old in self.shelved()[MOST_SHELVED:]:
            old.unlink()

    def _shelf_place(self, seconds: float) -> Path:
        self._shelf.mkdir(parents=True, exist_ok=True)
        return self._shelf / f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H.%M.%S.%f}{SUFFIX}"

    def _set_dirty(self, dirty: bool) -> None:
        if dirty != self.dirty:
            self.dirty = dirty
            self.dirty_changed.emit(dirty)

    def _submit(self, work: Callable[[], Any], then: Callable[[Any], None]) -> None:
        self._worker.submit(lambda: self._returned.emit(then, [guarded(work)]))

    def _receive(self, then: Callable[[Any], None], outcome: list[Any]) -> None:
        if self._closed:
            return
        if isinstance(result := outcome.pop(), Exception):
            self.failed.emit(explain(result))
        else:
            then(result)


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only once its process has gone, however old it is
    return lock
