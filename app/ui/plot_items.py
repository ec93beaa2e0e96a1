"""What a plot draws among its data. pyqtgraph's own items cost a Python call for each point."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPixmap, QTransform
from PySide6.QtWidgets import QGraphicsPathItem

from app.core.packing import Array
from app.core.shading import Scale
from app.ui import theme
from app.ui.faults import contained

FAR = 1e7  # pixels: Qt cannot draw to just any distance


class Band(QGraphicsPathItem):
    """The area between two curves."""

    def __init__(self, colour: str, opacity: float) -> None:
        super().__init__()
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(theme.faded(colour, opacity))

    def set_data(self, x: Array, low: Array, high: Array) -> None:
        outline = np.r_[x, x[::-1]], np.r_[low, high[::-1]]
        self.setPath(pg.arrayToQPath(*outline, connect="all") if len(x) else QPainterPath())


def in_pixels(painter: QPainter, item: Any) -> QTransform:
    """Make `painter` work in the scene's pixels, and give the way there from the data."""
    scene: QTransform = item.sceneTransform()
    # QTransform.inverted gives up on a range such as 1e18. A box with no room has a scale of 0.
    x, y = scene.m11() or 1, scene.m22() or 1
    back = QTransform(1 / x, 0, 0, 1 / y, -scene.dx() / x, -scene.dy() / y)
    painter.setTransform(back * painter.transform())
    return scene


class Series(pg.GraphicsObject):
    """Points among a plot's data. The methods are named as those of pyqtgraph's curves."""

    def __init__(self, colour: str, size: float, logs: tuple[bool, bool]) -> None:
        super().__init__()
        self._colour, self._size, self._logs = colour, size, logs
        self._exporting = False
        self._points: Array = np.empty((2, 0))
        self._area = QRectF()

    def setExportMode(self, export: bool, opts: Any = None) -> None:
        self._exporting = export

    def setData(self, x: ArrayLike, y: ArrayLike) -> None:
        if self._points.size or np.size(x):
            self._points = np.array((x, y), np.float64)
            self.informViewBoundsChanged()
            self.update()

    def getData(self) -> tuple[Array, Array]:
        return self._points[0], self._points[1]

    @np.errstate(all="ignore")
    def _along(self, axis: int) -> Array:
        values: Array = np.log10(self._points[axis]) if self._logs[axis] else self._points[axis]
        return values

    def dataBounds(self, ax: int, **_: Any) -> tuple[float, float] | None:
        values = self._along(ax)
        values = values[np.isfinite(values)]
        return (float(values.min()), float(values.max())) if values.size else None

    def viewTransformChanged(self) -> None:
        self.prepareGeometryChange()
        box = self.getViewBox()
        self._area = QRectF(box.viewRect()) if isinstance(box, pg.ViewBox) else QRectF()

    def boundingRect(self) -> QRectF:
        return self._area

    @contained
    def paint(self, painter: QPainter, *_: Any) -> None:
        if self._points.size:
            scene = in_pixels(painter, self)
            with np.errstate(all="ignore"):
                x = self._along(0) * scene.m11() + scene.dx()
                y = self._along(1) * scene.m22() + scene.dy()
            self._draw(painter, x, y, scene.mapRect(self._area))

    def _draw(self, painter: QPainter, x: Array, y: Array, seen: QRectF) -> None:
        raise NotImplementedError


class Curve(Series):
    """A line, with a gap at each point that is not finite."""

    def __init__(self, colour: str, width: float, logs: tuple[bool, bool], dashed: bool) -> None:
        super().__init__(colour, width, logs)
        self._dashed = dashed
        self._pen = pg.mkPen(colour, width=width, dash=[4, 3] if dashed else None, cosmetic=False)
        self._pen.setCapStyle(Qt.PenCapStyle.SquareCap)
        self._segments = pg.Qt.internals.PrimitiveArray(QLineF, 4)

    def _draw(self, painter: QPainter, x: Array, y: Array, seen: QRectF) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        known = np.isfinite(x) & np.isfinite(y)
        x, y = (np.where(known, each.clip(-FAR, FAR), np.nan) for each in (x, y))
        if self._dashed or self._exporting:
            painter.strokePath(pg.arrayToQPath(x, y, connect="finite"), self._pen)
            return
        # Qt draws loose segments several times faster than it joins them.
        ends = np.column_stack((x[:-1], y[:-1], x[1:], y[1:]))[known[:-1] & known[1:]]
        if len(ends):
            self._segments.resize(len(ends))
            self._segments.ndarray()[:] = ends
            painter.setPen(self._pen)
            painter.drawLines(*self._segments.drawargs())


class Dots(Series):
    def __init__(self, colour: str, size: float, logs: tuple[bool, bool], cross: bool) -> None:
        super().__init__(colour, size, logs)
        self._cross = cross
        self._stamps = pg.Qt.internals.PrimitiveArray(QPainter.PixmapFragment, 10)

    def set_size(self, size: float) -> None:
        self._size = size
        self.update()

    def _draw(self, painter: QPainter, x: Array, y: Array, seen: QRectF) -> None:
        seen = seen.adjusted(-9, -9, 9, 9)
        inside = (seen.left() < x) & (x < seen.right()) & (seen.top() < y) & (y < seen.bottom())
        x, y = x[inside], y[inside]
        if not x.size:
            return
        if self._exporting:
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

    @contained
    def paint(self, painter: QPainter, *_: Any) -> None:
        image = self._image
        if self._exporting and not image.isNull():  # a viewer of SVG would blur a few large cells
            width, height = (side * max(1, 1000 // side) for side in image.size().toTuple())
            # An indexed image would be scaled with too few bits, and slip by a few per cent.
            image = image.convertToFormat(QImage.Format.Format_ARGB32).scaled(width, height)
        if (
            self._image.format() == QImage.Format.Format_RGBA8888
        ):  # clear where it is not computed yet
            painter.fillRect(self._area, QColor(theme.current().border))
            shrunk = painter.transform().mapRect(self._area).width() < image.width()
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, shrunk)
        painter.drawImage(self._area, image)


@lru_cache
def _packed_colours(scale: Scale, _theme: theme.Theme) -> list[int]:
    return [QColor(*colour).rgb() for colour in theme.colour_table(scale).tolist()]
