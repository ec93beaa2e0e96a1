"""The titled, labelled plot that every picture in the window is."""

import math
from collections.abc import Iterable
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QGraphicsGridLayout, QSizePolicy

from app.ui import theme
from app.ui.faults import contained
from app.ui.plot_axis import Axis
from app.ui.plot_items import Band, Curve, Dots
from app.ui.plot_parts import Header, Key, Mark

Span = tuple[float, float]
LEAST_LINES = 1.5  # of type: the height that the data keep
ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class Board(pg.GraphicsWidget):
    """Lays a plot out. pyqtgraph's PlotItem would also build a large menu, at 20 ms a plot."""

    def __init__(self, header: Header, box: Any, x_axis: Axis, y_axis: Axis) -> None:
        super().__init__()
        self.addItem, self.removeItem = box.addItem, box.removeItem
        self.layout = QGraphicsGridLayout(self)
        self.layout.setContentsMargins(8, 5, 10, 4)
        self.layout.setSpacing(0)
        self.layout.addItem(header, 0, 0, 1, 3)
        self.layout.addItem(y_axis, 2, 0)
        self.layout.addItem(box, 2, 1)  # a colour bar may stand on its right
        self.layout.addItem(x_axis, 3, 1)
        self.layout.setRowStretchFactor(2, 1)
        self.layout.setColumnStretchFactor(1, 1)
        self._header, self._x_axis, self._height = header, x_axis, math.inf
        header.geometryChanged.connect(self._share_out)

    def setGeometry(self, area: QRectF) -> None:
        self._height = area.height()
        self._share_out()
        super().setGeometry(area)

    def _share_out(self) -> None:
        """To leave the data some height, the x title gives way, then the legend, then the ticks."""
        spare = self._height - 9 - LEAST_LINES * self._x_axis.line
        self._header.limit_height(spare - self._x_axis.tick_room * self._x_axis.isVisible())
        self._x_axis.limit_height(spare - self._header.minimumHeight())


