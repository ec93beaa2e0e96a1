"""What a user can tell the table reader, and how the reader asks."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from app.core.data import Table
from app.core.errors import UserError

# "space" is any run of spaces and tabs. With "none", a line is one cell.
SEPARATORS = {
    "tab": "\t",
    "semicolon": ";",
    "comma": ",",
    "pipe": "|",
    "space": " ",
    "none": "\x1f",
}
DECIMALS = {"point": ".", "comma": ","}
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class TableOptions:
    """None leaves the choice to the reader. Each field is also a flag."""

    sheet: str | None = None  # a name, or a 1-based number
    header_row: int | None = None  # counted from the top of the file, from 1; 0 means no header
    separator: str | None = None  # a key of SEPARATORS
    decimal: str | None = None  # a key of DECIMALS
    date_order: str | None = None  # one of DATE_ORDERS
    encoding: str | None = None
    keep_columns: tuple[str, ...] | None = None  # names, or 1-based numbers

    @classmethod
    def of_flags(cls, flags: Sequence[str]) -> "TableOptions":
        """The options that gave these `flags`."""
        readers: dict[str, Any] = {"header_row": int, "keep_columns": lambda t: tuple(t.split(","))}
        names = (flag.removeprefix("--").replace("-", "_") for flag in flags[::2])
        return cls(**{n: readers.get(n, str)(t) for n, t in zip(names, flags[1::2], strict=True)})

    def flags(self) -> tuple[str, ...]:
        words: list[str] = []
        for name, value in asdict(self).items():
            if value is not None:
                text = ",".join(value) if isinstance(value, tuple) else str(value)
                words += ["--" + name.replace("_", "-"), text]
        return tuple(words)


class Unsettled(UserError):
    """The file cannot be read until the user sets `option`, a field of TableOptions."""

    def __init__(self, cause: str, option: str, cure: str) -> None:
        super().__init__(f"{cause} {cure}")
        self.cause, self.option = cause, option


@dataclass
class Findings:
    """What the reader has worked out so far. A preview shows it, even if the read then fails."""

    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    header_row: int | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    top: tuple[tuple[str, ...], ...] = ()  # the file's first rows, as written
    table: Table | None = None  # every column; its doubtful ones are left as text
    doubts: dict[str, Unsettled] = field(default_factory=dict)  # by the column's name

    def chosen(self, options: TableOptions) -> Table:
        """The columns that `options` keep. A doubt matters only if its column is among them."""
        assert self.table
        table = self.table.but(origin=self.table.origin.but(flags=options.flags()))
        if options.keep_columns:
            kept = {column.name: column for column in map(table.column, options.keep_columns)}
            table = table.but(columns=tuple(kept.values()))
        for column in table.columns:
            if column.name in self.doubts:
                raise self.doubts[column.name]
        return table
