"""The GUI thread's side of a run. It asks for one frame at a time, and the newest wish wins."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.core.errors import SHOWN_ERRORS, explain
from app.core.run import Run, Viewport
from app.core.setup import Action
from app.core.workload import AnyWorkload
from app.ui.stage import Frame, Request, Stage, Start, guarded

PACES = {"slow": 20.0, "normal": 4.0, "fast": 1.0, "flat out": 0.0}  # seconds for a whole run
FRAME_SECONDS = 1 / 60
DRAG_SECONDS = 0.1  # playback waits this long after new settings, as more may follow
SLOW_MILLISECONDS = 400  # after this, the user is told that work is going on


class Player(QObject):
    drawn = Signal(object)  # a Frame
    answered = Signal(object, object)  # a query and its answer
    failed = Signal(str)
    playing_changed = Signal(bool)
    waiting = Signal(str)  # what is taking long, or "" once it is over
    _returned = Signal(object, object)
    _warmed = Signal()

    def __init__(self, workload: AnyWorkload, parent: QObject) -> None:
        super().__init__(parent)
        self.frame: Frame | None = None
        self.playing = False
        self.pace = "normal"
        self.viewport: Callable[[], Viewport] = Viewport
        self._stage = Stage(workload)
        self._worker = ThreadPoolExecutor(1, thread_name_prefix=workload.name)
        self._warmer: ThreadPoolExecutor | None = None
        self._warm = False
        self._start: Start | None = None
        self._actions: list[Action] = []
        self._seek: float | None = None
        self._queries: list[Any] = []  # the newest alone
        self._tasks: deque[tuple[Callable[[], Any], Callable[[Any], None]]] = deque()
        self._stale = self._busy = self._active = self._held = self._closed = False
        self._asked_at = self._played_at = 0.0
        self._doing = ""
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._ask)
        self._slow = QTimer(self, singleShot=True, interval=SLOW_MILLISECONDS)
        self._slow.timeout.connect(lambda: self.waiting.emit(self._doing))
        self._returned.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        self._warmed.connect(self._take_over, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        """Whether the last frame shows all that has been asked for."""
        return self._warm and not (self._busy or self._wanted or self._queries or self._tasks)

    @property
    def changing(self) -> bool:
        """Whether new settings or actions have yet to reach the run."""
        return bool(self._start or self._actions)

    @property
    def _wanted(self) -> bool:
        return self.changing or self._seek is not None or self._stale

    def start(self, start: Start) -> None:
        self._start, self._actions, self._seek = start, [], None
        self._wake()

    def act(self, action: Action) -> None:
        if action.target and self._actions and self._actions[-1].target == action.target:
            self._actions.pop()
        self._actions.append(action)
        self._wake()

    def ask(self, query: Any) -> None:
        self._queries = [query]
        self._wake()

    def seek(self, step: float) -> None:
        self.set_playing(False)
        self._seek = step
        self._wake()

    def refresh(self) -> None:
        self._stale = True
        self._wake()

    def after_run(self, task: Callable[[Run[Any]], Any], then: Callable[[Any], None]) -> None:
        """To save: finish the run, call `task` on its thread, and `then` here with the result."""
        self._tasks.append((partial(self._stage.with_run, task), then))
        self.seek(math.inf)

    def set_playing(self, playing: bool) -> None:
        if playing and self.frame and self.frame.at_end and not self._start:
            self._seek = 0
        if playing != self.playing:
            self.playing, self._played_at = playing, time.perf_counter()
            self.playing_changed.emit(playing)
        self._wake()

    def set_active(self, active: bool) -> None:
        self._active = active
        self._wake()

    def set_held(self, held: bool) -> None:
        """Playback stands still while something is being timed."""
        self._held, self._played_at = held, time.perf_counter()
        self._wake()

    def close(self) -> None:
        self._closed = True
        self._worker.shutdown(cancel_futures=True)
        if self._warmer:
            self._warmer.shutdown()

    def _warm_up(self) -> None:
        """After the first frame, so that it does not slow that. The run will report any error."""
        self._warmer = ThreadPoolExecutor(1, thread_name_prefix="compiling")
        done = self._warmer.submit(guarded, self._stage.warm_up)
        done.add_done_callback(lambda _: self._warmed.emit())

    def _take_over(self) -> None:
        self._warm = True
        self.refresh()

    def _wake(self) -> None:
        if not self._busy:
            self._timer.start(0)

    def _ask(self) -> None:
        if self._busy or self._closed or not (self._active or self._tasks):
            return
        moving = self.playing and self._active and not self._held
        now = time.perf_counter()
        if self._queries and not self.changing:
            query = self._queries.pop()
            inspect = partial(self._stage.with_run, lambda run: run.inspect(query))
            self._submit(inspect, partial(self.answered.emit, query))
        elif self._wanted or (moving and now - self._asked_at >= FRAME_SECONDS):
            self._submit(partial(self._stage.serve, self._request(now, moving)), self._show)
        elif self._tasks:
            self._submit(*self._tasks.popleft(), "saving…")
        elif moving:
            self._timer.start(math.ceil(1000 * (self._asked_at + FRAME_SECONDS - now)))

    def _request(self, now: float, moving: bool) -> Request:
        start, self._start = self._start, None
        share = 0.0
        if moving and not start:
            seconds = PACES[self.pace]
            share = min(max(now - self._played_at, 0), 0.25) / seconds if seconds else math.inf
        self._asked_at = self._played_at = now + (DRAG_SECONDS if start and start.step else 0)
        self._stale = False
        # One action at a time, so that a refusal does not take the others with it.
        actions, self._actions = tuple(self._actions[:1]), self._actions[1:]
        seek, self._seek = self._seek, None
        return Request(self.viewport(), start, actions, seek, share)

    def _submit(
        self,
        work: Callable[[], Any],
        then: Callable[[Any], None],
        doing: str = "preparing and compiling…",
    ) -> None:
        self._busy, self._doing = True, doing
        self._slow.start()
        self._worker.submit(lambda: self._returned.emit(then, [guarded(work)]))

    def _receive(self, then: Callable[[Any], None], outcome: list[Any]) -> None:
        if self._closed:
            return
        if not self._slow.isActive():
            self.waiting.emit("")
        self._slow.stop()
        self._busy = False
        self._timer.start(0)
        if not self._warmer:
            self._warm_up()
        if not isinstance(result := outcome.pop(), Exception):
            then(result)
            return
        if not isinstance(result, SHOWN_ERRORS):
            logging.getLogger(__name__).error("A run failed.", exc_info=result)
        if not self._start:
            self._tasks.clear()
            self.set_playing(False)
            self.failed.emit(explain(result))

    def _show(self, frame: Frame | None) -> None:
        if frame is None:
            self.set_playing(False)
            return
        self.frame = frame
        self._stale |= frame.behind
        if frame.at_end and not self._start and self._seek is None:
            self.set_playing(False)
        self.drawn.emit(frame)
