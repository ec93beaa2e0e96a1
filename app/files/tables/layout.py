"""Where the table lies among a file's rows: titles, header, units, data and footer."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from app.files.tables.dates import clock_form, date_form
from app.files.tables.numbers import number_form
from app.files.tables.words import BREAK, NO_VALUE, UNIT, Row, shape_of, spelled

EMPTY, MISSING, VALUE, WORD = " ?9a"  # a row's pattern has one of these for each cell
COMMENT_MARKS = ("#", "%", "//")
_HEADER_MARK = re.compile(r"(#+|//)(?! ?of ) ?")
_RULE = re.compile(r"[-=_+:| ]*(---|===|___)[-=_+:| ]*|```\w*")
_UNIT = re.compile(
    rf"[(\[].*[)\]]|{UNIT}|.*[°²³^].*|-|(?i:units?|count|none|[ymdhs]+[-/:.][-/:. ymdhs]+)"
)
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|mean|average|avg|median|summe|gesamt|mittelwert|合计|合計)"
    r"( ?\(.*\))?:?",
    re.IGNORECASE,
)
_STATISTIC = re.compile(r"(min(imum)?|max(imum)?|count|n|sd|st(d|\.)? ?(dev)?\.?):?", re.IGNORECASE)


@lru_cache(4096)
def _kind(shape: str) -> str:
    if shape.lower() in NO_VALUE:
        return MISSING if shape else EMPTY
    return VALUE if number_form(shape) or date_form(shape) or clock_form(shape) else WORD


def pattern_of(row: Row) -> str:
    shapes = shape_of(BREAK.join(map(spelled, row))).split(BREAK)
    return "".join(map(_kind, shapes))


def is_blank(row: Row) -> bool:
    return all(cell == "" for cell in row)


def is_marked(row: Row) -> bool:
    """Whether the row starts as a comment does. #N/A does not."""
    first = row[0] if row else ""
    return isinstance(first, str) and first.startswith(COMMENT_MARKS) and _kind(first) == WORD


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
        fits = len(pattern) >= self.width and not pattern[self.width :].strip()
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


def find_layout(rows: Sequence[Row], spaced: bool, header_row: int | None) -> Layout | None:
    """The layout that the file's first rows show, or None if no column holds values."""
    patterns = [pattern_of(row) for row in rows]
    below = header_row or 0
    layout = _profile(rows[below:], patterns[below:], spaced)
    if not layout:
        return None
    roles = [layout.role(*each) for each in zip(rows, patterns, strict=True)]
    _demote_labelled(layout, rows, roles)
    filled = [index for index, role in enumerate(roles) if role in (Role.DATA, Role.MIXED)]
    if not filled:
        return None
    gaps = roles[filled[0] : filled[-1]].count(Role.BLANK)
    layout = replace(layout, airy=gaps > 2 and 3 * gaps > len(filled))
    if header_row == 0:
        return replace(layout, start=filled[0])
    if header_row:
        units = header_row if _are_units(rows[header_row], layout) else None
        return _headed(layout, rows, header_row - 1, units)
    return _with_header(layout, rows, roles, _first_of_longest_table(layout, rows, roles))


def _profile(rows: Sequence[Row], patterns: Sequence[str], spaced: bool) -> Layout | None:
    """The shape of a typical row of data."""
    holding = [
        (row, pattern) for row, pattern in zip(rows, patterns, strict=True) if VALUE in pattern
    ]
    unmarked = [pattern for row, pattern in holding if not is_marked(row)]
    counts = Counter(unmarked or (pattern for _, pattern in holding))
    widths: Counter[int] = Counter()
    for pattern, count in counts.items():
        widths[len(pattern)] += count * pattern.count(VALUE)
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    tallies = [Counter[str]() for _ in range(width)]
    for pattern, count in counts.items():
        for tally, kind in zip(tallies, pattern if len(pattern) == width else "", strict=False):
            tally[kind] += count
    valued = tuple(n for n, tally in enumerate(tallies) if tally[VALUE] >= max(1, tally[WORD]))
    used = tuple(n for n, tally in enumerate(tallies) if tally[EMPTY] < tally.total())
    return Layout(width, valued, used, spaced) if valued else None


def _demote_labelled(layout: Layout, rows: Sequence[Row], roles: list[Role]) -> None:
    """A row of words is data with a stray in it, if its labels are ones that the data has too."""
    worded = sorted(set(layout.used) - set(layout.valued))
    data = [row for row, role in zip(rows, roles, strict=True) if role is Role.DATA]
    labels = {(column, row[column]) for row in data for column in worded if row[column] != ""}
    for index, row in enumerate(rows):
        full = roles[index] is Role.NAMES and len(row) == layout.width
        if full and any((column, row[column]) in labels for column in worded):
            roles[index] = Role.MIXED


