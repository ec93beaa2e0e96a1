"""The table reader's options, beside what they give."""

from collections.abc import Callable, Collection
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QTableView,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from app.core.data import Table
from app.core.errors import explain
from app.files.tables import Findings, TableOptions, Unsettled
from app.ui.labels import label, tip
from app.ui.table_models import SHOWN_ROWS, Understood, Written

_SHOWN_NOTES = 7
# By field of TableOptions: the label, and the words for each value.
_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "sheet": ("&Sheet", {}),
    "header_row": ("&Header row", {}),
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
        self._form.setVerticalSpacing(6)
        self.choices: dict[str, QComboBox] = {}
        for option, (title, _) in _CHOICES.items():
            box = self.choices[option] = QComboBox(minimumContentsLength=17)
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.currentIndexChanged.connect(lambda _, o=option, b=box: change(o, b.currentData()))
            self._form.addRow(title, box)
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

    def tick_only(self, table: Table, keys: Collection[str]) -> None:
        """`keys` are names or 1-based numbers."""
        numbered = enumerate((column.name for column in table.columns), 1)
        self._unticked = {name for n, name in numbered if name not in keys and str(n) not in keys}

    def _fill_choices(self, found: Findings, options: TableOptions) -> None:
        rows = {n: f"{n}: {' '.join(filter(None, row))}"[:60] for n, row in enumerate(found.top, 1)}
        offered = {option: words for option, (_, words) in _CHOICES.items()}
        offered |= {
            "sheet": {name: name for name in found.sheets},
            "header_row": {0: "none"} | rows,
        }
        for option, box in self.choices.items():
            given, worked_out = getattr(options, option), getattr(found, option)
            words = offered[option]
            known = given is None and worked_out is not None
            guess = words.get(worked_out, worked_out) if option != "header_row" else worked_out
            with QSignalBlocker(box):
                box.clear()
                box.addItem(f"auto ({guess or 'none'})" if known else "auto")
                if given not in (None, *words):
                    box.addItem(str(given), given)
                for value, text in words.items():
                    box.addItem(" ".join(text.split()), value)
                box.setCurrentIndex(0 if given is None else box.findData(given))
        self._form.setRowVisible(self.choices["sheet"], bool(found.sheets))
        for option in ("separator", "encoding"):
            self._form.setRowVisible(self.choices[option], not found.sheets)

    def fill(self, found: Findings, options: TableOptions, gaps: list[int]) -> None:
        self._fill_choices(found, options)
        table = found.table
        self.columns.clear()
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
        asked = self.choices.get(error.option) if isinstance(error, Unsettled) else None
        text = error.cause if isinstance(error, Unsettled) else explain(error) if error else ""
        for control in self.choices.values():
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
