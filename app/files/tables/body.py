"""Gathers a table's rows, block by block, into columns of cells."""

from collections.abc import Sequence

from app.core.errors import UserError
from app.core.wording import counted
from app.files import limits
from app.files.tables.cells import Cells
from app.files.tables.footer import footer_start
from app.files.tables.options import Findings, TableOptions, Unsettled
from app.files.tables.roles import VALUE, Layout, is_blank, pattern_of
from app.files.tables.words import Row, quoted, spelled

_LISTED = 5
_SHOWN = 200  # rows and columns of the file as written, for a preview


def listing(rows: Sequence[int]) -> str:
    """0-based rows as users count them: "rows 3, 8 and 12 more"."""
    more = f" and {len(rows) - _LISTED:,} more" if len(rows) > _LISTED else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(str(row + 1) for row in rows[:_LISTED])}{more}"


def _quoted_row(row: Row) -> str:
    return quoted(" ".join(map(spelled, row)))


def checked(
    layout: Layout | None, head: Sequence[Row], name: str, options: TableOptions, found: Findings
) -> Layout:
    """`layout`, if there is one. Either way, `found` learns what the top of the file holds."""
    found.top = tuple(tuple(map(spelled, row[:_SHOWN])) for row in head[:_SHOWN])
    if layout:
        found.header_row = 0 if layout.header is None else layout.header + 1
        return layout
    if all(map(is_blank, head)) and not found.sheets:
        raise UserError(f"{name} is empty.")
    first, *others = [row for row in head if not is_blank(row)] or [()]
    if not others and len(found.sheets) < 2 and len(first) > 1:
        raise UserError(f"{name} has no rows of data below {_quoted_row(first)}.")
    if options.header_row:
        cause = f"{name} has no numbers below row {options.header_row}."
        raise Unsettled(cause, "header_row", "Choose another --header-row.")
    if found.sheets:
        cause = f'{name} has no column of numbers in sheet "{found.sheet}".'
        raise Unsettled(cause, "sheet", f"Its sheets, for --sheet: {', '.join(found.sheets)}.")
    raise Unsettled(
        f"{name} has no column of numbers. It starts with {_quoted_row(first)}.",
        "separator",
        "If it has rows of data, choose what parts their cells with --separator.",
    )


class Body:
    def __init__(self, name: str, layout: Layout, head: Sequence[Row]) -> None:
        limits.require_at_most(limits.COLUMNS, layout.width, "columns", name)
        self.name, self.layout = name, layout
        self.columns: list[list[Cells]] = [[] for _ in range(layout.width)]
        self.rows = 0
        self.ended = False  # another table has begun
        self.misfits: dict[int, list[str]] = {}  # rows whose cells cannot be matched to columns
        self.plain: dict[int, str] = {}  # columns known to be plain numbers, and their decimal mark
        self._short: list[int] = []
        self._comments = 0
        self._after_blank = False
        self._notes = self._describe_top(head)

    def _describe_top(self, head: Sequence[Row]) -> list[str]:
        layout, notes = self.layout, []
        titles = [
            row
            for index, row in enumerate(head[: layout.start])
            if index not in (layout.header, layout.units_row) and not is_blank(row)
        ]
        if titles:
            lines = counted(len(titles), "line")
            notes.append(f"Left out {lines} above the table, from {_quoted_row(titles[0])}.")
        if layout.header is None:
            notes.append("No header names the columns, so they are numbered.")
        elif VALUE in pattern_of(layout.names):
            notes.append(f"Read {_quoted_row(layout.names)} as the header.")
        if layout.units_row is not None:
            notes.append(f"Read {_quoted_row(head[layout.units_row])} as a row of units.")
        return notes

    def add_rows(self, rows: Sequence[Row], *, last: bool) -> None:
        layout, width = self.layout, self.layout.width
        if self.ended:
            return
        rows = self._before_another_table(rows)
        if last or self.ended:
            end = footer_start(rows, layout)
            if footer := [row for row in rows[end:] if not is_blank(row)]:
                lines = counted(len(footer), "line")
                self._notes.append(
                    f"Left out {lines} below the table, from {_quoted_row(footer[0])}."
                )
            rows = rows[:end]
        kept: list[Row] = []
        for row in rows:
            if len(row) == width and (
                isinstance(row[0], float) or row[0].lstrip("-")[:1].isalnum()
            ):
                kept.append(row)
            elif not is_blank(row):
                if layout.is_comment(row):
                    self._comments += 1
                else:
                    kept.append(self._fitted(row, self.rows + len(kept)))
        if kept:
            block = [Cells.of(cells) for cells in zip(*kept, strict=True)]
            for column, mark in self.plain.items():
                block[column] = block[column].as_numbers(mark)
            self.add_columns(block)

    def _before_another_table(self, rows: Sequence[Row]) -> Sequence[Row]:
        for index, row in enumerate(rows):
            if not row or (row[0] == "" and is_blank(row)):
                self._after_blank = bool(self.rows or index)
            elif self._after_blank:
                if self._heads_another(row, rows[index + 1 : index + 4]):
                    self.ended = True
                    self._notes.append(
                        f"Left out another table, from {_quoted_row(row)}. --header-row chooses it."
                    )
                    return rows[:index]
                self._after_blank = not self.layout.holds_values(row)
        return rows

    def _heads_another(self, row: Row, below: Sequence[Row]) -> bool:
        layout = self.layout
        stray = len(layout.valued) == 1 < len(layout.used) and len(row) == layout.width  # perhaps
        return not stray and layout.starts_another(row) and any(map(layout.holds_values, below))

    def _fitted(self, row: Row, place: int) -> Row:
        width = self.layout.width
        if len(row) >= width and is_blank(row[width:]):
            return row[:width]
        if len(row) < width and not self.layout.spaced:
            if len(row) <= self.layout.used[-1]:
                self._short.append(place)
            return [*row, *[""] * (width - len(row))]
        cells = [spelled(cell) for cell in row]
        self.misfits[place] = [*cells[: width - 1], " ".join(cells[width - 1 :])]
        return [""] * width

    def add_columns(self, block: Sequence[Cells]) -> None:
        for column, cells in zip(self.columns, block, strict=True):
            column.append(cells)
        self.rows += block[0].rows
        limits.require_at_most(limits.ROWS, self.rows, "rows or more", self.name)

    def close(self) -> list[str]:
        """What was left out, in sentences. Too many rows that do not fit mean a wrong layout."""
        notes, misfits = list(self._notes), list(self.misfits)
        cells = counted(self.layout.width, "cell")
        if len(misfits) > max(2, self.rows // 5):
            raise Unsettled(
                f"{self.name}: most rows have {cells}, but not {listing(misfits)}.",
                "separator",
                "Choose the separator with --separator, or put quotes around cells that hold it.",
            )
        if misfits:
            notes.append(f"Skipped {listing(misfits)}: the other rows have {cells}.")
        if self._short:
            notes.append(
                f"The last cells of {listing(self._short)} are absent, and count as missing."
            )
        if self._comments:
            notes.append(f"Left out {counted(self._comments, 'comment line')} among the rows.")
        return notes
