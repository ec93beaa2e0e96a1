"""A matrix or a picture as cells, with a colour bar, and numbers where there is room."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QFontMetricsF, QKeyEvent, QMouseEvent, QPainter

from app.core.packing import Array
from app.core.shading import Region, Shade
from app.ui import theme
from app.ui.cell_editor import CellEditor
from app.ui.plot import ARROWS, Plot, Span
from app.ui.plot_items import Cells
from app.ui.plot_parts import SMALL, ColourBar, number_text

Cell = tuple[int, int]  # row, column
DRAG_PIXELS = 100  # an upward drag this long adds the colour bar's reach to a cell


class _Overlay(pg.GraphicsObject):
    """The numbers in the cells, and the highlights, drawn in screen pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.shade: Shade | None = None
        self.layers: dict[str, tuple[tuple[Region, ...], str, float]] = {}
        self.texts: dict[int, tuple[list[str], float]] = {}  # of the shade, by their digits
        self._font = theme.font(SMALL)

    def boundingRect(self) -> QRectF:
        rows, columns = self.shade.shape if self.shade else (0, 0)
        return QRectF(-0.5 - columns, -0.5 - rows, 3 * columns, 3 * rows)

    def paint(self, painter: QPainter, *_: Any) -> None:
        scene = self.sceneTransform()
        painter.setTransform(scene.inverted()[0] * painter.transform())
        if self.shade and self.shade.numbers is not None:
            self._paint_numbers(painter, self.shade, scene.mapRect(_area(self.shade.region)))
        for regions, colour, opacity in self.layers.values():
            painter.setPen(pg.mkPen(colour, width=2 if len(regions) < 64 else 1, cosmetic=False))
            painter.setBrush(theme.faded(colour, opacity))
            painter.drawRects([scene.mapRect(_area(region)) for region in regions])

    def _paint_numbers(self, painter: QPainter, shade: Shade, area: QRectF) -> None:
        assert shade.numbers is not None
        rows, columns = shade.numbers.shape
        width, height = area.width() / columns, area.height() / rows
        metrics = QFontMetricsF(self._font)
        if height < metrics.height() - 2 or width < 2.5 * metrics.horizontalAdvance("0"):
            return
        fitting = width / metrics.horizontalAdvance("0") - 0.8
        for digits in (4, 3, 2, 0):
            if digits not in self.texts:
                self.texts[digits] = _spelled(shade.numbers, digits)
            texts, longest = self.texts[digits]
            if longest <= fitting:
                break
        if fitting < 0.7 * longest:
            return
        painter.setFont(theme.font(SMALL * min(1, fitting / max(longest, 1))))
        light = theme.colour_table(shade.scale)[shade.levels] @ (0.3, 0.59, 0.11) > 135
        centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
        left, top = area.left(), area.top()
        for ink, cells in (("#10151c", light), ("#ffffff", ~light)):
            painter.setPen(QColor(ink))
            for row, column in np.argwhere(cells).tolist():
                cell = QRectF(left + column * width, top + row * height, width, height)
                painter.drawText(cell, centred, texts[row * columns + column])


def _spelled(numbers: Array, digits: int) -> tuple[list[str], float]:
    """The cells' texts, and the width of the longest. With no digits, all round as the largest."""
    if not digits:
        largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0) or 1
        unit = 10.0 ** max(math.ceil(math.log10(largest)) - 2, -300)
        numbers, digits = (
            np.where(np.abs(numbers) < 10 * unit, np.rint(numbers / unit) * unit, numbers),
            2,
        )
    texts = ["" if math.isnan(n) else number_text(n, digits) for n in numbers.ravel().tolist()]
    return texts, max(len(text) - 0.5 * ("." in text) + 0.3 * ("−" in text) for text in texts)


def _area(region: Region) -> QRectF:
    """A cell is centred on its index."""
    size = region.right - region.left, region.bottom - region.top
    return QRectF(region.left - 0.5, region.top - 0.5, *size)


