"""One workload's page: its settings, playback, pictures and timing, wired together."""

import importlib
from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)
from shiboken6 import isValid

from app.core.lessons import UNMEASURED, Lesson
from app.core.run import Viewport
from app.ui.draft import Draft
from app.ui.fields import Scroller
from app.ui.form import Form
from app.ui.guide import Guide, Notice
from app.ui.labels import Caption, label, tip
from app.ui.plot import Plot
from app.ui.stage import Frame
from app.ui.strip import Strip
from app.ui.timing.lab import Lab
from app.ui.timing.notebook import same_problem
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


def _focus_chain(parent: QWidget) -> Iterator[QWidget]:
    widget = parent.nextInFocusChain()
    while widget and widget is not parent:
        takes_focus = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        if takes_focus and parent.isAncestorOf(widget):
            yield widget
        widget = widget.nextInFocusChain()


class Tab(QWidget):
    """It is empty until `build` has run to its end."""

    def __init__(self, draft: Draft, parent: QWidget) -> None:
        super().__init__(parent)
        self.draft, self.player = draft, draft.player
        self._lesson: Lesson | None = None  # the one that shows
        self.enlarged: Plot | None = None
        self._keepers: dict[QWidget, QWidget] = {}  # of the places of what has been taken out
        self._focus_order: list[QWidget] = []  # from before that, as a new parent changes it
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
        self.notice = Notice()
        self._side.setFixedWidth(SIDE_WIDTH * self.fontMetrics().horizontalAdvance("0"))
        side = QVBoxLayout(self._side)
        side.setContentsMargins(0, 0, 0, 0)
        side.addWidget(self.pages, 1)
        side.addWidget(self.notice)
        side.addWidget(self.no_gpu)
        self.no_gpu.setContentsMargins(10, 0, 10, 0)
        self.form, self.guide = Form(draft), Guide(name)
        yield
        for page, title in ((self.form, "Settings"), (self.guide, "Guide")):
            self.pages.addTab(area := Scroller(), title)
            area.setWidget(page)
        what = "The settings, or a guide to this tab with experiments to try (F1)."
        tip(self.pages.tabBar(), what, "settings or guide")
        yield
        self.transport, self.error = Transport(draft), Strip()
        self.split = QSplitter(Qt.Orientation.Vertical, handleWidth=GAP)
        self._main.setSpacing(GAP)
        self._main.addWidget(self.transport)
        self._main.addWidget(self.error)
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
        for box in self.findChildren(QLineEdit):
            box.setAcceptDrops(False)  # a dropped file is the window's
        self._connect()
        self.panel.set_setup(draft.accepted)
        self._show_draft()
        if self.player.frame:
            self._draw(self.player.frame)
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
        panel.measured.connect(self._fill_notice)
        self.guide.chosen.connect(self.begin_lesson)
        self.notice.dismiss.clicked.connect(draft.end_lesson)
        self.form.presets.activated.connect(draft.end_lesson)

    def rest(self) -> None:
        self.player.set_active(False)
        self.panel.set_active(False)

    def set_no_gpu(self, reason: str) -> None:
        self.no_gpu.setText(reason and f"{reason} Everything runs on the CPU meanwhile.")
        self.no_gpu.setVisible(bool(reason) and self._lesson is None)
        self.panel.set_no_gpu(bool(reason))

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
        if self.draft.lesson is not self._lesson:
            self._show_lesson()

    def _viewport(self) -> Viewport:
        seen = self.view.viewport()
        growth = 1 if self.enlarged is None else 2
        return Viewport(seen.width * growth, seen.height * growth, seen.focus)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._give_room(self._roomy)

    def _give_room(self, roomy: bool) -> None:
        self._roomy, whole = roomy, self.split.height()
        least = min(PANEL_LINES * self.fontMetrics().height(), whole // 3)
        most = int((0.52 if roomy else 0.35) * whole)
        panel = max(least, min(self.panel.height_wanted(), most))
        self.split.setSizes([whole - panel - GAP, panel])
        self.player.refresh()

    def open_guide(self) -> None:
        self.pages.setCurrentIndex(1)
        self.pages.tabBar().setFocus()

    def begin_lesson(self, lesson: Lesson) -> None:
        draft = self.draft
        draft.begin_lesson(lesson)
        self.pages.setCurrentIndex(0)
        self.transport.play.setFocus()
        self.panel.set_setup(draft.setup)
        if lesson.sweep:
            self.panel.start_sweep(lesson.sweep)
        else:
            self.panel.schedule.cancel_sweep()  # or the bars that it quotes would wait for it
            self.panel.open_page("Bars")

    def _show_lesson(self) -> None:
        lesson = self._lesson = self.draft.lesson
        names = (each.name for each in self.draft.workload.implementations)
        self.panel.pin([name for name in names if lesson and f"[{name}]" in lesson.notice])
        self.notice.setVisible(lesson is not None)
        self.no_gpu.setVisible(bool(self.no_gpu.text()) and lesson is None)
        self._fill_notice()

    def _fill_notice(self) -> None:
        """Its figures are of the lesson's own settings, so they stay once the user moves on."""
        draft, notes = self.draft, self.panel.notes
        if not (lesson := draft.lesson):
            return
        if same_problem(lesson.setup(draft.workload), notes.setup):
            text = lesson.text(notes.results())
            recording = next((each for each in notes.recordings() if each.machine.gpu), None)
            if UNMEASURED in text and recording:
                text = f"{lesson.text(recording.results)} (As recorded on {recording.machine.gpu}.)"
            draft.notice = text
            if self.panel.schedule.active and "rest" not in notes.finished:
                text = text.replace(UNMEASURED, "(measuring…)")
        else:
            text = draft.notice
        self.notice.question.setText(lesson.question)
        self.notice.message.setText(text)

    def pictures(self) -> list[Plot]:
        return [plot for plot in self.findChildren(Plot) if plot.isVisible()]

    def picture_titled(self, title: str) -> Plot | None:
        """Or else the first. It need not show yet."""
        plots = [plot for plot in self.findChildren(Plot) if plot.isVisibleTo(self)]
        return min(plots, key=lambda plot: plot.title != title, default=None)

    def chosen_picture(self) -> Plot | None:
        """The one that fills the window or has the focus, or else the view's largest."""
        if self.enlarged:
            return self.enlarged
        if isinstance(focused := self.window().focusWidget(), Plot) and focused.isVisible():
            return focused
        shown = (plot for plot in self.pictures() if not self.panel.isAncestorOf(plot))
        return max(shown, key=lambda plot: plot.width() * plot.height(), default=None)

    def enlarge(self, plot: Plot | None) -> None:
        """Let `plot` fill the window, or put back the one that does."""
        if self.enlarged:
            plot, self.enlarged = self.enlarged, None
            self._put_back()
        elif plot:
            self.enlarged = plot
            self._take_out(plot)
        else:
            return
        self._main.setContentsMargins(GAP if self.enlarged else 0, 0, 0, 0)
        for widget in (self._side, self.split):
            widget.setVisible(self.enlarged is None)
        plot.set_alone(self.enlarged is not None)
        plot.setFocus()
        self.player.refresh()

    def _take_out(self, plot: Plot) -> None:
        """A view's caption comes along, as it explains what is pointed at."""
        captions = self.view.findChildren(Caption) if self.view.isAncestorOf(plot) else []
        self._focus_order = list(_focus_chain(self))
        taken: list[QWidget] = [plot, *captions]
        self._keepers = {widget: QWidget() for widget in taken}
        for widget, keeper in self._keepers.items():
            _swap(widget, keeper)
            self._main.addWidget(widget, widget is plot)
            widget.show()

    def _put_back(self) -> None:
        for widget, keeper in self._keepers.items():
            self._main.removeWidget(widget)
            _swap(keeper, widget)
            widget.show()
            keeper.deleteLater()
        for before, after in pairwise(filter(isValid, self._focus_order)):
            self.setTabOrder(before, after)
