"""One widget for each kind of setting."""

import math
from bisect import bisect_left
from functools import lru_cache
from typing import Any

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QScrollArea,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from app.core.settings import AUTO, Control, spell
from app.ui.labels import Line, label, tip

NOTCHES = 250


def flat_button(text: str, help: str, name: str = "", *, checkable: bool = False) -> QPushButton:
    button = QPushButton(text)
    button.setProperty("role", "flat")
    button.setCheckable(checkable)
    tip(button, help, name)
    return button


class Slider(QSlider):
    """The wheel moves it only once it has the focus, so that scrolling a form changes nothing."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class Box(QLineEdit):
    """Once what was typed has been entered, Undo and Redo are the window's."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            keys = QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo
            if not self.isModified() and any(map(event.matches, keys)):
                event.ignore()
                return True
        return super().event(event)


class Picker(QComboBox):
    """A list that does not widen its window, and that scrolling a form does not change."""

    def __init__(self, characters: int = 8) -> None:
        super().__init__(maxVisibleItems=24)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(characters)

    def minimumSizeHint(self) -> QSize:
        least = super().minimumSizeHint()
        return least.boundedTo(QSize(4 * self.fontMetrics().height(), least.height()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Scroller(QScrollArea):
    """It scrolls up and down, shows what lies behind it, and leaves the focus to its content."""

    def __init__(self, content: QWidget | None = None) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumHeight(40)
        self.viewport().setAutoFillBackground(False)
        if content:
            self.setWidget(content)

    def setWidget(self, widget: QWidget) -> None:
        super().setWidget(widget)
        widget.setAutoFillBackground(False)


class Field(QWidget):
    edited = Signal(object)  # a value, or typed text

    def __init__(self, control: Control) -> None:
        super().__init__()
        self.control = control
        self.rows, self.row = QVBoxLayout(self), QHBoxLayout()
        self.rows.setContentsMargins(0, 0, 0, 0)
        self.rows.setSpacing(1)
        self.row.setSpacing(5)
        self.rows.addLayout(self.row)
        tip(self, control.help)

    def set_value(self, value: Any, resolved: Any) -> None:
        """`resolved` is what the run worked out, for a value of None."""
        raise NotImplementedError

    def set_columns(self, names: tuple[str, ...]) -> None:
        """The columns of the user's table."""

    def _auto_button(self) -> QPushButton:
        name = f"{self.control.label}: automatic"
        button = flat_button(AUTO, "Let Kernelscope work this out.", name)
        button.clicked.connect(lambda: self.edited.emit(None))
        return button


class NumberField(Field):
    def __init__(self, control: Control) -> None:
        super().__init__(control)
        self._stops: list[float] = []
        self._shown: Any = ()
        self.slider, self.box = Slider(), Box(alignment=Qt.AlignmentFlag.AlignRight)
        self.box.setFixedWidth(self.fontMetrics().horizontalAdvance("auto 0.000000"))
        self.auto = self._auto_button()
        limits = f"From {spell(control.low)} to {spell(control.high)}."
        for widget in (self.slider, self.box):
            tip(widget, f"{control.help} {limits}", control.label)
        self.row.addWidget(Line(control.label + (f" ({control.unit})" if control.unit else "")), 1)
        self.row.addWidget(self.auto)
        self.row.addWidget(self.box)
        self.rows.addWidget(self.slider)
        self.slider.valueChanged.connect(self._slid)
        self.box.editingFinished.connect(self._typed)

    def _slid(self, index: int) -> None:
        self.edited.emit(spell(self._stops[index]))

    def _typed(self) -> None:
        if self.box.isModified():
            self.box.setModified(False)
            self._shown = ()
            self.edited.emit(self.box.text())

    def set_value(self, value: Any, resolved: Any) -> None:
        if (value, resolved) == self._shown:
            return
        self._shown = value, resolved
        if not self.box.isModified():
            self.box.setText("" if value is None else spell(value))
            self.box.setCursorPosition(0)
        worked_out = _brief(resolved)
        self.box.setPlaceholderText(AUTO if resolved is None else f"{AUTO} {worked_out}")
        self.auto.setVisible(self.control.default is None and value is not None)
        if self.slider.property("role") != (role := AUTO if value is None else ""):
            self.slider.setProperty("role", role)
            self.slider.style().polish(self.slider)
        number = resolved if value is None else value
        number = number[0] if isinstance(number, tuple) and number else number
        if isinstance(number, int | float) and not self.slider.isSliderDown():
            self._place(number, centre=value is None)
        elif not self._stops:
            self._place(self.control.low, centre=False)

    def _place(self, number: float, centre: bool) -> None:
        """A worked-out value in the data's own units may lie anywhere: the travel follows it."""
        control = self.control
        low, high = control.span or (control.low, control.high)
        free = centre and control.log and not control.whole and 0 < number < math.inf
        if free and not 10 * low < number < high / 10:
            low, high = max(number / 1e3, control.low), min(number * 1e3, control.high)
        self.slider.blockSignals(True)
        if free or not self._stops:
            self._stops = _stops(low, high, control)
            self.slider.setRange(0, len(self._stops) - 1)
            self.slider.setPageStep(max(1, len(self._stops) // 10))
        self.slider.setValue(bisect_left(self._stops, number))
        self.slider.blockSignals(False)


def _brief(value: Any) -> str:
    long = isinstance(value, float) or (isinstance(value, int) and value >= 100_000)
    return f"{value:.3g}".replace("e+0", "e").replace("e-0", "e-") if long else spell(value)


@lru_cache(maxsize=8)
def _stops(low: float, high: float, control: Control) -> list[float]:
    """The round values that a slider stops at."""
    shares = [notch / NOTCHES for notch in range(NOTCHES + 1)]
    if control.log:
        first = low or (1 if control.whole else high / 1e6)
        values = [float(f"{first * (high / first) ** share:.2g}") for share in shares]
        # Hardware likes powers of two.
        values += [2**power for power in range(40)] if control.whole else []
    else:
        digits = 2 - math.floor(math.log10((high - low) / 2))
        values = [round(low + (high - low) * share, digits) for share in shares]
    inside = (value for value in (low, *values, high) if low <= value <= high)
    return sorted({round(value) if control.whole else value for value in inside})


class ChoiceField(Field):
    """One of the setting's options, or a column of the user's table."""

    def __init__(self, control: Control) -> None:
        super().__init__(control)
        self.picker = Picker(12)
        tip(self.picker, control.help, control.label)
        self.row.addWidget(Line(control.label), 1)
        self.row.addWidget(self.picker, 1)
        self._columns: tuple[str, ...] | None = None
        self.set_columns(())
        self.picker.activated.connect(lambda: self.edited.emit(self.picker.currentData()))

    def set_columns(self, names: tuple[str, ...]) -> None:
        names = names if self.control.kind == "column" else ()
        if names != self._columns:
            self._columns = names
            self.picker.clear()
            if self.control.default is None:
                self.picker.addItem(AUTO, None)
            for option in (*self.control.options, *names):
                self.picker.addItem(spell(option), option)

    def set_value(self, value: Any, resolved: Any) -> None:
        if self.control.default is None:
            known = value is None and resolved is not None
            self.picker.setItemText(0, f"{AUTO}: {spell(resolved)}" if known else AUTO)
        self.picker.setCurrentIndex(0 if value is None else self.picker.findData(value))
        self.picker.setPlaceholderText(spell(value))


class ToggleField(Field):
    def __init__(self, control: Control) -> None:
        super().__init__(control)
        self.check = QCheckBox(control.label)
        tip(self.check, control.help, control.label)
        self.row.addWidget(self.check)
        self.check.clicked.connect(lambda: self.edited.emit(self.check.isChecked()))

    def set_value(self, value: Any, resolved: Any) -> None:
        self.check.setChecked(bool(resolved if value is None else value))


class ColumnsField(Field):
    def __init__(self, control: Control) -> None:
        super().__init__(control)
        self.list = QListWidget()
        self.list.setUniformItemSizes(True)
        self.list.setFixedHeight(7 * self.fontMetrics().height())
        tip(self.list, control.help, control.label)
        self.auto = self._auto_button()
        self.row.addWidget(label(control.label), 1)
        self.row.addWidget(self.auto)
        self.rows.addWidget(self.list)
        self._columns: tuple[str, ...] = ()
        self.list.itemChanged.connect(self._ticked)

    def _items(self) -> list[QListWidgetItem]:
        return [self.list.item(row) for row in range(self.list.count())]

    def _ticked(self) -> None:
        ticked = (item for item in self._items() if item.checkState() == Qt.CheckState.Checked)
        self.edited.emit(tuple(item.text() for item in ticked))

    def set_columns(self, names: tuple[str, ...]) -> None:
        if names != self._columns:
            self._columns = names
            self.list.clear()
            self.list.addItems(names)

    def set_value(self, value: Any, resolved: Any) -> None:
        chosen = set((resolved if value is None else value) or ())
        self.auto.setVisible(value is not None)
        self.list.blockSignals(True)
        for item in self._items():
            ticked = item.text() in chosen
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
        self.list.blockSignals(False)


def field_for(control: Control) -> Field:
    kinds = {"slider": NumberField, "toggle": ToggleField, "columns": ColumnsField}
    return kinds.get(control.kind, ChoiceField)(control)
