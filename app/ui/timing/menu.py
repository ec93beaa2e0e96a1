"""The Timing menu. It acts on the panel of the tab that shows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from app.core.errors import UserError
from app.core.settings import spell
from app.files.atomic import refuse_to_replace
from app.timing import store
from app.timing.report import Report
from app.ui.timing.lab import Lab
from app.ui.timing.panel import PAGES, TimingPanel
from app.ui.timing.remote_dialog import RemoteDialog
from app.workloads import TITLES

FORMATS = {"Web page (*.html)": ".html", "JSON (*.json)": ".json", "CSV (*.csv)": ".csv"}


class Menu(QObject):
    def __init__(self, lab: Lab, window: QWidget) -> None:
        super().__init__(window)
        self.actions: list[QAction] = []
        self._lab, self._window = lab, window
        for number, name in enumerate(PAGES, 1):
            self._add(name, partial(self._open_page, name), f"Alt+{number}")
        self._add_separator()
        self._add("Measure &again", self._measure_again, "F6")
        self._add("Measure on another &machine…", lambda: RemoteDialog(lab, window).open())
        self._here = self._add("Measure &here", lab.come_home)
        self._add_separator()
        self._add("&Open report…", self._open_report)
        self._close = self._add("&Close report", lambda: lab.set_opened([]))
        self._add("&Save report…", self._save_report)
        lab.moved.connect(self._enable)
        lab.reports_changed.connect(self._enable)
        self._enable()

    @property
    def _panel(self) -> TimingPanel | None:
        panels = self._window.findChildren(TimingPanel)
        return next((panel for panel in panels if panel.isVisible()), None)

    def _add(self, text: str, slot: Callable[[], object], shortcut: str = "") -> QAction:
        action = QAction(text, self)
        action.setShortcut(shortcut)
        action.triggered.connect(lambda: slot())
        self.actions.append(action)
        return action

    def _add_separator(self) -> None:
        self.actions.append(QAction(self))
        self.actions[-1].setSeparator(True)

    def _enable(self) -> None:
        self._here.setEnabled(self._lab.remote is not None)
        self._close.setEnabled(bool(self._lab.opened))

    def _open_page(self, name: str) -> None:
        if panel := self._panel:
            panel.open_page(name)
            panel.tabs.setFocus()

    def _measure_again(self) -> None:
        if panel := self._panel:
            panel.schedule.measure_again()

    def _open_report(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self._window, "Open report", "", "JSON (*.json)")
        if name:
            self._lab.errand(partial(store.load, Path(name)), self._opened, self._say)

    def _opened(self, reports: list[Report]) -> None:
        """A report is only comparable at its own settings, so the tab is set to them."""
        self._lab.set_opened(reports)
        panel = self._panel
        if not (panel and (setup := panel.notes.setup) and reports):
            return
        fitting = [each for each in reports if each.workload == setup.workload]
        if not fitting:
            tab = TITLES.get(reports[0].workload, reports[0].workload)
            self._say(f"This report is of the {tab} tab. Go there, and open it again.")
            return
        report = next((each for each in fitting if each.describes(setup)), fitting[0])
        wanted = setup.with_values(**report.settings).but(actions=())
        if not (report.describes(setup) or report.describes(wanted)):
            files = ", ".join(report.inputs.values()) or "the made-up example"
            edits = ", edited by hand" if report.edited else ""
            self._say(f"This report is of {files}{edits}. It shows once this tab has that data.")
            return
        panel.schedule.set_case(report.case)
        if not report.describes(setup):
            panel.set_requested.emit({name: spell(v) for name, v in report.settings.items()})

    def _save_report(self) -> None:
        panel = self._panel
        if not (panel and panel.notes.setup and panel.measurements()):
            self._say("Nothing has been measured yet. Wait for the bars, or pause playback.")
            return
        setup, reports = panel.notes.setup, [panel.notes.whole()]
        name, kind = QFileDialog.getSaveFileName(
            self._window, "Save report", f"{setup.workload}-timing.html", ";;".join(FORMATS)
        )
        if not name:
            return
        path = Path(name)
        if path.suffix.lower() not in FORMATS.values():
            path = path.with_name(path.name + FORMATS.get(kind, ".html"))

        def save() -> None:
            if path != Path(name) and path.exists():
                raise UserError(f"{path} exists. To replace it, give its whole name.")
            refuse_to_replace(path, (data.origin.path for data in setup.inputs.values()))
            store.save(path, list(filter(None, reports)))

        self._lab.errand(save, lambda _: None, self._say)

    def _say(self, message: str) -> None:
        box = QMessageBox(QMessageBox.Icon.Warning, "Timing", message, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()
