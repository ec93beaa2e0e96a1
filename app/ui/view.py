"""What a tab's pictures offer to the window."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.core.run import Viewport

GAP = 6  # pixels between pictures


class View(QWidget):
    """Snapshots in, pictures out. It builds its items once, and does no arithmetic."""

    acted = Signal(object)  # an `Action` for the run, which is logged and can be undone
    asked = Signal(object)  # a query for `Run.inspect`. The newest wins.
    looked = Signal()  # `focus` has changed, so a new snapshot is wanted
    set_requested = Signal(dict)  # new values of settings
    open_requested = Signal(str)  # the name of a slot to choose a file for

    def draw(self, snapshot: Any) -> None:
        raise NotImplementedError

    def answer(self, query: Any, answer: Any) -> None:
        """Show what the run said to a query."""

    def focus(self) -> Any:
        """A frozen record of what is looked at. It may be stale for a new run, which must cope."""
        return None

    def viewport(self) -> Viewport:
        ratio = self.devicePixelRatioF()
        return Viewport(int(self.width() * ratio), int(self.height() * ratio), self.focus())
