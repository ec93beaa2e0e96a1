"""Writes a table with its results beside it, row for row."""

import csv
import datetime
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from app.core.data import Column, Table
from app.core.errors import UserError
from app.core.packing import Array
from app.files import progress
from app.files.atomic import replacing
from app.files.tables import EXPORT_SUFFIXES
from app.files.tables.dates import spell_dates
from app.files.tables.words import distinct

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_LENGTH = 1_048_576, 16_384, 32_767
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_BLOCK_CELLS = 100_000


class _Text(str):
    """A cell that is text, whatever it looks like."""


def write_table(path: Path, table: Table | None, added: Mapping[str, Array]) -> None:
    """The table's columns, then `added`: numbers (NaN is left empty), truth values or text."""
    if path.suffix.lower() not in (*EXPORT_SUFFIXES, ".txt"):
        raise UserError(f"{path.name}: a table's name must end in .csv, .tsv or .xlsx.")
    columns = [*(table.columns if table else ()), *map(_as_column, added, added.values())]
    if len({len(column.values) for column in columns}) != 1:
        raise ValueError("the columns of an export must be equally long")
    with replacing(path) as scratch:
        if path.suffix.lower() == ".xlsx":
            _write_sheet(scratch, columns, path.name)
        else:
            _write_text(scratch, columns, "," if path.suffix.lower() == ".csv" else "\t")


def _as_column(name: str, values: Array) -> Column:
    if values.dtype.kind in "UO":
        labels, codes = distinct([str(value) for value in values.tolist()])
        return Column(name=name, kind="text", values=codes.astype(float), labels=tuple(labels))
    return Column(name=name, kind="number", values=values)


def _header(columns: Sequence[Column]) -> list[str]:
    names: dict[str, None] = {}
    for column in columns:
        name, unit = column.name, column.unit
        if unit and column.written is None and unit not in re.split(r"[ ()\[\]]", name):
            name += f" ({unit})"
        while name in names:
            name += " (new)"
        names[name] = None
    return [_Text(name) for name in names]


def _blocks(columns: Sequence[Column]) -> Iterator[list[list[str]]]:
    """The cells, by column, a few thousand rows at a time."""
    rows, step = len(columns[0].values), max(1, _BLOCK_CELLS // len(columns))
    for start in range(0, rows, step):
        progress.report(start / rows)
        yield [spell_cells(column, start, min(start + step, rows)) for column in columns]


def spell_cells(column: Column, start: int, stop: int) -> list[str]:
    """These rows as text that reads back to the same values."""
    values = column.values[start:stop]
    cells: list[str]
    if column.kind == "date":
        cells = spell_dates(values)
    elif column.kind == "text":
        cells = ["" if math.isnan(v) else _Text(column.labels[int(v)]) for v in values.tolist()]
    elif values.dtype.kind in "biu":
        cells = list(map(str, (values + 0).tolist()))
    else:
        texts = (
            map(repr, values.tolist())
            if values.dtype == np.float64
            else values.astype(str).tolist()
        )
        cells = ["" if text == "nan" else text.removesuffix(".0") for text in texts]
    if column.written is not None:
        for row in np.flatnonzero(column.written[start:stop] != b"").tolist():
            cells[row] = _Text(column.written[start + row].decode(errors="replace"))
    if column.strays:
        for row in np.flatnonzero(np.isnan(values)).tolist():
            cells[row] = _Text(column.strays.get(start + row, cells[row]))
    return cells


def as_text(cell: str) -> str:
    """A text cell for a CSV file. After an apostrophe, a spreadsheet does not work out =1+1."""
    risky = cell.startswith(_FORMULA_STARTS) and not re.fullmatch(r"[-+][\d.]*", cell)
    return f"'{cell}" if risky else cell


def _write_text(path: Path, columns: Sequence[Column], separator: str) -> None:
    header = _header(columns)
    texts = (text for c in columns for text in (*c.labels, *c.strays.values()))
    # Without a byte-order mark, Excel takes UTF-8 for the local code page.
    encoding = "utf-8" if all(map(str.isascii, (*header, *texts))) else "utf-8-sig"
    with path.open("w", encoding=encoding, newline="") as stream:
        writer = csv.writer(stream, delimiter=separator)
        writer.writerow(map(as_text, header))
        for block in _blocks(columns):
            for index, column in enumerate(columns):
                if column.kind == "text" or column.strays or column.written is not None:
                    block[index] = [as_text(c) if type(c) is _Text else c for c in block[index]]
            writer.writerows(zip(*block, strict=True))


def _write_sheet(path: Path, columns: Sequence[Column], name: str) -> None:
    os.environ["OPENPYXL_LXML"] = "False"  # lxml's writer reports a full disk as no OSError
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    longest = max(
        (len(text) for c in columns for text in (*c.labels, *c.strays.values())), default=0
    )
    if (
        len(columns[0].values) >= _SHEET_ROWS
        or len(columns) > _SHEET_COLUMNS
        or longest > _SHEET_CELL_LENGTH
    ):
        raise UserError(
            f"{name}: a sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
            f"{_SHEET_CELL_LENGTH:,} characters in a cell. Save this table as .csv."
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")

    def cell(text: str, kind: str) -> Any:
        if not text:
            return None
        if kind == "date" and type(text) is not _Text and "1900-03" <= text[:7] < "9999":
            return (datetime.datetime if ":" in text else datetime.date).fromisoformat(text)
        made = WriteOnlyCell(
            sheet, ILLEGAL_CHARACTERS_RE.sub(lambda c: f"_x{ord(c[0]):04X}_", text)
        )
        # Set by hand: openpyxl takes "=1+1" for a formula, and rounds a float to 16 digits.
        number = kind == "number" and type(text) is not _Text and "inf" not in text
        made.data_type = "n" if number else "s"
        return made

    sheet.freeze_panes = "A2"
    try:
        sheet.append([cell(text, "text") for text in _header(columns)])
        for block in _blocks(columns):
            for row in zip(*block, strict=True):
                sheet.append([cell(text, c.kind) for text, c in zip(row, columns, strict=True)])
    finally:
        sheet.close()
    book.save(path)
