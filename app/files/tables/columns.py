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
from app.core.packing import Array
from app.files.tables.dates import clock_form, date_form
from app.files.tables.numbers import CURRENCIES, number_form
from app.files.tables.options import DATE_ORDERS, DECIMALS
from app.files.tables.words import (
    BREAK,
    NO_TEXT,
    NO_VALUE,
    Cells,
    Parsed,
    by_shape,
    distinct,
    shape_of,
)

_FORMS: dict[str, Callable[[str], Any]] = {
    "number": number_form,
    "date": date_form,
    "clock": clock_form,
}
_GUARD = re.compile(r"(?<![^\0])'(?=[-=+@])")  # what an export puts before the likes of =1+1
_GAP_SPELLINGS = {"NaN"} | {case(gap) for gap in NO_TEXT for case in (str, str.upper, str.title)}
_SAMPLE = 400  # characters from each end of a stretch's words


@dataclass
class Draft:
    """A column whose decimal mark or date order may still be open."""

    name: str
    stretches: Sequence[Cells]
    kind: str = "text"  # or a key of _FORMS
    values: dict[str, Array] = field(default_factory=dict)  # under each convention
    unit: str = ""
    verbatim: Array | None = None

    def texts(self, rows: Array, *, words_only: bool = False) -> Iterator[tuple[int, str]]:
        """These rows, which ascend, as written."""
        start = 0
        for cells in self.stretches:
            low, high = np.searchsorted(rows, (start, start + cells.rows))
            if high > low and not (words_only and cells.words is None):
                part = rows[low:high]
                yield from zip(part.tolist(), cells.texts(part - start), strict=True)
            start += cells.rows

    def settled(self, convention: str) -> Column:
        values = self.values[convention]
        gaps = self.texts(np.flatnonzero(np.isnan(values)), words_only=True)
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
                more = _labels(cells.words)
            else:
                more = _labels(BREAK.join(cells.texts(np.arange(cells.rows))))
            parts.append(cells.per_row(np.arange(len(words), len(words) + len(more)), -1))
            words += more
        labels, codes = distinct(words)
        gaps = np.fromiter(map(_GAP_SPELLINGS.__contains__, labels), bool, len(labels))
        numbers = np.where(gaps, np.nan, np.cumsum(~gaps) - 1)
        values = np.append(numbers[codes], np.nan)[np.concatenate(parts)]
        named_gaps = any(compress(labels, gaps.tolist()))  # NA may be Namibia
        return Column(
            name=self.name,
            kind="text",
            values=values,
            labels=tuple(compress(labels, (~gaps).tolist())),
            written=self._written(np.isnan(values)) if named_gaps else None,
        )

    def _written(self, chosen: Array) -> Array:
        rows = np.flatnonzero(chosen)
        texts = np.array([text.encode() for _, text in self.texts(rows)], "S")
        written = np.zeros(len(chosen), texts.dtype)
        written[rows] = texts
        return written


def _labels(joined: str) -> list[str]:
    if "'" in joined:
        joined = _GUARD.sub("", joined)
    return list(map(str.strip, unicodedata.normalize("NFC", joined).split(BREAK)))


def draft(name: str, stretches: Sequence[Cells]) -> Draft:
    kind = _likely_kind(stretches)
    if kind == "text":
        return Draft(name, stretches)
    parsed = [
        [(places, form.parse(text)) for form, places, text in by_shape(cells.words, _FORMS[kind])]
        if cells.words is not None
        else []
        for cells in stretches
    ]
    unit, fitting = _unit(stretches, parsed)
    parsed = [[group for group in groups if group[1].unit in fitting] for groups in parsed]
    every = [each for groups in parsed for _, each in groups]
    first, *others = DECIMALS if kind == "number" else DATE_ORDERS

    def under(convention: str) -> Array:
        parts = []
        for cells, groups in zip(stretches, parsed, strict=True):
            given = cells.numbers if kind == "number" else None
            if groups or given is None:
                found = [(places, each.values.get(convention, np.nan)) for places, each in groups]
                read = _spread(cells, found, np.nan)
                given = read if given is None else np.where(np.isnan(given), read, given)
            parts.append(given)
        return np.concatenate(parts)

    values = {first: under(first)}
    for other in others:
        same = all(each.values.get(other) is each.values.get(first) for each in every)
        values[other] = values[first] if same else under(other)
    verbatim = None
    if any(np.any(each.verbatim) for each in every):
        marks = ([(places, each.verbatim) for places, each in groups] for groups in parsed)
        verbatim = np.concatenate(list(map(_spread, stretches, marks, repeat(False))))
    return Draft(name, stretches, kind, values, unit, verbatim)


def _spread(cells: Cells, groups: Sequence[tuple[Array, Any]], otherwise: Any) -> Array:
    """A value for each row, from values for some of the words."""
    count = cells.rows if cells.codes is None else (cells.words or "").count(BREAK) + 1
    per_word = np.full(count, otherwise)
    for places, values in groups:
        per_word[places] = values
    return cells.per_row(per_word, otherwise)


def _unit(
    stretches: Sequence[Cells], parsed: Sequence[Sequence[tuple[Array, Parsed]]]
) -> tuple[str, set[str]]:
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
        words = (
            cells.words.split(BREAK) if len(cells.words) < 20 * _SAMPLE else _sample(cells.words)
        )
        for shape, count in Counter(shape_of(BREAK.join(words)).split(BREAK)).items():
            if shape.strip().lower() not in NO_VALUE:
                kind = next((kind for kind, form in _FORMS.items() if form(shape)), "text")
                votes[kind] += count * cells.rows // len(words)
    kind = max(_FORMS, key=votes.__getitem__)
    return kind if 2 * votes[kind] >= votes["text"] else "text"


def _sample(joined: str) -> list[str]:
    """Words from places spread over `joined`."""
    starts = range(0, len(joined), len(joined) // 10)
    words = [word for at in starts for word in joined[at : at + _SAMPLE].split(BREAK)[1:-1]]
    return words or [joined[:_SAMPLE]]
