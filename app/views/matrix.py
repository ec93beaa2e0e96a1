"""The Matrix tab: operands and results side by side, over a line that explains them."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from app.core.setup import Action
from app.core.shading import Region
from app.ui import theme
from app.ui.heatmap import Cell, Heatmap
from app.ui.labels import Caption, Prose
from app.ui.plot_parts import Key
from app.ui.view import GAP, View
from app.workloads.matrix.problem import EDIT, SYMBOLS
from app.workloads.matrix.scene import Focus, Hover, Panel, Remark, Scene

MOST_PANELS = 4
MARGINS, CELLS, LEAST_CELLS = 90, 750, 50  # shares of the width: each panel's, and all cells'
VEIL = 0.55  # the opacity of what fades the cells that are not being read


class MatrixView(View):
    def __init__(self) -> None:
        super().__init__()
        self._scene: Scene | None = None
        self._pointed: tuple[Heatmap, Cell] | None = None
        self._maps = [Heatmap("", zoom=True) for _ in range(MOST_PANELS)]
        self._row = QHBoxLayout()
        self._row.setSpacing(GAP)
        for heatmap in self._maps:
            heatmap.hide()
            heatmap.size_like(self._maps)
            heatmap.cell_hovered.connect(partial(self._point, heatmap))
            heatmap.cell_edited.connect(partial(self._edit, heatmap))
            heatmap.zoomed.connect(self.looked)
            self._row.addWidget(heatmap)
        self.remark, self.notes = Prose(), Prose("muted", optional=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(GAP)
        layout.addLayout(self._row, 1)
        layout.addWidget(Caption(self.remark, self.notes))

    @property
    def heatmaps(self) -> dict[str, Heatmap]:
        """Those in use, by the name of their panel."""
        return {panel.name: heatmap for panel, heatmap in self._pairs()}

    def draw(self, snapshot: Scene) -> None:
        self._scene = snapshot
        for index, heatmap in enumerate(self._maps):
            heatmap.setVisible(index < len(snapshot.panels))
        all_columns = sum(panel.shade.shape[1] for panel in snapshot.panels)
        for panel, heatmap in self._pairs():
            heatmap.set_title(panel.title)
            heatmap.set_legend([Key("log colours")] * bool(panel.shade.knee))
            heatmap.editable = bool(panel.operand)
            heatmap.set_shade(panel.shade)
            columns = panel.shade.shape[1]
            heatmap.set_labels("column" if columns > 1 else " ", "row")
            share = max(CELLS * columns // all_columns, LEAST_CELLS)
            self._row.setStretchFactor(heatmap, MARGINS + share)
        self.notes.setText(" ".join(snapshot.notes))
        self._explain()

    def answer(self, query: Hover, answer: Any) -> None:
        if self._scene and query == self._query():
            self._show(answer or self._scene.remark)

    def focus(self) -> Focus:
        regions = ((name, heatmap.region()) for name, heatmap in self.heatmaps.items())
        return tuple((name, region) for name, region in regions if region)

    def _pairs(self) -> list[tuple[Panel, Heatmap]]:
        return list(zip(self._scene.panels if self._scene else (), self._maps, strict=False))

    def _panel(self, heatmap: Heatmap) -> Panel | None:
        return next((panel for panel, each in self._pairs() if each is heatmap), None)

    def _point(self, heatmap: Heatmap, cell: Cell | None) -> None:
        self._pointed = (heatmap, cell) if cell else None
        self._explain()

    def _query(self) -> Hover | None:
        if self._scene and self._pointed and (panel := self._panel(self._pointed[0])):
            return Hover(panel.name, *self._pointed[1], self._scene.step)
        return None

    def _explain(self) -> None:
        """What is under the pointer comes before what playback is doing."""
        if query := self._query():
            self.asked.emit(query)
        elif self._scene:
            self._show(self._scene.remark)

    def _show(self, remark: Remark) -> None:
        self.remark.setText(remark.text)
        for panel, heatmap in self._pairs():
            mark = remark.marks.get(panel.name)
            read = mark and panel.name in SYMBOLS and len(remark.marks) > 1
            veil = _around(mark, panel.shade.shape) if mark and read else []
            heatmap.highlight("veil", veil, theme.current().surface, VEIL)
            heatmap.mark([mark] if mark else [])

    def _edit(self, heatmap: Heatmap, row: int, column: int, value: float) -> None:
        if panel := self._panel(heatmap):
            values = {"operand": panel.operand, "row": row, "column": column, "value": value}
            target = f"{panel.operand}[{row}, {column}]"
            self.acted.emit(Action(kind=EDIT, values=values, target=target))


def _around(lit: Region, shape: tuple[int, int]) -> list[Region]:
    """The rest of a matrix."""
    rows, columns = shape
    parts = (
        Region(0, 0, lit.top, columns),
        Region(lit.bottom, 0, rows, columns),
        Region(lit.top, 0, lit.bottom, lit.left),
        Region(lit.top, lit.right, lit.bottom, columns),
    )
    return [part for part in parts if part.top < part.bottom and part.left < part.right]


VIEW = MatrixView
