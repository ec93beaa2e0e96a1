"""Beside the user's kernel: its grid and block, Run, and what became of it."""

from html import escape

from PySide6.QtCore import QUrl, Signal
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from app.core.errors import UserError
from app.core.settings import AUTO, spell
from app.timing.findings import KernelCheck
from app.timing.kernels import parse_geometry
from app.timing.request import UserKernel
from app.ui import theme
from app.ui.labels import label, tip

GEOMETRY = {
    "grid": "Blocks in the grid of the last kernel, such as 64 or 8,8. Empty leaves it as it is.",
    "block": "Threads in each block, such as 256 or 16,16. Empty leaves it as it is.",
}


class KernelTools(QWidget):
    geometry_changed = Signal(dict)
    line_wanted = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.fields = {name: QLineEdit(placeholderText=AUTO) for name in GEOMETRY}
        self.run, self.discard = QPushButton("Run"), QPushButton("Discard")
        tip(self.run, "Compile it, verify it, and add its bar (Ctrl+Return).")
        tip(self.discard, "Throw your kernel away, and go back to reading.")
        self.problem = label(role="warning", wrap=True)
        self.problem.hide()
        self.outcome = QTextBrowser(openLinks=False)
        self.outcome.setAccessibleName("What became of your kernel")
        self.outcome.setFrameShape(QFrame.Shape.NoFrame)
        self.outcome.document().setDocumentMargin(1)
        self.outcome.setMinimumHeight(20)
        self._using = self._html = ""
        geometry, buttons, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        for name, field in self.fields.items():
            tip(field, GEOMETRY[name], name)
            field.setAcceptDrops(False)
            field.editingFinished.connect(self.accept_geometry)
            geometry.addWidget(label(name))
            geometry.addWidget(field)
        buttons.addWidget(self.run, 2)
        buttons.addWidget(self.discard, 1)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(geometry)
        column.addWidget(self.problem)
        column.addLayout(buttons)
        column.addWidget(self.outcome)
        self.outcome.anchorClicked.connect(self._follow_link)

    def show_kernel(self, kernel: UserKernel) -> None:
        self._using = kernel.using
        self.problem.hide()
        for name, field in self.fields.items():
            field.setText(spell(getattr(kernel, name) or ""))

    def accept_geometry(self) -> bool:
        """Pass on what was typed, or else say what is wrong with it."""
        try:
            found = {name: parse_geometry(field.text()) for name, field in self.fields.items()}
        except UserError as error:
            self.problem.setText(str(error))
            self.problem.show()
            return False
        self.problem.hide()
        if any(field.isModified() for field in self.fields.values()):
            for field in self.fields.values():
                field.setModified(False)
            self.geometry_changed.emit(found)
        return True

    def show_check(
        self, check: KernelCheck | None, timing: str, *, running: bool, current: bool
    ) -> None:
        """`current` means that `check` is of the text as it stands."""
        colours = theme.current()
        self.run.setText("Stop" if running else "Run")
        if running:
            parts = [_paragraph("Compiling, verifying and timing…", colours.muted)]
        elif check is None:
            words = (
                f"It takes the place of the kernel of {self._using}, and runs when you press Run."
            )
            parts = [_paragraph(words, colours.muted)]
        else:
            tone = {"right": colours.green}.get(check.outcome, colours.text)
            tone = colours.red if check.failed else tone
            parts = [_paragraph(check.sentence, tone if current else colours.muted)]
            parts.append(_paragraph(timing, colours.text))
            for each in check.diagnostics:
                link = f'<a href="#{each.line}">Line {each.line}</a> ' if each.line else ""
                parts.append(f'<p style="margin: 0 0 4px 0">{link}{each.severity}: ')
                parts.append(f"{escape(each.message)}</p>")
            if check.log and not check.diagnostics:
                parts.append(f'<pre style="white-space: pre-wrap">{escape(check.log)}</pre>')
        if (html := "".join(parts)) != self._html:
            self._html = html
            self.outcome.setHtml(html)

    def _follow_link(self, link: QUrl) -> None:
        self.line_wanted.emit(int(link.fragment()))


def _paragraph(text: str, colour: str) -> str:
    return f'<p style="margin: 0 0 6px 0; color: {colour}">{escape(text)}</p>' if text else ""