class Heatmap(Plot):
    """The arrows move a cursor, which stands in for the pointer, and Enter clicks.

    If `editable`, a double click or Enter types a cell's value, and a drag up or down changes it.
    """

    cell_hovered = Signal(object)  # a Cell, or None
    cell_clicked = Signal(int, int)
    cell_edited = Signal(int, int, float)

    def __init__(
        self,
        title: str,
        x: str = "column",
        y: str = "row",
        *,
        square: bool = False,
        zoom: bool = False,
        editable: bool = False,
    ) -> None:
        super().__init__(title, x, y, zoom=zoom)
        self.shade: Shade | None = None
        self.editable = editable
        self.image = Cells()
        self.colour_bar, self._overlay = ColourBar(), _Overlay()
        self.item.layout.addItem(self.colour_bar, 2, 2)
        self.item.layout.setContentsMargins(8, 5, 4, 4)
        self.item.addItem(self.image)
        self.item.addItem(self._overlay, ignoreBounds=True)
        self._overlay.setZValue(5)
        self.box.invertY()
        self.box.setAspectLocked(square)
        self.x_axis.whole = self.y_axis.whole = True
        self.editor: CellEditor | None = None
        self._cell: Cell | None = None
        self._dragged: tuple[Cell, float, float] | None = None  # with its value, and per pixel
        self.hovered.connect(self._pointer_moved)
        self.clicked.connect(self._pointer_clicked)

    def set_shade(self, shade: Shade) -> None:
        reshaped = not self.shade or self.shade.shape != shade.shape
        self._overlay.prepareGeometryChange()
        self.shade = self._overlay.shade = shade
        self._overlay.texts.clear()
        self.image.set_levels(shade.levels, shade.scale, _area(shade.region))
        self.colour_bar.set_range(shade.scale, shade.low, shade.high)
        self.colour_bar.setOpacity(shade.levels.ndim == 2)  # a picture has its own colours
        self._overlay.update()
        if reshaped:
            rows, columns = shade.shape
            self.x_axis.bounds, self.y_axis.bounds = (0, columns - 1), (0, rows - 1)
            self.set_range((-0.5, columns - 0.5), (-0.5, rows - 0.5))
            self.reset_zoom()
            self._cell = self._dragged = None
            self._close_editor()

    def set_names(self, rows: Sequence[str] = (), columns: Sequence[str] = ()) -> None:
        """Ticks that give names in place of indices."""
        self.y_axis.set_names(rows)
        self.x_axis.set_names(columns)

    def highlight(
        self, regions: Iterable[Region], colour: str = "", opacity: float = 0.15, layer: str = ""
    ) -> None:
        """Outline `regions`, in place of what `layer` last outlined."""
        wanted = tuple(regions), colour or theme.current().green, opacity
        if wanted != self._overlay.layers.get(layer):
            self._overlay.layers[layer] = wanted
            self._overlay.update()

    def highlighted(self, layer: str = "") -> tuple[Region, ...]:
        return self._overlay.layers[layer][0] if layer in self._overlay.layers else ()

    def region(self) -> Region | None:
        """The cells in sight, or None for all of them."""
        if not self.user_zoomed:
            return None
        (left, right), (top, bottom) = self.box.viewRange()
        return Region(round(top), round(left), round(bottom) + 1, round(right) + 1)

    def value(self, cell: Cell) -> float | None:
        """A cell's number, if few enough are in sight for the shade to hold it."""
        if self.shade is None or self.shade.numbers is None:
            return None
        row, column = cell[0] - self.shade.region.top, cell[1] - self.shade.region.left
        rows, columns = self.shade.numbers.shape
        inside = 0 <= row < rows and 0 <= column < columns
        return float(self.shade.numbers[row, column]) if inside else None

    def area_of(self, cell: Cell) -> QRectF:
        """Where a cell is in the widget."""
        corners = self.box.mapViewToScene(_area(Region(*cell, cell[0] + 1, cell[1] + 1)))
        return QRectF(self.mapFromScene(corners).boundingRect())

    def edit(self, cell: Cell) -> None:
        """Open a box to type in, over `cell`."""
        self._close_editor()
        editor = self.editor = CellEditor(self, self.value(cell), self.area_of(cell))
        editor.setAccessibleName(f"row {cell[0]}, column {cell[1]}")
        editor.entered.connect(lambda value: self.cell_edited.emit(*cell, value))
        editor.done.connect(self._close_editor)

    def _close_editor(self) -> None:
        editor, self.editor = self.editor, None
        if editor:
            if editor.hasFocus():
                self.setFocus()
            editor.hide()
            editor.deleteLater()

    def _cell_at(self, position: Span | None) -> Cell | None:
        if position is None or self.shade is None:
            return None
        row, column = round(position[1]), round(position[0])
        rows, columns = self.shade.shape
        return (row, column) if 0 <= row < rows and 0 <= column < columns else None

    def _pointer_moved(self, position: Span | None) -> None:
        if (cell := self._cell_at(position)) != self._cell:
            self._cell = cell
            self.highlight((), layer="cursor")
            self.cell_hovered.emit(cell)

    def _pointer_clicked(self, x: float, y: float) -> None:
        if cell := self._cell_at((x, y)):
            self.cell_clicked.emit(*cell)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._close_editor()
        super().mousePressEvent(event)
        cell = self._cell_at(self.position(event))
        draggable = self.editable and not self.user_zoomed  # a drag pans what is zoomed
        if draggable and self.shade and cell and (value := self.value(cell)) is not None:
            reach = max(abs(self.shade.low), abs(self.shade.high))
            self._dragged = cell, value, reach / DRAG_PIXELS

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._dragged or event.buttons() != Qt.MouseButton.LeftButton:
            super().mouseMoveEvent(event)
        elif abs(rise := self._pressed.y() - event.position().y()) > 3:
            cell, value, per_pixel = self._dragged
            self.cell_edited.emit(*cell, float(f"{value + rise * per_pixel:.3g}"))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged = None
        super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.editable and (cell := self._cell_at(self.position(event))):
            self.edit(cell)
        else:
            super().mouseDoubleClickEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.highlight((), layer="cursor")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, panning = event.key(), event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if self.editor:
            return
        if key in ARROWS and self.shade and not panning:
            seen = self.shade.region
            across, down = ARROWS[key] if self._cell else (0, 0)
            row, column = self._cell or (seen.top, seen.left)
            row = min(max(row + down, seen.top), seen.bottom - 1)
            column = min(max(column + across, seen.left), seen.right - 1)
            self._pointer_moved((column, row))
            cursor = Region(row, column, row + 1, column + 1)
            self.highlight([cursor], theme.current().text, 0, "cursor")
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self._cell:
            if self.editable:
                self.edit(self._cell)
            else:
                self.cell_clicked.emit(*self._cell)
        else:
            super().keyPressEvent(event)
