"""A plot as PNG or SVG, laid out anew at a chosen size."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QEvent, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter, QPen
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from app.files.atomic import replacing
from app.ui import theme
from app.ui.plot import Plot

SCREEN_DPI = 96


@contextmanager
def _laid_out(plot: Plot, size: QSize, scale: float) -> Iterator[QRectF]:
    """The plot's items at `size`, drawn as shapes, with lines as thick at `scale` as on screen."""
    before, items = plot.item.geometry(), plot.scene().items()
    pens = [(item, item.opts["pen"]) for item in items if isinstance(item, pg.PlotCurveItem)]
    exporting = [item for item in items if hasattr(item, "setExportMode")]
    try:
        _arrange(plot, area := QRectF(0, 0, size.width(), size.height()))
        for item, pen in pens:
            if pen is not None:
                thick = QPen(pen)
                thick.setWidthF(pen.widthF() * scale / plot.devicePixelRatioF())
                item.setPen(thick)
        for item in exporting:
            item.setExportMode(True, {"antialias": True, "resolutionScale": scale})
        yield area
    finally:
        for item in exporting:
            item.setExportMode(False)
        for item, pen in pens:
            item.setPen(pen)
        _arrange(plot, before)


def _arrange(plot: Plot, area: QRectF) -> None:
    plot.item.setGeometry(area)
    scratch = QImage(1, 1, QImage.Format.Format_RGB32)
    for _ in range(3):  # an axis learns its width by drawing, which moves the others
        with QPainter(scratch) as painter:
            plot.scene().prepareForPaint()
            plot.scene().render(painter, area, area)
        QApplication.sendPostedEvents(plot.item, QEvent.Type.LayoutRequest)
        plot.item.layout.activate()


def _paint(plot: Plot, painter: QPainter, size: QSize, scale: float) -> None:
    with _laid_out(plot, size, scale) as area:
        target = QRectF(0, 0, area.width() * scale, area.height() * scale)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(target, QColor(theme.current().surface))
        plot.scene().render(painter, target, area)


def image_of(plot: Plot, size: QSize, dpi: int) -> QImage:
    """`size` is in screen pixels, of which 96 make an inch."""
    scale = dpi / SCREEN_DPI
    image = QImage(size * scale, QImage.Format.Format_RGB32)
    image.fill(QColor(theme.current().surface))  # rounding may leave a row that is not painted
    with QPainter(image) as painter:
        _paint(plot, painter, size, scale)
    image.setDotsPerMeterX(round(dpi / 0.0254))
    image.setDotsPerMeterY(round(dpi / 0.0254))
    return image


def save_picture(plot: Plot, path: Path, size: QSize, dpi: int) -> None:
    buffer = QBuffer()
    if path.suffix.lower() == ".svg":
        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the first that can clip
        drawing.setOutputDevice(buffer)
        drawing.setResolution(SCREEN_DPI)
        drawing.setSize(size)
        drawing.setViewBox(QRectF(0, 0, size.width(), size.height()))
        drawing.setTitle(plot.title)
        with QPainter(drawing) as painter:
            _paint(plot, painter, size, 1)
    else:
        image_of(plot, size, dpi).save(buffer, "PNG")  # type: ignore[call-overload]
    with replacing(path) as scratch:
        scratch.write_bytes(buffer.data().data())
