"""What a plot draws among its data. pyqtgraph's own items cost a Python call for each point."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPixmap
from PySide6.QtWidgets import QGraphicsPathItem

from app.core.packing import Array
from app.core.shading import Scale
from app.ui import theme


class Band(QGraphicsPathItem):
    """The area between two curves."""

    def __init__(self, colour: str, opacity: float) -> None:
        super().__init__()
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(theme.faded(colour, opacity))

    def set_data(self, x: Array, low: Array, high: Array) -> None:
        outline = np.r_[x, x[::-1]], np.r_[low, high[::-1]]
        self.setPath(pg.arrayToQPath(*outline, connect="all") if len(x) else QPainterPath())


class Dots(pg.GraphicsObject):
    """Points of one colour and size. Its methods are named as those of pyqtgraph's curves."""

    def __init__(self, colour: str, size: float, cross: bool) -> None:
        super().__init__()
        self._colour, self._size, self._cross = colour, size, cross
        self._logs = False, False
        self._export_scale: float | None = None
        self._points: Array = np.empty((2, 0))
        self._stamps = pg.Qt.internals.PrimitiveArray(QPainter.PixmapFragment, 10)

    def setLogMode(self, x: bool, y: bool) -> None:
        self._logs = x, y

    def setExportMode(self, export: bool, opts: Any = None) -> None:
        self._export_scale = opts["resolutionScale"] if export else None

    def setData(self, x: ArrayLike, y: ArrayLike | None = None, symbolSize: float = 0) -> None:
        """One array alone is y, against its index."""
        points = np.array((np.arange(np.size(x)), x) if y is None else (x, y), np.float64)
        with np.errstate(all="ignore"):
            for axis in np.flatnonzero(self._logs):
                points[axis] = np.log10(points[axis])
        self._points = points[:, np.isfinite(points).all(axis=0)]
        self._size = symbolSize or self._size
        self.informViewBoundsChanged()
        self.update()

    def getData(self) -> tuple[Array, Array]:
        return self._points[0], self._points[1]

    def dataBounds(self, ax: int, **_: Any) -> tuple[float, float] | None:
        values = self._points[ax]
        return (float(values.min()), float(values.max())) if values.size else None

    def viewTransformChanged(self) -> None:
        self.prepareGeometryChange()
        super().viewTransformChanged()

    def boundingRect(self) -> QRectF:
        box = self.getViewBox()
        return QRectF(box.viewRect()) if isinstance(box, pg.ViewBox) else QRectF()

    def paint(self, painter: QPainter, *_: Any) -> None:
        scene = self.sceneTransform()
        seen = scene.mapRect(self.boundingRect()).adjusted(-9, -9, 9, 9)
        x = self._points[0] * scene.m11() + scene.dx()
        y = self._points[1] * scene.m22() + scene.dy()
        inside = (seen.left() < x) & (x < seen.right()) & (seen.top() < y) & (y < seen.bottom())
        x, y = x[inside], y[inside]
        if not x.size:
            return
        painter.setTransform(scene.inverted()[0] * painter.transform())
        if self._export_scale:
            _draw_marks(painter, zip(x, y, strict=True), self._colour, self._size, self._cross)
            return
        ratio = painter.device().devicePixelRatioF()
        stamp = _stamp(self._colour, self._size * ratio, self._cross)
        self._stamps.resize(x.size)
        fragments = self._stamps.ndarray()
        fragments[:, 0], fragments[:, 1] = x, y
        fragments[:, 2:] = 0, 0, stamp.width(), stamp.height(), 1 / ratio, 1 / ratio, 0, 1
        arguments: Any = *self._stamps.drawargs(), stamp
        painter.drawPixmapFragments(*arguments)


def _draw_marks(painter: QPainter, places: Any, colour: str, size: float, cross: bool) -> None:
    ink, radius = theme.faded(colour, 0.8), size / 2
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(pg.mkPen(ink, width=size / 5, cosmetic=False) if cross else Qt.PenStyle.NoPen)
    painter.setBrush(ink)
    for centre in (QPointF(x, y) for x, y in places):
        if cross:
            for arm in (QPointF(radius, radius) * 0.8, QPointF(radius, -radius) * 0.8):
                painter.drawLine(centre - arm, centre + arm)
        else:
            painter.drawEllipse(centre, radius, radius)


@lru_cache(maxsize=64)
def _stamp(colour: str, size: float, cross: bool) -> QPixmap:
    side = math.ceil(size) + 1
    stamp = QPixmap(side, side)
    stamp.fill(Qt.GlobalColor.transparent)
    with QPainter(stamp) as painter:
        _draw_marks(painter, [(side / 2, side / 2)], colour, size, cross)
    return stamp


class Cells(pg.GraphicsObject):
    """Bytes as a picture: levels of a colour scale, or red, green and blue."""

    def __init__(self) -> None:
        super().__init__()
        self._image, self._area = QImage(), QRectF()
        self._exporting = False

    def setExportMode(self, export: bool, opts: Any = None) -> None:
        self._exporting = export

    def set_levels(self, levels: Array, scale: Scale, area: QRectF) -> None:
        self._levels = np.ascontiguousarray(levels)  # the image borrows its memory
        formats = QImage.Format
        in_colour = formats.Format_RGB888 if levels.shape[-1] == 3 else formats.Format_RGBA8888
        kind = formats.Format_Indexed8 if levels.ndim == 2 else in_colour
        self._image = pg.functions.ndarray_to_qimage(self._levels, kind)
        if levels.ndim == 2:
            self._image.setColorTable(_packed_colours(scale, theme.current()))
        if area != self._area:
            self.prepareGeometryChange()
            self._area = area
        self.update()

    def boundingRect(self) -> QRectF:
        return self._area

    def paint(self, painter: QPainter, *_: Any) -> None:
        image = self._image
        if self._exporting and not image.isNull():  # a viewer of SVG would blur a few large cells
            width, height = (side * max(1, 1000 // side) for side in image.size().toTuple())
            image = image.scaled(width, height)
        painter.drawImage(self._area, image)


@lru_cache
def _packed_colours(scale: Scale, _theme: theme.Theme) -> list[int]:
    return [QColor(*colour).rgb() for colour in theme.colour_table(scale).tolist()]
