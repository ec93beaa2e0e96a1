"""One workload's page: its settings, playback, pictures and timing, wired together."""

import importlib
from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from app.core.lessons import UNMEASURED, Lesson
from app.core.run import Viewport
from app.ui.draft import Draft
from app.ui.fields import Scroller
from app.ui.form import Form
from app.ui.guide import Guide
from app.ui.labels import label
from app.ui.plot import Plot
from app.ui.stage import Frame
from app.ui.strip import Strip
from app.ui.timing.lab import Lab
from app.ui.timing.panel import TimingPanel
from app.ui.transport import Transport
from app.ui.view import GAP, View

SIDE_WIDTH = 37  # in digits of the window's type
PANEL_LINES = 11  # the timing panel's height in lines of type, while it shows the bars alone


def view_type(name: str) -> type[View]:
    view: type[View] = importlib.import_module(f"app.views.{name}").VIEW
    return view


def _swap(old: QWidget, new: QWidget) -> None:
    parent = old.parentWidget()
    if isinstance(parent, QSplitter):
        parent.replaceWidget(parent.indexOf(old), new)
    elif parent and (layout := parent.layout()):
        layout.replaceWidget(old, new)


class Tab(QWidget):
    """It is empty until `build` has run to its end."""

    def __init__(self, draft: Draft, parent: QWidget) -> None:
        super().__init__(parent)
        self.draft, self.player = draft, draft.player
        self._lesson: Lesson | None = None
        self._enlarged: tuple[Plot, QWidget] | None = None  # and what keeps its place
        self._roomy, self._using = False, ""
        self._side, self._main = QWidget(), QVBoxLayout()
        row = QHBoxLayout(self)
        row.setContentsMargins(0, GAP, GAP, GAP)
        row.setSpacing(2)
        row.addWidget(self._side)
        row.addLayout(self._main, 1)

    def build(self, lab: Lab) -> Iterator[None]:
        """Yields wherever the event loop may have a turn.

        It goes from the outside in, because each change of parent styles a widget's children anew.
        """
        draft, name = self.draft, self.draft.workload.name
        self.pages, self.no_gpu = QTabWidget(), label(role="muted", wrap=True)
        self._side.setFixedWidth(SIDE_WIDTH * self.fontMetrics().horizontalAdvance("0"))
        side = QVBoxLayout(self._side)
        side.setContentsMargins(0, 0, 0, 0)
        side.addWidget(self.pages, 1)
        side.addWidget(self.no_gpu)
        self.no_gpu.setContentsMargins(10, 0, 10, 0)
        self.form, self.guide = Form(draft), Guide(name)
        yield
        for page, title in ((self.form, "Settings"), (self.guide, "Guide")):
            self.pages.addTab(area := Scroller(), title)
            area.setWidget(page)
        yield
        self.transport, self.error, self.notice = Transport(draft), Strip("error"), Strip("card")
        self.split = QSplitter(Qt.Orientation.Vertical, handleWidth=GAP)
        self._main.setSpacing(GAP)
        for widget in (self.transport, self.error, self.notice):
            self._main.addWidget(widget)
        self._main.addWidget(self.split, 1)
        yield
        self.view = view_type(name)()
        yield
        self.split.addWidget(self.view)
        self.split.setStretchFactor(0, 1)
        self.split.setCollapsible(0, False)
        self.view.ensurePolished()
        yield
        self.panel = TimingPanel(draft.workload, lab)
        self.split.addWidget(self.panel)
        self.ensurePolished()
        yield
        self._connect()
        self._show_draft()
        if self.player.frame:
            self._draw(self.player.frame)
        self.panel.set_setup(draft.accepted)
        self.panel.set_playing(self.player.playing)

    def _connect(self) -> None:
        draft, player, view, panel = self.draft, self.player, self.view, self.panel
        player.viewport = self._viewport
        player.drawn.connect(self._draw)
        player.answered.connect(view.answer)
        player.playing_changed.connect(panel.set_playing)
        draft.changed.connect(self._show_draft)
        draft.accepted_changed.connect(panel.set_setup)
        view.acted.connect(draft.act)
        view.asked.connect(player.ask)
        view.looked.connect(player.refresh)
        view.set_requested.connect(draft.set_values)
        view.open_requested.connect(self.form.open_requested)
        panel.holding.connect(player.set_held)
        panel.set_requested.connect(draft.set_values)
        panel.room_wanted.connect(self._give_room)
        panel.measured.connect(self._show_lesson)
        self.guide.chosen.connect(self.begin_lesson)
        self.notice.dismiss.clicked.connect(self._end_lesson)
        self.form.presets.activated.connect(self._end_lesson)

    def rest(self) -> None:
        self.player.set_active(False)
        self.panel.set_active(False)

    def set_no_gpu(self, reason: str) -> None:
        self.no_gpu.setText(reason and f"{reason} Everything runs on the CPU meanwhile.")
        self.no_gpu.setVisible(bool(reason))

    def retire(self) -> None:
        """Leave the run to another tab."""
        self.rest()
        self.player.set_held(False)
        self.player.viewport = Viewport

    def _draw(self, frame: Frame) -> None:
        self.view.draw(frame.snapshot)
        for plot in self.view.findChildren(Plot):
            plot.scene().prepareForPaint()  # left to the painting, it would cause a second one
        self.transport.set_frame(frame)
        self.form.set_resolved(frame.resolved)
        if frame.refusals and frame.using != self._using:
            self._using = frame.using
            self.panel.set_using(frame.using)

    def _show_draft(self) -> None:
        self.error.set_text(self.draft.error)

    def _viewport(self) -> Viewport:
        seen = self.view.viewport()
        growth = 1 if self._enlarged is None else 2
        return Viewport(seen.width * growth, seen.height * growth, seen.focus)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._give_room(self._roomy)

    def _give_room(self, roomy: bool) -> None:
        self._roomy, whole = roomy, self.split.height()
        least = min(PANEL_LINES * self.fontMetrics().height(), whole // 3)
        most = int((0.54 if roomy else 0.35) * whole)
        panel = max(least, min(self.panel.height_wanted(), most))
        self.split.setSizes([whole - panel - GAP, panel])
        self.player.refresh()

    def begin_lesson(self, lesson: Lesson) -> None:
        draft, self._lesson = self.draft, lesson
        on_gpu = lesson.using and draft.workload.implementation(lesson.using).device == "gpu"
        draft.using = None if on_gpu and self.no_gpu.text() else lesson.using
        setup = lesson.setup(draft.workload)
        draft.play(setup)
        self.pages.setCurrentIndex(0)
        self.panel.set_setup(setup)
        if lesson.sweep:
            self.panel.start_sweep(lesson.sweep)
        else:
            self.panel.open_page("Bars")
        self._show_lesson()

    def _show_lesson(self) -> None:
        if lesson := self._lesson:
            text = lesson.text(self.panel.measurements())
            recordings = (each for each in self.panel.notes.recordings() if each.machine.gpu)
            if UNMEASURED in text and (recording := next(recordings, None)):
                text = f"{lesson.text(recording.results)} (As recorded on {recording.machine.gpu}.)"
            self.notice.set_text(f"{lesson.question}\n{text}")

    def _end_lesson(self) -> None:
        self._lesson = None
        self.notice.hide()

    def pictures(self) -> list[Plot]:
        return [plot for plot in self.findChildren(Plot) if plot.isVisible()]

    def chosen_picture(self) -> Plot | None:
        """The one that fills the window or has the focus, or else the view's largest."""
        if self._enlarged:
            return self._enlarged[0]
        if isinstance(focused := self.window().focusWidget(), Plot) and focused.isVisible():
            return focused
        shown = (plot for plot in self.pictures() if not self.panel.isAncestorOf(plot))
        return max(shown, key=lambda plot: plot.width() * plot.height(), default=None)

    def enlarge(self, plot: Plot | None) -> None:
        """Let `plot` fill the window, or put back the one that does."""
        if self._enlarged:
            (plot, keeper), self._enlarged = self._enlarged, None
            self._main.removeWidget(plot)
            _swap(keeper, plot)
            keeper.deleteLater()
        elif plot:
            self._enlarged = plot, QWidget()
            _swap(*self._enlarged)
            self._main.addWidget(plot, 1)
        else:
            return
        self._main.setContentsMargins(GAP if self._enlarged else 0, 0, 0, 0)
        for widget in (self._side, self.split):
            widget.setVisible(self._enlarged is None)
        plot.set_alone(self._enlarged is not None)
        plot.show()
        plot.setFocus()
        self.player.refresh()
