"""The MLP tab's plots. Each draws its part of a snapshot."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.core.shading import Region, Shade
from app.ui import theme
from app.ui.heatmap import Heatmap
from app.ui.plot import Plot
from app.ui.plot_parts import SMALL, ColourBar, Key, number_text
from app.workloads.mlp.history import Curves
from app.workloads.mlp.snapshot import Snapshot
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
    return 0, 1.04 * max(
        snapshot.length / (10 if early else 1), 1
    )  # with room for the last tick's text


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
        self.kept = pg.InfiniteLine(
            pen=pg.mkPen(colours.green, dash=[2, 3]),
            label="best",
            labelOpts={"position": 0.92, "color": colours.green},
        )
        self.item.addItem(self.kept, ignoreBounds=True)
        self.x_axis.text = _step_text
        self._run: object = None
        self._target = ""
        self._furthest: Curves | None = None
        self._ghost: Curves | None = None

    def draw(self, snapshot: Snapshot) -> None:
        curves, furthest = snapshot.curves, self._furthest
        if snapshot.run is not self._run:
            if snapshot.target_name != self._target:  # the losses could not be compared
                self._ghost = None
                self.ghost.setData([], [])
            elif furthest and len(furthest.steps) > 1:
                self._ghost = furthest
                self.ghost.setData(furthest.steps, furthest.training)
            self._run, self._target, furthest = snapshot.run, snapshot.target_name, None
        if not furthest or curves.steps[-1] >= furthest.steps[-1]:
            self._furthest = furthest = curves
        for name in ("training", "test", "validation"):
            getattr(self, name).setData(curves.steps, getattr(curves, name))
        self.kept.setVisible(snapshot.kept_step is not None)
        self.kept.setValue(snapshot.kept_step or 0)
        shown = True, True, not math.isnan(curves.validation[0]), self._ghost is not None
        self.set_legend(key for key, on in zip(self._keys, shown, strict=True) if on)
        lowest = [self._ghost.training.min()] if self._ghost else []
        heights = _decades(furthest.training, furthest.test, furthest.validation, lowest)
        self.set_range(_step_range(snapshot), heights)


class NormPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Gradient norms", "step", "norm", log_y=True, zoom=True)
        self.hidden = self.line("hidden layer", theme.current().purple, 1.5)
        self.output = self.line("output layer", theme.current().muted, 1.5)
        self.x_axis.text = _step_text

    def draw(self, snapshot: Snapshot) -> None:
        curves = snapshot.curves
        self.hidden.setData(curves.steps, curves.w1_norm)
        self.output.setData(curves.steps, curves.w2_norm)
        self.set_range(_step_range(snapshot), _decades(curves.w1_norm, curves.w2_norm))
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
    return f"{value:.3f}" if value >= 0 else number_text(value)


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
            self.colour_bar.setFixedWidth(0)
            self.set_range(across, _span(y, share=0.15))
            self.set_labels(snapshot.input_names[0], snapshot.target_name)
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
            self.colour_bar.set_range(surface.scale, surface.low, surface.high)
            self.colour_bar.setFixedWidth(8 * self.fontMetrics().horizontalAdvance("0"))
            self.set_range(across, _span(function.bounds[1], share=1e-3))
            self.set_labels(*snapshot.input_names[:2])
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
        self.x_axis.bounds = 0, terms.batch - 1
        self.set_range((-1, terms.batch), _span([0], terms.terms, terms.running))


class LayerPair(QWidget):
    """The hidden layer's heatmap, over the output layer's single row."""

    def __init__(self, what: str) -> None:
        super().__init__()
        self.hidden = Heatmap(f"{what}: hidden layer", "hidden unit", "", zoom=True)
        self.output = Heatmap(f"{what}: output layer", "", "")
        self.output.setFixedHeight(int(STRIP_LINES * self.fontMetrics().height()))
        self.output.x_axis.hide()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self.hidden, 1)
        column.addWidget(self.output)
        # Equal margins keep each unit's two weights in one column.
        axis = self.hidden.y_axis
        axis.geometryChanged.connect(lambda: self.output.y_axis.setWidth(axis.width()))
        self.output.set_names(rows=["y"])

    def draw(self, hidden: Shade, output: Shade, names: tuple[str, ...]) -> None:
        self.hidden.set_shade(hidden)
        self.output.set_shade(output)
        self.hidden.set_names(rows=names)
        bars = self.hidden.colour_bar, self.output.colour_bar
        longest = max(len(text) for bar in bars for text in (*bar.texts, "−0.00"))
        for bar in bars:
            bar.setFixedWidth(15 + longest * self.fontMetrics().horizontalAdvance("0") * SMALL)

    def mark(self, terms: Terms | None) -> None:
        for heatmap in self.hidden, self.output:
            own = terms and (terms.cell.input is None) == (heatmap is self.output)
            row, unit = (terms.cell.input or 0, terms.cell.unit) if terms else (0, 0)
            heatmap.highlight([Region(row, unit, row + 1, unit + 1)] if own else [])
