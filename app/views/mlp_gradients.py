"""The reference gradients of a folder of text files, to check a hand-written kernel against."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QGridLayout, QWidget

from app.core.wording import counted
from app.ui import theme
from app.ui.labels import Line
from app.ui.plot import Plot
from app.ui.view import GAP
from app.views.mlp_plots import LayerPair
from app.workloads.mlp.folder import Gradients

MOST_DOTS = 2000


class GradientsDialog(QDialog):
    def __init__(self, parent: QWidget, path: Path, found: Gradients) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Gradients of {path.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._found = found
        inputs, hidden = found.grad_w1.shape
        batch = counted(len(found.true), "row")
        self.loss = Line(
            f"{inputs}-{hidden}-1 on {batch}, in float64. The loss is {found.loss:.9g}."
        )
        self.reading = Line("Point at a cell for its value, or zoom in.", "muted")
        self.predictions = Plot("Predictions", "row of the batch", "y", zoom=True)
        self.predictions.x_axis.whole = True
        size, colours = 8 if len(found.true) < 100 else 3, theme.current()
        rows = range(len(found.true))[:MOST_DOTS]
        true = self.predictions.dots("true", colours.blue, size, cross=True)
        true.setData(rows, found.true[:MOST_DOTS])
        predicted = self.predictions.dots("predicted", colours.orange, size)
        predicted.setData(rows, found.prediction[:MOST_DOTS])
        self.gradients = LayerPair("Gradient")
        self.gradients.draw(*found.shades_of(None), ())
        self.gradients.hidden.zoomed.connect(self._zoom)
        self.gradients.hidden.cell_hovered.connect(lambda cell: self._read("grad_w1", cell))
        self.gradients.output.cell_hovered.connect(lambda at: self._read("grad_w2", at and at[1:]))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.copy = buttons.addButton("&Copy all numbers", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy.clicked.connect(lambda: QApplication.clipboard().setText(found.text()))
        buttons.rejected.connect(self.reject)

        grid = QGridLayout(self)
        grid.setSpacing(GAP)
        grid.addWidget(self.loss, 0, 0, 1, 2)
        grid.addWidget(self.predictions, 1, 0)
        grid.addWidget(self.gradients, 1, 1)
        grid.addWidget(self.reading, 2, 0)
        grid.addWidget(buttons, 2, 1)
        grid.setColumnStretch(0, 2)
        grid.setColumnStretch(1, 3)
        self.resize(860, 520)

    def _zoom(self) -> None:
        self.gradients.hidden.set_shade(self._found.shades_of(self.gradients.hidden.region())[0])

    def _read(self, name: str, cell: tuple[int, ...] | None) -> None:
        if cell:
            self.reading.setText(f"{name}{list(cell)} = {getattr(self._found, name)[cell]:.9g}")
