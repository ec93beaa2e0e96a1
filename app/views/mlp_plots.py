"""The MLP tab's plots. Each draws its part of a snapshot."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.core.numerals import figure
from app.core.shading import Shade, one_cell
from app.ui import theme
from app.ui.heatmap import Heatmap
from app.ui.plot import Plot
from app.ui.plot_parts import ColourBar, Key
from app.workloads.mlp.history import Curves
from app.workloads.mlp.snapshot import Recipe, Snapshot
from app.workloads.mlp.terms import Terms

STRIP_LINES = 4.6  # the height of the output layer's heatmap, in lines of type


def _span(*arrays: Any, share: float = 0.05, least: float = 0.0) -> tuple[float, float]:
    """A range that holds the finite values, with a margin, and is never empty."""
    values = np.concatenate(arrays)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    margin = max(share * (high - low), 1e-12 * abs(high), least) or 1.0
    return low - margin, high + margin


def _decades(*curves: Any) -> tuple[float, float]:
    values = np.concatenate(curves)
    return _span(np.log10(values[values > 0]), least=0.1)


def _step_range(snapshot: Snapshot) -> tuple[float, float]:
    early = 10 * snapshot.curves.steps[-1] < snapshot.length  # a slow run would be a sliver
    last = max(snapshot.length / (10 if early else 1), 1)
    return 0, 1.04 * last  # with room for the last tick's text


def _step_text(step: float) -> str:
    return f"{step / 1000:g}k" if step >= 1000 else f"{step:g}"


class LossPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Loss", "step", "mean squared error", log_y=True, zoom=True)
        colours = theme.current()
        self.ghost = self.line("last run", colours.muted, 1, dashed=True)
        self.validation = self.line("validation", colours.green, 1.5)
        self.test = self.line("test", colours.orange, 1.5)
        self.training = self.line("training", colours.blue, 1.5)
        self._keys = self.header.keys[::-1]
        self.kept = self.line("", colours.green, 1, dashed=True)
        self.x_axis.text, self.x_axis.whole = _step_text, True
        self._run: object = None
        self._recipe: Recipe | None = None
        self._furthest: Curves | None = None
        self._ghost: Curves | None = None

    def draw(self, snapshot: Snapshot) -> None:
        curves = snapshot.curves
        if snapshot.run is not self._run:
            self._begin(snapshot.recipe)
            self._run = snapshot.run
        furthest = self._furthest
        if not furthest or curves.steps[-1] >= furthest.steps[-1]:
            self._furthest = furthest = curves
        for name in ("training", "test", "validation"):
            getattr(self, name).setData(curves.steps, getattr(curves, name))
        lowest = [self._ghost.training.min()] if self._ghost else []
        heights = _decades(furthest.training, furthest.test, furthest.validation, lowest)
        self.set_range(_step_range(snapshot), heights)
        self.kept.setVisible(snapshot.kept_step is not None)
        self.kept.setData([snapshot.kept_step or 0] * 2, 10 ** np.clip(heights, -300, 300))
        shown = True, True, not math.isnan(curves.validation[0]), self._ghost is not None
        keys = [key for key, on in zip(self._keys, shown, strict=True) if on]
        best = Key("best", theme.current().green, "dashes")
        self.set_legend(keys + [best] * (snapshot.kept_step is not None))

    def _begin(self, recipe: Recipe) -> None:
        """The run before stays as a ghost, if it was set otherwise and can be compared."""
        last, furthest = self._recipe, self._furthest
        if last is None or not recipe.compares_with(last):
            self._ghost = None
        elif recipe != last and furthest and len(furthest.steps) > 1:
            self._ghost = furthest
        self._recipe, self._furthest = recipe, None
        self.ghost.setData(
            *((self._ghost.steps, self._ghost.training) if self._ghost else ((), ()))
        )


class NormPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Gradient norms", "step", "norm", log_y=True, zoom=True)
        self.hidden = self.line("hidden layer", theme.current().purple, 1.5)
        self.output = self.line("output layer", theme.current().muted, 1.5)
        self.x_axis.text, self.x_axis.whole = _step_text, True

    def draw(self, snapshot: Snapshot) -> None:
        curves = snapshot.curves
        self.hidden.setData(curves.steps, curves.w1_norm)
        self.output.setData(curves.steps, curves.w2_norm)
        self.set_range(_step_range(snapshot), _decades(curves.w1_norm, curves.w2_norm))
        gaps = not (curves.w1_norm[1:].all() and curves.w2_norm[1:].all())
        self.set_labels("step", "norm, where not 0" if gaps else "norm")
        self.set_note("" if curves.w1_norm.any() or curves.w2_norm.any() else "Both are zero.")


class FitPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Predicted against true", zoom=True)
        self.diagonal = self.line("", theme.current().muted, 1, dashed=True)
        self.points = self.dots("", theme.current().orange, 4)

    def draw(self, snapshot: Snapshot) -> None:
        ends = [snapshot.true.min(), snapshot.true.max()]
        self.set_range(_span(ends), _span(ends, snapshot.predicted))
        self.diagonal.setData(ends, ends)
        self.points.setData(snapshot.true, snapshot.predicted)
        self.set_labels(f"true {snapshot.target_name}", "predicted")
        figures = f"test R² {_r2_text(snapshot.test_r2)}"
        if snapshot.linear_r2 is not None:
            figures += f", linear {_r2_text(snapshot.linear_r2)}"
        self.set_legend([Key(figures, theme.current().orange, "dot")])


def _r2_text(value: float) -> str:
    if not math.isfinite(value):
        return "undefined"
    return f"{value:.3f}" if value >= 0 else figure(value)


class FunctionPlot(Plot):
    """A curve through the data for one input, and a surface under them for two."""

    def __init__(self) -> None:
        super().__init__("The learned function", zoom=True)
        colours = theme.current()
        self.surface, self.colour_bar = pg.ImageItem(axisOrder="row-major"), ColourBar()
        self.points = pg.ScatterPlotItem()
        self.item.layout.addItem(self.colour_bar, 2, 2)
        self.item.addItem(self.surface)
        self.item.addItem(self.points)
        self.curve = self.line("", colours.red, 2.5)
        self._run: object = None

    def draw(self, snapshot: Snapshot) -> None:
        function, colours = snapshot.function, theme.current()
        assert function
        table, across = theme.colour_table("sequential"), _span(function.bounds[0], share=1e-3)
        x, y = function.points.T
        fresh, self._run = snapshot.run is not self._run, snapshot.run
        for item in self.surface, self.colour_bar:
            item.setVisible(function.surface is not None)
        self.curve.setVisible(function.curve is not None)
        if function.curve is not None:
            self.curve.setData(*function.curve.T)
            self.set_range(across, _span(y, share=0.15))
            self.set_labels(function.titles[0], snapshot.target_name)
            self.set_legend(
                [Key("training rows", colours.blue, "dot"), Key("network", colours.red)]
            )
            if fresh:
                self.points.setData(x, y, size=5, pen=None, brush=theme.faded(colours.blue, 0.6))
        elif function.surface and function.levels is not None:
            (left, right), (bottom, top) = function.bounds
            surface = function.surface
            self.surface.setImage(surface.levels, autoLevels=False, levels=None, lut=table)
            self.surface.setRect(QRectF(left, bottom, right - left, top - bottom))
            self.colour_bar.set_shade(surface)
            self.set_range(across, _span(function.bounds[1], share=1e-3))
            self.set_labels(*function.titles)
            self.set_legend([Key(f"true {snapshot.target_name}, as colour", colours.muted, "dot")])
            if fresh:
                levels = function.levels // 8 * 8  # few colours, as each is drawn once and kept
                brushes = {level: pg.mkBrush(*table[level]) for level in set(levels.tolist())}
                fills = [brushes[level] for level in levels.tolist()]
                rim = pg.mkPen("#ffffff90", width=0.15, cosmetic=False)  # a share of the size
                self.points.setData(x, y, size=6, pen=rim, brush=fills)


class TermsPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Terms of a gradient", "row of the batch", "term", zoom=True)
        colours = theme.current()
        self.bars = pg.BarGraphItem(x=[], height=[], width=0.7, pen=None, brush=colours.blue)
        self.item.addItem(self.bars)
        self.running = self.line("", colours.orange)
        self.set_legend([Key("term", colours.blue, "box"), Key("sum so far", colours.orange)])
        self.x_axis.whole = True

    def draw(self, terms: Terms) -> None:
        self.set_title(terms.name)
        width = 0.8 * terms.batch / len(terms.places)
        self.bars.setOpts(x=terms.places, height=np.nan_to_num(terms.terms), width=width)
        self.running.setData(terms.places, terms.running)
        self.x_axis.cells = terms.batch
        self.set_range((-1, terms.batch), _span([0], terms.terms, terms.running))


class LayerPair(QWidget):
    """The hidden layer's heatmap, over the output layer's single row."""

    def __init__(self, what: str) -> None:
        super().__init__()
        self.hidden = Heatmap(f"{what}: hidden layer", zoom=True)
        self.output = Heatmap(f"{what}: output layer", "", "")
        self.output.setFixedHeight(int(STRIP_LINES * self.fontMetrics().height()))
        self.output.x_axis.hide()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self.hidden, 1)
        column.addWidget(self.output)
        for heatmap in self.hidden, self.output:
            heatmap.y_axis.geometryChanged.connect(self._align)
        self.output.set_names(rows=["y"])

    def draw(self, hidden: Shade, output: Shade, names: tuple[str, ...]) -> None:
        self.hidden.set_shade(hidden)
        self.output.set_shade(output)
        self.hidden.set_names(rows=names)
        spelled_out = any(len(name) > 5 for name in names)  # and in need of the room
        self.hidden.set_labels("hidden unit", "" if spelled_out else "input")
        self._align()

    def _align(self) -> None:
        """Equal margins keep each unit's two weights in one column."""
        self.output.y_axis.setFixedWidth(self.hidden.y_axis.width())
        bars = self.hidden.colour_bar, self.output.colour_bar
        for bar in bars:
            bar.setFixedWidth(max(each.needs for each in bars))

    def mark(self, terms: Terms | None) -> None:
        for heatmap in self.hidden, self.output:
            own = terms and (terms.cell.input is None) == (heatmap is self.output)
            row, unit = (terms.cell.input or 0, terms.cell.unit) if terms else (0, 0)
            heatmap.mark([one_cell(row, unit)] if own else [])
