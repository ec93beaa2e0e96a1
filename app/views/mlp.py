"""The MLP tab's pictures: the loss, the fit, and both layers' weights and gradients."""

from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QVBoxLayout, QWidget

from app.core.numerals import figure
from app.ui import dialogs
from app.ui.fields import flat_button
from app.ui.heatmap import Heatmap
from app.ui.labels import Caption, Prose, label, tip
from app.ui.view import GAP, View
from app.views.mlp_gradients import GradientsDialog
from app.views.mlp_plots import FitPlot, FunctionPlot, LayerPair, LossPlot, NormPlot, TermsPlot
from app.workloads.mlp import folder
from app.workloads.mlp.snapshot import Focus, Snapshot
from app.workloads.mlp.terms import Cell, Terms


def _stack(direction: Any, *parts: tuple[QWidget, int]) -> QWidget:
    """Widgets in a row or a column, each with its stretch."""
    holder = QWidget()
    layout = direction(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(GAP)
    for widget, stretch in parts:
        layout.addWidget(widget, stretch)
    return holder


class MlpView(View):
    def __init__(self) -> None:
        super().__init__()
        self.finding, self.summary = Prose(), Prose("muted", optional=True)
        self.steady = QCheckBox("steady colours")
        tip(self.steady, "Keep one colour scale for the whole run, so that what shrinks fades.")
        self.check = flat_button(
            "Check gradients…",
            f"Work out the classic network's gradients for a folder of {', '.join(folder.FILES)}.",
        )
        self.loss, self.norms, self.fit = LossPlot(), NormPlot(), FitPlot()
        self.function, self.terms = FunctionPlot(), TermsPlot()
        self.activations = Heatmap("Activations", "hidden unit", "training row")
        self.weights, self.gradients = LayerPair("Weights"), LayerPair("Gradient")
        for heatmap in self.gradients.hidden, self.gradients.output:
            tip(heatmap, "Click a cell to see its sum over the batch, term by term.")
        self.sums = label(role="card", wrap=True)
        self.sums.setMargin(GAP)
        self.close_terms = flat_button("Close", "Go back to the fit and the activations.")
        self.dialog: GradientsDialog | None = None
        self._cell: Cell | None = None
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        across, down = QHBoxLayout, QVBoxLayout
        self._overview = _stack(down, (self.fit, 1), (self.activations, 1))
        self._detail = _stack(down, (self.terms, 1), (self.sums, 0), (self.close_terms, 0))
        layers = _stack(across, (self.weights, 1), (self.gradients, 1))
        self._layers = _stack(down, (self.function, 1), (layers, 1))
        page, self._columns = QVBoxLayout(self), QHBoxLayout()
        page.setContentsMargins(0, 0, 0, 0)
        page.setSpacing(GAP)
        page.addLayout(self._columns, 1)
        page.addWidget(Caption(self.finding, self.summary, tools=(self.steady, self.check)))
        self._columns.addWidget(_stack(down, (self.loss, 1), (self.norms, 1)), 13)
        self._columns.addWidget(self._overview, 11)
        self._columns.addWidget(self._detail, 11)
        self._columns.addWidget(self._layers, 25)
        for widget in self._detail, self.function:
            widget.hide()

    def _connect(self) -> None:
        self.steady.toggled.connect(self.looked)
        self.weights.hidden.zoomed.connect(self.looked)
        self.gradients.hidden.zoomed.connect(self.looked)
        self.gradients.hidden.cell_clicked.connect(lambda row, unit: self._pick(Cell(row, unit)))
        self.gradients.output.cell_clicked.connect(lambda _, unit: self._pick(Cell(None, unit)))
        self.close_terms.clicked.connect(lambda: self._pick(None))
        self.check.clicked.connect(
            lambda: dialogs.ask_for_folder(self, "Check gradients", self.check_folder)
        )

    def _pick(self, cell: Cell | None) -> None:
        self._cell = None if cell == self._cell else cell
        self.looked.emit()

    def check_folder(self, path: Path) -> None:
        self.asked.emit(folder.Query(path))

    def answer(self, query: Any, answer: Any) -> None:
        if isinstance(answer, folder.Gradients):
            self.dialog = GradientsDialog(self, query.path, answer)
            self.dialog.show()

    def focus(self) -> Focus:
        regions = self.weights.hidden.region(), self.gradients.hidden.region()
        return Focus(self.steady.isChecked(), self._cell, *regions)

    def draw(self, snapshot: Snapshot) -> None:
        self._say(snapshot)
        layers, terms = snapshot.layers, snapshot.terms
        for plot in self.loss, self.norms, self.fit:
            plot.draw(snapshot)
        self.activations.set_shade(snapshot.activations)
        self.weights.draw(layers.w1, layers.w2, snapshot.input_names)
        self.gradients.draw(layers.w1_gradient, layers.w2_gradient, snapshot.input_names)
        self.gradients.mark(terms)
        # A table's names need more room than x0 and x1.
        self._columns.setStretchFactor(self._layers, 25 if snapshot.recipe.example else 31)
        self.function.setVisible(snapshot.function is not None)
        if snapshot.function:
            self.function.draw(snapshot)
        self._overview.setVisible(terms is None)
        self._detail.setVisible(terms is not None)
        if terms:
            self._show_terms(terms)

    def _say(self, snapshot: Snapshot) -> None:
        self.finding.setText(snapshot.finding.text)
        role = "warning" if snapshot.finding.fault else ""
        if role != self.finding.property("role"):
            self.finding.setProperty("role", role)
            self.finding.style().polish(self.finding)
        self.summary.setText(snapshot.summary)

    def _show_terms(self, terms: Terms) -> None:
        self.terms.draw(terms)
        figures = {
            "Sum of the terms": terms.total,
            "Finite difference": terms.finite_difference,
            "Computed in float32": terms.computed,
        }
        lines = [f"{name}: {figure(value, 7)}" for name, value in figures.items()]
        self.sums.setText("\n".join([f"Each row adds {terms.formula}.", *lines]))


VIEW = MlpView
