"""The pieces round a plot's data: its header, axes and colour bar."""

import html
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QLinearGradient, QPainter
from PySide6.QtWidgets import QGraphicsGridLayout

from app.core.shading import BLANK, Scale
from app.ui import theme

Mark = Literal["line", "dashes", "dot", "cross", "box"]
SMALL = 0.9  # the size of ticks and legends, against the window's type
_MIDDLE_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def number_text(value: float, digits: int = 3) -> str:
    """A short figure for a tick or a cell."""
    if 10**digits <= abs(value) < 1e6:
        return f"{value:,.0f}".replace("-", "−")
    text = f"{value + 0.0:.{digits}g}".replace("e+0", "e").replace("e+", "e")
    return text.replace("e-0", "e-").replace("-", "−")


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    name: str
    colour: str
    mark: Mark = "line"


class Header(pg.GraphicsWidget):
    """The title, with the legend beside or under it, so that neither covers the data."""

    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.keys: tuple[Key, ...] = ()
        self._bold, self._small = theme.font(bold=True), theme.font(SMALL)
        self._line = QFontMetricsF(self._bold).height() + 2
        self._places: list[QPointF] = []
        self.setMinimumWidth(0)
        self.geometryChanged.connect(self.arrange)

    def arrange(self) -> None:
        room, metrics = self.size().width(), QFontMetricsF(self._small)
        widths = [metrics.horizontalAdvance(key.name) + 30 for key in self.keys]
        x, y = room - sum(widths) + 8, 0.0
        if x < QFontMetricsF(self._bold).horizontalAdvance(self.title) + 16:
            x, y = 0.0, self._line
        self._places = []
        for width in widths:
            if x and x + width - 10 > room:
                x, y = 0.0, y + self._line
            self._places.append(QPointF(x, y))
            x += width
        self.setFixedHeight((y if widths else 0) + self._line + 3)
        self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        room, colours = self.size().width(), theme.current()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self._bold)
        painter.setPen(QColor(colours.text))
        title = QFontMetricsF(self._bold).elidedText(self.title, Qt.TextElideMode.ElideRight, room)
        painter.drawText(QRectF(0, 0, room + 4, self._line), _MIDDLE_LEFT, title)
        painter.setFont(self._small)
        for key, place in zip(self.keys, self._places, strict=True):
            _draw_mark(painter, key, place + QPointF(7, self._line / 2))
            painter.setPen(QColor(colours.muted))
            area = QRectF(place.x() + 18, place.y(), room, self._line)
            painter.drawText(area, _MIDDLE_LEFT, key.name)


def _draw_mark(painter: QPainter, key: Key, centre: QPointF) -> None:
    dash = [1.5, 2] if key.mark == "dashes" else None
    painter.setPen(pg.mkPen(key.colour, width=2, dash=dash, cosmetic=False))
    if key.mark == "box":
        painter.fillRect(
            QRectF(centre.x() - 6, centre.y() - 4, 12, 8), theme.faded(key.colour, 0.4)
        )
    elif key.mark == "dot":
        painter.setBrush(QColor(key.colour))
        painter.drawEllipse(centre, 2.5, 2.5)
    else:
        for arm in (QPointF(3, 3), QPointF(3, -3)) if key.mark == "cross" else (QPointF(6, 0),):
            painter.drawLine(centre - arm, centre + arm)


