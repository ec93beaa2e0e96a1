"""Where a table starts among a file's first rows, and which rows name its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from app.files.tables.roles import (
    EMPTY,
    VALUE,
    WORD,
    Layout,
    Role,
    is_marked,
    is_remark,
    may_be_data,
    pattern_of,
)
from app.files.tables.words import UNIT, Row, spelled

_HEADER_MARK = re.compile(r"(#+|//)(?! ?of ) ?")
_UNIT = re.compile(
    rf"[(\[].*[)\]]|{UNIT}|.*[°²³^].*|-|(?i:units?|count|none|[ymdhs]+[-/:.][-/:. ymdhs]+)"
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
    _demote_details(rows, patterns, roles)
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


def _demote_details(rows: Sequence[Row], patterns: Sequence[str], roles: list[Role]) -> None:
    """A line such as "Exported: 2024-05-01" is no header, and is data only if most rows are so."""
    details = [
        n for n, row in enumerate(rows) if VALUE in patterns[n] and spelled(row[0]).endswith(":")
    ]
    if 2 * len(details) < roles.count(Role.DATA):
        for index in details:
            roles[index] = Role.OTHER if roles[index] is not Role.COMMENT else Role.COMMENT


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
    while above and may_be_data(rows[above[-1]], roles[above[-1]], layout):
        if is_remark(rows[above[-1]]):
            break
        start = above.pop()
    if len(above) > 1 and roles[above[-2]] is Role.NAMES:
        upper, lower = above[-2:]
        if _are_units(rows[lower], layout) or _heads(rows[upper], rows[lower], layout):
            return _headed(layout, rows, upper, lower)
    if above and len(rows[above[-1]]) <= layout.used[-1] and roles[above[-1] + 1] is Role.BLANK:
        above = above if layout.airy else []  # too short for a header, and set apart as a title is
    if above and (roles[above[-1]] is Role.NAMES or _titles_columns(rows[above[-1]], layout)):
        header = above[-1]
        if header + 1 == start < first and _are_units(rows[start], layout):
            return _headed(layout, rows, header, start)
        return _headed(layout, rows, header, None)
    for index in range(start - 1, max(start - 3, -1), -1):  # as numpy.savetxt writes it: "# x y"
        names = _names(rows[index], layout)
        if is_marked(rows[index]) and len(names) == layout.width and VALUE not in pattern_of(names):
            return _headed(layout, rows, index, None)
    if start < first and roles[first - 1] is Role.MIXED and _heads_with_numbers(rows[first - 1]):
        return _headed(layout, rows, first - 1, None)
    if _counts_columns(rows[first : first + 4], layout):
        return _headed(layout, rows, first, None)
    while start < first and (roles[start] is Role.BLANK or Role.BLANK in roles[start:first]):
        start += 1
    return replace(layout, start=start)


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


def _heads_with_numbers(row: Row) -> bool:
    """Whether a row of words and numbers is like "time,400,500", not data with a stray in it."""
    pattern = pattern_of(row).strip()
    numbers = [float(cell) for cell in map(spelled, row) if re.fullmatch(r"-?\d+(\.\d+)?", cell)]
    rising = len(numbers) > 1 and all(a < b for a, b in pairwise(numbers))
    labelled = pattern.count(WORD) > pattern.count(VALUE)
    return WORD in pattern and (labelled or (rising and WORD not in pattern.lstrip(WORD)))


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
    if first[0] == 0:
        return rows[0][0] == "" or (len(first) > 2 and fractions)
    years_below = all(
        re.fullmatch(r"(18|19|20|21)\d\d", spelled(row[-1])) for row in rows[1:] if row
    )
    return 1800 < first[0] < 2200 and not years_below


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
    """Whether the cell that has no name is the first, rather than a part of a split number."""
    rows = [row for row in rows if row]
    firsts = [spelled(row[0]) for row in rows]
    counted = firsts in ([str(n + base) for n in range(len(firsts))] for base in (0, 1))
    split = all(re.fullmatch(r"\d{3}(\.\d+)?", spelled(row[-1])) for row in rows)
    even = {len(row) for row in rows} == {layout.used[-1] + 1} and layout.width > 2
    return even and (layout.spaced or not split) and (counted or 0 not in layout.valued)
