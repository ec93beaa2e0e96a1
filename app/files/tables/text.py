"""Tables in text: CSV, TSV, columns parted by spaces, and pasted cells."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from app.core.host import require_memory
from app.files import limits, progress
from app.files.tables.body import Body, checked
from app.files.tables.decoding import as_utf8, is_plain
from app.files.tables.lines import count_of, head_size, next_block, rows_of, tail_start
from app.files.tables.options import Findings, TableOptions
from app.files.tables.separator import Trial, recognise

SMALL_BYTES = 2**20  # up to here, reading in Python is quicker than importing pandas
HEAD_LINES = 200
TAIL_LINES = 60
BLOCK_BYTES = 3 * 2**19
_BLOCK_COLUMNS, _MOST_BLOCKS = 10, 20
_ENOUGH_ROWS = 20
_MEMORY_PER_BYTE = 3  # to decode a file whole


class _NotPlain(Exception):
    """The text must be decoded before it can be read a block at a time."""


def read_text(stream: IO[bytes], name: str, options: TableOptions, found: Findings) -> Body:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    if size > SMALL_BYTES and not options.encoding and not isinstance(stream, io.BytesIO):
        start = stream.read(2**16).removeprefix(codecs.BOM_UTF8)
        try:
            if is_plain(start.rpartition(b"\n")[0] or start):
                found.encoding = "utf_8"
                return _read(stream, name, options, found)
        except _NotPlain:
            pass
    require_memory(_MEMORY_PER_BYTE * size, f"Reading {name}")
    stream.seek(0)
    return _read(io.BytesIO(as_utf8(stream.read(), name, options, found)), name, options, found)


def _next(stream: IO[bytes], size: int, name: str) -> bytes:
    block = next_block(stream, size, name)
    if not isinstance(stream, io.BytesIO) and not is_plain(block):
        raise _NotPlain
    return block


def _read(stream: IO[bytes], name: str, options: TableOptions, found: Findings) -> Body:
    size = stream.seek(0, io.SEEK_END)
    tail = tail_start(stream, size, TAIL_LINES)
    trial = _recognised(stream, size, name, options)
    separator, head = trial.separator, trial.head
    found.separator = separator
    layout = checked(trial.layout, head, name, options, found)
    body = Body(name, layout, head)
    rows = head[layout.start :]
    if size > SMALL_BYTES and stream.tell() < tail:
        from app.files.tables.bulk import BulkReader

        _require_room(stream, size, len(head), layout.width, name)
        bulk = BulkReader(separator, layout, head, options)
        body.plain, found.decimal = dict.fromkeys(bulk.numeric, bulk.mark), bulk.evident
        # pandas has a cost for each column of each block.
        step = BLOCK_BYTES * min(1 + layout.width // _BLOCK_COLUMNS, _MOST_BLOCKS)

        def blocks() -> Iterator[bytes]:
            while not body.ended and stream.tell() < tail:
                progress.report(0.9 * stream.tell() / size)
                if not (block := _next(stream, min(step, tail - stream.tell()), name)):
                    break  # the file has shrunk meanwhile
                yield block

        body.add_rows(rows, last=False)
        rows = []
        for block, columns in bulk.read(blocks()):
            if columns and not body.ended:
                body.add_columns(columns)
            else:
                body.add_rows(rows_of(block, separator, name), last=False)
    if not body.ended and stream.tell() < size:
        rows += rows_of(_next(stream, size - stream.tell(), name), separator, name)
    body.add_rows(rows, last=True)
    return body


def _require_room(stream: IO[bytes], size: int, head_rows: int, width: int, name: str) -> None:
    """Refuses, from the length of the first rows, a file that could not be held."""
    place = stream.tell()
    rows = size * head_rows // place
    if rows > limits.ROWS:
        rows = sum(count_of(b"\n", block) for block in iter(lambda: stream.read(2**22), b""))
        limits.require_at_most(limits.ROWS, rows + head_rows, "lines", name)
        stream.seek(place)
    # As a float, a cell takes 8 bytes, and twice that while the blocks are joined.
    require_memory(size + 16 * rows * width, f"Reading {name}")


def _recognised(stream: IO[bytes], size: int, name: str, options: TableOptions) -> Trial:
    """What the first lines show. The stream is left at their end."""
    for lines in (HEAD_LINES, 50 * HEAD_LINES):  # the second is for a long preamble
        length = head_size(stream, lines + (options.header_row or 0), name)
        stream.seek(0)
        trial = recognise(_next(stream, length, name).removeprefix(codecs.BOM_UTF8), name, options)
        last = trial.head[-_ENOUGH_ROWS:]
        holding = sum(map(trial.layout.holds_values, last)) if trial.layout else 0
        if stream.tell() >= size or 3 * holding > len(last):
            break
    return trial
