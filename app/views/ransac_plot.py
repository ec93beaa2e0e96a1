"""RANSAC's main picture: the points, the best curve with its band, and the trial in hand."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent

from app.core.packing import Array
from app.ui import theme
from app.ui.plot import Plot
from app.ui.plot_items import Band
from app.ui.plot_parts import Key
from app.workloads.ransac.snapshot import (
    DENSITY_LEVELS,
    NOTHING,
    Focus,
    Picture,
    Point,
    PointNear,
    Readings,
    Ribbon,
    Trial,
)

GRAB = 7  # pixels from a point within which the pointer is on it
REST_MILLISECONDS = 150  # after a zoom or a pan, until every point is drawn
FEW = 150  # points, under which each is drawn larger


class Density(pg.ImageItem):
    def render(self) -> None:
        super().render()
        if self.qimage is not None:  # Qt would otherwise look up every colour on every paint
            self.qimage: QImage = self.qimage.convertToFormat(
                QImage.Format.Format_ARGB32_Premultiplied
            )


class FitPlot(Plot):
    dragged = Signal(object, float, float)  # a Point, and where it is now

    def __init__(self) -> None:
        super().__init__("Points and best curve", "x", "y", zoom=True)
        colours = theme.current()
        self.density = Density(axisOrder="row-major")
        self.density.setLookupTable(_density_colours())
        self.item.addItem(self.density, ignoreBounds=True)
        self.tolerance = self.band(colours.blue, 0.16)
        self.outliers = self.dots("", colours.orange)
        self.inliers = self.dots("", colours.blue)
        self.interval = self.band(colours.green, 0.4)
        self.least_squares = self.line("", colours.muted, 1.5, dashed=True)
        self.trial_curve = self.line("", colours.purple, 1.5)
        self.curve = self.line("", colours.text, 1.5)
        self.sample = self.dots("", colours.purple, 11)
        self.reading = self.line("", colours.green, 1.5, dashed=True)
        self.forced = self._rings(colours.red, "s", 12)
        self.hovered_ring = self._rings(colours.muted, "o", 13)
        self.selected_ring = self._rings(colours.text, "o", 15)
        self._under_pointer: Point | None = None
        self._grabbed: Point | None = None
        self._moved = False
        self.resting = QTimer(self, singleShot=True, interval=REST_MILLISECONDS)
        self.zoomed.connect(self.resting.start)

    def _rings(self, colour: str, symbol: str, size: int) -> pg.ScatterPlotItem:
        rings = pg.ScatterPlotItem(
            pen=pg.mkPen(colour, width=0.11, cosmetic=False), brush=None, symbol=symbol, size=size
        )
        self.item.addItem(rings, ignoreBounds=True)
        return rings

    def focus(self) -> Focus:
        ratio, area = self.devicePixelRatioF(), self.box.sceneBoundingRect()
        across, up = map(tuple, self.box.viewRange())
        # The box's own size shifts with its tick labels, and each shift would need a new picture.
        width, height = (
            int(max(side, 50) * ratio) // 32 * 32 for side in (area.width(), area.height())
        )
        window = (across, up) if self.user_zoomed else None
        return Focus(width, height, window, self.resting.isActive())

    def near(self, x: float, y: float, *, select: bool = False) -> PointNear:
        across, up = self.box.viewPixelSize()
        return PointNear(x, y, (GRAB * abs(across), GRAB * abs(up)), select)

    def draw_picture(self, picture: Picture, *, final: bool) -> None:
        cloud, colours = picture.cloud, theme.current()
        self.set_range(*picture.home)
        self.set_labels(*picture.labels)
        hidden = (
            f" ({cloud.hidden:,} out of sight)"
            if cloud.hidden and cloud.window == picture.home
            else ""
        )
        self.set_title(("Fitted curve" if final else "Best curve so far") + hidden)
        few = len(cloud.inliers[0]) + len(cloud.outliers[0]) < FEW
        for dots, points, size in (
            (self.inliers, cloud.inliers, 4.5),
            (self.outliers, cloud.outliers, 3.5),
        ):
            dots.setData(*points)
            dots.set_size(8 if few else size)
        self.density.setVisible(cloud.density is not None)
        if cloud.density is not None:
            (left, right), (bottom, top) = cloud.window
            area = QRectF(left, bottom, right - left, top - bottom)
            self.density.setImage(cloud.density, levels=(0, 255), rect=area)
        self.curve.setData(*(picture.curve or NOTHING))
        self.least_squares.setData(*picture.least_squares)
        self.forced.setData(*picture.forced)
        _fill(self.tolerance, picture.band)
        _fill(self.interval, picture.interval)
        keys = [
            Key("inlier", colours.blue, "dot"),
            Key("outlier", colours.orange, "dot"),
            Key("RANSAC", colours.text),
            Key("tolerance", colours.blue, "box"),
            Key("least squares", colours.muted, "dashes"),
        ]
        last = Key("95% band", colours.green, "box") if final else Key("this trial", colours.purple)
        self.set_legend([*keys, last] if picture.interval or not final else keys)

    def draw_trial(self, trial: Trial | None) -> None:
        self.sample.setData(*(trial.sample if trial else NOTHING))
        self.trial_curve.setData(*(trial.curve if trial else NOTHING))

    def draw_readings(self, readings: Readings | None) -> None:
        """A line from each reading to both axes."""
        (left, _), (bottom, _) = self.box.viewRange()
        found = readings.found if readings else ()
        x = [value for each in found for value in (left, each.x, each.x, np.nan)]
        y = [value for each in found for value in (each.y, each.y, bottom, np.nan)]
        self.reading.setData(np.array(x), np.array(y))

    def mark_selected(self, point: Point | None) -> None:
        self.selected_ring.setData(*(([point.x], [point.y]) if point else NOTHING))

    def mark_hovered(self, point: Point | None) -> None:
        self._under_pointer = point
        self.hovered_ring.setData(*(([point.x], [point.y]) if point else NOTHING))
        shape = Qt.CursorShape
        hand = shape.OpenHandCursor if point and point.movable else shape.PointingHandCursor
        self.viewport().setCursor(hand if point else shape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, left = self._under_pointer, event.button() == Qt.MouseButton.LeftButton
        self._grabbed, self._moved = point if point and point.movable and left else None, False
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grabbed is None or not event.buttons():
            super().mouseMoveEvent(event)
            return
        self._moved |= (event.position() - self._pressed).manhattanLength() >= 4
        if self._moved and (at := self.position(event)):
            self.mark_hovered(None)
            self.dragged.emit(self._grabbed, *at)


def _fill(band: Band, ribbon: Ribbon | None) -> None:
    band.set_data(*((ribbon.x, ribbon.low, ribbon.high) if ribbon else (*NOTHING, NOTHING[0])))


def _density_colours() -> Array:
    """Clear where there is no point, and more opaque the more there are."""
    table, colours = np.zeros((256, 4), np.uint8), theme.current()
    for first, colour in ((1, colours.orange), (1 + DENSITY_LEVELS, colours.blue)):
        shade, rows = QColor(colour), slice(first, first + DENSITY_LEVELS)
        table[rows, :3] = shade.red(), shade.green(), shade.blue()
        table[rows, 3] = np.linspace(60, 255, DENSITY_LEVELS)
    return table
