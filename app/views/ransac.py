"""The RANSAC tab."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QVBoxLayout

from app.core.setup import Action
from app.ui import theme
from app.ui.plot import Plot
from app.ui.plot_parts import Key
from app.ui.view import GAP, View
from app.views.ransac_card import Card
from app.views.ransac_plot import FitPlot
from app.workloads.ransac.problem import MOVE
from app.workloads.ransac.snapshot import (
    NOTHING,
    Focus,
    Picture,
    Point,
    PointInRow,
    PointNear,
    Readings,
    Snapshot,
)


class RansacView(View):
    def __init__(self) -> None:
        super().__init__()
        colours = theme.current()
        self.fit, self.card = FitPlot(), Card()
        self.counts = Plot("Best inlier count", "trials", "inliers", log_x=True)
        self.best = self.counts.line("", colours.blue)
        self.this_trial = self.counts.dots("", colours.purple, 8)
        self.refitted = self.counts.dots("", colours.green, 8)
        self.needed = Plot("Trials needed", "trials", "needed", log_x=True, log_y=True)
        self.trials_done = self.needed.line("done", colours.muted, 1.5, dashed=True)
        self.trials_needed = self.needed.line("", colours.green)
        # A line of one trial has no length, so each also ends in a dot.
        self.best_end = self.counts.dots("", colours.blue, 6)
        self.needed_end = self.needed.dots("", colours.green, 6)
        self.residuals = Plot("Residuals", "x")
        self.residual_band = self.residuals.band(colours.blue, 0.12)
        self.residual_outliers = self.residuals.dots("", colours.orange, 4)
        self.residual_inliers = self.residuals.dots("", colours.blue, 4)
        self.residuals_beyond = self.residuals.dots("", colours.orange, 7, cross=True)
        self.histogram = Plot("Residual histogram", "points")
        self.histogram.x_axis.whole = True
        self.bars = [self._bars(colours.orange), self._bars(colours.blue)]
        self._picture: Picture | None = None
        self._said = ""  # the answer that stays when the pointer leaves a point

        side = QGridLayout()
        for index, plot in enumerate((self.counts, self.needed, self.residuals, self.histogram)):
            side.addWidget(plot, index // 2, index % 2)
        pictures = QHBoxLayout()
        pictures.addWidget(self.fit, 4)
        pictures.addLayout(side, 3)
        whole = QVBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(GAP)
        whole.addLayout(pictures, 1)
        whole.addWidget(self.card)

        self.fit.zoomed.connect(self.looked)
        self.fit.resting.timeout.connect(self.looked)
        self.fit.hovered.connect(self._hover)
        self.fit.clicked.connect(lambda x, y: self.asked.emit(self.fit.near(x, y, select=True)))
        self.fit.dragged.connect(self._drag)
        self.card.acted.connect(self.acted)
        self.card.question_changed.connect(self._ask_again)

    def _bars(self, colour: str) -> pg.BarGraphItem:
        bars = pg.BarGraphItem(x0=0, width=[], y0=[], y1=[], pen=pg.mkPen(None), brush=colour)
        self.histogram.item.addItem(bars)
        return bars

    def focus(self) -> Focus:
        return self.fit.focus()

    def draw(self, snapshot: Snapshot) -> None:
        picture, last = snapshot.picture, self._picture
        if picture is not last:
            self._picture = picture
            if last and picture.home != last.home:
                self.fit.reset_zoom()
            self.fit.draw_picture(picture, final=snapshot.final)
            if last is None or picture.residuals is not last.residuals:
                self._draw_residuals(picture)
                self.fit.mark_hovered(None)
                self._ask_again()
        self.fit.draw_trial(snapshot.trial)
        self._draw_progress(snapshot)
        self.card.draw(snapshot)

    def _draw_progress(self, snapshot: Snapshot) -> None:
        trial, needed = snapshot.trial, snapshot.needed_counts
        decades = max(math.ceil(2 * math.log10(snapshot.length)) / 2, 1)
        across = (-0.03 * decades, 1.03 * decades)
        self.best.setData(*snapshot.best_counts)
        self.this_trial.setData(*(([trial.number], [trial.count]) if trial else NOTHING))
        # The final curve holds more than its trial did, above all if that had half the tolerance.
        count, best = snapshot.picture.count, snapshot.best_counts[1].max(initial=0)
        refitted = snapshot.final and count != int(best)
        self.refitted.setData(*(([snapshot.step], [count]) if refitted else NOTHING))
        self.counts.set_legend([Key("final", theme.current().green, "dot")] * refitted)
        self.counts.set_range(across, (0, 1.12 * max(best, count, 1)))
        self.trials_needed.setData(*needed)
        for dot, (x, y) in ((self.best_end, snapshot.best_counts), (self.needed_end, needed)):
            dot.setData(x[-1:], y[-1:])
        done = np.array([1.0, max(snapshot.step, 1)])
        self.trials_done.setData(done, done)
        self.needed.set_range(
            across, (-0.1, max(math.log10(needed[1].max(initial=1)), decades) + 0.4)
        )

    def _draw_residuals(self, picture: Picture) -> None:
        residuals = picture.residuals
        for plot in (self.residuals, self.histogram):
            plot.set_note("" if residuals else "No curve yet")
        self.residual_inliers.setData(*(residuals.inliers if residuals else NOTHING))
        self.residual_outliers.setData(*(residuals.outliers if residuals else NOTHING))
        self.residuals_beyond.setData(*(residuals.beyond if residuals else NOTHING))
        beyond = residuals.beyond_count if residuals else 0
        crosses = theme.current().orange if residuals and len(residuals.beyond[0]) else ""
        self.residuals.set_legend([Key(f"{beyond:,} beyond", crosses, "cross")] * (beyond > 0))
        for item in (self.residual_band, *self.bars):
            item.setVisible(residuals is not None)
        if residuals is None:
            return
        up, edges = (-residuals.reach, residuals.reach), residuals.edges
        residual = "weighted y − fit" if residuals.weighted else "y − fit"
        across = picture.short_x_label + " (some points)" * residuals.thinned
        self.residuals.set_labels(across, residual)
        self.histogram.set_labels("points", residual)
        self.residuals.set_range(picture.home[0], up)
        half = np.full(2, min(residuals.tolerance, residuals.reach))
        self.residual_band.set_data(np.array(picture.home[0]), -half, half)
        for bars, heights in zip(
            self.bars, (residuals.heights, residuals.inlier_heights), strict=True
        ):
            bars.setOpts(width=heights, y0=edges[:-1], y1=edges[1:])
        self.histogram.set_range((0, 1.05 * max(residuals.heights.max(), 1)), up)

    def _hover(self, place: tuple[float, float] | None) -> None:
        if place:
            self.asked.emit(self.fit.near(*place))
        else:
            self.fit.mark_hovered(None)
            self.card.say(self._said)

    def _drag(self, point: Point, x: float, y: float) -> None:
        self.card.ask_about(point)
        values = {"point": point.index, "x": x, "y": y}
        self.acted.emit(Action(kind=MOVE, values=values, target=f"point {point.index}"))

    def _ask_again(self) -> None:
        if query := self.card.query:
            self.asked.emit(query)
        else:
            self._show(None, "")

    def answer(self, query: Any, answer: Point | Readings | None) -> None:
        point = answer if isinstance(answer, Point) else None
        if isinstance(query, PointNear) and query.select:
            self.card.ask_about(point)
            self._ask_again()
        elif isinstance(query, PointNear):
            self.fit.mark_hovered(point)
            self.card.say(point.text if point else self._said)
        elif query == self.card.query:
            missing = "There is no point in that row." if isinstance(query, PointInRow) else ""
            self._show(answer, answer.text if answer else missing)

    def _show(self, answer: Point | Readings | None, text: str) -> None:
        point = answer if isinstance(answer, Point) else None
        self.fit.mark_selected(point)
        self.fit.draw_readings(answer if isinstance(answer, Readings) else None)
        self.card.show_point(point)
        self._said = text
        self.card.say(text)


VIEW = RansacView
