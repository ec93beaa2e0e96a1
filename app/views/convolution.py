"""The Convolution tab: input, kernel and output, over the sum that explains one output."""

from dataclasses import replace
from functools import partial
from itertools import compress

from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QVBoxLayout, QWidget

from app.core.shading import Region, Shade
from app.ui import theme
from app.ui.heatmap import Cell, Heatmap
from app.ui.labels import Caption, Prose
from app.ui.plot_parts import Key
from app.ui.view import GAP, View
from app.views.convolution_pickers import Pickers
from app.workloads.convolution.accounts import COLOURS, Account
from app.workloads.convolution.focus import AtInput, AtOutput, Focus
from app.workloads.convolution.overlay import NO_OVERLAY
from app.workloads.convolution.problem import set_weight
from app.workloads.convolution.snapshots import Snapshot

WIDE = 1.25  # a picture whose width is this many times its height takes room from the kernel
INPUT, OUTPUT = 0, 1  # of a snapshot's sheets


def _bare(title: str, **options: bool) -> Heatmap:
    """A small picture, whose axes would say nothing."""
    heatmap = Heatmap(title, "", "", **options)
    heatmap.x_axis.hide()
    heatmap.y_axis.hide()
    return heatmap


def _show(heatmap: Heatmap, title: str, shade: Shade) -> None:
    heatmap.set_title(title)
    heatmap.set_shade(shade)


