"""What a row is, in a table of a given shape: data, names, a comment, or none of these."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from app.files.tables.dates import clock_form, date_form
from app.files.tables.numbers import number_form
from app.files.tables.words import BREAK, NO_VALUE, Row, shape_of, spelled

EMPTY, MISSING, VALUE, WORD = " ?9a"  # a row's pattern has one of these for each cell
COMMENT_MARKS = ("#", "%", "//")
_RULE = re.compile(r"[-=_+:| ]*(---|===|___)[-=_+:| ]*|```\w*")


@lru_cache(4096)
def kind_of(shape: str) -> str:
    if shape.lower() in NO_VALUE:
        return MISSING if shape else EMPTY
    return VALUE if number_form(shape) or date_form(shape) or clock_form(shape) else WORD


def pattern_of(row: Row) -> str:
    shapes = shape_of(BREAK.join(map(spelled, row))).split(BREAK)
    return "".join(map(kind_of, shapes))


def is_blank(row: Row) -> bool:
    return all(cell == "" for cell in row)


def is_marked(row: Row) -> bool:
    """Whether the row starts as a comment does. #N/A does not."""
    first = row[0] if row else ""
    return isinstance(first, str) and first.startswith(COMMENT_MARKS) and kind_of(first) == WORD


class Role(Enum):
    BLANK = auto()
    COMMENT = auto()  # or a ruled line
    DATA = auto()
    MIXED = auto()  # as wide as the data, with words or gaps in place of values
    NAMES = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Layout:
    width: int
    valued: tuple[int, ...]  # the columns of numbers or dates
    used: tuple[int, ...]  # the columns that hold anything
    spaced: bool  # cells are parted by spaces, so an empty one leaves no trace
    start: int = 0  # the first row of data, from 0
    header: int | None = None
    names: tuple[str, ...] = ()
    units_row: int | None = None
    units: tuple[str, ...] = ()
    airy: bool = False  # blank lines are too common to part two tables

    def is_comment(self, row: Row) -> bool:
        if is_marked(row):  # "#12" and "#ff0000" may be data
            first = str(row[0])
            return (
                len(row) != self.width
                or first.lstrip("#%/")[:1] in ("", " ")
                or (0 in self.valued or VALUE not in pattern_of(row))
            )
        return _RULE.fullmatch(" ".join(map(spelled, row)).strip()) is not None

    def role(self, row: Row, pattern: str | None = None) -> Role:
        pattern = pattern or pattern_of(row)
        if not pattern.strip():
            return Role.BLANK
        padded = pattern.ljust(self.width)
        kinds = [padded[column] for column in self.valued]
        if (VALUE not in kinds or pattern[0] == WORD) and self.is_comment(row):
            return Role.COMMENT
        fits = len(pattern) > self.used[-1] and not pattern[self.width :].strip()
        if VALUE in kinds:
            return (Role.MIXED if WORD in kinds else Role.DATA) if fits else Role.OTHER
        if WORD not in kinds:
            return Role.MIXED if fits and MISSING in kinds else Role.OTHER
        named = sum(padded[column] != EMPTY for column in self.used)
        corner = padded[self.used[0]] == EMPTY  # above row labels
        return Role.NAMES if 2 * (named + corner) > len(self.used) else Role.OTHER

    def holds_values(self, row: Row) -> bool:
        return VALUE in pattern_of(row) and not self.is_comment(row)

    def starts_another(self, row: Row) -> bool:
        """Whether `row`, which follows a blank line, is the header of another table."""
        return (
            not self.airy
            and self.role(row) is Role.NAMES
            and pattern_of(row).count(WORD) >= len(self.used) - 1
            and [name for name in self.names if name] != [cell for cell in row if cell != ""]
        )


def may_be_data(row: Row, role: Role, layout: Layout) -> bool:
    """Whether a row at the table's edge is data with a fault, rather than a title or a footer."""
    pattern = pattern_of(row)
    if role is Role.MIXED:
        return True
    if role is not Role.OTHER:
        return False
    kinds = {pattern[column] for column in layout.valued if column < len(pattern)}
    full = len(pattern) == layout.width and EMPTY not in (pattern[0], pattern[layout.used[-1]])
    return WORD not in kinds and (VALUE in kinds or full)


def is_remark(row: Row) -> bool:
    """Such as "Exported: 2024-05-01"."""
    return WORD in pattern_of(row[:1]) and f"{row[0]} ".find(": ") > 0
