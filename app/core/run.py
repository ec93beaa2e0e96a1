"""One job in progress."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from app.core.errors import UserError
from app.core.settings import Values
from app.core.setup import Action

Snapshot = TypeVar("Snapshot", covariant=True)
CALL_SECONDS = 0.02  # the aim for one `advance`, so that pause, restart and quit are prompt


@dataclass(frozen=True)
class Viewport:
    """How much the view can show, in device pixels, and what it looks at."""

    width: int = 1000
    height: int = 500
    focus: Any = None  # the workload's own frozen record of zoom, chosen channel and the like


@dataclass(frozen=True)
class Export:
    """A result that can be saved. `write` picks the format by the suffix, and is atomic."""

    label: str
    suffixes: tuple[str, ...]
    write: Callable[[Path], str | None]  # may return what the user should know of the file


class Run(ABC, Generic[Snapshot]):
    """The algorithm around an implementation's arithmetic."""

    step: int = 0  # steps done

    @property
    @abstractmethod
    def length(self) -> int:
        """The steps that it is now expected to take. A stop rule may lower it."""

    @property
    def finished(self) -> bool:
        return self.step >= self.length

    @abstractmethod
    def advance(self, steps: int) -> None:
        """Do up to `steps` more. The result must not depend on how the steps are grouped."""

    @abstractmethod
    def snapshot(self, step: int, viewport: Viewport) -> Snapshot:
        """What a frame needs at any step done so far: immutable, and no larger than the screen."""

    def apply(self, action: Action) -> None:
        """Change the run. If this raises `UserError`, nothing has changed."""
        raise UserError(f'This tab has no action "{action.kind}".')

    def inspect(self, query: Any) -> Any:
        """Answer a view's question, such as what is under the pointer."""
        return None

    def resolved(self) -> Values:
        """The values that were worked out for the settings left on auto."""
        return {}

    def exports(self) -> Sequence[Export]:
        """What can be saved. `write` is called once the run has finished."""
        return ()


class Driver:
    """Advances a run in short calls, and replays logged actions at their steps."""

    def __init__(self, run: Run[Any], actions: Iterable[Action] = ()) -> None:
        self.run = run
        self._pending = deque(actions)
        self._chunk = 1
        self._replay()

    def advance_to(self, step: float, seconds: float = float("inf")) -> None:
        """Go on until `step` or the end, or until about `seconds` have passed."""
        run, deadline = self.run, time.perf_counter() + seconds
        aim = min(CALL_SECONDS, seconds / 2)
        while not run.finished and run.step < step:
            stop = min(step, self._pending[0].step) if self._pending else step
            steps = int(max(1, min(self._chunk, stop - run.step)))
            started = time.perf_counter()
            run.advance(steps)
            now = time.perf_counter()
            if now - started > aim or steps == self._chunk:
                fitting = steps * aim / max(now - started, 1e-6)
                self._chunk = int(min(max(fitting, steps / 2, 1), 16 * steps))
            self._replay()
            if now >= deadline:
                return

    @property
    def next_action_step(self) -> int | None:
        """Where the next logged action is to be replayed, if any is left."""
        return self._pending[0].step if self._pending else None

    def finish(self) -> None:
        self.advance_to(float("inf"))

    def _replay(self) -> None:
        while self._pending and (self._pending[0].step <= self.run.step or self.run.finished):
            self.run.apply(self._pending.popleft())
