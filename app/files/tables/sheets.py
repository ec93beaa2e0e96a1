"""Tables in spreadsheets: .xlsx, .xls and .ods."""

import datetime
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from app.core.errors import UserError
from app.files import progress
from app.files.tables import extent
from app.files.tables.body import Body, checked
from app.files.tables.layout import find_layout
from app.files.tables.options import Findings, TableOptions, Unsettled
from app.files.tables.words import Row

_HEAD_ROWS = 1000
_BLOCK_CELLS = 50_000
_TAIL_ROWS = 60
_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, SyntaxError),
    *(EOFError, LookupError, OSError, OverflowError, RuntimeError, ValueError),
)


def read_sheet(path: Path, options: TableOptions, found: Findings) -> Body:
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(path.open("rb"))
            archive = zipfile.ZipFile(stream) if stream.read(2) == b"PK" else None
            if archive:
                extent.check_archive(archive, path.name)
            stream.seek(0)
            book = stack.enter_context(CalamineWorkbook.from_filelike(stream))
            return _read(book, archive, path.name, options, found)
    except PasswordError:
        raise UserError(f"{path.name} has a password. Save a copy without one.") from None
    except BaseException as error:
        # The library is in Rust, and its panics have no class that could be named here.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise UserError(
            f"{path.name} is cut short, damaged, or not a spreadsheet. "
            "Save it again, without a password, as .xlsx or CSV."
        ) from error


def _read(
    book: CalamineWorkbook,
    archive: zipfile.ZipFile | None,
    name: str,
    options: TableOptions,
    found: Findings,
) -> Body:
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    found.sheets = tuple(each.name for each in sheets)
    if not sheets:
        raise UserError(f"{name} has no sheet of cells.")
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    wanted = [_named(options.sheet, found.sheets, name)] if options.sheet else visible
    for title in wanted or found.sheets:  # the first that holds a table
        found.sheet = title
        if archive:
            extent.check_sheet(archive, title, name)
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        rows = _rows(sheet)
        block = list(islice(rows, _HEAD_ROWS + (options.header_row or 0)))
        if layout := find_layout(block, False, options.header_row):
            break
    layout = checked(layout, block, name, options, found)
    body = Body(name, layout, block)
    block = block[layout.start :]
    while more := list(islice(rows, max(_TAIL_ROWS, _BLOCK_CELLS // layout.width))):
        progress.report(0.3 + 0.6 * body.rows / sheet.height)
        block += more
        body.add_rows(block[:-_TAIL_ROWS], last=False)
        block = block[-_TAIL_ROWS:]
    body.add_rows(block, last=True)
    return body


def _named(key: str, sheets: tuple[str, ...], name: str) -> str:
    alike = [sheet for sheet in sheets if sheet.strip().casefold() == key.strip().casefold()]
    if alike:
        return key if key in alike else alike[0]
    if key.isdecimal() and 1 <= int(key) <= len(sheets):
        return sheets[int(key) - 1]
    cure = f"Its sheets, for --sheet: {', '.join(sheets)}."
    raise Unsettled(f'{name} has no sheet "{key}".', "sheet", cure)


def _rows(sheet: Any) -> Iterator[Row]:
    """From the sheet's row 1, so that rows have the numbers that a spreadsheet shows."""
    for row in sheet.iter_rows(preserve_errors=True) if sheet.start else ():
        yield [cell if type(cell) is float else _cell(cell) for cell in row]


def _cell(cell: Any) -> str | float:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, int):
        return float(cell)
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    return str(cell).replace("\0", "").strip()