class Plot(pg.GraphicsView):
    """`item` is its Board, `box` its ViewBox, and `x_axis` and `y_axis` its axes.

    With `zoom`, the wheel or + and − zoom, a drag or the arrows pan, and a double click or Home
    goes back. Positions in signals are the box's own: on a log axis, they are logarithms.
    """

    hovered = Signal(object)  # (x, y), or None once the pointer has left
    clicked = Signal(float, float)
    zoomed = Signal()  # by the user

    def __init__(
        self,
        title: str,
        x: str = "",
        y: str = "",
        *,
        log_x: bool = False,
        log_y: bool = False,
        zoom: bool = False,
    ) -> None:
        super().__init__(background=theme.current().surface)
        self.header, self.box = Header(), pg.ViewBox(enableMenu=False)
        self.x_axis = Axis(self.box, upright=False, log=log_x)
        self.y_axis = Axis(self.box, upright=True, log=log_y)
        self._logs = log_x, log_y
        self.item = Board(self.header, self.box, self.x_axis, self.y_axis)
        self.setCentralItem(self.item)
        # Left to Qt, each plot would paint and flush the window on its own.
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.scene().changed.connect(self._repaint_soon)
        self.setProperty("role", "picture")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(90, 70)
        self.box.setMouseEnabled(zoom, zoom)
        self.box.sigRangeChangedManually.connect(self._user_moved)
        self.user_zoomed = self.alone = False
        self._zoom = zoom
        self._home: tuple[Span | None, Span | None] = (None, None)
        self._note = ""
        self._pressed = QPointF()
        self.set_title(title)
        self.set_labels(x, y)

    def _repaint_soon(self, _areas: object) -> None:
        self.viewport().update()

    def sizeHint(self) -> QSize:
        return QSize(120, 100)  # equal for all, so that a layout's stretches decide

    def export_size(self, wanted: QSize) -> QSize:
        """A picture with a height of its own may take less than it is offered."""
        return wanted

    def set_alone(self, alone: bool) -> None:
        """A picture may show more in a file, or when it fills the window."""
        self.alone = alone

    @property
    def title(self) -> str:
        return self.header.title

    def set_title(self, title: str) -> None:
        if title != self.header.title:
            self.header.title = title
            self.header.arrange()
            self.setAccessibleName(title)

    def set_labels(self, x: str, y: str) -> None:
        if (x, y) != (self.x_axis.title, self.y_axis.title):
            self.x_axis.set_title(x)
            self.y_axis.set_title(y)

    def set_legend(self, keys: Iterable[Key]) -> None:
        if (keys := tuple(keys)) != self.header.keys:
            self.header.keys = keys
            self.header.arrange()

    def set_note(self, text: str) -> None:
        """Words in the middle of the plot, that say why it is empty."""
        if text != self._note:
            self._note = text
            for axis in (self.x_axis, self.y_axis):
                axis.setOpacity(0 if text else 1)
            self.viewport().update()

    def line(self, name: str, colour: str, width: float = 2, *, dashed: bool = False) -> Curve:
        """With a name, it enters the legend."""
        curve = Curve(colour, width, self._logs, dashed)
        self._add(curve, name, colour, "dashes" if dashed else "line")
        return curve

    def dots(self, name: str, colour: str, size: float = 5, *, cross: bool = False) -> Dots:
        """For up to about 5,000 points."""
        points = Dots(colour, size, self._logs, cross)
        self._add(points, name, colour, "cross" if cross else "dot")
        return points

    def band(self, colour: str, opacity: float) -> Band:
        band = Band(colour, opacity)
        self.item.addItem(band, ignoreBounds=True)
        return band

    def _add(self, item: Curve | Dots, name: str, colour: str, mark: Mark) -> None:
        self.item.addItem(item)
        item.viewTransformChanged()
        if name:
            self.set_legend((*self.header.keys, Key(name, colour, mark)))

    def set_range(self, x: Span | None = None, y: Span | None = None) -> None:
        """What shows unless the user has zoomed. An axis left as None follows the data."""
        if (x, y) != self._home:
            self._home = x, y
            if not self.user_zoomed:
                self._go_home()

    def reset_zoom(self) -> None:
        was_zoomed, self.user_zoomed = self.user_zoomed, False
        if was_zoomed:
            self._go_home()
            self.zoomed.emit()

    def _go_home(self) -> None:
        x, y = self._home
        if x or y:
            self.box.setRange(xRange=x, yRange=y, padding=0)
        self.box.enableAutoRange(x=x is None, y=y is None)

    def _user_moved(self, *_: Any) -> None:
        self.user_zoomed = True
        self.zoomed.emit()

    def position(self, event: QMouseEvent) -> Span | None:
        """Where `event` is among the data, or None if it is outside them."""
        place = self.mapToScene(event.position().toPoint())
        if not self.box.sceneBoundingRect().contains(place):
            return None
        point = self.box.mapSceneToView(place)
        return point.x(), point.y()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position()
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if not event.buttons():
            self.hovered.emit(self.position(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        still = (event.position() - self._pressed).manhattanLength() < 4
        if still and event.button() == Qt.MouseButton.LeftButton and (at := self.position(event)):
            self.clicked.emit(*at)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._pressed = QPointF(-99, -99)  # the release that follows is no click
        self.reset_zoom()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hovered.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if self._zoom and key == Qt.Key.Key_Home:
            self.reset_zoom()
        elif self._zoom and key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self.box.scaleBy((1.5, 1.5) if key == Qt.Key.Key_Minus else (1 / 1.5, 1 / 1.5))
            self._user_moved()
        elif self._zoom and key in ARROWS:
            (across, down), seen = ARROWS[key], self.box.viewRect()
            down = down if self.box.yInverted() else -down
            self.box.translateBy((across * seen.width() / 8, down * seen.height() / 8))
            self._user_moved()
        else:
            event.ignore()

    @contained
    def drawForeground(self, painter: QPainter, area: QRectF) -> None:
        if self._note:
            painter.setPen(theme.faded(theme.current().muted, 1))
            painter.setFont(theme.font())
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.item.geometry().adjusted(16, 24, -16, -8), flags, self._note)
