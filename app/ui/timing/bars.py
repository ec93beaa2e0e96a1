"""The bars as a picture, which can be pointed at, enlarged and saved like any other."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QWheelEvent

from app.timing.chart import total_text
from app.ui.labels import tip
from app.ui.plot import Plot
from app.ui.timing.bar_drawing import BarDrawing
from app.ui.timing.rows import Group, Row

MARGIN = 8
NARROWEST = 48  # a saved picture's least width, in lines of type


class Bars(Plot):
    """Up and Down pick a row, and Enter or a double click opens its code."""

    pointed = Signal(object)  # the Row under the pointer or the keyboard, or None
    opened = Signal(str)

    def __init__(self) -> None:
        super().__init__("Timing bars")
        self.setProperty("role", "")
        self.drawing = BarDrawing()
        for part in (self.header, self.x_axis, self.y_axis, self.box):
            part.hide()
        self.drawing.setParentItem(self.item)
        self.item.geometryChanged.connect(self._place_drawing)

    def export_size(self, wanted: QSize) -> QSize:
        self.drawing.alone = True  # as in a file
        height = self.drawing.height_at(1.3) + 2 * self.fontMetrics().height() + MARGIN
        self.drawing.alone = self.alone
        return QSize(max(wanted.width(), NARROWEST * self.fontMetrics().height()), int(height))

    def set_alone(self, alone: bool) -> None:
        super().set_alone(alone)
        self.header.setVisible(alone)  # the verdict
        self.drawing.alone = alone
        self.setMinimumHeight(self.drawing.height_at(1, every_note=False))

    def twin(self) -> "Bars":
        """The same picture, in the colours that are current."""
        twin, drawing = Bars(), self.drawing
        twin.set_title(self.title)
        twin.show_groups(drawing.groups, detailed=drawing.detailed, split=drawing.split)
        return twin

    def _place_drawing(self) -> None:
        area = self.item.rect()
        if self.header.isVisible():
            area.adjust(MARGIN, 2 * self.fontMetrics().height(), -MARGIN, -MARGIN)
        self.drawing.setGeometry(area)

    @property
    def rows(self) -> list[Row]:
        rows: list[Row] = self.drawing.rows
        return rows

    def show_groups(self, groups: Sequence[Group], *, detailed: bool, split: bool) -> None:
        drawing = self.drawing
        if (groups, detailed, split) == (drawing.groups, drawing.detailed, drawing.split):
            return
        drawing.groups, drawing.detailed, drawing.split = groups, detailed, split
        if drawing.picked is not None:
            self._pick(drawing.picked if drawing.picked < len(self.rows) else None, again=True)
        self.setMinimumHeight(drawing.height_at(1, every_note=False))
        self.setAccessibleDescription(
            "; ".join(
                f"{group.title}, {row.device} {row.using}: "
                f"{total_text(row.timed) if row.timed else row.note}"
                for group in groups
                for row in group.rows
            )
        )
        drawing.update()

    def area_of(self, row: Row) -> QRectF:
        return self.drawing.row_areas()[self.rows.index(row)]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        y, areas = event.position().y() - self.drawing.y(), enumerate(self.drawing.row_areas())
        self._pick(next((i for i, area in areas if area.top() <= y < area.bottom()), None))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        self._open_picked()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # it scrolls the rows

    def leaveEvent(self, event: QEvent) -> None:
        self._pick(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self._pick(0 if self.rows else None)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._pick(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        picked = self.drawing.picked
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.rows:
            step = 1 if event.key() == Qt.Key.Key_Down else -1
            self._pick(0 if picked is None else (picked + step) % len(self.rows))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._open_picked()
        else:
            event.ignore()

    def _pick(self, index: int | None, *, again: bool = False) -> None:
        if again or index != self.drawing.picked:
            self.drawing.picked = index
            self.drawing.update()
            row = None if index is None else self.rows[index]
            tip(self.viewport(), row.description if row else "")
            self.pointed.emit(row)

    def _open_picked(self) -> None:
        if self.drawing.picked is not None and (using := self.rows[self.drawing.picked].using):
            self.opened.emit(using)
