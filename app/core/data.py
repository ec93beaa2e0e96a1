"""A user's data, once it has been read."""

from typing import Annotated, Literal

from pydantic import Field

from app.core.errors import UserError
from app.core.packing import Packable, PackedArray

SECONDS_A_DAY = 86_400


class Origin(Packable):
    name: str  # the file's name, for messages
    path: str = ""  # empty for pasted cells
    flags: tuple[str, ...] = ()  # the command-line options that read it the same way again


class Column(Packable):
    name: str
    kind: Literal["number", "date", "text"]
    # float64, one per data row, NaN where missing. A date is seconds since 1970, and a text is
    # an index into `labels`.
    values: PackedArray
    labels: tuple[str, ...] = ()
    unit: str = ""
    strays: dict[int, str] = Field(default_factory=dict)  # 0-based row: a word among numbers
    # UTF-8 bytes per row, for exports: the cell as written where its value says less (007), or b"".
    written: PackedArray | None = None


class Table(Packable):
    kind: Literal["table"] = "table"
    origin: Origin
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()  # what the reader left out or decided

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)

    def column(self, key: str) -> Column:
        """The column with this name, in any letter case, or with this 1-based number."""
        exact = [column for column in self.columns if column.name == key]
        alike = [c for c in self.columns if c.name.casefold() == key.strip().casefold()]
        if exact or len(alike) == 1:
            return (exact or alike)[0]
        if key.strip().isdecimal() and 1 <= int(key) <= len(self.columns):
            return self.columns[int(key) - 1]
        names = ", ".join(f'"{column.name}"' for column in (alike or self.columns)[:30])
        cause = "several columns match" if alike else "there is no column"
        raise UserError(f'{self.origin.name}: {cause} "{key}". Choose from {names}.')


class Picture(Packable):
    kind: Literal["picture"] = "picture"
    origin: Origin
    pixels: PackedArray  # (channels, height, width), upright: uint8, uint16 or float32
    alpha: PackedArray | None = None  # (height, width)


class Numbers(Packable):
    kind: Literal["numbers"] = "numbers"
    origin: Origin
    values: PackedArray


Data = Annotated[Table | Picture | Numbers, Field(discriminator="kind")]