class Axis(pg.AxisItem):
    """Round, sparse ticks. `text` may spell them, and `whole` keeps them to whole numbers."""

    picture: bool | None
    textWidth: float

    def __init__(self, orientation: str) -> None:
        self.text: Callable[[float], str] | None = None
        self.whole = False
        self.bounds = -math.inf, math.inf  # no tick lies outside them
        self._names: tuple[str, ...] = ()
        self._font = theme.font(SMALL)
        self._metrics = QFontMetricsF(self._font)
        self._line = self._metrics.height()
        self._title = self._shown_title = ""
        super().__init__(orientation, maxTickLength=3)
        colours = theme.current()
        self.enableAutoSIPrefix(False)
        self.setTextPen(colours.muted)
        self.setStyle(hideOverlappingLabels=10)  # how far a tick's text may stick out
        self._inks = QColor(colours.border), QColor(colours.muted)
        self._ticks: tuple[list[QLineF], list[tuple[QPointF, str]]] = [], []
        self.label.setFont(self._font)
        self.textWidth = 20

    def set_label(self, text: str) -> None:
        self._title = text
        self.resizeEvent()  # which also centres it
        if self.orientation == "bottom":
            self.setHeight(self._line * (2 if text else 1) + 5)

    def resizeEvent(self, ev: Any = None) -> None:
        self._fit_title()
        super().resizeEvent(ev)

    def _fit_title(self) -> None:
        size = self.size()
        room = (size.height() if self.orientation == "left" else size.width()) + self._line
        shown = self._metrics.elidedText(self._title, Qt.TextElideMode.ElideRight, max(room, 40))
        if shown != self._shown_title:
            self._shown_title = shown
            self.setLabel(html.escape(shown))

    def set_names(self, names: Sequence[str]) -> None:
        """Name the whole numbers from 0, in place of figures."""
        if tuple(names) != self._names:
            self._names, self.picture = tuple(names), None
            self.update()

    def setRange(self, mn: float, mx: float) -> None:
        if [mn, mx] != getattr(self, "range", None):
            self.range, self.picture = [mn, mx], None
            self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        if self.picture is None:  # pyqtgraph's sign that the ticks are stale
            self._ticks, self.picture = self._place_ticks(), True
        lines, texts = self._ticks
        painter.setPen(self._inks[0])
        painter.drawLines(lines)
        painter.setPen(self._inks[1])
        painter.setFont(self._font)
        for place, text in texts:
            painter.drawText(place, text)

    def ticks(self) -> list[tuple[float, str]]:
        """Those in sight: from `setTicks`, or else at round values."""
        low, high = sorted(self.range)
        if self._tickLevels:
            return [(value, text) for value, text in self._tickLevels[0] if low < value < high]
        size = self.size().height() if self.orientation == "left" else self.size().width()
        return [
            tick
            for spacing, values in self.tickValues(low, high, size)
            for tick in zip(values, self.tickStrings(values, 1, spacing), strict=True)
        ]

    def _place_ticks(self) -> tuple[list[QLineF], list[tuple[QPointF, str]]]:
        upright, (first, last) = self.orientation == "left", self.range
        width, height = self.size().toTuple()
        lines = [QLineF(width - 1, 0, width - 1, height) if upright else QLineF(0, 0, width, 0)]
        texts, widest, taken = [], 0.0, -math.inf
        for value, text in self.ticks():
            share, length = (
                (value - first) / (last - first),
                self._metrics.horizontalAdvance(text),
            )
            if upright:
                y, widest = height * (1 - share), max(widest, length)
                lines.append(QLineF(width - 4, y, width - 1, y))
                base = max(y + self._line * 0.3, self._line * 0.55)  # clear of the legend
                texts.append((QPointF(width - 7 - length, base), text))
            else:
                x = width * share
                lines.append(QLineF(x, 0, x, 3))
                left = min(max(x - length / 2, -9), width + 8 - length)
                if left > taken:
                    texts.append((QPointF(left, 4 + self._metrics.ascent()), text))
                    taken = left + length + 5
        if upright and not self.textWidth - 16 < widest + 3 <= self.textWidth:
            self.textWidth = widest + 5  # steady, as each change lays the plot out again
            self._updateWidth()
            self.getViewWidget().viewport().update()  # this painting may stick out of the old width
        return lines, texts

    def tickValues(self, minVal: float, maxVal: float, size: float) -> list[Any]:
        low, high = sorted((minVal, maxVal))
        if not 0 < high - low < math.inf:
            return []
        across = max(3, 0.7 * len(f"{high:,.0f}")) if self.whole else 4.5
        room = self._line * (2 if self.orientation == "left" else across)
        least = (high - low) / max(size / room, 2.5)
        if self._names:
            every = math.ceil(least * (0.45 if self.orientation == "left" else 2.2))
            return [(every, [n for n in range(0, len(self._names), every) if low <= n <= high])]
        if self.logMode and least < 0.5 and high - low > 0.7:
            decades = range(math.floor(low), math.ceil(high))
            places = [decade + math.log10(step) for decade in decades for step in (1, 2, 5)]
            return [(1, [place for place in places if low <= place <= high])]
        if self.logMode and high - low <= 0.7:
            return [
                (1, [math.log10(v) for v in _round_values(10**low, 10**high, least * 10**high)])
            ]
        least = max(least, 1) if self.whole or self.logMode else least
        return [(least, _round_values(max(low, self.bounds[0]), min(high, self.bounds[1]), least))]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self._names:
            names = (self._names[int(value)] for value in values)
            return [name if len(name) <= 14 else f"{name[:13]}…" for name in names]
        numbers = [10.0 ** min(value, 308) for value in values] if self.logMode else values
        if self.text:
            return [self.text(number) for number in numbers]
        largest = max(map(abs, numbers), default=0) or 1
        digits = 3 if self.logMode else max(math.ceil(math.log10(largest / spacing)) + 1, 3)
        return [number_text(number, min(digits, 15)) for number in numbers]