class ConvolutionView(View):
    def __init__(self) -> None:
        super().__init__()
        self._snapshot: Snapshot | None = None
        self._pointed: tuple[type[AtInput] | type[AtOutput], Cell] | None = None
        self.pickers = Pickers()
        self.input = Heatmap("Input", square=True, zoom=True)
        self.output = Heatmap("Output", square=True, zoom=True)
        self.kernel = _bare("Kernel", zoom=True, editable=True)
        self.products = _bare("Products", zoom=True)
        self.sums = _bare("Sum per channel")
        self.sheets = _bare("Input channels", square=True), _bare("Output channels", square=True)
        self.thread_lines = self.output.line("", theme.current().muted, 1)
        self.block_lines = self.output.line("", theme.current().purple, 2)
        self.remark, self.formula, self.note = Prose(), Prose("muted"), Prose(optional=True)
        for grid in (grids := (self.kernel, self.products)):
            grid.size_like(grids)
        self.kernel.setToolTip("Drag a weight up or down, or double-click it to type.")
        self._lay_out()

        self.pickers.changed.connect(self.looked)
        self.kernel.cell_edited.connect(self._edit)
        self.input.cell_hovered.connect(partial(self._point, AtInput))
        self.output.cell_hovered.connect(partial(self._point, AtOutput))
        self.input.zoomed.connect(partial(self._follow, self.input, self.output))
        self.output.zoomed.connect(partial(self._follow, self.output, self.input))
        for side, sheet in enumerate(self.sheets):
            sheet.setCursor(Qt.CursorShape.PointingHandCursor)
            sheet.cell_clicked.connect(partial(self._pick_thumbnail, side))

    def _lay_out(self) -> None:
        self._middle, self._channels = QBoxLayout(QBoxLayout.Direction.TopToBottom), QWidget()
        self._middle.addWidget(self.kernel, 1)
        self._middle.addWidget(self.products, 1)
        self._main, channels = QHBoxLayout(), QHBoxLayout(self._channels)
        self._main.addWidget(self.input, 3)
        self._main.addLayout(self._middle, 2)
        self._main.addWidget(self.output, 3)
        channels.addWidget(self.sheets[INPUT], 3)
        channels.addWidget(self.sums, 5)
        channels.addWidget(self.sheets[OUTPUT], 3)
        column = QVBoxLayout(self)
        column.addWidget(self.pickers)
        column.addLayout(self._main, 5)
        column.addWidget(self._channels, 3)
        column.addWidget(Caption(self.remark, self.note, self.formula))
        for layout in (column, self._main, self._middle, channels):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(GAP)
        self._channels.hide()

    def focus(self) -> Focus:
        seen, made = self.input.region(), self.output.region()
        return replace(self.pickers.focus, input_region=seen, output_region=made)

    def draw(self, snapshot: Snapshot) -> None:
        if self._snapshot and self._snapshot.shape != snapshot.shape:
            self._pointed = None
        self._snapshot = snapshot
        self.pickers.show_choices(snapshot)
        self._draw_planes(snapshot)
        self._draw_channels(snapshot)
        overlay, colours = snapshot.overlay or NO_OVERLAY, theme.current()
        self.block_lines.setData(*overlay.blocks.T)
        self.thread_lines.setData(*overlay.threads.T)
        keys = Key("block", colours.purple, "outline"), Key("thread", colours.muted, "outline")
        self.output.set_legend(compress(keys, (len(overlay.blocks), len(overlay.threads))))
        self.formula.setText(snapshot.formula)
        if self._pointed is None:
            self._explain(snapshot, snapshot.account)
        self._ask()
        if snapshot.pending:
            self.looked.emit()

    def _draw_planes(self, snapshot: Snapshot) -> None:
        shape, focus, difference = snapshot.shape, snapshot.focus, snapshot.difference

        def title(name: str, index: int, count: int, size: tuple[int, int]) -> str:
            channel = COLOURS[index] if snapshot.has_colour else f"channel {index}"
            which = f", {channel}" if count > 1 and not focus.colour else ""
            return f"{name}, {size[0]} × {size[1]}{which}"

        _show(self.input, title("Input", focus.channel, shape.channels, shape.size), snapshot.input)
        if difference and difference.shade:
            _show(self.output, difference.title, difference.shade)
        else:
            name = title("Output", focus.filter, shape.filters, shape.out)
            _show(self.output, name, snapshot.output)
        name = title("Kernel", 0, 1, shape.kernel) + ", flipped" * snapshot.flipped
        _show(self.kernel, name, snapshot.kernel)

        (height, width), (top, left, bottom, right) = shape.size, shape.padding
        self.input.set_range(
            (-left - 0.5, width + right - 0.5), (-top - 0.5, height + bottom - 0.5)
        )
        inside = [Region(0, 0, height, width)] * any(shape.padding)
        self.input.highlight("inside the padding", inside, theme.current().sky)
        self.input.set_legend([Key("unpadded", theme.current().sky, "outline")] * len(inside))

    def _draw_channels(self, snapshot: Snapshot) -> None:
        """With many channels, their thumbnails take a row, and the kernel moves aside."""
        many, directions = snapshot.sheets is not None, QBoxLayout.Direction
        if self._channels.isHidden() == many:
            self._channels.setVisible(many)
            self._middle.setDirection(directions.LeftToRight if many else directions.TopToBottom)
        height, width = snapshot.shape.size
        for plane in self.input, self.output:
            self._main.setStretchFactor(plane, 4 if width > WIDE * height and not many else 3)
        self._main.setStretchFactor(self._middle, 5 if many else 2)
        if snapshot.sheets is None:
            return
        if self.sums.parent() is self._channels:  # and not enlarged
            self.sums.setVisible(snapshot.shape.group_channels > 1)
        chosen = snapshot.focus.channel, snapshot.focus.filter
        for side, thumbnails in enumerate(snapshot.sheets):
            last = thumbnails.first + thumbnails.count - 1
            title = f"{('Input', 'Output')[side]} channels {thumbnails.first} to {last}"
            _show(self.sheets[side], title, thumbnails.shade)
            self.sheets[side].mark([thumbnails.region_of(chosen[side])])

    def answer(self, query: AtInput | AtOutput, answer: Account | None) -> None:
        if self._snapshot and self._pointed == (type(query), (query.row, query.column)):
            self._explain(self._snapshot, answer or self._snapshot.account)

    def _explain(self, snapshot: Snapshot, account: Account) -> None:
        self.input.mark(account.inputs)
        self.output.mark(account.outputs)
        self.remark.setText(account.text)
        launch = account.writer or (snapshot.overlay and snapshot.overlay.text)
        notes = snapshot.note, launch, snapshot.difference and snapshot.difference.text
        self.note.setText(" ".join(note for note in notes if note))
        if working := account.working:
            _show(self.products, working.title, working.products)
            _show(self.sums, "Sum per channel, in reading order", working.channel_sums)
            self.sums.mark([working.chosen])
        # Left to themselves the scenes reach the screen one by one, after the words.
        for plot in (self.input, self.output, self.products, self.sums):
            plot.viewport().update()

    def _point(self, kind: type[AtInput] | type[AtOutput], cell: Cell | None) -> None:
        self._pointed = (kind, cell) if cell else None
        if cell is None and self._snapshot:
            self._explain(self._snapshot, self._snapshot.account)
        self._ask()

    def _ask(self) -> None:
        if self._pointed:
            kind, cell = self._pointed
            self.asked.emit(kind(self.focus(), *cell))

    def _edit(self, row: int, column: int, value: float) -> None:
        if self._snapshot:
            focus, shape = self._snapshot.focus, self._snapshot.shape
            channel = focus.channel % shape.group_channels
            self.acted.emit(set_weight(focus.filter, channel, row, column, value))

    def _pick_thumbnail(self, side: int, row: int, column: int) -> None:
        sheets = self._snapshot.sheets if self._snapshot else None
        if sheets and (index := sheets[side].channel_at(row, column)) is not None:
            (self.pickers.pick_channel, self.pickers.pick_filter)[side](index)

    def _follow(self, moved: Heatmap, other: Heatmap) -> None:
        """Keep each output over the centre of its window."""
        if not moved.user_zoomed:
            other.reset_zoom()
        elif self._snapshot:
            shape = self._snapshot.shape
            place = shape.window_centre if moved is self.output else shape.output_over
            (left, right), (top, bottom) = moved.box.viewRange()
            area = QRectF()
            area.setCoords(place(1, left), place(0, top), place(1, right), place(0, bottom))
            other.user_zoomed = True
            other.box.setRange(area, padding=0)
        self.looked.emit()


VIEW = ConvolutionView
