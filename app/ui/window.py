"""The main window: its tabs, its colours and type, and its keys."""

from bisect import bisect_left
from typing import Any

from PySide6.QtCore import QEvent, QSize, Qt, QTimer
from PySide6.QtGui import (
    QCloseEvent,
    QContextMenuEvent,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QFont,
    QKeyEvent,
    QKeySequence,
)
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QLabel,
    QMainWindow,
    QPlainTextEdit,
    QTabBar,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from app import workloads
from app.core import host
from app.core.wording import counted
from app.ui import theme
from app.ui.documents import Documents
from app.ui.draft import Draft
from app.ui.keeping import preferences
from app.ui.labels import Line, label, tip
from app.ui.menus import Menus
from app.ui.plot import Plot
from app.ui.tab import Tab
from app.ui.tab_stack import TabStack
from app.ui.timing.lab import Lab
from gpu import runtime

NAMES = tuple(workloads.TITLES)
SAY_MILLISECONDS = 6000
FIRST_PAINT_MILLISECONDS = 200  # imports in the background would slow it
LEAST_WIDTH = 1040  # of a tab, in pixels, at the normal size of type
TYPE_SCALES = (0.9, 1.0, 1.15, 1.3, 1.5, 1.75, 2.0)


def _accept_file(event: QDropEvent) -> bool:
    """Always as a copy: after a move, the file manager may delete the original."""
    is_file = any(url.isLocalFile() for url in event.mimeData().urls())
    event.setDropAction(Qt.DropAction.CopyAction)
    event.setAccepted(is_file and event.dropAction() == Qt.DropAction.CopyAction)
    return event.isAccepted()


def _is_for_text(event: QKeyEvent) -> bool:
    """Qt gives the menus' shortcuts precedence over text that can only be read."""
    focused, keys = QApplication.focusWidget(), QKeySequence.StandardKey
    if isinstance(focused, QPlainTextEdit | QTextEdit):
        return event.matches(keys.Copy) or event.matches(keys.MoveToEndOfDocument)
    return isinstance(focused, QLabel) and focused.hasSelectedText() and event.matches(keys.Copy)


