"""A plot as PNG or SVG, laid out anew at a chosen size."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QStyleOptionGraphicsItem

from app.files.atomic import replacing
from app.ui import theme
from app.ui.plot import Plot

SCREEN_DPI = 96


@contextmanager
def _laid_out(plot: Plot, size: QSize, scale: float) -> Iterator[QRectF]:
    """The plot's items at `size`, set to draw shapes in place of bitmaps."""
    before, alone = plot.item.geometry(), plot.alone
    exporting = [item for item in plot.scene().items() if hasattr(item, "setExportMode")]
    try:
        plot.set_alone(True)
        _arrange(plot, area := QRectF(0, 0, size.width(), size.height()))
        for item in exporting:
            item.setExportMode(True, {"antialias": True, "resolutionScale": scale})
        yield area
    finally:
        for item in exporting:
            item.setExportMode(False)
        plot.set_alone(alone)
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
    """Item by item, each with its own clip: Qt's SVG writer never lifts one once it is set."""
    with _laid_out(plot, size, scale) as area:
        painter.scale(scale, scale)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(area, QColor(theme.current().surface))
        for item in plot.scene().items(Qt.SortOrder.AscendingOrder):
            empty = item.flags() & item.GraphicsItemFlag.ItemHasNoContents
            if item.isVisible() and item.effectiveOpacity() and not empty:
                painter.save()
                among_data = plot.box.isAncestorOf(item)
                painter.setClipRect(plot.box.sceneBoundingRect() if among_data else area)
                painter.setTransform(item.sceneTransform(), combine=True)
                item.paint(painter, QStyleOptionGraphicsItem(), plot)
                painter.restore()


def image_of(plot: Plot, size: QSize, dpi: int) -> QImage:
    """`size` is in screen pixels, of which 96 make an inch."""
    size, scale = plot.export_size(size), dpi / SCREEN_DPI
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
        size = plot.export_size(size)
        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the first that can clip
        drawing.setOutputDevice(buffer)
        drawing.setResolution(SCREEN_DPI)
        drawing.setSize(size)
        drawing.setViewBox(QRectF(0, 0, size.width(), size.height()))
        drawing.setTitle(plot.title)
        with QPainter(drawing) as painter:
            _paint(plot, painter, size, 1)
        families = f'font-family="{plot.fontInfo().family()}, sans-serif"'.encode()
        content = re.sub(rb'font-family="[^"]*"', lambda _: families, buffer.data().data())
    else:
        image_of(plot, size, dpi).save(buffer, "PNG")  # type: ignore[call-overload]
        content = bytes(buffer.data().data())
    with replacing(path) as scratch:
        scratch.write_bytes(content)
