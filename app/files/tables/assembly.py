"""From a file to a finished table."""

import io
import unicodedata
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from app.core.data import Column, Origin, Table
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.files import arrays, limits, progress
from app.files.tables import PASTED
from app.files.tables.body import Body, listing
from app.files.tables.cells import Cells
from app.files.tables.columns import Draft, draft
from app.files.tables.conventions import settle
from app.files.tables.decoding import CODE_PAGES
from app.files.tables.footer import ends_in_sums, subtotal_rows
from app.files.tables.options import Findings, TableOptions
from app.files.tables.text import read_text
from app.files.tables.words import narrow, quoted

_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive, or an older Office file
_NOTED_COLUMNS = 8
_COMPARED_LABELS = 100

Read = tuple[list[Column], list[str]]  # and the notes on how they were read


def assemble(source: Path | str, options: TableOptions, found: Findings) -> Table:
    origin = Origin(name=PASTED) if isinstance(source, str) else arrays.origin_of(source)
    name = origin.name
    columns, notes = _columns(source, name, options, found)
    found.table = Table(origin=origin, columns=tuple(columns), notes=tuple(notes))
    return found.chosen(options)


def _columns(source: Path | str, name: str, options: TableOptions, found: Findings) -> Read:
    if isinstance(source, str):
        pasted = io.BytesIO(source.encode(errors="replace"))
        body = read_text(pasted, name, replace(options, encoding=None), found)
        return _understood(body, options, found)
    with source.open("rb") as stream:
        start = stream.peek(8)[:8]
        if start.startswith(b"\x93NUMPY") or source.suffix.lower() == arrays.SUFFIX:
            return _array_columns(arrays.read_array(source), name), []
        if start.startswith(_SPREADSHEETS):
            from app.files.tables.sheets import read_sheet

            body = read_sheet(source, options, found)
        else:
            seekable = stream if stream.seekable() else io.BytesIO(stream.read())
            body = read_text(seekable, name, options, found)
    return _understood(body, options, found)


def _understood(body: Body, options: TableOptions, found: Findings) -> Read:
    layout, notes = body.layout, body.close()
    if len(found.sheets) > 1 and not options.sheet:
        notes.insert(0, f'Read sheet "{found.sheet}", one of {len(found.sheets)}.')
    if found.encoding in CODE_PAGES and not options.encoding:
        notes.append(f"Read the text as {found.encoding}. If letters look wrong, give --encoding.")
    titles = [*layout.names, *[""] * layout.width]
    places = [n for n, stretches in enumerate(body.columns) if not all(map(_is_empty, stretches))]
    if not places:
        raise UserError(f"{body.name} has no rows of data.")
    if empty := [
        quoted(titles[n]) for n in sorted({*range(layout.width)} - {*places}) if titles[n]
    ]:
        notes.append(f"Left out what has no values: {', '.join(empty[:_NOTED_COLUMNS])}.")

    drafts: list[Draft] = []
    for place, title in zip(places, _unique([titles[n] for n in places]), strict=True):
        progress.report(0.9 + 0.1 * len(drafts) / len(places))
        drafts.append(draft(title, body.columns[place]))
    columns = []
    for place, column in zip(places, settle(drafts, body.name, options, found), strict=True):
        unit = column.unit or "".join(layout.units[place : place + 1])
        misfits = {row: cells[place] for row, cells in body.misfits.items() if cells[place:]}
        columns.append(column.but(unit=unit, strays=column.strays | misfits))
    if layout.header is not None and ends_in_sums(columns):
        notes.append("Left out the last row, which holds the sums of the others.")
        columns = list(map(_without_last_row, columns))
    remarks = (_remarks(*each, body.misfits) for each in zip(columns, drafts, strict=True))
    return columns, [*notes, *islice(chain.from_iterable(remarks), _NOTED_COLUMNS)]


def _is_empty(cells: Cells) -> bool:
    return not cells.given and not cells.joined().strip("\0 ")


def _unique(titles: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        name = unicodedata.normalize("NFC", narrow(title)) or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def _without_last_row(column: Column) -> Column:
    last = len(column.values) - 1
    return column.but(
        values=column.values[:last],
        strays={row: word for row, word in column.strays.items() if row != last},
        written=None if column.written is None else column.written[:last],
    )


def _remarks(column: Column, source: Draft, misfits: Container[int]) -> Iterator[str]:
    if rows := [row for row in column.strays if row not in misfits]:
        example = quoted(column.strays[rows[0]])
        yield f'"{column.name}" has no {column.kind} in {listing(rows)} ({example}).'
    if source.kind == "clock" and column.kind == "number":
        yield f'Read the times in "{column.name}" as seconds.'
    if len(column.labels) <= _COMPARED_LABELS:
        firsts: dict[str, str] = {}
        for label in column.labels:
            if (first := firsts.setdefault(narrow(label).casefold().rstrip("."), label)) != label:
                yield f'In "{column.name}", {quoted(first)} and {quoted(label)} count as different.'
                break
    if rows := subtotal_rows(column):
        yield f'"{column.name}" marks {listing(rows)} as a total, but it was kept as data.'


def _array_columns(array: Array, name: str) -> list[Column]:
    """The columns of a 2-D array, or the fields of a record array."""
    fields = array.dtype.names or ()
    if array.ndim not in ((1,) if fields else (1, 2)) or any(array[f].ndim > 1 for f in fields):
        raise UserError(
            f"{name} has the shape {array.shape}, and a table needs (rows, columns). Reshape it."
        )
    limits.require_at_most(limits.ROWS, len(array), "rows", name)
    width = len(fields) or array.size // len(array)
    limits.require_at_most(limits.COLUMNS, width, "columns", name)
    require_memory(8 * len(array) * width, f"Reading {name}")
    parts = [array[field] for field in fields] or list(array.reshape(len(array), -1).T)
    columns = []
    for title, part in zip(_unique(fields or [""] * width), parts, strict=True):
        if part.dtype.kind in "biuf":
            columns.append(Column(name=title, kind="number", values=part.astype(np.float64)))
        elif part.dtype.kind == "M":
            seconds = (part.astype("M8[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            columns.append(Column(name=title, kind="date", values=seconds))
        elif part.dtype.kind == "U" and fields:
            words = [word.replace("\0", "") for word in part.tolist()]
            columns.append(Draft(title, [Cells.of(words)]).as_text())
        else:
            raise UserError(f"{name} holds values of type {part.dtype}. Save real numbers.")
    return columns
