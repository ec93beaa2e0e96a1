"""Measures a sheet before it is loaded.

The spreadsheet library holds every cell from the first to the last, empty or not, so a file of a
few kilobytes can ask it for gigabytes.
"""

import re
import zipfile
from collections.abc import Iterator
from posixpath import basename
from xml.etree import ElementTree
from xml.parsers import expat

from app.core.errors import UserError
from app.core.host import require_memory
from app.core.wording import counted, size_text
from app.files import limits, progress

_BYTES_PER_CELL = 80  # in the library, and then as columns
_HARMLESS_CELLS = 2_000_000
_SPARSEST = 100  # cells spanned, for each one written
_HARMLESS_BYTES = 2**26
_DENSEST = 300  # bytes unpacked, for each one stored
_PIECE_BYTES = 2**20
_FILLED = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*+>')


def check_archive(archive: zipfile.ZipFile, name: str) -> None:
    for member in archive.infolist():
        if member.file_size > max(_HARMLESS_BYTES, _DENSEST * member.compress_size):
            raise UserError(
                f"{name} claims {size_text(member.file_size)} of content in "
                f"{size_text(member.compress_size)}, which no real table does. Save it again."
            )
    if "content.xml" in archive.namelist():  # an .ods file's sheets are all loaded at once
        _require_fitting(*_ods_cells(archive), name)


def check_sheet(archive: zipfile.ZipFile, sheet: str, name: str) -> None:
    """For an .xlsx file."""
    if "xl/workbook.xml" not in archive.namelist():
        return
    book, links = (
        ElementTree.fromstring(archive.read(part))
        for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    keys = {
        key
        for each in book.iterfind(".//{*}sheet")
        if each.get("name") == sheet
        for key in each.attrib.values()
    }
    files = {basename(link.get("Target", "")) for link in links if link.get("Id") in keys}
    rows, columns, written = 0, set[bytes](), 0
    for member in archive.infolist():
        for piece in _pieces(archive, member) if basename(member.filename) in files else ():
            if cells := _FILLED.findall(piece):
                columns.update(column for column, _ in cells)
                rows, written = max(rows, int(cells[-1][1])), written + len(cells)
    width = max(map(_column_number, columns), default=0)
    _require_fitting(rows * width, written, f'Sheet "{sheet}" of {name}')


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """The member's XML, cut between tags."""
    with archive.open(member) as stream:
        rest = b""
        while piece := stream.read(_PIECE_BYTES):
            progress.report(0.2 * stream.tell() / member.file_size)
            whole, end, after = piece.rpartition(b">")
            yield rest + whole + end
            rest = after


def _ods_cells(archive: zipfile.ZipFile) -> tuple[int, int]:
    """The cells that the sheets span, and those written out: one may stand for many."""
    spans: list[tuple[int, int]] = []
    rows = columns = written = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows, columns, written
        if tag.endswith("table-cell"):
            columns += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes and spans:
                spans[-1], written = (rows, max(spans[-1][1], columns)), written + 1
        elif tag == "table:table-row":
            rows, columns = rows + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag == "table:table":
            spans.append((0, 0))
            rows = 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    for piece in _pieces(archive, archive.getinfo("content.xml")):
        parser.Parse(piece)
    return sum(height * width for height, width in spans), written


def _require_fitting(spanned: int, written: int, name: str) -> None:
    if spanned > max(_HARMLESS_CELLS, _SPARSEST * written):
        raise UserError(
            f"{name} spans {spanned:,} cells, which need {size_text(spanned * _BYTES_PER_CELL)}, "
            f"but spells out only {counted(written, 'cell')}. Delete any cells far from the table, "
            "or save it as CSV."
        )
    limits.require_at_most(limits.SHEET_CELLS, spanned, "cells", name)
    require_memory(spanned * _BYTES_PER_CELL, name)
