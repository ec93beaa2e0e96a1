"""The Tensor tab: the host's copy beside the device's, over a strip of flat memory."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from app.core.setup import Action
from app.core.wording import counted
from app.ui import theme
from app.ui.heatmap import Cell, Heatmap
from app.ui.labels import Caption, Prose, label, tip
from app.ui.plot_axis import Axis
from app.ui.plot_parts import Key
from app.ui.view import GAP, View
from app.workloads.tensor.layout import Shape
from app.workloads.tensor.picture import Focus, Place, TensorSnapshot
from app.workloads.tensor.run import AsText, Pointed

FILLS = {"zeros": "Zeros", "count": "A count", "random": "Random values"}
KERNELS = {
    "add-channel": "Add the channel's index",
    "add-one": "Add 1",
    "double": "Double",
    "relu": "ReLU: negatives to 0",
}
HINT = "Point at a cell for its offset. Double-click one on the host to edit it."
MOST_TICKS = 12


class TensorView(View):
    def __init__(self) -> None:
        super().__init__()
        self.host = Heatmap("Host", zoom=True, editable=True)
        self.device = Heatmap("Device", zoom=True)
        for picture in (self.host, self.device):
            picture.size_like([picture])
        self.strip = Heatmap("Flat memory", "offset, in elements", "", zoom=True)
        self.strip.box.setMouseEnabled(y=False)
        self.strip.x_axis.text = "{:,.0f}".format
        self.strip.setFixedHeight(int(6.5 * self.fontMetrics().height()))
        self.status, self.working = Prose(), Prose()
        self.shape_box = QLineEdit()
        self.shape_box.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 18))
        self.shape_box.returnPressed.connect(self._reshape)
        tip(self.shape_box, "N × C × H × W. One size may be -1, to take what is left.", "shape")
        self._snapshot: TensorSnapshot | None = None
        self._pointed: Pointed | None = None
        self._make_buttons()
        self._lay_out()

        self.host.cell_edited.connect(self._edit)
        for picture in (self.host, self.device, self.strip):
            picture.cell_hovered.connect(partial(self._point, in_strip=picture is self.strip))
        self.strip.zoomed.connect(self.looked)
        self.host.zoomed.connect(partial(self._zoom_alike, self.host, self.device))
        self.device.zoomed.connect(partial(self._zoom_alike, self.device, self.host))

    def _make_buttons(self) -> None:
        self.fill = self._menu("Fill", "Give the host's copy new values.", "fill", FILLS)
        self.kernel = self._menu("Run a kernel", "Change the device's copy.", "kernel", KERNELS)
        self.upload = _button("Upload →", "Copy the host's values to the device.")
        self.download = _button("← Download", "Copy the device's values to the host.")
        self.reshape = _button("Reshape", "Read the same memory with another shape.")
        self.copy_host = _button("Copy as text", "Put the host's values on the clipboard.")
        self.copy_device = _button("Copy as text", "Put the device's values on the clipboard.")
        self.upload.clicked.connect(lambda: self._act("upload"))
        self.download.clicked.connect(lambda: self._act("download"))
        self.reshape.clicked.connect(self._reshape)
        self.copy_host.clicked.connect(lambda: self.asked.emit(AsText("host")))
        self.copy_device.clicked.connect(lambda: self.asked.emit(AsText("device")))

    def _menu(self, text: str, about: str, kind: str, entries: Mapping[str, str]) -> QPushButton:
        button = _button(text, about)
        menu = QMenu(button)
        for name, words in entries.items():
            menu.addAction(words, partial(self._act, kind, name=name))
        button.setMenu(menu)
        return button

    def _lay_out(self) -> None:
        sides = self._sides = QHBoxLayout()
        for picture, tools in (
            (self.host, _row(self.fill, self.copy_host, None, self.upload)),
            (self.device, _row(self.download, None, self.kernel, self.copy_device)),
        ):
            side = QVBoxLayout()
            side.addLayout(tools)
            side.addWidget(picture, 1)
            sides.addLayout(side, 1)
        reshaping = label("shape", "muted"), self.shape_box, self.reshape
        whole = QVBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(GAP)
        whole.addLayout(sides, 1)
        whole.addWidget(self.strip)
        whole.addWidget(Caption(self.status, self.working, tools=reshaping))

    def focus(self) -> Focus:
        return Focus(self.host.region(), self.strip.region())

    def draw(self, snapshot: TensorSnapshot) -> None:
        last, self._snapshot, colours = self._snapshot, snapshot, theme.current()
        border = colours.text if snapshot.host.scale == "diverging" else theme.LIGHT.surface
        for picture, name, cells, stale in (
            (self.host, "Host", snapshot.host, snapshot.host_stale),
            (self.device, "Device", snapshot.device, snapshot.device_stale),
        ):
            if cells is None:
                continue
            picture.set_shade(cells)
            picture.set_title(f"{name}: {'stale' if stale else snapshot.dtype}")
            picture.set_legend([Key("differs", colours.purple, "box")] if stale else [])
            picture.highlight("planes", snapshot.planes, border)
            picture.highlight(
                "differing", snapshot.differing, colours.purple, 0.3 * stale, halo=True
            )
        rows = snapshot.strip.shape[0]
        self.strip.box.setLimits(yMin=-0.5, yMax=rows - 0.5, minYRange=rows)  # it zooms across only
        self.strip.set_shade(snapshot.strip)
        self.strip.set_names(("host", "device")[:rows])
        self.strip.highlight("planes", snapshot.strip_planes, border)
        self.strip.highlight("differing", snapshot.strip_differing, colours.purple, 0.3, halo=True)
        self._show_device(snapshot.no_device)
        self.status.setText(snapshot.status)
        if last is None or last.shape != snapshot.shape:
            self._name_axes(snapshot.shape)
        if self._pointed is None:
            self._show_place(snapshot.cursor)
        else:  # its values may have changed
            self.asked.emit(self._pointed)

    def _show_device(self, why_not: str) -> None:
        device = self.device
        device.set_note(why_not and f"A GPU's copy of the tensor would be here.\n\n{why_not}")
        self._sides.setStretch(0, 2 if why_not else 1)
        for part in (device.box, device.colour_bar, device.x_axis, device.y_axis):
            part.setOpacity(not why_not)
        if why_not:
            device.set_title("Device: empty")
            device.set_legend([])
        for widget in (device, self.upload, self.download, self.kernel, self.copy_device):
            widget.setEnabled(not why_not)

    def _name_axes(self, shape: Shape) -> None:
        self.shape_box.setText(str(shape))
        for picture in (self.host, self.device):
            across = _name_axis(picture.x_axis, "channel", shape.channels, "column", shape.width)
            down = _name_axis(picture.y_axis, "sample", shape.samples, "row", shape.height)
            picture.set_labels(across, down)

    def answer(self, query: Pointed | AsText, answer: Any) -> None:
        if isinstance(query, AsText):
            QApplication.clipboard().setText(answer)
            self.working.setText(f"The {query.side}'s values are on the clipboard.")
        elif query == self._pointed:
            self._show_place(answer)

    def _show_place(self, place: Place | None) -> None:
        for picture in (self.host, self.device):
            picture.mark([place.cell] if place else [])
        self.strip.mark([place.strip] if place else [])
        self.working.setText(place.text if place else HINT)

    def _point(self, cell: Cell | None, *, in_strip: bool) -> None:
        self._pointed = Pointed(*cell, in_strip) if cell else None
        if self._pointed:
            self.asked.emit(self._pointed)
        else:
            self._show_place(self._snapshot.cursor if self._snapshot else None)

    def _zoom_alike(self, leader: Heatmap, follower: Heatmap) -> None:
        follower.user_zoomed = leader.user_zoomed
        follower.box.setRange(leader.box.targetRect(), padding=0)
        self.looked.emit()

    def _act(self, kind: str, **values: Any) -> None:
        self.acted.emit(Action(kind=kind, values=values))

    def _reshape(self) -> None:
        self._act("reshape", shape=self.shape_box.text())

    def _edit(self, row: int, column: int, value: float) -> None:
        values = {"row": row, "column": column, "value": value}
        self.acted.emit(Action(kind="edit", values=values, target=f"{row},{column}"))


def _button(text: str, about: str) -> QPushButton:
    button = QPushButton(text)
    tip(button, about)
    return button


def _row(*widgets: QWidget | None) -> QHBoxLayout:
    """None is a gap that stretches."""
    row = QHBoxLayout()
    for widget in widgets:
        if widget:
            row.addWidget(widget)
        else:
            row.addStretch()
    return row


def _name_axis(axis: Axis, outer: str, count: int, inner: str, size: int) -> str:
    """Put a tick at the middle of each sample or channel, and give the axis's label."""
    if count == 1:
        axis.set_ticks(())
        return inner
    indices = range(0, count, 1 + (count - 1) // MOST_TICKS)
    axis.set_ticks([((index + 0.5) * size - 0.5, str(index)) for index in indices])
    return f"{outer} ({counted(size, inner)} each)"


VIEW = TensorView
