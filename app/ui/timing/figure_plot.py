"""Draws one of the lab's figures."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from app.timing.figures import Figure, Point
from app.timing.lettering import Canvas, Text
from app.ui import theme
from app.ui.faults import contained
from app.ui.labels import tip
from app.ui.plot import Plot
from app.ui.plot_parts import SMALL

REACH = 16  # pixels from the pointer, within which a point counts as under it


def _pen(colour: str | QColor, **look: Any) -> Any:
    """Unlike pyqtgraph's usual pens, it grows with the resolution of a saved picture."""
    return pg.mkPen(colour, cosmetic=False, **look)


def hue(name: str) -> str:
    colour: str = getattr(theme.current(), name)
    return colour


class Marks(pg.GraphicsObject):
    """The limits, the spots and their names. It lies over the box, and works in its pixels."""

    def __init__(self, box: Any) -> None:
        super().__init__()
        self.setParentItem(box)
        self.setZValue(10)
        self.canvas: Canvas | None = None
        self.ringed: tuple[Point, ...] = ()
        self.rule: float | None = None  # an x to mark with an upright line
        self._box, self._font = box, theme.font(SMALL)
        self._figure: Figure | None = None
        self._texts: list[Text] | None = None
        box.sigResized.connect(self._fit)

    def set_figure(self, figure: Figure | None) -> None:
        self._figure = figure
        self._fit()

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, self.canvas.width, self.canvas.height) if self.canvas else QRectF()

    @contained
    def paint(self, painter: QPainter, *_: Any) -> None:
        if not (canvas := self.canvas):
            return
        colours = theme.current()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self.rule:
            x = canvas.figure.x.place(self.rule) * canvas.width
            painter.setPen(_pen(colours.muted, dash=[2, 3]))
            painter.drawLine(QPointF(x, 0), QPointF(x, canvas.height))
        painter.setPen(_pen(colours.muted, width=1.5))
        for start, end in canvas.lines():
            painter.drawLine(QPointF(*start), QPointF(*end))
        if self._texts is None:
            self._texts = canvas.lettering()
        for text in self._texts:
            self._write(painter, text, canvas.line)
        for spot in canvas.figure.spots:
            painter.setPen(_pen(hue(spot.hue), width=2))
            painter.setBrush(QColor(colours.surface if spot.hollow else hue(spot.hue)))
            painter.drawEllipse(QPointF(*canvas.pixel(spot.at)), 3.5, 3.5)
        for point in self.ringed:
            painter.setPen(_pen(colours.orange, width=2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(QPointF(*canvas.pixel(point)), 7.5, 7.5)

    def _write(self, painter: QPainter, text: Text, line: float) -> None:
        if text.leader:
            painter.setPen(_pen(theme.faded(hue(text.hue), 0.7)))
            painter.drawLine(*(QPointF(*end) for end in text.leader))
        painter.save()
        painter.translate(*text.at)
        painter.rotate(text.angle)
        painter.setFont(self._font)
        painter.setPen(QColor(hue("muted" if text.hue == "muted" else "text")))
        painter.drawText(
            QRectF(0, -line / 2, 2000, line), Qt.AlignmentFlag.AlignVCenter, text.words
        )
        painter.restore()

    def _fit(self, *_: Any) -> None:
        self.prepareGeometryChange()
        metrics, size = QFontMetricsF(self._font), self._box.size()
        self.canvas = self._texts = None
        if self._figure and size.width() > 1 and size.height() > 1:
            line, measure = metrics.height(), metrics.horizontalAdvance
            self.canvas = Canvas(self._figure, size.width(), size.height(), line, measure)
        self.update()


class FigurePlot(Plot):
    def __init__(self, title: str) -> None:
        super().__init__(title, log_x=True, log_y=True)
        self.header.wraps = True
        self.figure: Figure | None = None
        self.marks = Marks(self.box)
        self._curves: list[Any] = []
        self.show_note("")
        self.hovered.connect(lambda at: tip(self.viewport(), self.name_near(at)))

    def show_figure(self, figure: Figure) -> None:
        if figure == self.figure:
            return
        self._replace(figure, "")
        self.set_title(figure.title)
        self.set_labels(figure.x_label, figure.y_label)
        self.x_axis.text, self.y_axis.text = figure.x_text, figure.y_text
        x, y = ((math.log10(each.low), math.log10(each.high)) for each in (figure.x, figure.y))
        self.set_range(x, y)
        for curve in filter(lambda each: each.points, figure.curves):
            line = self.line(curve.name, hue(curve.hue), dashed=curve.dashed)
            for item in (line, self.dots("", hue(curve.hue), 6)):
                item.setData(*np.transpose(curve.points))
                self._curves.append(item)

    def twin(self) -> "FigurePlot":
        """The same picture, in the colours that are current."""
        twin = FigurePlot(self.title)
        if self.figure:
            twin.show_figure(self.figure)
            twin.rule(self.marks.rule)
        return twin

    def show_note(self, text: str) -> None:
        """No figure, and the reason."""
        self._replace(None, text)

    def ring(self, *points: Point) -> None:
        self.marks.ringed = points
        self.marks.update()

    def rule(self, x: float | None) -> None:
        """Mark where a slider stands."""
        self.marks.rule = (
            x if self.figure and x and self.figure.x.low < x < self.figure.x.high else None
        )
        self.marks.update()

    def name_near(self, at: Point | None) -> str:
        """Of the spot under the pointer. `at` is in logarithms, as signals give it."""
        if not (at and (canvas := self.marks.canvas)):
            return ""
        pointer = canvas.pixel((10 ** at[0], 10 ** at[1]))
        found = [(math.dist(canvas.pixel(s.at), pointer), s.name) for s in canvas.figure.spots]
        return min([*found, (REACH, "")])[1]

    def _replace(self, figure: Figure | None, note: str) -> None:
        for curve in self._curves:
            self.item.removeItem(curve)
        self._curves, self.figure = [], figure
        self.set_legend(())
        self.set_note(note)
        self.marks.ringed = ()
        self.marks.set_figure(figure)
        for axis in (self.x_axis, self.y_axis):
            axis.setVisible(figure is not None)
