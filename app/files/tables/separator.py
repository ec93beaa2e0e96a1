"""Finds what parts the cells of a text table, by trying each separator on its first lines."""

import re
from dataclasses import dataclass, replace

from app.files.tables.layout import find_layout
from app.files.tables.lines import rows_of
from app.files.tables.numbers import number_form
from app.files.tables.options import SEPARATORS, TableOptions, Unsettled
from app.files.tables.roles import VALUE, WORD, Layout, is_marked, pattern_of
from app.files.tables.words import Row, quoted, shape_of

_CLEAR_LEAD = 1.1


@dataclass(frozen=True)
class Trial:
    separator: str
    head: list[Row]
    layout: Layout | None
    digits: int  # those that fall in cells which read as values

    @property
    def headed(self) -> bool:
        """Whether a header of words matches the data, column for column."""
        layout = self.layout
        return (
            layout is not None
            and len(layout.names) == layout.used[-1] + 1 > 1
            and VALUE not in pattern_of(layout.names)
            and not is_marked(written := self.head[layout.header or 0])
            and (len(written) >= len(layout.names) or bool(layout.names[0]))
        )

    @property
    def tidy(self) -> bool:
        """Whether nearly every row is as wide as the table, with no part of a number as a word."""
        assert self.layout
        rows = [row for row in self.head[self.layout.start :] if any(row) and not is_marked(row)]
        # A header of several words in every cell may be a title that happens to hold a comma.
        titular = self.separator == "comma" and all(" " in name for name in self.layout.names)
        piece = re.compile(r"\d|.*\s-?\d+$" if titular else r"[-+.,;|\d\s]+$")
        tidy = sum(
            len(row) == self.layout.width
            and not any(
                kind == WORD and piece.match(str(cell))
                for cell, kind in zip(row, pattern_of(row), strict=True)
            )
            for row in rows
        )
        return tidy > 0.8 * len(rows)

    def beats(self, other: "Trial") -> bool:
        """`other` was tried first, and so wins a tie."""
        if not self.layout or not other.layout:
            return bool(self.layout)
        if self.separator == "none":  # any two whole numbers read as one, if a comma parts them
            return self.digits > 1.5 * other.digits and not other.headed
        if self.digits > _CLEAR_LEAD * other.digits:
            # Spaces find numbers within names too, such as the 66 of "route 66".
            likely = other.headed or (other.separator != "comma" and other.layout.width > 1)
            return self.headed or not (self.layout.spaced and likely and other.tidy)
        if self.digits * _CLEAR_LEAD < other.digits:
            return False
        wider = other.layout.width == 1 < self.layout.width
        named = self.headed and not other.headed and other.separator != "tab"
        return wider or (named and self.digits >= other.digits)


def recognise(sample: bytes, name: str, options: TableOptions) -> Trial:
    declared = re.match(rb'"?sep=(.)"?\r?\n', sample)  # Excel's own hint
    marks = declared[1] if declared else sample.replace(b"\t", b"\t ")
    present = [key for key, mark in SEPARATORS.items() if mark.encode() in marks]
    digits = len(sample) - len(sample.translate(None, b"0123456789"))
    best = None
    for separator in [options.separator] if options.separator else [*present, "none"]:
        trial = _tried(sample, separator, name, options.header_row)
        best = trial if best is None or trial.beats(best) else best
        if best.headed and best.digits * _CLEAR_LEAD > digits:
            break
    assert best
    if best.layout and best.separator == "comma" and not options.separator:
        _refuse_split_numbers(best.head, best.layout, name)
    return best


def _tried(sample: bytes, separator: str, name: str, header_row: int | None) -> Trial:
    head = rows_of(sample, separator, name)
    layout = find_layout(head, separator == "space", header_row)
    if not layout:
        return Trial(separator, head, None, 0)
    if layout.spaced and layout.header is None:
        layout = _with_spaced_names(sample, layout)
    values = [
        str(cell)
        for row in head[layout.start :]
        if len(row) == layout.width or (layout.valued[-1] < len(row) < layout.width)
        for cell, kind in zip(row, pattern_of(row), strict=True)
        if kind == VALUE
    ]
    return Trial(separator, head, layout, shape_of("".join(values)).count("9"))


def _with_spaced_names(sample: bytes, layout: Layout) -> Layout:
    """A header whose names hold spaces can still be split at tabs or wider gaps."""
    lines = sample.decode().split("\n")[: layout.start]
    for index in range(len(lines) - 1, max(len(lines) - 3, -1), -1):
        names = re.split(r"\s\s+|\t", lines[index].strip().lstrip("#% "))
        if len(names) == layout.width > 1 and set(pattern_of(names)) == {WORD}:
            return replace(layout, header=index, names=tuple(names))
    return layout


def _refuse_split_numbers(head: list[Row], layout: Layout, name: str) -> None:
    """Commas within numbers that are not quoted give more cells than there are columns."""
    rows = [list(map(str, row)) for row in head[layout.start :] if len(row) == layout.width]
    above = head[layout.start - 1] if layout.start else ()
    forms = [number_form(shape_of(",".join(row))) for row in rows]
    fraction = any(re.fullmatch(r"0\d+", row[-1]) for row in rows)  # as in 1,05
    one_number = all(form and ("point" in form.decimals or fraction) for form in forms)
    too_many = (
        0 < len(above) <= layout.used[-1] < 2 * len(above)
        and not is_marked(above)
        and len(layout.names) < layout.width
        and len(above) < layout.width
        and any(re.fullmatch(r"\d+|\d{3}\.\d+", row[layout.used[-1]]) for row in rows)
        and (layout.header is not None or not any("." in cell for row in rows for cell in row))
    )
    if rows and layout.width > 1 and (too_many or (one_number and layout.header is None)):
        raise Unsettled(
            f"{name}: a comma in {quoted(','.join(rows[0]))} may be part of a number.",
            "separator",
            "Give --separator comma if every comma parts two cells, or --separator none for one "
            "column. Otherwise, save the file with semicolons.",
        )
