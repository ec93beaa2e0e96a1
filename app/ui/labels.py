"""Labels that show text as it is, whatever markup it holds."""

import html
from collections.abc import Iterable

from PySide6.QtCore import QRect, QSize, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

CALM_MILLISECONDS = 1000  # for which prose keeps a line that it does not need


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """`role` picks a look from window.qss: muted, heading, warning or card."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    if wrap:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def tip(widget: QWidget, text: str, name: str = "") -> None:
    """Give `widget` its tooltip, and the same words for a screen reader."""
    widget.setToolTip(f"<qt>{html.escape(text)}</qt>" if text else "")
    widget.setAccessibleDescription(text)
    if name:
        widget.setAccessibleName(name)


class Line(QLabel):
    """One line that never widens its window. What does not fit is in its tooltip."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setText(text)

    def setText(self, text: str) -> None:
        if text != self.text():
            super().setText(text)
            tip(self, text)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


class Prose(QLabel):
    """Wraps. It grows at once but shrinks late, so that the pictures beside it stay steady."""

    def __init__(self, role: str = "", *, optional: bool = False) -> None:
        """If `optional`, it hides while it is empty."""
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._optional = optional
        self._calm = QTimer(self, singleShot=True, interval=CALM_MILLISECONDS)
        self._calm.timeout.connect(self._fit)
        self._fit()
        if optional:
            self.hide()

    def setText(self, text: str) -> None:
        if text == self.text():
            return
        super().setText(text)
        if self._optional:
            self.setVisible(bool(text))
        if (needed := self._needed()) >= self.maximumHeight():
            self._calm.stop()
            self.setFixedHeight(needed)
        elif not self._calm.isActive():
            self._calm.start()

    def _needed(self) -> int:
        metrics = self.fontMetrics()
        if not self.isVisible():  # so its width is not known yet
            return metrics.height()
        room = QRect(0, 0, self.width(), 0)
        lines = metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, self.text()).height()
        return min(max(lines, metrics.height()), 5 * metrics.lineSpacing())

    def _fit(self) -> None:
        self.setFixedHeight(self._needed())

    def showEvent(self, event: QShowEvent) -> None:
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment() | Qt.TextFlag.TextWordWrap, self.text())


class Caption(QFrame):
    """The card under a tab's pictures: lines that explain them, with any `tools` on the right."""

    def __init__(self, *lines: Prose, tools: Iterable[QWidget] = ()) -> None:
        super().__init__()
        self.setProperty("role", "card")
        row, column = QHBoxLayout(self), QVBoxLayout()
        row.setContentsMargins(12, 5, 8, 5)
        row.addLayout(column, 1)
        column.setSpacing(2)
        for line in lines:
            column.addWidget(line)
        for tool in tools:
            row.addWidget(tool)
