"""A matrix or a picture as cells, with a colour bar, and numbers where there is room."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QTransform

from app.core.shading import Region, Shade, one_cell
from app.ui import theme
from app.ui.cell_editor import CellEditor
from app.ui.framing import Side, ranges
from app.ui.heatmap_overlay import MARK, Layer, Overlay, area_of
from app.ui.plot import ARROWS, Plot, Span
from app.ui.plot_items import Cells
from app.ui.plot_parts import ColourBar

Cell = tuple[int, int]  # row, column
DRAG_PIXELS = 100  # an upward drag this long adds the colour bar's reach to a cell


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
        self._peers: Sequence[Heatmap] = ()
        self.image = Cells()
        self.colour_bar, self._overlay = ColourBar(), Overlay()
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
        self.box.sigTransformChanged.connect(self._gather_round)

    def set_shade(self, shade: Shade) -> None:
        if shade is self.shade:
            return
        reshaped = not self.shade or self.shade.shape != shade.shape
        self.shade = shade
        self._overlay.set_shade(shade)
        self.image.set_levels(shade.levels, shade.scale, area_of(shade.region))
        self.colour_bar.set_shade(shade)
        if self.colour_bar.isVisible() != (shade.levels.ndim == 2):  # a picture needs none
            self.colour_bar.setVisible(shade.levels.ndim == 2)
        self._gather_round()
        if reshaped:
            self.y_axis.cells, self.x_axis.cells = rows, columns = shade.shape
            if self._peers:
                self._frame_peers()
            else:
                self.set_range((-0.5, columns - 0.5), (-0.5, rows - 0.5))
            self.reset_zoom()
            self._cell = self._dragged = None
            self._close_editor()

    def size_like(self, peers: Sequence["Heatmap"]) -> None:
        """Give the cells one size with those of `peers`, so that their shapes can be compared."""
        self._peers = peers
        self.box.sigResized.connect(self._frame_peers)

    def _frame_peers(self) -> None:
        shown = [each for each in self._peers if each.shade and not each.isHidden()]
        groups = [each for each in shown if not each.alone], *([e] for e in shown if e.alone)
        for group in filter(None, groups):
            found = ranges([each._sides() for each in group], self.fontMetrics().height())
            for each, spans in zip(group, found, strict=True):
                each.set_range(*spans)

    def _sides(self) -> tuple[Side, Side]:
        rows, columns = self.shade.shape if self.shade else (1, 1)
        return Side(columns, max(self.box.width(), 1)), Side(rows, max(self.box.height(), 1))

    def _gather_round(self) -> None:
        """Keep the axes and the colour bar against a picture that does not fill the box."""
        if not self.shade:
            return
        whole = area_of(Region(0, 0, *self.shade.shape)) | area_of(self.shade.region)
        box = self.box.rect()
        seen = self.box.childGroup.transform().mapRect(whole) & box or box
        self.x_axis.setTransform(QTransform.fromTranslate(0, round(seen.bottom() - box.bottom())))
        self.y_axis.setTransform(QTransform.fromTranslate(round(seen.left()), 0))
        self.colour_bar.setTransform(QTransform.fromTranslate(round(seen.right() - box.right()), 0))
        self.colour_bar.set_inset(round(seen.top()), round(box.bottom() - seen.bottom()))

    def set_names(self, rows: Sequence[str] = (), columns: Sequence[str] = ()) -> None:
        """Ticks that give names in place of indices."""
        self.y_axis.set_names(rows)
        self.x_axis.set_names(columns)

    def mark(self, regions: Iterable[Region]) -> None:
        """Ring the cells that are being spoken of."""
        green_scale = self.shade and self.shade.scale == "sequential"
        colour = theme.LIGHT.red if green_scale else theme.LIGHT.green  # as it lies on white
        self.highlight(MARK, regions, colour, halo=True)

    def highlight(
        self,
        layer: str,
        regions: Iterable[Region],
        colour: str,
        tint: float = 0,
        halo: bool = False,
    ) -> None:
        """Outline `regions`, in place of what `layer` held."""
        self._overlay.set_layer(layer, Layer(tuple(regions), colour, tint, halo))

    def highlighted(self, layer: str = MARK) -> tuple[Region, ...]:
        return self._overlay.layers[layer].regions if layer in self._overlay.layers else ()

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
        corners = self.box.mapViewToScene(area_of(one_cell(*cell)))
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
            self._show_cursor(None)
            self.cell_hovered.emit(cell)

    def _show_cursor(self, cell: Cell | None) -> None:
        self.highlight("cursor", [one_cell(*cell)] if cell else [], theme.current().text)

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
        self._show_cursor(None)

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
            self._show_cursor((row, column))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self._cell:
            if self.editable:
                self.edit(self._cell)
            else:
                self.cell_clicked.emit(*self._cell)
        else:
            super().keyPressEvent(event)
