"""A tab's preset, files and settings, all made from its workload's declarations."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from app.core.data import Table
from app.core.settings import Values, controls
from app.core.workload import Slot
from app.ui.draft import Draft
from app.ui.fields import Field, Picker, field_for, flat_button
from app.ui.labels import Line, label, tip

MOST_SHOWN = 8  # the other controls fold under More


class _FileRow(QWidget):
    def __init__(self, slot: Slot) -> None:
        super().__init__()
        self.name = Line()
        self.choose = flat_button("open…", f"Read {slot.label} from a file.")
        self.review = flat_button("review…", "See how the table was read, and change that.")
        self.remove = flat_button("close", "Go back to made-up data.")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.name, 1)
        for button in (self.choose, self.review, self.remove):
            row.addWidget(button)


class Form(QWidget):
    open_requested = Signal(str)  # the name of a slot
    review_requested = Signal(str)

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft, workload = draft, draft.workload
        self._resolved: Values = {}
        self.presets, self.about = Picker(), label(role="muted", wrap=True)
        self.presets.addItems(list(workload.presets))
        tip(self.presets, "A ready-made example.", "preset")
        self.presets.textActivated.connect(lambda name: draft.play(workload.preset(name)))
        self.open = QPushButton("Open data…")
        tip(self.open, "Use your own file. You can also drop it on the window.")
        self.open.clicked.connect(lambda: self.open_requested.emit(workload.slots[0].name))
        self.more = flat_button("", "Show or fold the other settings.", checkable=True)
        self.more.setChecked(draft.unfolded)
        self.more.toggled.connect(lambda unfolded: setattr(draft, "unfolded", unfolded))
        self.more.toggled.connect(self.refresh)

        column, top = QVBoxLayout(self), QHBoxLayout()
        column.setContentsMargins(10, 8, 10, 8)
        column.setSpacing(6)
        top.addWidget(self.presets, 1)
        top.addWidget(self.open)
        column.addLayout(top)
        self.open.setVisible(bool(workload.slots))
        column.addWidget(self.about)
        self.fields: dict[str, Field] = {}
        self.files: dict[str, _FileRow] = {}
        for title, model in (("Data", workload.example), (workload.method_title, workload.method)):
            column.addSpacing(2)
            column.addWidget(label(title, "heading"))
            for slot in workload.slots if model is workload.example else ():
                column.addWidget(self._file_row(slot))
            for name, control in controls(model).items():
                field = self.fields[name] = field_for(control)
                field.edited.connect(lambda value, name=name: draft.set_values({name: value}))
                column.addWidget(field)
        column.addWidget(self.more, alignment=Qt.AlignmentFlag.AlignLeft)
        column.addStretch()
        draft.changed.connect(self.refresh)
        self.refresh()

    def _file_row(self, slot: Slot) -> QWidget:
        row = self.files[slot.name] = _FileRow(slot)
        row.choose.clicked.connect(lambda: self.open_requested.emit(slot.name))
        row.review.clicked.connect(lambda: self.review_requested.emit(slot.name))
        row.remove.clicked.connect(lambda: self._draft.set_input(slot.name, None))
        return row

    def set_resolved(self, resolved: Values) -> None:
        if resolved != self._resolved:
            self._resolved = resolved
            self.refresh()

    def refresh(self) -> None:
        workload, setup = self._draft.workload, self._draft.setup
        values, hidden = setup.current_values(), workload.hidden(setup)
        self._show_preset(None if setup.inputs else values)
        self._show_files()
        tables = (data for data in setup.inputs.values() if isinstance(data, Table))
        columns = next((tuple(each.name for each in table.columns) for table in tables), ())
        relevant = [name for name in self.fields if name not in hidden]
        first = [name for name in relevant if not self.fields[name].control.more][:MOST_SHOWN]
        shown = relevant if self.more.isChecked() else first
        for name, field in self.fields.items():
            if name in shown:
                field.set_columns(columns)
                field.set_value(values[name], self._resolved.get(name))
            if field.isHidden() == (name in shown):
                field.setVisible(name in shown)
        self.more.setVisible(relevant != first or len(workload.slots) > 1)
        self.more.setText("▾ Fewer" if self.more.isChecked() else "▸ More")

    def _show_preset(self, values: Values | None) -> None:
        """A preset's text stays while it is varied, so that the sliders stay put."""
        workload, name = self._draft.workload, ""
        if values is not None:
            nearest, differences = workload.nearest_preset(values)
            guided = self._draft.lesson  # whose settings are not those that a preset describes
            self.about.setText("" if guided else workload.presets[nearest].about)
            self.presets.setPlaceholderText("experiment" if guided else f"{nearest}, changed")
            name = "" if differences else nearest
        else:
            inputs = self._draft.setup.inputs.values()
            notes = [note for data in inputs if isinstance(data, Table) for note in data.notes]
            more = [f"({len(notes) - 6} more.)"] if len(notes) > 6 else []
            self.about.setText(" ".join([*notes[:6], *more]))  # what the reader left out
            self.presets.setPlaceholderText("your data")
        self.about.setVisible(bool(self.about.text()))
        self.presets.setCurrentIndex(self.presets.findText(name))

    def _show_files(self) -> None:
        for index, slot in enumerate(self._draft.workload.slots):
            row, data = self.files[slot.name], self._draft.setup.inputs.get(slot.name)
            row.setVisible(data is not None or (index > 0 and self.more.isChecked()))
            name = data.origin.name if data else "no file"
            row.name.setText(f"{slot.label}: {name}" if index else name)
            row.choose.setVisible(data is None)
            row.review.setVisible(isinstance(data, Table) and bool(data.origin.path))
            row.remove.setVisible(data is not None)
