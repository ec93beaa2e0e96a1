"""Tables in text: CSV, TSV, columns parted by spaces, and pasted cells."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from app.core.errors import UserError
from app.files import progress
from app.files.tables.body import Body, checked, quoted
from app.files.tables.decoding import as_utf8
from app.files.tables.layout import VALUE, WORD, Layout, find_layout, is_marked, pattern_of
from app.files.tables.options import SEPARATORS, Findings, TableOptions, Unsettled
from app.files.tables.words import Row

SMALL_BYTES = 2**20  # up to here, reading in Python is quicker than importing pandas
HEAD_LINES = 300
TAIL_LINES = 60
BLOCK_BYTES = 2**21
_LONGEST_LINE = 2**22
_LINE_END = re.compile(rb"\n")
_STAMP_GAP = re.compile(rb"(?<=\d[-/.]\d\d|\d\d\d\d) (?=\d\d?:\d\d)")  # between a date and its time
_RUN_OF_NUMBERS = re.compile(r"[-+.?eE\d]*\d[-+.?eE\d]*[\s,;|][-+.?eE\d\s,;|]*")


@dataclass(frozen=True)
class Text:
    name: str
    content: bytes
    separator: str

    def block(self, start: int, stop: int, stamps: bool = True) -> bytes:
        block = self.content[start:stop]
        if self.separator == "space" and stamps and b":" in block:
            return _STAMP_GAP.sub(b"T", block)
        return block

    def rows(self, start: int, stop: int) -> list[Row]:
        lines = list(io.StringIO(self.block(start, stop).decode(), newline=None))
        if self.separator == "space":
            lines = [" ".join(line.split()) + "\n" for line in lines]
        rows: list[Row] = []
        done = 0
        while done < len(lines):
            # A quote that is never closed would swallow the rows below it, so where a cell runs
            # on over a line end, it must close as the standard says, or else its line stands alone.
            reader = self._reader(islice(lines, done, None), strict=True)
            read = 0
            try:
                for row in reader:
                    rows.append([cell.strip() for cell in row])
                    read = reader.line_num
                break
            except csv.Error:
                done += read + 1
                rows.append(self._alone(lines[done - 1]))
        return rows

    def _reader(self, lines: Iterable[str], *, strict: bool) -> Any:
        delimiter = SEPARATORS[self.separator].replace("\0", "\x1f")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def _alone(self, line: str) -> Row:
        if line.count('"') % 2:
            line = line.replace('"', "")
        try:
            return [cell.strip() for cell in next(self._reader([line], strict=False))]
        except csv.Error:
            raise UserError(
                f"{self.name} has a cell of over {csv.field_size_limit():,} characters, "
                f"in {quoted(line)}. Is it a table?"
            ) from None

    def cut(self, start: int, near: int) -> int:
        """The first start of a line at or after `near` that is not inside quotes."""
        content = self.content
        stop = content.find(b"\n", max(start, near - 1)) + 1 or len(content)
        if content.find(b'"', start, stop) < 0:
            return stop
        quotes, further = content.count(b'"', start, stop), stop
        while quotes % 2 and further < min(len(content), stop + csv.field_size_limit()):
            end = content.find(b"\n", further) + 1 or len(content)
            quotes, further = quotes + content.count(b'"', further, end), end
        return stop if quotes % 2 else further

    def after_lines(self, count: int) -> int:
        """Where about `count` lines end: fewer, if they are very long."""
        ends = [end.end() for end in islice(_LINE_END.finditer(self.content), count)]
        if len(ends) < count:
            ends.append(len(self.content))
        enough = (end for index, end in enumerate(ends) if index > 20 and end > count * 400)
        return self.cut(0, next(enough, ends[-1]))


def read_text(content: bytes, name: str, options: TableOptions, found: Findings) -> Body:
    content = as_utf8(content, name, options, found)
    if content.find(b"\n", 0, _LONGEST_LINE) < 0 and len(content) > _LONGEST_LINE:
        raise UserError(f"{name} is not a table: its first line is over 4 MB long.")
    for lines in (HEAD_LINES, 30 * HEAD_LINES):  # the second is for a long preamble
        text, head, stop, layout = _recognise(content, name, options, lines)
        if stop == len(content) or (layout and len(head) - layout.start > min(20, len(head) / 2)):
            break
    found.separator = text.separator
    layout = checked(layout, head, name, options, found)
    if text.separator == "comma" and not options.separator:
        _refuse_split_numbers(head, layout, name)
    body = Body(name, layout, head)
    if len(content) <= SMALL_BYTES or stop == len(content):
        body.add_rows([*head[layout.start :], *text.rows(stop, len(content))], last=True)
        return body

    from app.files.tables.bulk import BulkReader

    body.add_rows(head[layout.start :], last=False)
    bulk = BulkReader(text, layout, head, options)
    tail = len(content)
    while (
        tail > stop and not content[tail - 1 : tail].isalnum()
    ):  # past any rows of bare separators
        tail = max(stop, tail - 64)
    for _ in range(TAIL_LINES):
        tail = max(stop, content.rfind(b"\n", stop, max(stop, tail - 1)) + 1)
    bounds = [stop]
    while bounds[-1] < tail:
        bounds.append(text.cut(bounds[-1], min(bounds[-1] + BLOCK_BYTES, tail)))
    for start, stop, columns in bulk.blocks(bounds):
        progress.report(0.9 * start / len(content))
        if body.ended:
            return body
        if columns:
            body.add_columns(columns)
        else:
            body.add_rows(text.rows(start, stop), last=False)
    body.add_rows(text.rows(bounds[-1], len(content)), last=True)
    return body


def _recognise(
    content: bytes, name: str, options: TableOptions, lines: int
) -> tuple[Text, list[Row], int, Layout | None]:
    """The separator that makes most sense of the first lines, and what it makes of them."""
    stop = Text(name, content, "none").after_lines(lines + (options.header_row or 0))
    declared = re.match(rb'"?sep=(.)"?\r?\n', content)
    marks = declared[1] if declared else content[:stop].replace(b"\t", b"\t ")
    present = [key for key, mark in SEPARATORS.items() if mark.encode() in marks]
    trials = []
    for separator in [options.separator] if options.separator else [*present, "none"]:
        text = Text(name, content, separator)
        head = text.rows(0, stop)
        layout = find_layout(head, separator == "space", options.header_row)
        if layout and separator == "space":
            layout = _with_spaced_names(text, stop, layout)
        trials.append((_merit(head, layout), text, head, layout))
        if (
            layout
            and layout.header is not None
            and trials[-1][0] > 0.9 * len(head)
            and layout.width > 1
        ):
            break
    best = max(merit for merit, *_ in trials)
    close = [trial for trial in trials if trial[0] >= 0.7 * best]
    # Among equals: several columns before one, then a header before none, then the order tried.
    _, text, head, layout = max(
        close, key=lambda t: (bool(t[3] and t[3].width > 1), bool(t[3] and t[3].header is not None))
    )
    return text, head, stop, layout


def _merit(head: Sequence[Row], layout: Layout | None) -> float:
    """The rows that read as data. One whose cells look like several numbers each counts half."""
    merit = 0.0
    for row in head[layout.start :] if layout else ():
        pattern = pattern_of(row)
        if layout and VALUE in pattern and (len(row) == layout.width or not layout.spaced):
            words = (str(cell) for cell, kind in zip(row, pattern, strict=True) if kind == WORD)
            whole = len(row) == layout.width or len(row) > layout.valued[-1] > 0
            merit += 1 if whole and not any(map(_RUN_OF_NUMBERS.fullmatch, words)) else 0.5
    return merit


def _with_spaced_names(text: Text, stop: int, layout: Layout) -> Layout:
    """A header whose names hold spaces can still be split at tabs or wider gaps."""
    lines = text.content[:stop].decode().split("\n")
    if layout.header is None and 0 < layout.start <= len(lines):
        names = re.split(r"\s\s+|\t", lines[layout.start - 1].strip())
        if len(names) == layout.width > 1 and set(pattern_of(names)) == {WORD}:
            return replace(layout, header=layout.start - 1, names=tuple(names))
    return layout


def _refuse_split_numbers(head: Sequence[Row], layout: Layout, name: str) -> None:
    """Unquoted decimal commas give more cells than the header has names."""
    rows = [row for row in head[layout.start :] if len(row) == layout.width]
    above = head[layout.start - 1] if layout.start else ()
    names = len(layout.names) or len(above)
    if not 0 < names <= layout.used[-1] or is_marked(above) or len(above) >= layout.width:
        return
    extra = [str(row[layout.used[-1]]) for row in rows]
    if layout.width <= 2 * names and not any("." in str(cell) for row in rows for cell in row):
        if any(cell.isdecimal() for cell in extra):
            raise Unsettled(
                f"{name}: {quoted(','.join(map(str, rows[0])))} has more cells than the line above "
                "has names, so a comma may be part of a number.",
                "separator",
                "Give --separator comma if every comma parts two cells, or --separator none "
                "for one column. Otherwise save the file with semicolons.",
            )
