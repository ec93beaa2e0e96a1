"""Cuts UTF-8 text into blocks of whole rows, and a block into cells."""

import csv
import io
import re
from collections.abc import Iterable
from typing import IO, Any

import numpy as np

from app.core.errors import UserError
from app.core.wording import size_text
from app.files.tables.options import SEPARATORS
from app.files.tables.words import Row, quoted

_STAMP_GAP = re.compile(  # between a date and its time, which stay one cell
    rb" (?=\d\d?:\d\d)(?:(?<=\d[-/]\d\d )|(?<=\d[-/]\d{4} )|(?<=\.\d\d\.\d{4} ))"
)
_EDGES = "".join([*SEPARATORS.values(), '\r\n"']).encode()
_SPACES = re.compile(r"[ \t]+")
_LONGEST_LINE = 4_000_000
_FEWEST_LINES = 20
_USUAL_LINE_BYTES = 400
_TAIL_BYTES = 2**18


def count_of(byte: bytes, block: bytes) -> int:
    """Several times faster than bytes.count, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(byte)))


def _line(stream: IO[bytes], name: str) -> bytes:
    line = stream.readline(_LONGEST_LINE)
    if len(line) == _LONGEST_LINE:
        raise UserError(f"{name} is not a table: a line of it is over {size_text(_LONGEST_LINE)}.")
    return line


def _ends_in_quotes(block: bytes) -> bool:
    """By the last quote's neighbours if they tell, as one stray quote upsets a count."""
    at = block.rfind(b'"')
    if at < 0 or (at and block[at - 1] not in _EDGES):
        return False
    return block[at + 1 : at + 2] not in _EDGES or count_of(b'"', block) % 2 == 1


def next_block(stream: IO[bytes], size: int, name: str) -> bytes:
    """At least `size` bytes, up to a line end that is not inside quotes."""
    start = stream.tell()
    stream.seek(start + size - 1)
    size += len(_line(stream, name)) - 1
    stream.seek(start)
    block = stream.read(size)
    if not _ends_in_quotes(block):
        return block
    end, rest = stream.tell(), bytearray()
    while len(rest) < csv.field_size_limit() and (line := _line(stream, name)):
        rest += line
        if line.count(b'"') % 2:
            return block + rest
    stream.seek(end)  # a stray quote, such as an inch mark
    return block


def head_size(stream: IO[bytes], lines: int, name: str) -> int:
    """The bytes in the first `lines` lines: fewer lines, if they are very long."""
    stream.seek(0)
    for count in range(lines):
        enough = count > _FEWEST_LINES and stream.tell() > lines * _USUAL_LINE_BYTES
        if enough or not _line(stream, name):
            break
    return max(1, stream.tell())


def tail_start(stream: IO[bytes], size: int, lines: int) -> int:
    """Where the last `lines` lines start, not counting empty rows at the very end."""
    start = stream.seek(max(0, size - _TAIL_BYTES))
    return start + len(stream.read().rstrip(b'\r\n\t ,;|"').rsplit(b"\n", lines)[0])


def with_stamps_joined(block: bytes, separator: str) -> bytes:
    return _STAMP_GAP.sub(b"T", block) if separator == "space" and b":" in block else block


def rows_of(block: bytes, separator: str, name: str) -> list[Row]:
    """`separator` is a key of SEPARATORS."""
    lines = list(io.StringIO(with_stamps_joined(block, separator).decode(), newline=None))
    if separator == "space":
        lines = [_SPACES.sub(" ", line.strip()) + "\n" for line in lines]
    rows: list[Row] = []
    done = 0
    while done < len(lines):
        # A stray quote would swallow the rows below it. So a quoted cell must close just before
        # a separator or a line end, or else its line is read alone.
        reader = _reader(map(lines.__getitem__, range(done, len(lines))), separator, strict=True)
        read = 0
        try:
            for row in reader:
                rows.append([cell.strip() for cell in row])
                read = reader.line_num
            break
        except csv.Error:
            done += read + 1
            rows.append(_alone(lines[done - 1], separator, name))
    return rows


def _reader(lines: Iterable[str], separator: str, *, strict: bool) -> Any:
    return csv.reader(lines, delimiter=SEPARATORS[separator], skipinitialspace=True, strict=strict)


def _alone(line: str, separator: str, name: str) -> Row:
    if line.count('"') % 2:
        line = line.replace('"', "")
    try:
        return [cell.strip() for cell in next(_reader([line], separator, strict=False))]
    except csv.Error:
        raise UserError(
            f"{name} has a cell of over {csv.field_size_limit():,} characters, "
            f"in {quoted(line)}. Shorten it."
        ) from None
