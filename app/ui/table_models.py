"""A table as the reader understood it, and the top of its file as written."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from app.core.data import Table
from app.files.table_export import spell_cells
from app.files.tables import Findings
from app.ui import theme

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
SHOWN_ROWS = 500
_SHOWN_LENGTH = 120
_TOP = QModelIndex()


def gap_rows(table: Table) -> list[int]:
    """The rows, from 0, in which a cell is missing or is not of its column's kind."""
    gaps = np.zeros(table.rows, bool)
    for column in table.columns:
        gaps |= np.isnan(column.values)
    rows: list[int] = np.flatnonzero(gaps)[: SHOWN_ROWS + 1].tolist()
    return rows


class Understood(QAbstractTableModel):
    """Some rows of a table. Cells that cannot be used are tinted."""

    def __init__(self, found: Findings, rows: Sequence[int]) -> None:
        super().__init__()
        self.columns = found.table.columns if found.table else ()
        self.doubts, self.rows = found.doubts, rows[:SHOWN_ROWS]

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        column, row = self.columns[index.column()], self.rows[index.row()]
        colours = theme.current()
        if role == Role.DisplayRole:
            return spell_cells(column, row, row + 1)[0][:_SHOWN_LENGTH] or "missing"
        if role == Role.TextAlignmentRole and column.kind == "number":
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Role.BackgroundRole and np.isnan(column.values[row]):
            return theme.faded(colours.orange, 0.25)
        if role == Role.ForegroundRole and column.name in self.doubts:
            return QColor(colours.red)
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role != Role.DisplayRole:
            return None
        if orientation == Qt.Orientation.Vertical:
            return f"{self.rows[section] + 1:,}"
        column = self.columns[section]
        kind = "in doubt" if column.name in self.doubts else column.kind
        return f"{column.name[:40]}\n{kind}{', ' * bool(column.unit)}{column.unit[:20]}"


class Written(QAbstractTableModel):
    """The file's first rows, numbered as the header row is."""

    def __init__(self, found: Findings) -> None:
        super().__init__()
        self.top, self.header_row = found.top, found.header_row
        self.width = max(map(len, self.top), default=0)

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.top)

    def columnCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else self.width

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row = self.top[index.row()]
        if role == Role.DisplayRole and index.column() < len(row):
            return row[index.column()][:_SHOWN_LENGTH]
        if role == Role.BackgroundRole and index.row() + 1 == self.header_row:
            return theme.faded(theme.current().blue, 0.2)
        return None
