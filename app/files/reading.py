"""Opens a user's file as the kind of data that a tab can take."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.core.data import Data, Numbers, Table
from app.core.errors import UserError
from app.files import arrays, images, tables
from app.files.tables import Findings, TableOptions

SUFFIXES = {"table": tables.SUFFIXES, "picture": images.SUFFIXES, "numbers": (arrays.SUFFIX,)}
_WANTED = {
    "table": "a table (CSV, text, a spreadsheet or .npy)",
    "picture": "a picture (PNG, JPEG or TIFF)",
    "numbers": "an array (.npy)",
}


def kind_of(path: Path) -> str:
    """ "picture", "numbers" or "table", by the file's first bytes and then by its name."""
    start = b""
    if not path.is_fifo():  # a pipe can be read only once
        with path.open("rb") as stream:
            start = stream.read(8)
    if images.picture_format(start) or path.suffix.lower() in images.SUFFIXES:
        return "picture"
    if start.startswith(b"\x93NUMPY") or path.suffix.lower() == arrays.SUFFIX:
        return "numbers"
    return "table"


def read(
    source: Path | str,
    kinds: Collection[str],
    options: TableOptions | None = None,
    found: Findings | None = None,
) -> Data:
    """A file, or pasted cells, as one of `kinds`. A table and an array stand in for each other."""
    kind = "table" if isinstance(source, str) else kind_of(source)
    if isinstance(source, Path) and kind in kinds and kind != "table":
        return images.read_picture(source) if kind == "picture" else arrays.read_numbers(source)
    if kind != "picture" and "table" in kinds:
        return tables.read_table(source, options, found)
    if kind == "table" and "numbers" in kinds:
        options = options or TableOptions()
        grid = replace(options, header_row=options.header_row or 0)  # 0,1,2 may be its first row
        return as_numbers(tables.read_table(source, grid, found))
    name = tables.PASTED if isinstance(source, str) else source.name
    raise UserError(f"{name} is not {' or '.join(_WANTED[each] for each in kinds)}. Choose one.")


def as_numbers(table: Table) -> Numbers:
    """The table as (rows, columns). Every cell must be a number."""
    for column in table.columns:
        missing = np.flatnonzero(np.isnan(column.values))
        if column.kind != "number" or missing.size:
            row = missing[0] + 1 if column.kind == "number" else 1
            raise UserError(
                f'{table.origin.name}: row {row} of "{column.name}" is not a number, '
                "and an array needs one in every cell. Fill it in, or remove the column."
            )
    return Numbers(origin=table.origin, values=np.column_stack([c.values for c in table.columns]))
