"""The table reader's options, beside what they give."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QTableView,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from app.core.errors import explain
from app.files.tables import Findings, Unsettled
from app.ui.labels import label, tip
from app.ui.table_models import SHOWN_ROWS, Understood, Written

_SHOWN_NOTES = 4
# By field of TableOptions: the label, and the words for each value.
_CHOICES: dict[str, tuple[str, dict[str, str]]] = {
    "sheet": ("&Sheet", {}),
    "separator": (
        "Se&parator",
        {"comma": "comma", "semicolon": "semicolon", "tab": "tab", "space": "spaces"}
        | {"pipe": "bar |", "none": "none: one column"},
    ),
    "decimal": ("&Decimal mark", {"point": "point: 1,234.5", "comma": "comma: 1.234,5"}),
    "date_order": ("Da&te order", {"dmy": "day first", "mdy": "month first", "ymd": "year first"}),
    "encoding": (
        "&Encoding",
        {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Western", "cp1250": "Central European"}
        | {"cp1251": "Cyrillic", "cp932": "Japanese", "cp949": "Korean"}
        | {"gb18030": "Chinese, simplified", "cp950": "Chinese, traditional"},
    ),
}


class Preview(QWidget):
    def __init__(
        self, change: Callable[[str, Any], None], keep: Callable[[tuple[str, ...] | None], None]
    ) -> None:
        super().__init__()
        self._keep = keep
        self._unticked: set[str] = set()
        self._form = QFormLayout()
        self.choices: dict[str, QComboBox] = {}
        for option, (title, words) in _CHOICES.items():
            box = self.choices[option] = QComboBox(minimumContentsLength=17)
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            box.addItem("auto")
            for value, text in words.items():
                box.addItem(text, value)
            box.currentIndexChanged.connect(lambda _, o=option, b=box: change(o, b.currentData()))
            self._form.addRow(title, box)
        self.header_row = QSpinBox(minimum=-1, maximum=1_000_000)
        self.header_row.setKeyboardTracking(False)
        self.header_row.setValue(-1)
        self.header_row.valueChanged.connect(lambda n: change("header_row", n if n >= 0 else None))
        tip(self.header_row, "The row of names, as numbered under As written. 0 means none.")
        self._form.insertRow(1, "&Header row", self.header_row)
        self.columns = QListWidget()
        self.columns.setUniformItemSizes(True)
        self.columns.setMaximumWidth(290)
        tip(self.columns, "Untick a column to leave it out.", "Columns")
        self.columns.itemChanged.connect(self._ticked)

        self.pages = QTabWidget()
        self.understood, self.gaps, self.written = (QTableView(wordWrap=False) for _ in range(3))
        self.pages.addTab(self.understood, "As understood")
        self.pages.addTab(self.gaps, "Rows with gaps")
        self.pages.addTab(self.written, "As written")
        self.problem = label(role="warning", wrap=True)
        self.notes = label(role="muted", wrap=True)

        side, main, layout = QVBoxLayout(), QVBoxLayout(), QHBoxLayout(self)
        side.addLayout(self._form)
        side.addWidget(label("Columns", "heading"))
        side.addWidget(self.columns, 1)
        main.addWidget(self.problem)
        main.addWidget(self.pages, 1)
        main.addWidget(self.notes)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(12)
        layout.addLayout(side)
        layout.addLayout(main, 1)

    def fill(self, found: Findings, gaps: list[int], *, choosing: bool) -> None:
        table, sheets = found.table, self.choices["sheet"]
        if sheets.count() == 1:
            for sheet in found.sheets:
                sheets.addItem(sheet, sheet)
        for option, box in self.choices.items():
            words = _CHOICES[option][1].get(value := getattr(found, option), value)
            box.setItemText(0, f"auto ({words})" if words and not box.currentIndex() else "auto")
        self._form.setRowVisible(sheets, bool(found.sheets))
        for option in ("separator", "encoding"):
            self._form.setRowVisible(self.choices[option], not found.sheets)
        known = found.header_row is not None and self.header_row.value() < 0
        self.header_row.setSpecialValueText(
            f"auto ({found.header_row or 'none'})" if known else "auto"
        )

        self.columns.clear()
        self.columns.setEnabled(choosing)
        for column in table.columns if table else ():
            item = QListWidgetItem(column.name)
            ticked = column.name not in self._unticked
            item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
            self.columns.addItem(item)
        _show(self.understood, Understood(found, range(table.rows if table else 0)))
        _show(self.gaps, Understood(found, gaps))
        _show(self.written, Written(found))
        count = f"over {SHOWN_ROWS}" if len(gaps) > SHOWN_ROWS else len(gaps)
        self.pages.setTabText(1, f"Rows with gaps ({count})")
        was_empty = not self.pages.isTabEnabled(0)
        self.pages.setTabEnabled(0, bool(table))
        self.pages.setTabEnabled(1, bool(gaps))
        if was_empty or not table:
            self.pages.setCurrentIndex(0 if table else 2)
        self.notes.setText("\n".join(table.notes[:_SHOWN_NOTES]) if table else "")
        self.notes.setVisible(bool(self.notes.text()))

    def show_problem(self, error: BaseException | None) -> None:
        """A question from the reader points to the control that answers it."""
        controls: dict[str, QWidget] = {"header_row": self.header_row, **self.choices}
        asked = controls.get(error.option) if isinstance(error, Unsettled) else None
        text = error.cause if isinstance(error, Unsettled) else explain(error) if error else ""
        for control in controls.values():
            title: Any = self._form.labelForField(control)
            title.setProperty("role", "warning" if control is asked else "")
            title.style().polish(title)
            if control is asked:
                text += f" Choose the {title.text().replace('&', '').lower()}."
                control.setFocus()
        self.problem.setText(text)
        self.problem.setVisible(bool(text))

    def kept(self) -> tuple[str, ...] | None:
        """The ticked columns, or None if all are. A name with a comma goes by its number."""
        names = [self.columns.item(row).text() for row in range(self.columns.count())]
        kept = [
            str(n) if "," in name else name
            for n, name in enumerate(names, 1)
            if name not in self._unticked
        ]
        return None if len(kept) == len(names) else tuple(kept)

    def _ticked(self, item: QListWidgetItem) -> None:
        self._unticked -= {item.text()}
        if item.checkState() == Qt.CheckState.Unchecked:
            self._unticked.add(item.text())
        self._keep(self.kept())


def _show(view: QTableView, model: QAbstractTableModel) -> None:
    old = view.model()
    model.setParent(view)
    view.setModel(model)
    if old:
        old.deleteLater()
    view.horizontalHeader().setResizeContentsPrecision(12)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 6)
    for column in range(min(model.columnCount(), 16)):
        view.resizeColumnToContents(column)
        view.setColumnWidth(column, min(max(view.columnWidth(column) + 12, 70), 240))
