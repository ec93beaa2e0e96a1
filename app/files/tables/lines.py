"""Cuts UTF-8 text into blocks, rows and cells."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from app.core.errors import UserError
from app.files.tables.options import SEPARATORS
from app.files.tables.words import Row, quoted

_STAMP_GAP = re.compile(  # between a date and its time, which stay one cell
    rb" (?=\d\d?:\d\d)(?:(?<=\d[-/]\d\d )|(?<=\d[-/]\d{4} )|(?<=\.\d\d\.\d{4} ))"
)
_SPACES = re.compile(r"[ \t]+")
_FEWEST_LINES = 20
_USUAL_LINE_BYTES = 400


@dataclass(frozen=True)
class Text:
    name: str
    content: bytes
    separator: str  # a key of SEPARATORS

    def block(self, start: int, stop: int) -> bytes:
        block = self.content[start:stop]
        if self.separator == "space" and b":" in block:
            return _STAMP_GAP.sub(b"T", block)
        return block

    def rows(self, start: int, stop: int) -> list[Row]:
        lines = list(io.StringIO(self.block(start, stop).decode(), newline=None))
        if self.separator == "space":
            lines = [_SPACES.sub(" ", line.strip()) + "\n" for line in lines]
        rows: list[Row] = []
        done = 0
        while done < len(lines):
            # A stray quote would swallow the rows below it. So a quoted cell must close just
            # before a separator or a line end, or else its line is read alone.
            reader = self._reader(map(lines.__getitem__, range(done, len(lines))), strict=True)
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
        delimiter = SEPARATORS[self.separator]
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def _alone(self, line: str) -> Row:
        if line.count('"') % 2:
            line = line.replace('"', "")
        try:
            return [cell.strip() for cell in next(self._reader([line], strict=False))]
        except csv.Error:
            raise UserError(
                f"{self.name} has a cell of over {csv.field_size_limit():,} characters, "
                f"in {quoted(line)}. Shorten it."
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
        ends = [end.end() for end in islice(re.finditer(rb"\n", self.content), count)]
        if len(ends) < count:
            ends.append(len(self.content))
        enough = (end for end in ends[_FEWEST_LINES:] if end > count * _USUAL_LINE_BYTES)
        return self.cut(0, next(enough, ends[-1]))

    def before_last_lines(self, count: int, start: int) -> int:
        """Where the last `count` lines start, not counting empty rows at the very end."""
        content, place = self.content, len(self.content)
        while place > start and not content[max(start, place - 256) : place].strip(b'\r\n\t ,;|"'):
            place -= 256
        for _ in range(count):
            place = content.rfind(b"\n", start, max(start, place - 1)) + 1
        return max(start, place)
