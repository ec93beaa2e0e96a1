"""Asks for another machine to measure on, and stays open until that has answered."""

import threading

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from app.core.host import home
from app.timing.request import Remote
from app.ui.labels import label, tip
from app.ui.timing.lab import Lab

ABOUT = (
    "The bars, sweeps and your kernels are then measured there, on its GPU and its CPU, through "
    "your own ssh. It needs this version of Kernelscope, and a login with no password prompt. "
    "The tab's data is sent to it."
)
USUAL_COMMAND = Remote.model_fields["command"].default


class RemoteDialog(QDialog):
    def __init__(self, lab: Lab, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Measure on another machine")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._lab = lab
        self._cancel = threading.Event()
        self._memory = QSettings(str(home() / "remote.ini"), QSettings.Format.IniFormat)
        self.host = QLineEdit(str(self._memory.value("host", "")), placeholderText="user@host")
        self.command = QLineEdit(str(self._memory.value("command", "")))
        self.command.setPlaceholderText(USUAL_COMMAND)
        tip(self.host, "As you would give it to ssh. Your ssh configuration applies.", "host")
        tip(self.command, "What starts it there, such as: srun --gres=gpu:1 kernelscope", "command")
        self.status, self.problem = label(role="muted"), label(role="warning", wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.button = buttons.addButton("Connect", QDialogButtonBox.ButtonRole.AcceptRole)
        self.button.setDefault(True)
        form = QFormLayout(self)
        form.addRow(label(ABOUT, wrap=True))
        form.addRow("&Host", self.host)
        form.addRow("&Command", self.command)
        for widget in (self.status, self.problem, buttons):
            form.addRow(widget)
        self.setMinimumWidth(32 * self.fontMetrics().height())
        buttons.accepted.connect(self._connect)
        buttons.rejected.connect(self.reject)
        self.rejected.connect(self._give_up)
        self.host.textChanged.connect(lambda: self._show(waiting=False))
        self._show(waiting=False)

    def _show(self, *, waiting: bool, problem: str = "") -> None:
        self.button.setEnabled(bool(self.host.text().strip()) and not waiting)
        self.host.setReadOnly(waiting)
        self.command.setReadOnly(waiting)
        self.status.setText(f"Waiting for {self.host.text().strip()}…" if waiting else "")
        self.status.setVisible(not problem)
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        self.resize(self.width(), self.heightForWidth(self.width()))

    def _connect(self) -> None:
        command = self.command.text().strip() or USUAL_COMMAND
        self._show(waiting=True)
        remote = Remote(host=self.host.text().strip(), command=command)
        self._cancel = self._lab.connect_to(remote, self._answered)

    def _answered(self, problem: str) -> None:
        if problem:
            self._show(waiting=False, problem=problem)
            return
        self._memory.setValue("host", self.host.text().strip())
        self._memory.setValue("command", self.command.text().strip())
        self._memory.sync()
        self.accept()

    def _give_up(self) -> None:
        self._cancel.set()
        self._lab.abandon_connecting()
