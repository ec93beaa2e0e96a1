"""What is drawn over a heatmap's cells: their numbers, and the highlights."""

import math
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from app.core.numerals import figure
from app.core.packing import Array
from app.core.shading import Region, Shade
from app.ui import theme
from app.ui.faults import contained
from app.ui.plot_items import in_pixels
from app.ui.plot_parts import SMALL

MARK = "mark"  # the name of the layer on top
LEAST_MARK = 8  # pixels along a side
MANY = 64  # regions, past which their outlines are thin
LEAST_POINTS = 5.6  # the smallest type for a cell's number
MOST_GROWTH = 2.5  # of the numbers in large cells
_CENTRED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip


class Layer(NamedTuple):
    regions: tuple[Region, ...]
    colour: str
    tint: float  # the opacity of its filling
    halo: bool  # its outline lies on white, so that it shows on any colour


def area_of(region: Region) -> QRectF:
    """A cell is centred on its index."""
    size = region.right - region.left, region.bottom - region.top
    return QRectF(region.left - 0.5, region.top - 0.5, *size)


class Overlay(pg.GraphicsObject):
    def __init__(self) -> None:
        super().__init__()
        self.layers: dict[str, Layer] = {}
        self._shade: Shade | None = None
        self._texts: dict[int, tuple[list[str], float]] = {}  # of the shade, by their digits
        self._area = QRectF()
        metrics = QFontMetricsF(theme.font(SMALL))
        self._digit, self._line = metrics.horizontalAdvance("0"), metrics.height()
        self._least = min(LEAST_POINTS / theme.font(SMALL).pointSizeF(), 0.7)  # of their usual size

    def set_shade(self, shade: Shade) -> None:
        self.prepareGeometryChange()
        (rows, columns), self._shade, self._texts = shade.shape, shade, {}
        self._area = area_of(Region(-rows, -columns, 2 * rows, 2 * columns))  # with any padding
        self.update()

    def set_layer(self, name: str, layer: Layer) -> None:
        if layer != self.layers.get(name):
            self.layers[name] = layer
            self.update()

    def boundingRect(self) -> QRectF:
        return self._area

    @contained
    def paint(self, painter: QPainter, *_: Any) -> None:
        if not (shade := self._shade):
            return
        scene = in_pixels(painter, self)
        area = scene.mapRect(area_of(shade.region))
        if not self._paint_numbers(painter, shade, area) and shade.zero:
            painter.setFont(theme.font())
            painter.setPen(next(ink for ink, on in _inks(shade, shade.levels.flat[0]) if on))
            # Off the middle, where a mark often rests.
            area.setHeight(max(area.height() * 0.7, min(area.height(), 4 * self._line)))
            painter.drawText(area, _CENTRED | Qt.TextFlag.TextWordWrap, "all zero")
        for name in sorted(self.layers, key=lambda name: name == MARK):
            regions, colour, tint, halo = self.layers[name]
            areas = [scene.mapRect(area_of(region)) for region in regions]
            painter.setBrush(Qt.BrushStyle.NoBrush)
            if halo and len(areas) < MANY:
                areas = [_visible(area) for area in areas] if len(areas) == 1 else areas
                _outline(painter, areas, theme.LIGHT.surface, 4)
            if tint:
                painter.setBrush(theme.faded(colour, tint))
            _outline(painter, areas, colour, 2 if len(areas) < MANY else 1)

    def _paint_numbers(self, painter: QPainter, shade: Shade, area: QRectF) -> bool:
        """False if there is no room for them."""
        if shade.numbers is None:
            return False
        rows, columns = shade.numbers.shape
        width, height = area.width() / columns, area.height() / rows
        if height < 1.15 * self._least * self._line or width < 3.5 * self._least * self._digit:
            return False
        fitting = width / self._digit - 1.1 * self._least
        for digits in (3, 2, 0):
            if digits not in self._texts:
                self._texts[digits] = spelled(shade.numbers, digits)
            texts, longest = self._texts[digits]
            if longest <= fitting:
                break
        most = min(fitting / max(longest, 1), height / (self._line - 2))  # against the usual size
        if most < self._least:
            return False
        roomy = min(min(width, height) / (2.8 * self._line), 0.85 * most, MOST_GROWTH)
        growth = min(max(roomy, 1), most)
        painter.setFont(theme.font(SMALL * math.floor(20 * growth) / 20))
        left, top = area.left(), area.top()
        for ink, cells in _inks(shade, shade.levels):
            painter.setPen(ink)
            for row, column in np.argwhere(cells).tolist():
                cell = QRectF(left + column * width, top + row * height, width, height)
                painter.drawText(cell, _CENTRED, texts[row * columns + column])
        return True


def _inks(shade: Shade, levels: Any) -> tuple[tuple[QColor, Array], ...]:
    """Dark and light ink, each with the cells that it can be read on."""
    light = theme.colour_table(shade.scale)[levels] @ (0.3, 0.59, 0.11) > 135
    return (QColor("#10151c"), light), (QColor("#ffffff"), ~light)


def _outline(painter: QPainter, areas: list[QRectF], colour: str, width: int) -> None:
    if areas:
        pen = pg.mkPen(colour, width=width, cosmetic=False)
        pen.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
        painter.setPen(pen)
        painter.drawRects(areas)


def _visible(area: QRectF) -> QRectF:
    across, down = (max(LEAST_MARK - side, 2) / 2 for side in (area.width(), area.height()))
    return area.adjusted(-across, -down, across, down)


def spelled(numbers: Array, digits: int) -> tuple[list[str], float]:
    """The cells' texts, and the width of the longest. With no digits, all round as the largest."""
    if not digits:
        largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0) or 1
        unit = 10.0 ** max(math.ceil(math.log10(largest)) - 2, -300)
        unit = min(unit, 1) if largest < 1e6 else unit  # a 7 shown as 10 would be no shorter
        numbers = np.where(np.abs(numbers) < 10 * unit, np.rint(numbers / unit) * unit, numbers)
    values = numbers.ravel().tolist()
    texts = {value: figure(value, digits or 2) for value in set(values) if not math.isnan(value)}
    return [texts.get(value, "") for value in values], max(map(_length, texts.values()), default=0)


def _length(text: str) -> float:
    """In widths of a digit."""
    return len(text) - 0.5 * ("." in text or "," in text) + 0.3 * ("−" in text)
