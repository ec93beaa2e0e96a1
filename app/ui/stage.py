"""The worker thread's side of a tab: it holds the run, and answers requests with frames."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from app.core.errors import UserError
from app.core.run import Driver, Export, Run, Viewport
from app.core.settings import Values
from app.core.setup import SET, Action, Setup
from app.core.workload import AnyWorkload
from gpu import runtime

WORK_SECONDS = 0.012  # of arithmetic between two frames
RAMP = 1.25  # paced playback starts gently, as a stop rule may soon shorten the run


@dataclass(frozen=True)
class Start:
    setup: Setup
    using: str | None
    step: float = 0  # where to go at once, as far as a frame's time allows
    insist: bool = True  # on `using`, even where it cannot run


@dataclass(frozen=True)
class Request:
    viewport: Viewport
    start: Start | None = None
    actions: tuple[Action, ...] = ()
    seek: float | None = None
    share: float = 0  # of the run, to play. Infinity is flat out.


@dataclass(frozen=True)
class Frame:
    setup: Setup
    fresh: bool  # the first of a new run, or the first after an action
    using: str
    refusals: dict[
        str, str | None
    ]  # for each implementation, why it cannot run. Empty while warming up.
    snapshot: Any
    step: int  # the one shown
    length: int
    at_end: bool
    behind: bool  # it has not yet reached the step that was sought
    resolved: Values
    exports: tuple[Export, ...]


class Stage:
    def __init__(self, workload: AnyWorkload) -> None:
        self._workload = workload
        self._driver: Driver | None = None
        self._setup = Setup(workload=workload.name)
        self._using = ""
        self._refusals: dict[str, str | None] = {}
        self._position = 0.0  # the step shown, with the fraction that a slow pace has gathered
        self._goal: float | None = None
        self._warm = self._standing_in = False

    def warm_up(self) -> None:
        """Find the GPU and compile, on another thread. Until then, the plainest one stands in."""
        try:
            self._workload.start(self._workload.preset())[0].advance_to(1)
        finally:
            self._warm = True

    def serve(self, request: Request) -> Frame | None:
        """If the new settings or an action are refused, the run stays as it was."""
        if request.start:
            self._start(request.start)
        elif self._standing_in and self._warm and self._driver:
            goal = self._position if self._goal is None else self._goal
            self._standing_in = False
            self._start(Start(self._setup, None))
            self._goal = goal
        if self._driver is None:
            return None
        for action in request.actions:
            self._apply(self._driver, action)
        try:
            return self._frame(self._driver, request)
        except BaseException:
            self._driver = None  # stopped in mid-step, so its state is unknown
            raise

    def with_run(self, task: Callable[[Run[Any]], Any]) -> Any:
        return task(self._driver.run) if self._driver else None

    def _start(self, start: Start) -> None:
        workload = self._workload
        problem = workload.make_problem(start.setup)
        chosen, refusals = workload.implementations[0], {}
        standing_in = not (self._warm or start.using or chosen.refusal(problem))
        if not standing_in:
            refusals = {each.name: each.refusal(problem) for each in workload.implementations}
            using = start.using if start.insist or not refusals.get(start.using or "") else None
            chosen = workload.choose(problem, using)
        self._driver = Driver(workload.run(problem, chosen), start.setup.actions)
        self._refusals, self._standing_in = refusals, standing_in
        self._setup, self._using, self._goal = start.setup, chosen.name, None
        run = self._driver.run
        self._driver.advance_to(start.step, WORK_SECONDS / 3)
        if run.step >= run.length / 6:  # the end is near enough to be worth the wait
            self._driver.advance_to(start.step, 2 * WORK_SECONDS)
        self._position = min(start.step, run.step)

    def _apply(self, driver: Driver, action: Action) -> None:
        run = driver.run
        while (step := driver.next_action_step) is not None:
            driver.advance_to(step)
        was_at_end, step = run.finished and self._position >= run.step, run.step
        run.apply(action)
        self._setup = self._setup.with_action(action.but(step=step))
        if action.kind == SET:
            self._position = run.step
        elif was_at_end:
            self._goal = math.inf

    def _frame(self, driver: Driver, request: Request) -> Frame:
        run = driver.run
        if request.seek is not None:
            self._goal = request.seek
        if driver.next_action_step is not None:
            deadline = time.perf_counter() + WORK_SECONDS
            while (step := driver.next_action_step) is not None and time.perf_counter() < deadline:
                driver.advance_to(step, WORK_SECONDS)
            self._position = run.step
        else:
            wanted = self._goal if self._goal is not None else self._paced(run, request.share)
            driver.advance_to(wanted if math.isinf(wanted) else int(wanted), WORK_SECONDS)
            self._position = wanted if wanted < run.step + 1 else run.step
            if run.finished or wanted < run.step + 1:
                self._goal = None
        step = min(int(self._position), run.step)
        return Frame(
            self._setup,
            bool(request.start or request.actions),
            self._using,
            self._refusals,
            run.snapshot(step, request.viewport),
            step,
            run.step if run.finished else run.length,
            run.finished and step == run.step,
            self._goal is not None or driver.next_action_step is not None,
            run.resolved(),
            tuple(run.exports()),
        )

    def _paced(self, run: Run[Any], share: float) -> float:
        if math.isinf(share):
            return share
        length = run.step if run.finished else run.length
        return min(self._position + share * length, self._position * RAMP + 1)


def guarded(work: Callable[[], Any]) -> Any:
    """What `work` returns, or else what it raises, for the GUI thread to show."""
    try:
        with runtime.guarded():
            return work()
    except Exception as error:
        return error.with_traceback(None) if isinstance(error, UserError) else error
