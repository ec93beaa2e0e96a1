"""What stands round a plot's data: its header and its colour bar."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QLinearGradient, QPainter

from app.core.numerals import figure
from app.core.shading import BLANK, Scale, Shade
from app.ui import theme
from app.ui.faults import contained

Mark = Literal["line", "dashes", "dot", "cross", "box", "outline"]
SMALL = 0.9  # the size of ticks and legends, against the window's type
_MIDDLE_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def fitted(text: str, font: QFont, room: float) -> tuple[str, QFont]:
    """In smaller type if that makes it fit, and cut short only if it does not."""
    length = QFontMetricsF(font).horizontalAdvance(text)
    if length <= room:
        return text, font
    smaller = QFont(font)
    smaller.setPointSizeF(font.pointSizeF() * max(0.95 * room / length, 0.7))
    return QFontMetricsF(smaller).elidedText(text, Qt.TextElideMode.ElideRight, room), smaller


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    name: str
    colour: str = ""
    mark: Mark = "line"

    @property
    def indent(self) -> int:
        """The room for its mark. With no colour, it is words alone."""
        return 18 if self.colour else 0


class Header(pg.GraphicsWidget):
    """The title, with the legend beside or under it, so that neither covers the data."""

    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.keys: tuple[Key, ...] = ()
        self._bold, self._small = theme.font(bold=True), theme.font(SMALL)
        self._line = QFontMetricsF(self._bold).height() + 2
        self.wraps = False  # a title's bracketed end may move to a line of its own
        self._texts = "", ""  # of the title's two lines
        self._places: list[QPointF] = []  # of the keys, if there is room for them
        self._most = math.inf
        self.setMinimumWidth(0)
        self.geometryChanged.connect(self.arrange)

    def limit_height(self, most: float) -> None:
        """The legend is left out where it would need more."""
        if most != self._most:
            self._most = most
            self.arrange()

    def arrange(self) -> None:
        room, metrics = self.size().width(), QFontMetricsF(self._small)
        length = QFontMetricsF(self._bold).horizontalAdvance(self.title)
        head, bracket, rest = self.title.partition(" (")
        wrapped = self.wraps and bool(bracket) and length > room
        self._texts = (head, rest.removesuffix(")")) if wrapped else (self.title, "")
        last = self._line * wrapped  # the top of the title's last line
        widths = [metrics.horizontalAdvance(key.name) + key.indent + 12 for key in self.keys]
        x, y = room - sum(widths) + 8, 0.0
        if x < length + 16:
            x, y = 0.0, last + self._line
        self._places = []
        for width in widths:
            if x and x + width - 10 > room:
                x, y = 0.0, y + self._line
            self._places.append(QPointF(x, y))
            x += width
        if y and y + self._line + 5 > self._most:
            self._places = []
        self.setFixedHeight((y if self._places else last) + self._line + 5)
        self.update()

    @contained
    def paint(self, painter: QPainter, *_: Any) -> None:
        room, colours = self.size().width(), theme.current()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        looks = (0, self._bold, colours.text), (self._line, self._small, colours.muted)
        for whole, (top, usual, ink) in zip(self._texts, looks, strict=True):
            text, font = fitted(whole, usual, room)
            painter.setFont(font)
            painter.setPen(QColor(ink))
            painter.drawText(QRectF(0, top, room + 4, self._line), _MIDDLE_LEFT, text)
        painter.setFont(self._small)
        for key, place in zip(self.keys, self._places, strict=False):
            if key.colour:
                _draw_mark(painter, key, place + QPointF(7, self._line / 2))
            painter.setPen(QColor(colours.muted))
            area = QRectF(place.x() + key.indent, place.y(), room, self._line)
            painter.drawText(area, _MIDDLE_LEFT, key.name)


def _draw_mark(painter: QPainter, key: Key, centre: QPointF) -> None:
    dash = [1.5, 2] if key.mark == "dashes" else None
    painter.setPen(pg.mkPen(key.colour, width=2, dash=dash, cosmetic=False))
    patch = QRectF(centre.x() - 6, centre.y() - 4, 12, 8)
    if key.mark == "box":
        painter.fillRect(patch, theme.faded(key.colour, 0.4))
    elif key.mark == "outline":
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(patch)
    elif key.mark == "dot":
        painter.setBrush(QColor(key.colour))
        painter.drawEllipse(centre, 2.5, 2.5)
    else:
        for arm in (QPointF(3, 3), QPointF(3, -3)) if key.mark == "cross" else (QPointF(6, 0),):
            painter.drawLine(centre - arm, centre + arm)


class ColourBar(pg.GraphicsWidget):
    def __init__(self) -> None:
        super().__init__()
        self.needs = 0.0  # the width that holds its figures
        self._font = theme.font(SMALL)
        self._metrics = QFontMetricsF(self._font)
        self._scale: Scale = "grey"
        self._ticks: list[tuple[float, str]] = []  # each with its share of the way up
        self._inset = 0.0, 0.0
        self.visibleChanged.connect(lambda: self.setFixedWidth(self.needs * self.isVisible()))

    def set_shade(self, shade: Shade) -> None:
        digits = 2 if shade.scale == "diverging" else 3
        ticks = [(shade.share(value), figure(value, digits)) for value in shade.landmarks()]
        if (shade.scale, ticks) != (self._scale, self._ticks):
            self._scale, self._ticks = shade.scale, ticks
            width = max(self._metrics.horizontalAdvance(text) for _, text in ticks) + 19
            if not self.needs - 24 < width <= self.needs:  # steady, while the figures change
                self.needs = width
                self.setFixedWidth(width * self.isVisible())
            self.update()

    def set_inset(self, above: float, below: float) -> None:
        """Leave this much of its height empty, so that it is as tall as its picture."""
        if (above, below) != self._inset:
            self._inset = above, below
            self.update()

    def boundingRect(self) -> QRectF:
        return QRectF(self.rect())

    @contained
    def paint(self, painter: QPainter, *_: Any) -> None:
        line, colours = self._metrics.height(), theme.current()
        bar = QRectF(6, 0, 8, self.size().height() - 1)
        spare = min(max(bar.height() - 4 * line, 0) / max(sum(self._inset), 1), 1)
        bar.adjust(0, spare * self._inset[0], 0, -spare * self._inset[1])
        table = theme.colour_table(self._scale)
        gradient = QLinearGradient(bar.bottomLeft(), bar.topLeft())
        for stop in range(9):
            gradient.setColorAt(stop / 8, QColor(*table[stop * (BLANK - 1) // 8].tolist()))
        painter.setPen(QColor(colours.border))
        painter.setBrush(gradient)
        painter.drawRect(bar)
        painter.setFont(self._font)
        painter.setPen(QColor(colours.muted))
        tops: list[float] = []
        for share, text in self._ticks:
            middle = bar.bottom() - share * bar.height()
            top = min(max(middle - line / 2, bar.top() - 2), bar.bottom() + 2 - line)
            if all(abs(top - other) >= line for other in tops):
                tops.append(top)
                painter.drawText(QRectF(18, top, 200, line), _MIDDLE_LEFT, text)
