"""Turns a column's cells into numbers, dates or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from app.core.data import Column
from app.core.host import spread
from app.core.packing import Array
from app.files.tables.cells import Cells
from app.files.tables.dates import clock_form, date_form
from app.files.tables.numbers import CURRENCIES, number_form
from app.files.tables.options import DATE_ORDERS, DECIMALS
from app.files.tables.words import BREAK, NO_TEXT, NO_VALUE, Parsed, distinct, shape_of

_FORMS: dict[str, Callable[[str], Any]] = {
    "number": number_form,
    "date": date_form,
    "clock": clock_form,
}
_LEAST_STRETCHES = 3  # that are worth a core
_GUARD = re.compile(r"(?<![^\0])'(?=[-=+@])")  # what an export puts before the likes of =1+1
_GAP_SPELLINGS = {"NaN"} | {case(gap) for gap in NO_TEXT for case in (str, str.upper, str.title)}
Groups = list[tuple[Array, Parsed]]  # of a stretch: the places and values of each shape


@dataclass
class Draft:
    """A column whose decimal mark or date order may still be open."""

    name: str
    stretches: Sequence[Cells]
    kind: str = "text"  # or a key of _FORMS
    values: dict[str, Array] = field(default_factory=dict)  # under each convention
    unit: str = ""
    verbatim: Array | None = None

    def _parts(self, rows: Array) -> Iterator[tuple[Cells, Array, Array]]:
        """Each stretch that holds some of `rows`: those rows, and their places in it."""
        start = 0
        for cells in self.stretches:
            low, high = np.searchsorted(rows, (start, start + cells.rows))
            if high > low:
                yield cells, rows[low:high], rows[low:high] - start
            start += cells.rows

    def texts(self, rows: Array, *, words_only: bool = False) -> Iterator[tuple[int, str]]:
        """These rows, which ascend, as written."""
        for cells, part, places in self._parts(rows):
            if not (words_only and cells.words is None):
                yield from zip(part.tolist(), cells.texts(places), strict=True)

    def settled(self, convention: str) -> Column:
        values = self.values[convention]
        worded = any(cells.words is not None for cells in self.stretches)
        gaps = self.texts(np.flatnonzero(np.isnan(values)), words_only=True) if worded else ()
        strays = {row: text for row, text in gaps if text.lower() not in NO_VALUE}
        if strays and len(strays) > max(
            np.count_nonzero(~np.isnan(v)) for v in self.values.values()
        ):
            return self.as_text()
        return Column(
            name=self.name,
            kind="date" if self.kind == "date" else "number",
            values=values,
            unit=self.unit,
            strays=strays,
            written=None if self.verbatim is None else self._written(self.verbatim),
        )

    def as_text(self) -> Column:
        words: list[str] = []
        parts = []
        for cells in self.stretches:
            if cells.numbers is None and cells.words is not None:
                more = _labels(cells.joined())
            else:
                more = _labels(BREAK.join(cells.texts(np.arange(cells.rows))))
            parts.append(cells.per_row(np.arange(len(words), len(words) + len(more))))
            words += more
        labels, codes = distinct(words)
        gaps = _GAP_SPELLINGS.intersection(labels)
        numbers = np.arange(len(labels), dtype=np.float64)
        if gaps:
            kept = ~np.fromiter(map(gaps.__contains__, labels), bool, len(labels))
            numbers = np.where(kept, np.cumsum(kept) - 1, np.nan)
            labels = list(compress(labels, kept.tobytes()))
        values = numbers[codes][np.concatenate(parts)]
        return Column(
            name=self.name,
            kind="text",
            values=values,
            labels=tuple(labels),
            written=self._written(np.isnan(values)) if any(gaps) else None,  # NA may be Namibia
        )

    def _written(self, chosen: Array) -> Array:
        parts = [cells.encoded(places) for cells, _, places in self._parts(np.flatnonzero(chosen))]
        texts = np.concatenate([np.empty(0, "S1"), *parts])
        if len(texts) == len(chosen):
            return texts
        written = np.zeros(len(chosen), texts.dtype)
        written[chosen] = texts
        return written


def _labels(joined: str) -> list[str]:
    if "'" in joined:
        joined = _GUARD.sub("", joined)
    return list(map(str.strip, unicodedata.normalize("NFC", joined).split(BREAK)))


def draft(name: str, stretches: Sequence[Cells]) -> Draft:
    kind = _likely_kind(stretches)
    if kind == "text":
        return Draft(name, stretches)

    def parse(start: int, stop: int) -> list[Groups]:
        return [
            [(places, form.parse(text)) for form, places, text in cells.by_shape(_FORMS[kind])]
            for cells in stretches[start:stop]
        ]

    parsed = list(chain.from_iterable(spread(parse, len(stretches), _LEAST_STRETCHES)))
    unit, fitting = _unit(stretches, parsed)
    parsed = [[group for group in groups if group[1].unit in fitting] for groups in parsed]
    every = [each for groups in parsed for _, each in groups]
    first, *others = DECIMALS if kind == "number" else DATE_ORDERS

    starts = np.cumsum([0, *(cells.rows for cells in stretches)])

    def under(convention: str) -> Array:
        values = np.empty(starts[-1])

        def fill(start: int, stop: int) -> None:
            for n in range(start, stop):
                cells, groups = stretches[n], parsed[n]
                given = cells.numbers if kind == "number" else None
                if groups or given is None:
                    found = [(at, each.values.get(convention, np.nan)) for at, each in groups]
                    read = _per_row(cells, found, np.nan)
                    given = read if given is None else np.where(np.isnan(given), read, given)
                values[starts[n] : starts[n + 1]] = given

        spread(fill, len(stretches), _LEAST_STRETCHES)
        return values

    values = {first: under(first)}
    for other in others:
        same = all(each.values.get(other) is each.values.get(first) for each in every)
        values[other] = values[first] if same else under(other)
    verbatim = None
    if any(np.any(each.verbatim) for each in every):
        marks = ([(places, each.verbatim) for places, each in groups] for groups in parsed)
        verbatim = np.concatenate(list(map(_per_row, stretches, marks, repeat(False))))
    return Draft(name, stretches, kind, values, unit, verbatim)


def _per_row(cells: Cells, groups: Sequence[tuple[Array, Any]], otherwise: Any) -> Array:
    """A value for each row, from values for some of the words."""
    count = cells.rows if cells.codes is None else cells.joined().count(BREAK) + 1
    per_word = np.full(count, otherwise)
    for places, values in groups:
        per_word[places] = values
    return cells.per_row(per_word)


def _unit(stretches: Sequence[Cells], parsed: Sequence[Groups]) -> tuple[str, set[str]]:
    """The column's unit, and those that its cells may carry. "5 g" among kilograms is a stray."""
    units: Counter[str] = Counter({"": sum(cells.given for cells in stretches)})
    for places, each in chain.from_iterable(parsed):
        units[each.unit] += len(places)
    unit = units.most_common(1)[0][0]
    signs = [sign for sign in CURRENCIES if units[sign]]
    if len(signs) == 1 and unit in ("", *signs):  # lists of prices often mark only some
        return signs[0], {"", *signs}
    return unit, {unit}


def _likely_kind(stretches: Sequence[Cells]) -> str:
    """By a sample of each stretch. A third of values is enough to look closer."""
    votes: Counter[str] = Counter()
    for cells in stretches:
        votes["number"] += cells.given
        if cells.words is None:
            continue
        words = cells.sample()
        for shape, count in Counter(shape_of(BREAK.join(words)).split(BREAK)).items():
            if shape.strip().lower() not in NO_VALUE:
                kind = next((kind for kind, form in _FORMS.items() if form(shape)), "text")
                votes[kind] += count * cells.rows // len(words)
    kind = max(_FORMS, key=votes.__getitem__)
    return kind if 2 * votes[kind] >= votes["text"] else "text"
