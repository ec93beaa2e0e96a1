"""The row of lists that choose what the convolution tab's pictures show."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from app.ui.fields import Picker
from app.ui.labels import label, tip
from app.workloads.convolution.accounts import COLOURS
from app.workloads.convolution.focus import Focus
from app.workloads.convolution.implementations import IMPLEMENTATIONS, PLANS
from app.workloads.convolution.snapshots import Snapshot
from gpu.convolution.shape import Shape

NONE = "none"


class _Choice(QWidget):
    def __init__(self, name: str, help: str, characters: int) -> None:
        super().__init__()
        self.picker = Picker(characters)
        self._options: Sequence[Any] = ()
        tip(self.picker, help, name)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(label(name, "muted"))
        row.addWidget(self.picker)

    def offer(self, options: Sequence[Any], chosen: int = 0) -> None:
        """With only one option there is nothing to choose, so it hides."""
        if options != self._options:
            self._options = options
            self.picker.clear()
            self.picker.addItems([str(option) for option in options])
            self.setHidden(len(options) == 1)
        self.picker.setCurrentIndex(chosen)


class Pickers(QWidget):
    """`focus` is what the user chose. A snapshot fits it to its own shape."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.focus = Focus()
        self._shape: Shape | None = None
        self._has_colour = False
        self.image = _Choice("image", "Which image of the batch to show.", 3)
        self.channel = _Choice("input channel", "Which channel of the input to show.", 5)
        self.filter = _Choice("output channel", "Which channel of the output to show.", 5)
        self.blocks_of = _Choice(
            "blocks of", "Draw a GPU implementation's blocks and threads over the output.", 13
        )
        self.versus = _Choice(
            "difference from", "Show the output less that of another implementation.", 13
        )
        self.blocks_of.offer([NONE, *PLANS])
        self.versus.offer([NONE, *(each.name for each in IMPLEMENTATIONS)])
        row = QHBoxLayout(self)
        row.setContentsMargins(2, 0, 0, 0)
        row.setSpacing(14)
        for choice in (self.image, self.channel, self.filter):
            row.addWidget(choice)
        row.addStretch()
        row.addWidget(self.blocks_of)
        row.addWidget(self.versus)
        self.image.picker.activated.connect(lambda index: self._change(image=index))
        self.channel.picker.activated.connect(self.pick_channel)
        self.filter.picker.activated.connect(self.pick_filter)
        self.blocks_of.picker.activated.connect(self._pick_names)
        self.versus.picker.activated.connect(self._pick_names)

    def show_choices(self, snapshot: Snapshot) -> None:
        shape, focus = snapshot.shape, snapshot.focus
        self._shape, self._has_colour = shape, snapshot.has_colour
        self.image.offer(range(shape.images), focus.image)
        for choice, count, chosen in (
            (self.channel, shape.channels, focus.channel),
            (self.filter, shape.filters, focus.filter),
        ):
            options = (*COLOURS, "colour") if snapshot.has_colour else range(count)
            choice.offer(options, count if focus.colour else chosen)

    def pick_channel(self, index: int) -> None:
        if self._shape and index < self._shape.channels:
            self.focus = self.focus.on_channel(self._shape, index)
        self._change_colour(index)

    def pick_filter(self, index: int) -> None:
        if self._shape and index < self._shape.filters:
            self.focus = replace(self.focus, filter=index)
        self._change_colour(index)

    def _change_colour(self, index: int) -> None:
        self._change(colour=index == len(COLOURS) if self._has_colour else self.focus.colour)

    def _pick_names(self) -> None:
        blocks_of, versus = (
            choice.picker.currentText() if choice.picker.currentIndex() else ""
            for choice in (self.blocks_of, self.versus)
        )
        self._change(blocks_of=blocks_of, versus=versus)

    def _change(self, **changes: Any) -> None:
        self.focus = replace(self.focus, **changes)
        self.changed.emit()