class Window(QMainWindow):
    def __init__(self, first: str = NAMES[0], *, timing: bool = True) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.lab, self.timing = Lab(self), timing
        self.stack = TabStack(self.lab)
        self.tabs, self.tab_of = self.stack.tabs, self.stack.tab_of
        saved: Any = preferences()
        self.colours: str = saved.value("colours", "system", str)
        self.type_scale: float = saved.value("type_scale", 1.0, float)
        self._base_font = QApplication.font()
        self._no_gpu = ""
        self._filling: str | None = None  # the title of the picture that fills the window
        self._scale = self._fitting_scale()
        self._apply_look()
        self._lay_out()
        self.documents = Documents(self)
        self.menus = Menus(self)
        self.resize(self.screen().availableSize().boundedTo(QSize(1500, 900)))
        if saved.contains("geometry"):
            self.restoreGeometry(saved.value("geometry"))
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        self.stack.drafted.connect(self.documents.follow)
        self.stack.built.connect(self._take_in)
        self.stack.probed.connect(self._show_machine, Qt.ConnectionType.QueuedConnection)
        self.bar.setCurrentIndex(NAMES.index(first))
        self.bar.currentChanged.connect(self._tab_picked)
        once = Qt.ConnectionType.SingleShotConnection
        later = QTimer(self, singleShot=True, interval=FIRST_PAINT_MILLISECONDS)
        later.timeout.connect(self.stack.look_around)
        self.tab.player.drawn.connect(lambda _: later.start(), once)

    def _lay_out(self) -> None:
        self.bar = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        tip(self.bar, f"Choose a job to watch and time (Ctrl+1 to Ctrl+{len(NAMES)}).", "workloads")
        for title in workloads.TITLES.values():
            self.bar.addTab(title)
        self.purpose, self.machine = Line(role="muted"), label(role="heading")
        self._said = QTimer(self, singleShot=True, interval=SAY_MILLISECONDS)
        self._said.timeout.connect(self._show_purpose)
        header = QHBoxLayout()
        header.setContentsMargins(0, 0, 10, 0)
        header.setSpacing(14)
        header.addWidget(self.bar)
        header.addWidget(self.purpose, 1)
        header.addWidget(self.machine)
        self.setCentralWidget(centre := QWidget())
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(header)
        column.addWidget(self.stack, 1)

    @property
    def name(self) -> str:
        return NAMES[self.bar.currentIndex()]

    @property
    def tab(self) -> Tab:
        return self.tab_of(self.name)

    @property
    def draft(self) -> Draft:
        return self.stack.draft_of(self.name)

    def pick_tab(self, name: str) -> None:
        """As a click does: a new tab shows a moment later."""
        self.bar.setCurrentIndex(NAMES.index(name))

    def show_tab(self, name: str) -> Tab:
        self.pick_tab(name)
        return self.tab

    def _take_in(self, tab: Tab) -> None:
        wanted = tab.draft.workload.name == self.name
        tab.set_no_gpu(self._no_gpu)
        self.documents.attach(tab)
        if wanted and self._filling is not None:
            tab.enlarge(tab.picture_titled(self._filling))
        self.stack.addWidget(tab)
        if wanted:
            self._switch()

    def say(self, text: str) -> None:
        """News that needs no answer takes the place of the tab's purpose for a moment."""
        self.purpose.setText(text)
        self._said.start()
        if self.draft.setup is self.draft.accepted:  # an error about a file is over
            self.draft.show_error("")

    def _show_purpose(self) -> None:
        if self.name in self.tabs and not self._said.isActive():
            self.purpose.setText(self.draft.workload.purpose)

    def _tab_picked(self) -> None:
        self._said.stop()
        self._filling = None
        if self._scale == self._fitting_scale():
            for tab in self.tabs.values():
                tab.enlarge(None)
        self._switch()

    def _switch(self) -> None:
        if self._scale != self._fitting_scale():
            self.set_look(self.colours, self.type_scale)
            return
        shown = self.tabs.get(self.name)
        for tab in self.tabs.values():
            if tab is not shown:
                tab.rest()
        if shown is None:
            self.stack.order(self.name)
            return
        on_bar = self.bar.hasFocus()
        self.stack.setCurrentWidget(shown)
        if not on_bar:
            (shown.enlarged or shown.transport.play).setFocus()
        shown.player.set_active(True)
        shown.panel.set_active(self.timing)
        self._show_purpose()

    def set_timing(self, timing: bool) -> None:
        self.timing = timing
        self._switch()

    def _show_machine(self) -> None:
        self._no_gpu = runtime.refusal() or ""
        card = "no GPU" if self._no_gpu else runtime.device().name
        self.machine.setText(f"{card} · {counted(host.cores(), 'CPU core')}")
        for tab in self.tabs.values():
            tab.set_no_gpu(self._no_gpu)

    def set_look(self, colours: str, type_scale: float) -> None:
        """Build the tabs anew in these colours and type. Their runs carry on."""
        self.colours, self.type_scale = colours, type_scale
        if self._filling is not None and (shown := self.tabs.get(self.name)) and shown.enlarged:
            self._filling = shown.enlarged.title  # which may have changed with the run
        self._scale = self._fitting_scale()
        self.stack.clear(then=self._apply_look)
        self._switch()

    def enlarge(self, plot: Plot | None) -> None:
        """Let `plot` fill the window, or put back the one that does."""
        self._filling = plot.title if plot and not self.tab.enlarged else None
        if self._scale == self._fitting_scale():
            self.tab.enlarge(plot)
        else:
            self._said.stop()
            self._switch()

    def change_type(self, notches: int) -> None:
        """With no notches, back to the normal size."""
        wish = self.type_scale if notches > 0 else self._scale
        index = min(bisect_left(TYPE_SCALES, wish) + notches, len(TYPE_SCALES) - 1)
        self.type_scale = TYPE_SCALES[max(index, 0)] if notches else 1.0
        self._switch()
        if self._scale < self.type_scale:
            self.say("Larger type needs more room. It shows once a picture fills the window (F).")

    def _fitting_scale(self) -> float:
        """As near to `type_scale` as the screen holds. A picture on its own holds any."""
        if self._filling is not None:
            return self.type_scale
        room = max(self.screen().availableSize().width(), self.width()) / LEAST_WIDTH
        return min(self.type_scale, max(each for each in TYPE_SCALES if each <= max(room, 1)))

    def _follow_system(self) -> None:
        if self.colours == "system":
            self.set_look(self.colours, self.type_scale)

    def _apply_look(self) -> None:
        system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = system_dark if self.colours == "system" else self.colours == "dark"
        font = QFont(self._base_font)
        font.setPointSizeF(font.pointSizeF() * self._scale)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.setFont(font)
        theme.apply(application, theme.DARK if dark else theme.LIGHT)

    def event(self, event: QEvent) -> bool:
        overriding = event.type() == QEvent.Type.ShortcutOverride
        if overriding and isinstance(event, QKeyEvent) and _is_for_text(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Keys that no button or box has taken."""
        if event.key() == Qt.Key.Key_Space:
            self.tab.transport.toggle()
        elif event.key() == Qt.Key.Key_Escape:
            self.enlarge(None)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menus.offer_for_picture(event.globalPos())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        _accept_file(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        _accept_file(event)

    def dropEvent(self, event: QDropEvent) -> None:
        if _accept_file(event):
            self.documents.take(event.mimeData())

    def closeEvent(self, event: QCloseEvent) -> None:
        if reason := self.documents.keeper.close():
            self.draft.show_error(f"{reason} Save your work, or quit again to give it up.")
            event.ignore()
            return
        saved = preferences()
        saved.setValue("geometry", self.saveGeometry())
        saved.setValue("colours", self.colours)
        saved.setValue("type_scale", self.type_scale)
        saved.sync()
        self.hide()
        self.stack.shut_down()
        QApplication.setFont(self._base_font)
        event.accept()