def _first_of_longest_table(layout: Layout, rows: Sequence[Row], roles: Sequence[Role]) -> int:
    """Details of an export, such as "Rate,100", look like a short table above the real one."""
    tables: list[list[int]] = [[]]
    headed = False
    for index, role in enumerate(roles):
        if role is Role.DATA:
            tables[-1].append(index)
        elif role is Role.NAMES and not tables[-1]:
            layout, headed = replace(layout, names=tuple(map(spelled, rows[index]))), True
        elif role is Role.NAMES and layout.starts_another(rows[index]):
            parted = Role.BLANK in roles[tables[-1][-1] : index]
            if parted or (not headed and len(tables[-1]) <= 3):
                tables.append([])
                headed = True
    longest = max(tables, key=len)
    return longest[0] if longest else roles.index(Role.MIXED)


def _with_header(layout: Layout, rows: Sequence[Row], roles: Sequence[Role], first: int) -> Layout:
    """Looks upwards from `first`, a clean row of data."""
    above = [index for index in range(first) if roles[index] not in (Role.BLANK, Role.COMMENT)]
    start = first
    while above and _may_be_data(rows[above[-1]], roles[above[-1]], layout):
        if _is_remark(rows[above[-1]]):
            break
        start = above.pop()
    if len(above) > 1 and roles[above[-2]] is Role.NAMES:
        upper, lower = above[-2:]
        if _are_units(rows[lower], layout) or _heads(rows[upper], rows[lower], layout):
            return _headed(layout, rows, upper, lower)
    if above and (roles[above[-1]] is Role.NAMES or _titles_columns(rows[above[-1]], layout)):
        header = above[-1]
        if header + 1 == start < first and _are_units(rows[start], layout):
            return _headed(layout, rows, header, start)
        return _headed(layout, rows, header, None)
    for index in range(start - 1, max(start - 3, -1), -1):  # as numpy.savetxt writes it: "# x y"
        names = _names(rows[index], layout)
        if is_marked(rows[index]) and len(names) == layout.width and VALUE not in pattern_of(names):
            return _headed(layout, rows, index, None)
    worded = start < first and WORD in pattern_of(rows[first - 1])
    if worded and roles[first - 1] is Role.MIXED and (start == first - 1 or len(layout.used) > 2):
        return _headed(layout, rows, first - 1, None)  # such as "wavelength,400,500"
    if _counts_columns(rows[first : first + 4], layout):
        return _headed(layout, rows, first, None)
    while start < first and WORD in pattern_of(rows[start]):
        start += 1
    return replace(layout, start=start)


def _may_be_data(row: Row, role: Role, layout: Layout) -> bool:
    pattern = pattern_of(row)
    if role is Role.MIXED:
        return True
    if role is not Role.OTHER:
        return False
    kinds = {pattern[column] for column in layout.valued if column < len(pattern)}
    full = len(pattern) == layout.width and EMPTY not in (pattern[0], pattern[layout.used[-1]])
    return WORD not in kinds and (VALUE in kinds or full)


def _titles_columns(row: Row, layout: Layout) -> bool:
    """A header that was split at the spaces within its names."""
    names = _names(row, layout)
    return layout.spaced and len(names) == layout.width and VALUE not in pattern_of(names)


def _are_units(row: Row, layout: Layout) -> bool:
    cells = [cell for cell in map(spelled, row) if cell]
    units = sum(_UNIT.fullmatch(cell) is not None for cell in cells)
    return 2 * units >= len(cells) > 0 and layout.role(row) is not Role.DATA


def _heads(upper: Row, lower: Row, layout: Layout) -> bool:
    """Whether `upper` names the columns, rather than groups of them or a detail of the export."""
    names = [cell for cell in upper if cell != ""]
    if not len(set(names)) == len(names) == len(layout.used) or str(names[0]).endswith(":"):
        return False
    below = {cell for cell in lower if cell != ""}
    return not layout.spaced and (len(names) > 2 or len(below) < len(names))


