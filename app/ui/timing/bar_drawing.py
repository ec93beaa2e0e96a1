"""Totals as bars on a log axis, each with its figure, and its split as a strip beside it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from app.core.measurement import Measurement
from app.core.wording import time_text
from app.timing.chart import DEVICE_HUES, PART_HUES, LogScale, drawable, shares, total_text
from app.ui import theme
from app.ui.faults import contained
from app.ui.timing.figure_plot import hue
from app.ui.timing.rows import Group, Row

LEFT, RIGHT, CENTRE = (
    Qt.AlignmentFlag.AlignLeft,
    Qt.AlignmentFlag.AlignRight,
    Qt.AlignmentFlag.AlignHCenter,
)
OLD_OPACITY = 0.4
SHORT_PARTS = "up", "compute", "other", "down"  # the strip's legend, where room is short


def write(
    painter: QPainter, area: QRectF, text: str, font: QFont, colour: str, side: Qt.AlignmentFlag
) -> None:
    painter.setFont(font)
    painter.setPen(QColor(colour))
    text = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideRight, area.width() + 1)
    painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, text)


@dataclass(frozen=True)
class Columns:
    """The left edge of each. One that there is no room for has no width."""

    device: float
    name: float
    bar: float
    bar_end: float  # of the axis; the longest bar's figure comes after it
    strip: float
    compute: float
    one_off: float
    end: float


class BarDrawing(pg.GraphicsWidget):
    def __init__(self) -> None:
        super().__init__()
        self.groups: Sequence[Group] = ()
        self.detailed = False  # a bar's note gets a line under it
        self.split = True  # the totals have parts
        self.alone = False  # with no panel round it, to give a recording's verdict
        self.picked: int | None = None
        self._fonts = theme.font(), theme.font(bold=True), theme.font(0.88)
        self._line = QFontMetricsF(self._fonts[0]).height()

    @property
    def rows(self) -> list[Row]:
        return [row for group in self.groups for row in group.rows]

    def height_at(self, spacing: float, *, every_note: bool = True) -> int:
        """With rows of `spacing` lines of type."""
        rows = len(self.rows) * (self._line * spacing + 1)
        return math.ceil(self._fixed_height(every_note) + rows)

    def _has_room(self) -> bool:
        return bool(self.height() >= self.height_at(1))

    def _note_height(self, row: Row, every_note: bool) -> float:
        """Where room is short, only a loss of precision is worth a line."""
        wanted = row.timed and row.note and (every_note or row.timed.reduced)
        return self._line * 0.9 if self.detailed and wanted else 0

    @property
    def _captions_above(self) -> bool:
        """A machine's name stands beside its rows only while they are folded in the panel."""
        return (self.detailed or self.alone) and len(self.groups) > 1

    def _caption_height(self, group: Group) -> float:
        lines = 2 if self.alone and group.verdict else 1
        return lines * self._line + 2 if self._captions_above else 0

    def _fixed_height(self, every_note: bool) -> float:
        between = sum(self._caption_height(group) + 5 for group in self.groups)
        notes = sum(self._note_height(row, every_note) for row in self.rows)
        return self._line - 2 + between + notes

    def row_areas(self) -> list[QRectF]:
        every_note = self._has_room()
        spare = (self.height() - self._fixed_height(every_note)) / max(len(self.rows), 1)
        most = self._line * 1.6 if self.detailed else max(self._line * 2.3, self.height() / 5)
        pitch = max(self._line + 1, min(spare, most))
        areas, top = [], self._line + 2
        for group in self.groups:
            top += self._caption_height(group)
            for row in group.rows:
                areas.append(
                    QRectF(0, top, self.width(), pitch + self._note_height(row, every_note))
                )
                top = areas[-1].bottom()
            top += 5
        return areas

    def _columns(self) -> Columns:
        _, bold, small = (QFontMetricsF(font).horizontalAdvance for font in self._fonts)
        width, em = self.width() - 4, self._line
        captions = [max(small(each.title), small(each.machine)) for each in self.groups]
        beside = len(captions) > 1 and not self._captions_above
        device = 4 + (min(max(captions) + em, width * 0.22) if beside else 0)
        name = device + small("GPU") + em * 0.7
        names = max((bold(row.using) for row in self.rows), default=0)
        bar = name + min(max(names, 6 * em), width * 0.25) + em
        room, figure = width - bar, small("one-off cost") + em * 0.6
        one_off = width - (figure if self.detailed and room > 44 * em else 0)
        compute = one_off - (figure if room > 30 * em else 0)
        legend = sum(small(part) + em * 1.15 for part in PART_HUES)
        strip = compute - min(legend, room * 0.3)
        if not self.split:
            strip = compute = one_off = width
        bar_end = strip - bold("≈ 88.8 ms") - em
        return Columns(device, name, bar, bar_end, strip, compute, one_off, width)

    @contained
    def paint(self, painter: QPainter, *_: Any) -> None:
        if not self.rows:
            return
        columns, areas = self._columns(), self.row_areas()
        scale = LogScale.decades(row.timed.total_s for row in self.rows if row.timed)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self.picked is not None:
            painter.fillRect(areas[self.picked], theme.faded(theme.current().blue, 0.09))
        if any(row.timed for row in self.rows):
            legend = self._paint_headings(painter, columns) if self.split else columns.end
            self._paint_axis(painter, columns, scale, areas, legend)
        places = iter(areas)
        for group in self.groups:
            its_areas = [next(places) for _ in group.rows]
            if len(self.groups) > 1:
                self._paint_caption(
                    painter, columns, group, its_areas[0].top() - self._caption_height(group)
                )
            for index, (row, area) in enumerate(zip(group.rows, its_areas, strict=True)):
                area = area.adjusted(0, 0, 0, -self._note_height(row, self._has_room()))
                first = not index or group.rows[index - 1].device != row.device
                self._paint_name(painter, columns, row, area, first)
                painter.setOpacity(OLD_OPACITY if row.old else 1)
                self._paint_row(painter, columns, scale, row, area, group.recorded)
                painter.setOpacity(1)

    def _paint_axis(
        self,
        painter: QPainter,
        columns: Columns,
        scale: LogScale,
        areas: Sequence[QRectF],
        legend: float,
    ) -> None:
        colours, small, span = theme.current(), self._fonts[2], columns.bar_end - columns.bar
        heading = QRectF(columns.device, 0, columns.bar - columns.device - self._line, self._line)
        write(painter, heading, "total, log scale", small, colours.muted, LEFT)
        for tick in scale.powers(int(span / self._line / 3.2)):
            x = round(columns.bar + span * scale.place(tick)) + 0.5
            painter.setPen(theme.faded(colours.border, 0.7))
            for row in areas:  # and not through the machines' names between them
                painter.drawLine(QPointF(x, row.top()), QPointF(x, row.bottom() - 1))
            half = QFontMetricsF(small).horizontalAdvance(text := time_text(tick)) / 2
            area = QRectF(min(x - half, legend - self._line - 2 * half), 0, 2 * half, self._line)
            write(painter, area, text, small, colours.muted, CENTRE)

    def _paint_headings(self, painter: QPainter, columns: Columns) -> float:
        """Returns the legend's left edge."""
        small, muted, em = self._fonts[2], theme.current().muted, self._line
        left = columns.bar_end + 1.5 * em
        for names in (tuple(PART_HUES), SHORT_PARTS):
            widths = [QFontMetricsF(small).horizontalAdvance(name) + em * 1.15 for name in names]
            if sum(widths) <= columns.compute - left:
                break
        squeeze = min((columns.compute - left) / sum(widths), 1)
        x = left = columns.compute - squeeze * sum(widths)
        for name, colour, width in zip(names, PART_HUES.values(), widths, strict=True):
            painter.fillRect(QRectF(x, em * 0.27, em * 0.48, em * 0.48), QColor(hue(colour)))
            area = QRectF(x + em * 0.68, 0, width * squeeze - em * 0.8, em)
            write(painter, area, name, small, muted, LEFT)
            x += width * squeeze
        self._paint_figures(painter, columns, QRectF(0, 0, 0, em), ("compute", "one-off cost"))
        return left

    def _paint_figures(
        self, painter: QPainter, columns: Columns, area: QRectF, texts: Sequence[str]
    ) -> None:
        edges = columns.compute, columns.one_off, columns.end
        for text, left, right in zip(texts, edges, edges[1:], strict=False):
            if right > left:
                cell = QRectF(left, area.top(), right - left, area.height())
                write(painter, cell, text, self._fonts[2], theme.current().muted, RIGHT)

    def _paint_caption(self, painter: QPainter, columns: Columns, group: Group, top: float) -> None:
        colours, small = theme.current(), self._fonts[2]
        if group is not self.groups[0]:
            painter.setPen(QColor(colours.border))
            painter.drawLine(QPointF(0, round(top) - 2.5), QPointF(self.width(), round(top) - 2.5))
        bold = theme.font(0.88, bold=True)
        width = self.width() if self._captions_above else columns.device - 12
        area = QRectF(4, top + 2, width, self._line)
        write(painter, area, group.title, bold, colours.text, LEFT)
        if self.alone:
            write(painter, area.translated(0, self._line), group.verdict, small, colours.text, LEFT)
        if self._captions_above:
            area.setLeft(QFontMetricsF(bold).horizontalAdvance(group.title) + self._line)
        else:
            area.translate(0, self._line - 1)
        write(painter, area, group.machine, small, colours.muted, LEFT)

    def _paint_name(
        self, painter: QPainter, columns: Columns, row: Row, area: QRectF, first: bool
    ) -> None:
        colours = theme.current()
        if first:
            cell = QRectF(columns.device, area.top(), columns.name - columns.device, area.height())
            tag, colour = row.device.upper(), hue(DEVICE_HUES[row.device])
            write(painter, cell, tag, theme.font(0.88, bold=True), colour, LEFT)
        cell = QRectF(columns.name, area.top(), columns.bar - columns.name - 6, area.height())
        colour = colours.text if row.timed and not row.old else colours.muted
        write(painter, cell, row.using, self._fonts[row.best], colour, LEFT)

    def _paint_row(
        self,
        painter: QPainter,
        columns: Columns,
        scale: LogScale,
        row: Row,
        area: QRectF,
        recorded: bool,
    ) -> None:
        colours, small = theme.current(), self._fonts[2]
        words = QRectF(columns.bar + 5, area.top(), columns.end - columns.bar - 5, area.height())
        if not (result := row.timed):
            colour = colours.red if row.wrong else colours.muted
            write(painter, words, row.note or "…", small, colour, LEFT)
            return
        if height := self._note_height(row, self._has_room()):
            words.setRect(words.left(), area.bottom() - 2, words.width(), height)
            write(painter, words, row.note, small, colours.muted, LEFT)

        def x_of(seconds: float | None) -> float:
            share = scale.place(seconds) if seconds and drawable(seconds) else 0
            return columns.bar + (columns.bar_end - columns.bar) * min(max(share, 0), 1)

        thickness = min(area.height() - 5, max(self._line * 1.1, area.height() * 0.45))
        middle = area.center().y()
        bar = QRectF(columns.bar, middle - thickness / 2, 0, thickness)
        bar.setRight(x_of(result.total_s))
        colour = colours.muted if row.old else hue(DEVICE_HUES[row.device])
        painter.setPen(QColor(colour) if result.reduced else Qt.PenStyle.NoPen)
        painter.setBrush(
            theme.faded(
                colour, 0.15 if result.reduced else 1 if row.best or not self.split else 0.6
            )
        )
        painter.drawRoundedRect(bar, 2, 2)
        if recorded:
            painter.setPen(theme.faded(colours.surface, 0.45))
            for at in range(-int(thickness), int(bar.width()), 6):  # each cut at the bar's ends
                ends = max(at, 0), min(at + thickness, bar.width())
                painter.drawLine(*(bar.bottomLeft() + QPointF(x, at - x) for x in ends))
        low, high = map(x_of, result.total_quartiles_s or (None, None))
        if high - low > 5:
            painter.fillRect(QRectF(low, middle - 0.5, high - low, 1), QColor(colours.text))
            for x in (low, high - 1):
                painter.fillRect(QRectF(x, middle - 3, 1, 6), QColor(colours.text))
        figure = QRectF(max(bar.right(), high) + 7, area.top(), 12 * self._line, area.height())
        write(painter, figure, total_text(result), self._fonts[row.best], colours.text, LEFT)
        if not self.split:
            return
        strip = QRectF(columns.strip, 0, columns.compute - columns.strip - 6, thickness * 0.7)
        strip.moveTop(middle - strip.height() / 2)
        self._paint_strip(painter, result, strip, row.old)
        times = result.compute_s, result.compile_s
        self._paint_figures(painter, columns, area, [time_text(t) if t else "" for t in times])

    def _paint_strip(self, painter: QPainter, result: Measurement, area: QRectF, old: bool) -> None:
        x = area.left()
        for part, share in shares(result).items():
            width = max(share * area.width() - 1, 1)
            colour = QColor(hue("muted" if old else PART_HUES[part]))
            painter.fillRect(QRectF(x, area.top(), width, area.height()), colour)
            x += share * area.width()
