"""What a tab is set to: every way of changing it, with undo. It outlives the tab's widgets."""

import math
import time
from collections import deque
from collections.abc import Collection

from PySide6.QtCore import QObject, Signal

from app.core.data import Data
from app.core.errors import UserError
from app.core.lessons import Lesson
from app.core.settings import Values
from app.core.setup import SET, Action, Setup
from app.core.workload import AnyWorkload
from app.ui.player import Player
from app.ui.stage import Frame, Start

UNDO_DEPTH = 100
GESTURE_SECONDS = 0.8  # changes to one thing, closer together than this, are undone as one


class Draft(QObject):
    """`setup` is what the user has asked for, and `accepted` the last one that ran."""

    changed = Signal()  # `setup`, `error` or `lesson`
    accepted_changed = Signal(object)

    def __init__(self, workload: AnyWorkload, parent: QObject) -> None:
        super().__init__(parent)
        self.workload = workload
        self.setup = self.accepted = workload.preset()
        self.using: str | None = None
        self._stored_using = False  # chosen on a machine that may have had another GPU
        self.error = ""
        self.lesson: Lesson | None = None
        self.notice = ""  # what the lesson says, with its figures
        self.unfolded = False  # the settings under More show
        self._past: deque[Setup] = deque(maxlen=UNDO_DEPTH)
        self._future: list[Setup] = []
        self._gesture = ""  # what is being changed
        self._recorded = "", 0.0
        self._acting = False  # the last change was an action
        self.player = Player(workload, self)
        self.player.drawn.connect(self._accept)
        self.player.failed.connect(self._refuse)
        self.player.start(Start(self.setup, None))
        self.player.set_playing(True)

    def set_values(self, values: Values) -> None:
        workload, frame = self.workload, self.player.frame
        current = self.setup.current_values()
        try:
            checked = workload.checked(self.setup.but(values={**current, **values})).values
        except UserError as error:
            self.show_error(str(error))
            return
        news = {name: checked[name] for name in values if checked[name] != current[name]}
        if not news:
            self.show_error(self.error if self.setup is not self.accepted else "")
            return
        gesture = ",".join(news)
        running = frame and not frame.at_end and not self.error
        if running and all(workload.controls[name].live for name in news):
            action = Action(kind=SET, values=news, target=gesture)
            self.setup = self.setup.with_action(action)
            self.act(action)
            self.changed.emit()
        else:
            self._begin(self._restarted(news).with_values(**news), gesture)

    def act(self, action: Action) -> None:
        self._gesture, self._acting = action.target, True
        self.player.act(action)

    def set_input(self, slot: str, data: Data | None) -> None:
        """A file in the first slot starts from the defaults, whatever a preset had set."""
        inputs = {name: each for name, each in self.setup.inputs.items() if name != slot}
        inputs |= {slot: data} if data else {}
        self.lesson = None
        if slot != self.workload.slots[0].name:
            self._begin(self._restarted([slot]).but(inputs=inputs))
        elif data:
            self.play(self.workload.checked(Setup(workload=self.workload.name, inputs=inputs)))
        else:
            self.play(self.workload.preset().but(inputs=inputs))

    def set_using(self, using: str | None) -> None:
        self.using, self._stored_using = using, False
        self._begin(self.setup)

    def restart(self) -> None:
        self.play(self._restarted(()))

    def play(self, setup: Setup) -> None:
        """Play `setup` from its first step."""
        self._begin(setup, step=0)

    def begin_lesson(self, lesson: Lesson) -> None:
        self.lesson, self.notice, self.using = lesson, lesson.text(()), None
        self.play(lesson.setup(self.workload))

    def end_lesson(self) -> None:
        self.lesson = None
        self.changed.emit()

    def reopen(self, setup: Setup, using: str | None) -> None:
        """Take up a stored setup. A hidden tab runs it only when shown, but holds it from now."""
        self._gesture, self.lesson = "", None
        self._record()
        self.using, self._stored_using = using, True
        self._revisit(setup)

    @property
    def can_undo(self) -> bool:
        return bool(self._past) or self.setup is not self.accepted

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def undo(self) -> None:
        if self.setup is self.accepted and self._past:
            self._future.append(self.accepted)
            self._revisit(self._past.pop())
        elif self.setup is not self.accepted:  # settings that were refused
            self._revisit(self.accepted)

    def redo(self) -> None:
        if self._future:
            self._past.append(self.accepted)
            self._revisit(self._future.pop())

    def show_error(self, message: str) -> None:
        self.error = message
        self.changed.emit()

    def _restarted(self, changed: Collection[str]) -> Setup:
        return self.workload.restarted(self.setup, changed)

    def _revisit(self, setup: Setup) -> None:
        self.accepted, self._recorded = setup, ("", 0.0)
        self._begin(setup)
        self.accepted_changed.emit(self.accepted)

    def _begin(self, setup: Setup, gesture: str = "", step: float = math.inf) -> None:
        self.setup, self._gesture, self._acting = setup, gesture, False
        self.player.start(Start(setup, self.using, step, insist=not self._stored_using))
        self.player.set_playing(True)
        self.changed.emit()

    def _accept(self, frame: Frame) -> None:
        if not frame.fresh or self.player.changing:
            return
        if frame.setup is not self.accepted:
            self._record()
            self.setup = self.accepted = frame.setup
            self.accepted_changed.emit(self.accepted)
        if frame.using != self.using and self._stored_using:
            self.using = None
        self.show_error("")

    def _record(self) -> None:
        (gesture, then), now = self._recorded, time.monotonic()
        if not gesture or gesture != self._gesture or now - then > GESTURE_SECONDS:
            self._past.append(self.accepted)
        self._future.clear()
        self._recorded = self._gesture, now

    def _refuse(self, message: str) -> None:
        if self._acting:
            self.setup = self.accepted
        self.show_error(message)