def _counts_columns(rows: Sequence[Row], layout: Layout) -> bool:
    """Whether the first row is a header of years, or the 0, 1, 2 of a frame with no names."""

    def counting(row: Row) -> list[int]:
        cells = [spelled(row[n]) for n in layout.valued if n < len(row) and row[n] != ""]
        numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) <= 4]
        steady = len(numbers) == len(cells) > 1 and all(b == a + 1 for a, b in pairwise(numbers))
        return numbers if steady else []

    first = counting(rows[0])
    if not first or len(rows) < 2 or any(map(counting, rows[1:])):
        return False
    fractions = all("." in spelled(cell) for row in rows[1:] for cell in row[1:])
    return 1800 < first[0] < 2200 or (
        first[0] == 0 and (rows[0][0] == "" or (len(first) > 2 and fractions))
    )


def _names(row: Row, layout: Layout) -> list[str]:
    names = [" ".join(spelled(cell).split()) for cell in row]
    if names and (mark := _HEADER_MARK.match(names[0])):
        if len(names) == 1:
            names = names[0][mark.end() :].split()
        elif names[0] != mark[0] or len(names) > layout.width:
            names[:1] = filter(None, [names[0][mark.end() :]])
    elif names[:1] == ["%"] and len(names) > layout.width:
        del names[0]
    if not layout.spaced:
        return names
    if len(names) > layout.width and names[0].endswith(":"):
        del names[0]
    for index in range(len(names) - 1, 0, -1):
        belongs = names[index].startswith(("(", "[")) or (
            f"{names[index - 1]} {names[index]}".lower() == "date time"
        )
        if belongs and len(names) > layout.width:
            names[index - 1 : index + 1] = [" ".join(names[index - 1 : index + 1])]
    return names


def _headed(layout: Layout, rows: Sequence[Row], header: int, units_row: int | None) -> Layout:
    names = _names(rows[header], layout)
    units = [] if units_row is None else [spelled(c).strip("()[]") for c in rows[units_row]]
    start = (header if units_row is None else units_row) + 1
    if len(names) == layout.width - 1 and _has_row_labels(rows[start : start + 5], layout):
        names, units = ["", *names], ["", *units]  # as R writes a table
    if layout.spaced and len(names) != layout.width:
        return replace(layout, start=start)
    if layout.spaced and len(units) != layout.width:
        units = []
    while names and not names[-1]:
        names.pop()
    return replace(
        layout,
        width=max(layout.width, len(names)),
        start=start,
        header=header,
        names=tuple(names),
        units_row=units_row,
        units=tuple("" if unit == "-" else unit for unit in units),
    )


def _has_row_labels(rows: Sequence[Row], layout: Layout) -> bool:
    firsts = [spelled(row[0]) for row in rows if row]
    counted = firsts in ([str(n + base) for n in range(len(firsts))] for base in (0, 1))
    return (
        layout.width - 1 in layout.used and layout.width > 2 and (counted or 0 not in layout.valued)
    )


def footer_start(rows: Sequence[Row], layout: Layout) -> int:
    """Where the totals and remarks at the end of `rows` begin."""
    end, totals = len(rows), False
    while end:
        row = rows[end - 1]
        total = _is_labelled(row, _TOTAL) and not _recurs(row, rows[: end - 1])
        beside_total = totals or any(_is_labelled(r, _TOTAL) for r in rows[max(0, end - 5) : end])
        if layout.role(row) is Role.DATA and not (
            total or (beside_total and _is_labelled(row, _STATISTIC))
        ):
            break
        end, totals = end - 1, totals or total
    # Damaged rows that follow the data directly are data, and will be listed as skipped.
    for row in rows[end:]:
        role = layout.role(row)
        if role is Role.BLANK and layout.airy:
            end += 1
            continue
        remark = _is_labelled(row, _TOTAL) or _is_labelled(row, _STATISTIC) or _is_remark(row)
        lone_stray = role is Role.NAMES and len(layout.valued) == 1 < len(layout.used) == len(row)
        started = role is Role.OTHER and pattern_of(row)[0] == VALUE and not layout.spaced
        if remark or not (lone_stray or started or _may_be_data(row, role, layout)):
            break
        end += 1
    return end


def _is_remark(row: Row) -> bool:
    """Such as "Exported: 2024-05-01"."""
    return WORD in pattern_of(row[:1]) and f"{row[0]} ".find(": ") > 0


def _label(row: Row) -> str:
    return next((c for c in row if isinstance(c, str) and _kind(shape_of(c)) == WORD), "")


def _is_labelled(row: Row, labels: re.Pattern[str]) -> bool:
    return labels.fullmatch(_label(row)) is not None


def _recurs(row: Row, earlier: Sequence[Row]) -> bool:
    """Whether the row's label is one of a column's ordinary values, as "Average" may be."""
    label = _label(row)
    return "total" not in label.lower() and any(label in other for other in earlier[-200:])
