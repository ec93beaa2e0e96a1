"""A plot's axis. pyqtgraph's own sets its title as a rich-text document, which is slow."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from app.core.numerals import figure, superscript
from app.ui import theme
from app.ui.faults import contained
from app.ui.plot_parts import SMALL, fitted

Tick = tuple[float, str]
Drawing = tuple[list[QLineF], list[tuple[QPointF, str]]]  # lines, and texts with their places
MOST_TICKS = 12
LONGEST_NAME = 16


class Axis(pg.GraphicsWidget):
    """Round, sparse ticks for one side of `box`. On a log axis, the box holds logarithms."""

    def __init__(self, box: Any, *, upright: bool, log: bool) -> None:
        super().__init__()
        self.text: Callable[[float], str] | None = None  # spells a tick's value
        self.cells: int | None = None  # of a heatmap, whose indices are then the only ticks
        self.whole = False  # ticks lie on whole numbers
        self.title = ""
        self._box, self._upright, self._log = box, upright, log
        self._names: tuple[str, ...] = ()
        self._given: Sequence[Tick] = ()
        self._font = theme.font(SMALL)
        self._metrics = QFontMetricsF(self._font)
        self.line = self._metrics.height()
        self._inks = QColor(theme.current().border), QColor(theme.current().muted)
        self._drawing: Drawing | None = None
        self._text_width, self._most = 20.0, math.inf
        self.set_title("")
        (box.sigYRangeChanged if upright else box.sigXRangeChanged).connect(self._refresh)
        self.geometryChanged.connect(self._refresh)
        self.visibleChanged.connect(self._take_room)

    def set_title(self, title: str) -> None:
        self.title = title
        self._take_room()
        self._refresh()

    def set_names(self, names: Sequence[str]) -> None:
        """Name the whole numbers from 0, in place of figures."""
        if tuple(names) != self._names:
            self._names = tuple(names)
            self._refresh()

    def set_ticks(self, ticks: Sequence[Tick]) -> None:
        """These, in place of round values. With none, the axis chooses again."""
        self._given = ticks
        self._refresh()

    def _refresh(self, *_: Any) -> None:
        self._drawing = None
        self.update()

    def limit_height(self, most: float) -> None:
        """Of a level axis. It leaves out what does not fit."""
        if most != self._most:
            self._most = most
            self._take_room()

    @property
    def tick_room(self) -> float:
        return self._text_width + 6 if self._upright else self.line + 5

    @property
    def shows_ticks(self) -> bool:
        return self.tick_room <= self._most

    @property
    def shows_title(self) -> bool:
        tall_enough = not self._upright or self.size().height() >= 3 * self.line
        return bool(self.title) and tall_enough and self.tick_room + self.line <= self._most

    def _take_room(self) -> None:
        titled = bool(self.title) if self._upright else self.shows_title
        room = self.tick_room * self.shows_ticks + self.line * titled
        (self.setFixedWidth if self._upright else self.setFixedHeight)(room * self.isVisible())

    def boundingRect(self) -> QRectF:
        return QRectF(self.rect().adjusted(-10, -self.line, 10, self.line))

    @contained
    def paint(self, painter: QPainter, *_: Any) -> None:
        lines, texts = self._drawing = self._drawing or self._drawn()
        painter.setPen(self._inks[0])
        painter.drawLines(lines)
        painter.setPen(self._inks[1])
        painter.setFont(self._font)
        for place, text in texts if self.shows_ticks else ():
            painter.drawText(place, text)
        if not self.shows_title:
            return
        width, height = self.size().toTuple()
        room = (height if self._upright else width) + self.line
        title, font = fitted(self.title, self._font, max(room, 40))
        painter.setFont(font)
        half = QFontMetricsF(font).horizontalAdvance(title) / 2
        if self._upright:
            painter.rotate(-90)
            painter.drawText(QPointF(-height / 2 - half, self._metrics.ascent() - 2), title)
            painter.rotate(90)
        else:
            painter.drawText(QPointF(width / 2 - half, height - self._metrics.descent()), title)

    def _drawn(self) -> Drawing:
        (low, high), (width, height) = self._range(), self.size().toTuple()
        ticks = [((value - low) / (high - low), text) for value, text in self.ticks()]
        lines, texts = (self._down if self._upright else self._across)(ticks, width, height)
        edge = QLineF(width - 1, 0, width - 1, height) if self._upright else QLineF(0, 0, width, 0)
        return lines + [edge] * (self.cells is None), texts

    def _across(self, ticks: list[Tick], width: float, height: float) -> Drawing:
        texts, taken = [], -math.inf
        for share, text in ticks:
            length = self._metrics.horizontalAdvance(text)
            left = min(max(width * share - length / 2, -9), width + 7 - length)
            if left < taken:
                return self._across(ticks[::2], width, height)
            texts.append((QPointF(left, 4 + self._metrics.ascent()), text))
            taken = left + length + 5
        return [QLineF(width * share, 0, width * share, 3) for share, _ in ticks], texts

    def _down(self, ticks: list[Tick], width: float, height: float) -> Drawing:
        if any(height * (b[0] - a[0]) < 0.8 * self.line for a, b in pairwise(ticks)):
            return self._down(ticks[::2], width, height)
        lines, texts, widest = [], [], 0.0
        for share, text in ticks:
            y = height * (share if self._box.yInverted() else 1 - share)
            widest = max(widest, length := self._metrics.horizontalAdvance(text))
            lines.append(QLineF(width - 4, y, width - 1, y))
            texts.append((QPointF(width - 7 - length, y + self.line * 0.3), text))
        if not self._text_width - 16 < widest + 3 <= self._text_width:
            self._text_width = widest + 5  # steady, as each change lays the plot out again
            self._take_room()
            self.getViewWidget().viewport().update()  # this painting may stick out of the old width
        return lines, texts

    def _range(self) -> tuple[float, float]:
        low, high = self._box.viewRange()[self._upright]
        return low, high

    def ticks(self) -> list[Tick]:
        """Those in sight."""
        low, high = self._range()
        if not 0 < high - low < math.inf:
            return []
        if self._given:
            return [(value, text) for value, text in self._given if low < value < high]
        pixel = (high - low) / max(self.size().toTuple()[self._upright], 1)
        if self.cells is not None:
            low, high = max(low, 0), min(high, self.cells - 1)
        if self._upright:
            lines = 2.0
        else:
            lines = 0.6 * len(f"{high:,.0f}") + 1.2 if self.whole else 3 if self._log else 4.5
        least = max(min(lines * self.line * pixel, (high - low) / 2.5), (high - low) / MOST_TICKS)
        if self._log:
            return self._log_ticks(low, high, least)
        if least <= 0 or (self._names and self._upright and self.line * pixel < 1):
            least = 1  # there is one cell, or room for every name
        values = _round_values(low, high, least, whole=self.whole)
        if self._names:
            named = ((at, self._names[int(at)]) for at in values if at < len(self._names))
            return [(at, _cut(name)) for at, name in named]
        return list(zip(values, self._spelled(values, least), strict=True))

    def _log_ticks(self, low: float, high: float, least: float) -> list[Tick]:
        if high - low <= 0.7:
            step = least * math.log(10) * 10**high  # ticks crowd most at the top
            values = _round_values(10**low, 10**high, step)
            return list(zip(map(math.log10, values), self._spelled(values, step), strict=True))
        if least < 0.35 or high - low < 2:
            decades = range(math.floor(low), math.ceil(high))
            places = [decade + math.log10(step) for decade in decades for step in (1, 2, 5)]
            places = [place for place in places if low <= place <= high]
            places = places[:: math.ceil(least / 0.35)]
        else:
            places = _round_values(low, high, least, whole=True)
            if not self.text and max(map(abs, places), default=0) > 4:
                return [(place, f"10{superscript(int(place))}") for place in places]
        return [(place, (self.text or figure)(10.0 ** min(place, 308))) for place in places]

    def _spelled(self, values: Sequence[float], step: float) -> list[str]:
        largest = max(map(abs, values), default=0) or 1
        digits = min(max(math.ceil(math.log10(largest / step)) + 1, 3), 15)
        return [self.text(value) if self.text else figure(value, digits) for value in values]


def _cut(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def _round_values(low: float, high: float, least: float, *, whole: bool = False) -> list[float]:
    """Multiples of 1, 2 or 5: `least` or more apart, unless that would leave only one."""
    power = 10.0 ** math.floor(math.log10(least))
    steps = [power * factor for factor in (10, 5, 2, 1, 0.5)]
    first = max(index for index, step in enumerate(steps) if step >= least * 0.999)
    for step in (max(step, 1) if whole else step for step in steps[first:]):
        values = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        if len(values) > 1:
            break
    return values
