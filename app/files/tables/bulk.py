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
from app.files.tables.cells import Cells, hashes_of, joined_of
from app.files.tables.lines import count_of, with_stamps_joined
from app.files.tables.numbers import number_form
from app.files.tables.odd_lines import is_ragged, parted, quotes_close, without_bare_rows
from app.files.tables.options import DECIMALS, SEPARATORS, TableOptions
from app.files.tables.roles import COMMENT_MARKS, Layout, is_marked
from app.files.tables.words import BREAK, GAPS, Row, shape_of

_CODE = re.compile(r"0\d+|\d{16,}")  # an identifier that a float would change
_NO_MARK = "\x01"  # as the decimal mark, it leaves all but whole numbers as words
_THREADS = 8
_WIDEST = 128  # bytes for a word, in a grid

Piece = tuple[bytes, list[Cells] | None]  # with no columns, it is left to be read by rows


class BulkReader:
    def __init__(self, separator: str, layout: Layout, head: Sequence[Row], options: TableOptions):
        self.layout, self.separator = layout, separator
        rows = [row for row in head[layout.start :] if not is_marked(row)]
        columns = [[str(row[n]) for row in rows if n < len(row)] for n in range(layout.width)]
        self.evident = _evident_decimal(columns)
        self.decimal = (
            options.decimal or self.evident or ("point" if separator == "comma" else None)
        )
        self.valued = valued = set(layout.valued)
        used = set(layout.used)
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
            "na_values": GAPS if len(numeric) == layout.width else dict.fromkeys(numeric, GAPS),
        }
        self._wary = False  # once a block has failed, the others are looked at first
        self.types = {n: _type_for(column) for n, column in enumerate(columns) if n not in numeric}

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

    def read(self, blocks: Iterable[bytes]) -> Iterator[Piece]:
        """The blocks' pieces, in order."""
        threads = min(cores(), _THREADS)
        with ThreadPoolExecutor(threads, thread_name_prefix="table") as pool:
            waiting: deque[Future[list[Piece]]] = deque()
            for block in blocks:
                waiting.append(pool.submit(self._pieces, block))
                if len(waiting) > threads:
                    yield from waiting.popleft().result()
            for pieces in waiting:
                yield from pieces.result()

    def _pieces(self, block: bytes) -> list[Piece]:
        block = with_stamps_joined(block, self.separator)
        ragged = self._wary and is_ragged(block, self.delimiter, self.layout)
        if not ragged and (columns := self._read(block)):
            return [(block, columns)]
        self._wary = True
        parts = parted(block, self.delimiter, self.layout)
        untried = ragged or len(parts) > 1
        return [(part, self._read(part) if untried and not odd else None) for part, odd in parts]

    def _columns(self, block: bytes, types: dict[int, str]) -> list[Cells] | None:
        try:
            frame = pd.read_csv(
                io.BytesIO(block), skipinitialspace=b" " in block, dtype=types or None,
                **self.settings,
            )  # fmt: skip
        except (ValueError, IndexError, OverflowError):
            return None
        if frame.shape[1] != self.layout.width:
            return None
        columns = []
        for n, series in frame.items():
            if series.dtype.kind != "S":
                cells = _cells(series)
            elif not (cells := _grid_cells(series.to_numpy(), labels=n not in self.valued)):
                return self._columns(block, types | {n: "object"})
            if not cells:
                return None
            columns.append(cells)
        return columns

    def _read(self, block: bytes) -> list[Cells] | None:
        columns = self._columns(block, self.types)
        if not columns or self._may_hold_remarks(block, columns):
            return None
        empty = columns[-1].empty()
        if not empty.any():
            return columns
        # pandas pads a short row, and takes a row of bare separators for one of missing values.
        rows, width = len(empty), len(columns)
        held = len(block.split()) if self.layout.spaced else count_of(self.delimiter, block) + rows
        if held != rows * width:
            return None
        if np.logical_and.reduce([cells.empty() for cells in columns]).any():
            shorter = without_bare_rows(block, self.delimiter)
            if len(shorter) < len(block):
                return None if b'"' in block else self._read(shorter)
        return columns

    def _may_hold_remarks(self, block: bytes, columns: Sequence[Cells]) -> bool:
        """Comments, the start of another table, or a stray quote that has swallowed rows."""
        if any(map(columns[0].has_one_starting, (*COMMENT_MARKS, "---"))):
            return True
        stray = any(columns[n].words is not None for n in self.numeric)
        if stray and re.search(rb"\n[%b \t\r]*+\n" % re.escape(self.delimiter), b"\n" + block):
            return True
        joined = b'"' in block and count_of(b"\n", block) > columns[0].rows
        return joined and not quotes_close(block, self.delimiter)


def _type_for(column: Sequence[str]) -> str:
    """Bytes with room to spare, which pandas fills without making a string of each."""
    width = max((len(cell.encode()) for cell in column), default=0) // 4 * 8 + 24
    return f"S{width}" if width <= _WIDEST else "object"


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
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(np.float64)
        exact = series.dtype.kind == "f" or np.abs(numbers).max() < 1e15
        return Cells(rows, numbers) if exact else None
    try:
        return Cells(rows, words=BREAK.join(series.to_numpy(object).tolist()))
    except TypeError:  # gaps among the words, or what pandas took for truth values
        cells = series.to_numpy(object, na_value="").tolist()
        return Cells(rows, words=BREAK.join(cells)) if set(map(type, cells)) == {str} else None


def _grid_cells(words: Array, *, labels: bool) -> Cells | None:
    """None if a word may have been cut short."""
    grid = np.ascontiguousarray(words).view(np.uint8).reshape(len(words), -1)
    unused = (end for end in range(8, grid.shape[1] + 1, 8) if not grid[:, end - 1].any())
    if not (width := next(unused, 0)):
        return None
    grid = words.astype(f"S{width}").view(np.uint8).reshape(-1, width)
    return _each_once(grid) if labels else Cells(len(grid), words=grid)


def _each_once(grid: Array) -> Cells:
    codes, hashes = pd.factorize(hashes_of(grid))
    examples = np.empty(len(hashes), np.intp)
    examples[codes] = np.arange(len(grid))
    once = grid.take(examples, axis=0)
    if len(once) == len(grid) or not np.array_equal(once.take(codes, axis=0), grid):
        return Cells(len(grid), words=joined_of(grid))
    small = codes.astype(np.min_scalar_type(len(once)))
    return Cells(len(grid), words=joined_of(once), codes=small)
