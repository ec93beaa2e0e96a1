"""The middle of a long text table, read by pandas on every core.

pandas takes only the blocks that it reads exactly as the row-by-row reader would.
"""

import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from app.core.host import cores
from app.core.packing import Array
from app.files.tables.lines import count_of, with_stamps_joined
from app.files.tables.numbers import number_form
from app.files.tables.options import DECIMALS, SEPARATORS, TableOptions
from app.files.tables.roles import COMMENT_MARKS, Layout, is_marked
from app.files.tables.words import BREAK, Cells, Row, shape_of

_GAPS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "?", "-", "#N/A", "\\N"]
_CODE = re.compile(r"0\d+|\d{16,}")  # an identifier that a float would change
_NO_MARK = "\x01"  # as the decimal mark, it leaves all but whole numbers as words
_THREADS = 8


class BulkReader:
    def __init__(self, separator: str, layout: Layout, head: Sequence[Row], options: TableOptions):
        self.layout, self.separator = layout, separator
        rows = [row for row in head[layout.start :] if not is_marked(row)]
        columns = [[str(row[n]) for row in rows if n < len(row)] for n in range(layout.width)]
        self.evident = _evident_decimal(columns)
        self.decimal = (
            options.decimal or self.evident or ("point" if separator == "comma" else None)
        )
        valued, used = set(layout.valued), set(layout.used)
        self.numeric = [
            n
            for n, column in enumerate(columns)
            if (n in valued or n not in used) and self._plain(column)
        ]
        self.mark = mark = DECIMALS.get(self.decimal or "", _NO_MARK)
        delimiter = SEPARATORS[separator]
        self.delimiter = delimiter.encode()
        numeric = set(self.numeric)
        self.settings: dict[str, Any] = {
            "sep": r"\s+" if layout.spaced else delimiter,
            "decimal": _NO_MARK if mark == delimiter else mark,
            "header": None,
            "low_memory": False,
            "keep_default_na": False,
            "na_values": _GAPS if len(numeric) == layout.width else dict.fromkeys(numeric, _GAPS),
            "dtype": {
                n: "category" if n not in valued and _has_few_labels(column) else object
                for n, column in enumerate(columns)
                if n not in numeric
            },
        }

    def _plain(self, column: Sequence[str]) -> bool:
        """Whether pandas may turn the column into floats, or it needs the cells as written."""
        forms = [
            form
            for shape in set(shape_of(BREAK.join(column)).split(BREAK))
            if (form := number_form(shape))
        ]
        other = {"point": ",", "comma": ".", None: _NO_MARK}[self.decimal]
        return (
            (bool(forms) or not any(re.search(r"\d", cell) for cell in column))
            and all(form.plain and other not in form.match.string for form in forms)
            and not any(map(_CODE.fullmatch, column))
        )

    def read(self, blocks: Iterable[bytes]) -> Iterator[tuple[bytes, list[Cells] | None]]:
        """Each block with its columns, in order. None leaves a block to be read by rows."""
        threads = min(cores(), _THREADS)
        with ThreadPoolExecutor(threads, thread_name_prefix="table") as pool:
            waiting: deque[tuple[bytes, Future[list[Cells] | None]]] = deque()
            for block in blocks:
                waiting.append((block, pool.submit(self._read, block)))
                if len(waiting) > threads:
                    block, columns = waiting.popleft()
                    yield block, columns.result()
            for block, columns in waiting:
                yield block, columns.result()

    def _read(self, block: bytes) -> list[Cells] | None:
        block = with_stamps_joined(block, self.separator)
        try:
            frame = pd.read_csv(io.BytesIO(block), skipinitialspace=b" " in block, **self.settings)
        except (ValueError, IndexError, OverflowError):
            return None
        columns = [cells for _, series in frame.items() if (cells := _cells(series))]
        if not frame.shape[1] == len(columns) == self.layout.width:
            return None
        if self._may_hold_remarks(block, columns):
            return None
        empty = _empty(columns[-1])
        if not empty.any():
            return columns
        # pandas pads a short row, and takes a row of bare separators for one of missing values.
        rows, width = len(frame), len(columns)
        held = len(block.split()) if self.layout.spaced else count_of(self.delimiter, block) + rows
        if held != rows * width:
            return None
        if np.logical_and.reduce([empty, *map(_empty, columns[:-1])]).any():
            bare = rb'(?m)^[%b \t\r"]*\n' % re.escape(self.delimiter)
            if len(shorter := re.sub(bare, b"", block)) < len(block):
                return None if b'"' in block else self._read(shorter)
        return columns

    def _may_hold_remarks(self, block: bytes, columns: Sequence[Cells]) -> bool:
        """Comments, the start of another table, or a stray quote that has swallowed rows."""
        first = BREAK + (columns[0].words or "")
        if any(mark[0] in first and BREAK + mark in first for mark in (*COMMENT_MARKS, "---")):
            return True
        stray = any(columns[n].words is not None for n in self.numeric)
        if stray and re.search(rb"(?m)^[%b \t\r]*\n" % re.escape(self.delimiter), block):
            return True
        joined = b'"' in block and count_of(b"\n", block) > columns[0].rows
        return joined and not _quotes_close(block, self.delimiter)


def _quotes_close(block: bytes, separator: bytes) -> bool:
    """Whether every quoted cell ends at its closing quote, so that none has swallowed rows."""
    edge = re.escape(separator) + rb"\r\n"
    outside = re.sub(rb'(?<![^%b ])"[^"]*+(?:""[^"]*+)*+"(?![^%b])' % (edge, edge), b"", block)
    return b'"' not in outside


def _has_few_labels(column: Sequence[str]) -> bool:
    labels = set(map(str.lower, column))
    return 2 * len(labels) < len(column) and not labels <= {"true", "false", ""}


def _evident_decimal(columns: Sequence[Sequence[str]]) -> str | None:
    """The decimal mark, if the first rows leave no doubt of it."""
    words = BREAK + BREAK.join(chain.from_iterable(columns))
    forms = filter(None, map(number_form, set(shape_of(words).split(BREAK))))
    marks = {form.decimals[0] for form in forms if len(form.decimals) == 1}
    marks |= {
        name for name, mark in DECIMALS.items() if re.search(rf"\0-?0[{mark}]\d{{3}}\0", words)
    }
    return marks.pop() if len(marks) == 1 else None


def _cells(series: Any) -> Cells | None:
    rows = len(series)
    if isinstance(series.dtype, pd.CategoricalDtype):
        labels = series.cat.categories.tolist()
        if set(map(type, labels)) != {str}:  # pandas found only numbers here, and made 007 a 7
            return None
        return Cells(rows, words=BREAK.join(labels), codes=series.cat.codes.to_numpy())
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(np.float64)
        exact = series.dtype.kind == "f" or np.abs(numbers).max() < 1e15
        return Cells(rows, numbers) if exact else None
    try:
        return Cells(rows, words=BREAK.join(series.to_numpy(object).tolist()))
    except TypeError:  # gaps among the words, or what pandas took for truth values
        cells = series.to_numpy(object, na_value="").tolist()
        return Cells(rows, words=BREAK.join(cells)) if set(map(type, cells)) == {str} else None


def _empty(cells: Cells) -> Array:
    if cells.numbers is not None:
        gaps: Array = np.isnan(cells.numbers)
        return gaps
    words = cells.words or ""
    if cells.codes is None and BREAK * 2 not in f"{BREAK}{words}{BREAK}":
        return np.zeros(cells.rows, bool)
    return cells.per_row(np.array([not word for word in words.split(BREAK)]), True)
