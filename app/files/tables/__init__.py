"""The one reader of tables, for every tab and command.

A source (text, sheets) gives rows; layout and footer find the table among them; body gathers
its cells; columns reads them as numbers, dates or text; conventions settles the decimal mark and
the date order; assembly makes the Table. The middle of a long text goes through bulk.
"""

from pathlib import Path

from app.core.data import Table
from app.files.tables.options import Findings, TableOptions, Unsettled

__all__ = [
    "EXPORT_SUFFIXES",
    "PASTED",
    "SUFFIXES",
    "Findings",
    "TableOptions",
    "Unsettled",
    "read_table",
]

PASTED = "Pasted cells"
SUFFIXES = (
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".dat",
    ".data",
    ".dlm",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".npy",
)
EXPORT_SUFFIXES = (".csv", ".tsv", ".xlsx")


def read_table(
    source: Path | str, options: TableOptions | None = None, found: Findings | None = None
) -> Table:
    """The table in a file, or in pasted cells. `found` is filled in with what was worked out."""
    from app.files.tables.assembly import assemble

    return assemble(source, options or TableOptions(), found or Findings())
