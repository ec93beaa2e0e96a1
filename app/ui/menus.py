"""The menus and their shortcuts."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMessageBox

from app import __version__, workloads
from app.ui import exporting
from app.ui.plot import Plot

if TYPE_CHECKING:
    from app.ui.window import Window

Standard = QKeySequence.StandardKey


def _literal(text: str) -> str:
    return text.replace("&", "&&").replace("\t", " ")


class Menus(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self.actions: dict[str, QAction] = {}  # by their text, less its marks
        bar = window.menuBar()
        self._fill_file(bar.addMenu("&File"))
        self._fill_edit(bar.addMenu("&Edit"))
        self._fill_run(bar.addMenu("&Run"))
        timing = bar.addMenu("&Timing")
        timing.addActions(window.lab.menu_actions(window))
        timing.addSeparator()
        measuring = self._add(
            timing, "&Keep measuring", lambda: window.set_timing(not window.timing)
        )
        measuring.setCheckable(True)
        measuring.setChecked(window.timing)
        self._fill_view(bar.addMenu("&View"))
        help = bar.addMenu("&Help")
        self._add(help, "&What am I looking at?", self._open_guide, "F1")
        self._add(help, "&About Kernelscope", self._about)

    def _add(
        self, menu: QMenu, text: str, work: Callable[[], object], *keys: str | Standard
    ) -> QAction:
        action = self.actions[text.replace("&", "").rstrip("…")] = menu.addAction(text)
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.triggered.connect(lambda: work())
        return action

    def _fill_file(self, menu: QMenu) -> None:
        window, documents = self._window, self._window.documents
        self._add(menu, "&Open data or experiment…", documents.choose_data, Standard.Open)
        self.recent = menu.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        menu.addSeparator()
        self._add(menu, "&Save experiment", documents.save, Standard.Save)
        self._add(menu, "Save experiment &as…", documents.save_as, "Ctrl+Shift+S")
        menu.addSeparator()
        self.results = menu.addMenu("Save r&esult")
        self.results.aboutToShow.connect(self._list_results)
        self._add(menu, "Save &picture…", self._save_picture, "Ctrl+E")
        self._add(
            menu, "Save a&nimation…", lambda: exporting.save_animation(window.tab, window.say)
        )
        menu.addSeparator()
        self._add(menu, "&Quit", window.close, "Ctrl+Q")

    def _fill_edit(self, menu: QMenu) -> None:
        window = self._window
        undo = self._add(menu, "&Undo", lambda: window.draft.undo(), Standard.Undo)
        redo = self._add(menu, "&Redo", lambda: window.draft.redo(), "Ctrl+Shift+Z", "Ctrl+Y")

        def enable(can_undo: bool, can_redo: bool) -> None:
            undo.setEnabled(can_undo)
            redo.setEnabled(can_redo)

        menu.aboutToShow.connect(lambda: enable(window.draft.can_undo, window.draft.can_redo))
        menu.aboutToHide.connect(lambda: enable(True, True))  # for their shortcuts
        menu.addSeparator()
        self._add(menu, "Copy &picture", self._copy_picture, Standard.Copy)
        copy_command = lambda: exporting.copy_command(window.tab, window.say)  # noqa: E731
        self._add(menu, "Copy as &command", copy_command, "Ctrl+Shift+C")
        self._add(menu, "Paste &table", self._paste, Standard.Paste)

    def _fill_run(self, menu: QMenu) -> None:
        window = self._window
        self._add(menu, "&Play or pause", lambda: window.tab.transport.toggle(), "Ctrl+P", "K")
        self._add(menu, "&Step", lambda: window.tab.transport.move_by(1), ".")
        self._add(menu, "Step &back", lambda: window.tab.transport.move_by(-1), ",")
        self._add(menu, "Go to the &end", lambda: window.tab.player.seek(float("inf")), "Ctrl+End")
        self._add(menu, "&Restart", lambda: window.draft.restart(), "Ctrl+R")

    def _fill_view(self, menu: QMenu) -> None:
        window = self._window
        for number, (name, title) in enumerate(workloads.TITLES.items(), 1):
            self._add(menu, title, partial(window.pick_tab, name), f"Ctrl+{number}")
        menu.addSeparator()
        self._add(menu, "Picture &fills the window", self._enlarge, "F")
        self._add(menu, "Full &screen", self._toggle_full_screen, "F11")
        menu.addSeparator()
        self._add(menu, "&Larger type", partial(window.change_type, 1), "Ctrl++", "Ctrl+=")
        self._add(menu, "S&maller type", partial(window.change_type, -1), "Ctrl+-")
        self._add(menu, "&Normal type", partial(window.change_type, 0), "Ctrl+0")
        menu.addSeparator()
        group = QActionGroup(self)
        for colours in ("system", "light", "dark"):
            action = self._add(menu, f"{colours.title()} colours", partial(self._paint, colours))
            action.setCheckable(True)
            action.setChecked(colours == window.colours)
            group.addAction(action)

    def offer_for_picture(self, place: QPoint) -> None:
        if isinstance(QApplication.focusWidget(), Plot):
            menu = QMenu(self._window)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for text in ("Picture fills the window", "Copy picture", "Save picture"):
                menu.addAction(self.actions[text])
            menu.popup(place)

    def _list_recent(self) -> None:
        documents = self._window.documents
        entries = [(str(path), path) for path in documents.keeper.recent()]
        for path in documents.keeper.shelved():
            entries.append((f"Unsaved work of {path.name[:16].replace('.', ':')}", path))
        self._list(self.recent, [(text, partial(documents.open, path)) for text, path in entries])

    def _list_results(self) -> None:
        tab, say = self._window.tab, self._window.say
        exports = tab.player.frame.exports if tab.player.frame else ()
        save = exporting.save_result
        self._list(self.results, [(f"{e.label}…", partial(save, tab, e, say)) for e in exports])

    def _list(self, menu: QMenu, entries: list[tuple[str, Callable[[], None]]]) -> None:
        menu.clear()
        for text, work in entries:
            menu.addAction(_literal(text)).triggered.connect(lambda _=False, work=work: work())
        if not entries:
            menu.addAction("Nothing yet").setEnabled(False)

    def _save_picture(self) -> None:
        if plot := self._window.tab.chosen_picture():
            exporting.export_picture(self._window.tab, plot, self._window.say)

    def _copy_picture(self) -> None:
        if plot := self._window.tab.chosen_picture():
            exporting.copy_picture(plot, self._window.say)

    def _paste(self) -> None:
        self._window.documents.take(QApplication.clipboard().mimeData())

    def _enlarge(self) -> None:
        self._window.enlarge(self._window.tab.chosen_picture())

    def _open_guide(self) -> None:
        self._window.enlarge(None)
        self._window.tab.open_guide()

    def _toggle_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _paint(self, colours: str) -> None:
        self._window.set_look(colours, self._window.type_scale)

    def _about(self) -> None:
        text = (
            f"Kernelscope {__version__}\n\nSee what a GPU job is doing, and measure whether the "
            "GPU is worth it.\n\nMIT licence. It uses Qt through PySide6, under the LGPL."
        )
        box = QMessageBox(self._window, text=text)
        box.setIconPixmap(self._window.windowIcon().pixmap(64))
        box.setWindowTitle("About Kernelscope")
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()