def _round_values(low: float, high: float, least: float) -> list[float]:
    """The multiples in range of the first step of 1, 2 or 5 that is `least` or more."""
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


class Board(pg.GraphicsWidget):
    """Lays a plot out. pyqtgraph's PlotItem would also build a large menu, at 20 ms a plot."""

    def __init__(
        self, header: Header, box: Any, x_axis: Axis, y_axis: Axis, logs: tuple[bool, bool]
    ) -> None:
        super().__init__()
        self._box, self._logs, self._axes = box, logs, {"bottom": x_axis, "left": y_axis}
        self.layout = QGraphicsGridLayout(self)
        self.layout.setContentsMargins(8, 5, 10, 4)
        self.layout.setSpacing(0)
        self.layout.addItem(header, 0, 0, 1, 3)
        self.layout.addItem(y_axis, 2, 0)
        self.layout.addItem(box, 2, 1)  # a colour bar may stand on its right
        self.layout.addItem(x_axis, 3, 1)
        self.layout.setRowStretchFactor(2, 1)
        self.layout.setColumnStretchFactor(1, 1)
        for axis, log in zip((x_axis, y_axis), logs, strict=True):
            axis.logMode = log
            axis.linkToView(box)

    def addItem(self, item: Any, ignoreBounds: bool = False) -> None:
        if any(self._logs) and hasattr(item, "setLogMode"):
            item.setLogMode(*self._logs)
        self._box.addItem(item, ignoreBounds)

    def removeItem(self, item: Any) -> None:
        self._box.removeItem(item)

    def hideAxis(self, side: str) -> None:
        self._axes[side].hide()


class ColourBar(pg.GraphicsWidget):
    def __init__(self) -> None:
        super().__init__()
        self._font = theme.font(SMALL)
        self._scale: Scale = "grey"
        self.texts: tuple[str, ...] = ()  # from the top down
        self._width = 0.0

    def set_range(self, scale: Scale, low: float, high: float) -> None:
        values = (high, 0.0, low) if low == -high else (high, low)
        texts = tuple(number_text(value, 2 if scale == "diverging" else 3) for value in values)
        if (scale, texts) != (self._scale, self.texts):
            self._scale, self.texts = scale, texts
            width = max(map(QFontMetricsF(self._font).horizontalAdvance, texts)) + 18
            if not self._width - 24 < width <= self._width:  # steady, while the figures change
                self._width = width
                self.setFixedWidth(width)
            self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        if not self.texts:
            return
        height, table = self.size().height(), theme.colour_table(self._scale)
        gradient = QLinearGradient(0, height, 0, 0)
        for stop in range(9):
            gradient.setColorAt(stop / 8, QColor(*table[stop * (BLANK - 1) // 8].tolist()))
        painter.fillRect(QRectF(6, 0, 8, height), gradient)
        painter.setFont(self._font)
        painter.setPen(QColor(theme.current().muted))
        line = QFontMetricsF(self._font).height()
        for index, text in enumerate(self.texts):
            top = (height - line) * index / (len(self.texts) - 1)
            painter.drawText(QRectF(17, top, 200, line), _MIDDLE_LEFT, text)
