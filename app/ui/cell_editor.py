"""The box in which a heatmap's cell is typed."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget


class CellEditor(QLineEdit):
    entered = Signal(float)
    done = Signal()

    def __init__(self, parent: QWidget, value: float | None, cell: QRectF) -> None:
        super().__init__("" if value is None else f"{value:.10g}", parent)
        self.resize(self.fontMetrics().horizontalAdvance("0" * 12), self.sizeHint().height())
        corner = cell.center().toPoint() - self.rect().center()
        self.move(max(0, min(corner.x(), parent.width() - self.width())), corner.y())
        self.selectAll()
        self.show()
        self.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter and Esc stop here, or the heatmap would act on them too."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._enter()
        elif event.key() == Qt.Key.Key_Escape:
            self.done.emit()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.done.emit()

    def _enter(self) -> None:
        try:
            value = float(self.text().replace("−", "-"))
        except ValueError:
            self.setPlaceholderText("a number")
            self.clear()
            return
        if self.isModified():
            self.entered.emit(value)
        self.done.emit()
