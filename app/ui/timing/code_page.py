"""An implementation's source, its difference from the one before, and the user's own kernel."""

from collections.abc import Sequence
from typing import Any, Literal

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QCheckBox,
    QMessageBox,
    QPushButton,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from app.core.errors import SHOWN_ERRORS, explain
from app.core.implementation import Implementation
from app.timing import kernels
from app.timing.chart import timing_text
from app.timing.report import Report
from app.timing.request import YOUR_KERNEL, UserKernel
from app.ui.labels import label, tip
from app.ui.timing import sources
from app.ui.timing.editor import Editor
from app.ui.timing.kernel_tools import KernelTools
from app.ui.timing.page import Page, offer, picker
from app.ui.timing.schedule import Schedule

COMPILE_REST_MS = 800


class CodePage(Page):
    edited = Signal()

    def __init__(self, schedule: Schedule) -> None:
        super().__init__(schedule)
        self.picker = picker("implementation", "The implementation whose source is shown.")
        self.file = picker("file", "The kernel's own file, or a header that it includes.")
        self.reader, self.draft, self.tools = Editor(), Editor(), KernelTools()
        self.idea, self.timing = label(wrap=True), label(role="muted", wrap=True)
        self.difference = QCheckBox()
        self.copy, self.exercise = QPushButton("Edit a copy"), QPushButton("Start the exercise")
        tip(self.exercise, "Write the kernel yourself, from its signature and an empty body.")
        self._chosen: str | None = None  # None follows the live run
        self._read: tuple[str, ...] = ()  # the files in the reader
        self._drafted: UserKernel | None = None
        self._marked: object = None

        self._about = QWidget()
        about = QVBoxLayout(self._about)
        about.setContentsMargins(0, 0, 0, 0)
        for widget in (self.idea, self.timing, self.difference):
            about.addWidget(widget)
        about.addStretch()
        about.addWidget(self.copy)
        about.addWidget(self.exercise)
        self._editors, self._sides, side = QStackedWidget(), QStackedWidget(), QVBoxLayout()
        for editor, tools in ((self.reader, self._about), (self.draft, self.tools)):
            self._editors.addWidget(editor)
            self._sides.addWidget(tools)
        side.addWidget(self.picker)
        side.addWidget(self.file)
        side.addWidget(self._sides)
        self.row.addWidget(self._editors, 5)
        self.row.addLayout(side, 2)

        self._typing = QTimer(self, singleShot=True, interval=COMPILE_REST_MS)
        self._typing.timeout.connect(lambda: self._order("compile"))
        self.picker.activated.connect(lambda: self.choose(self.picker.currentData()))
        self.file.activated.connect(lambda: self.refresh(None))
        self.difference.clicked.connect(lambda: self.refresh(None))
        self.copy.clicked.connect(lambda: self._begin(self.picker.currentData()))
        self.exercise.clicked.connect(lambda: self._begin(None))
        self.draft.textChanged.connect(self._typed)
        self.tools.geometry_changed.connect(self._change)
        self.tools.run.clicked.connect(self._run_or_stop)
        self.tools.discard.clicked.connect(self._discard)
        self.tools.line_wanted.connect(self._go_to)
        run = QShortcut(QKeySequence("Ctrl+Return"), self)
        run.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        run.activated.connect(self._run_if_shown)

    def choose(self, using: str) -> None:
        self._chosen = using
        self.file.setCurrentIndex(0)
        self.refresh(None)

    def refresh(self, recording: Report | None) -> None:
        notes = self.notes
        every = notes.workload.implementations
        items = [(f"{each.device.upper()}: {each.name}", each.name) for each in every]
        items += [("Your kernel", YOUR_KERNEL)] if notes.kernel else []
        offer(self.picker, items, self._chosen or (YOUR_KERNEL if notes.kernel else notes.using))
        kernel = notes.kernel if self.picker.currentData() == YOUR_KERNEL else None
        shown = _named(every, kernel.using if kernel else self.picker.currentData())
        files = [shown.source, *sources.headers_of(shown.source)]
        offer(self.file, [(name, name) for name in files], self.file.currentData())
        self.file.setVisible(len(files) > 1)
        header = self.file.currentData() if self.file.currentIndex() else None
        self._editors.setCurrentIndex(bool(kernel and not header))
        self._sides.setCurrentIndex(bool(kernel))
        before = None if kernel or header else sources.before(every, shown)
        if kernel:
            self._show_draft(kernel)
        else:
            self._describe(shown, before)
        if before and self.difference.isChecked():
            self._show_files(before.source, shown.source)
        elif header or not kernel:
            self._show_files(header or shown.source)

    def _describe(self, shown: Implementation[Any], before: Implementation[Any] | None) -> None:
        self.idea.setText(shown.idea)
        self.timing.setText(timing_text(self.notes.report, shown.name))
        self.difference.setVisible(before is not None)
        self.difference.setText(f"Difference from {before.name}" if before else "")
        self.copy.setEnabled(kernels.editable(shown))
        why_not = "Only an implementation with a CUDA kernel of its own can be edited."
        what = "Change this kernel, have it verified, and see its bar."
        tip(self.copy, what if kernels.editable(shown) else why_not)

    def _show_files(self, *names: str) -> None:
        """One file, or the difference between two."""
        if names != self._read:
            self._read = names
            *old, new = map(sources.read, names)
            language = "python" if names[-1].endswith(".py") else "cuda"
            if old:
                self.reader.show_difference(old[0], new, language)
            else:
                self.reader.show_source(new, language)

    def _show_draft(self, kernel: UserKernel) -> None:
        notes = self.notes
        if kernel is not self._drafted:
            self._drafted = kernel
            with QSignalBlocker(self.draft):
                self.draft.show_source(kernel.source, "cuda", editable=True)
            self.tools.show_kernel(kernel)
        current = notes.checked is not None and notes.checked.source == kernel.source
        running = self.schedule.kernel_is_running
        timing = timing_text(notes.report, YOUR_KERNEL)
        self.tools.show_check(notes.check, timing, running=running, current=current)
        if current and notes.check is not self._marked:
            self._marked = notes.check
            found = notes.check.diagnostics if notes.check else ()
            self.draft.mark({d.line: "!" for d in found if d.line and d.severity == "error"})

    def _begin(self, using: str | None) -> None:
        """Edit a copy of `using`, or the exercise."""
        workload = self.notes.workload
        try:
            kernel = kernels.copy_of(workload, using) if using else kernels.skeleton(workload)
        except SHOWN_ERRORS as error:
            self.timing.setText(explain(error))
            return
        if self._may_lose_draft():
            self._replace(kernel)
            self.draft.setFocus()
            if not using:
                self.draft.go_to(self.draft.blockCount() - 1)

    def _discard(self) -> None:
        if self._may_lose_draft():
            self._replace(None)

    def _may_lose_draft(self) -> bool:
        kernel, workload = self.notes.kernel, self.notes.workload
        shipped = {kernels.source_of(each) for each in workload.implementations}
        if kernel is None or kernel.source in shipped | {kernels.skeleton(workload).source}:
            return True
        button = QMessageBox.StandardButton
        question = "This discards the changes that you made to your kernel."
        answer = QMessageBox.question(
            self, "Your kernel", question, button.Discard | button.Cancel, button.Cancel
        )
        return answer == button.Discard

    def _replace(self, kernel: UserKernel | None) -> None:
        self._typing.stop()
        self.file.setCurrentIndex(0)
        self.notes.kernel, self._chosen = kernel, None
        self.schedule.withdraw_kernel()
        self.edited.emit()

    def _typed(self) -> None:
        text = self.draft.toPlainText()
        if self.notes.kernel and text != self.notes.kernel.source:
            self._typing.start()
            self._change({"source": text})

    def _change(self, changes: dict[str, Any]) -> None:
        if self.notes.kernel:
            self.notes.kernel = self._drafted = self.notes.kernel.but(**changes)
            self.edited.emit()

    def _run_or_stop(self) -> None:
        if self.schedule.kernel_is_running:
            self.schedule.withdraw_kernel()
        else:
            self._run_if_shown()

    def _run_if_shown(self) -> None:
        if self.tools.isVisible() and self.tools.accept_geometry():
            self._order("kernel")

    def _order(self, step: Literal["compile", "kernel"]) -> None:
        self._typing.stop()
        if self.notes.kernel:
            self.schedule.order_kernel(step, self.notes.kernel)

    def _go_to(self, line: int) -> None:
        self.choose(YOUR_KERNEL)
        self.draft.go_to(line)
        self.draft.setFocus()


def _named(every: Sequence[Implementation[Any]], using: str) -> Implementation[Any]:
    """An experiment file may hold a kernel for an implementation that is no more."""
    return next((each for each in every if each.name == using), every[0])
