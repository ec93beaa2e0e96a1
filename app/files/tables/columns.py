"""Turns a column's cells into numbers, dates or text."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from app.core.data import Column
from app.core.packing import Array
from app.files.tables.dates import clock_form, date_form
from app.files.tables.numbers import CURRENCIES, number_form
from app.files.tables.options import DATE_ORDERS, DECIMALS
from app.files.tables.words import BREAK, NO_TEXT, NO_VALUE, Cells, by_shape, distinct, shape_of

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_FORMS: dict[str, Callable[[str], Any]] = {
    "number": number_form,
    "date": date_form,
    "clock": clock_form,
}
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

    def texts(self, rows: Array) -> Iterator[tuple[int, str]]:
        """These rows, which ascend, as written."""
        start = 0
        for cells in self.stretches:
            low, high = np.searchsorted(rows, (start, start + cells.rows))
            if high > low:
                part = rows[low:high]
                yield from zip(part.tolist(), cells.texts(part - start), strict=True)
            start += cells.rows

    def settled(self, convention: str) -> Column:
        values = self.values[convention]
        strays: dict[int, str] = {}
        if any(cells.words is not None for cells in self.stretches):
            gaps = np.isnan(values)
            strays = {
                r: t for r, t in self.texts(np.flatnonzero(gaps)) if t.lower() not in NO_VALUE
            }
            readable = ~np.logical_and.reduce([np.isnan(each) for each in self.values.values()])
            if len(strays) > np.count_nonzero(readable):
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
        places: dict[str, int] = {}
        parts, named_gaps = [], False
        for cells in self.stretches:
            if cells.codes is not None and cells.words is not None:
                words, codes = [*cells.words.split(BREAK), ""], cells.codes
            elif cells.numbers is None and cells.words is not None:
                words, codes = distinct(cells.words.split(BREAK))
            else:
                words, codes = distinct(cells.texts(np.arange(cells.rows)))
            labels = list(map(_label, words))
            named_gaps |= not (NO_TEXT - {""}).isdisjoint(map(str.lower, labels))
            numbers = [
                np.nan if label.lower() in NO_TEXT else places.setdefault(label, len(places))
                for label in labels
            ]
            parts.append(np.array(numbers, np.float64)[codes])
        values = np.concatenate(parts)
        written = self._written(np.isnan(values)) if named_gaps else None  # NA may be Namibia
        return Column(
            name=self.name, kind="text", values=values, labels=tuple(places), written=written
        )

    def _written(self, chosen: Array) -> Array:
        rows = np.flatnonzero(chosen)
        texts = np.array([text.encode() for _, text in self.texts(rows)], "S")
        written = np.zeros(len(chosen), texts.dtype)
        written[rows] = texts
        return written


def _label(word: str) -> str:
    word = word.strip()
    if word.startswith("'") and word[1:].startswith(FORMULA_STARTS):
        word = word[1:]  # the guard that an export puts before what looks like a formula
    return word if word.isascii() else unicodedata.normalize("NFC", word)


def draft(name: str, stretches: Sequence[Cells]) -> Draft:
    if all(cells.words is None for cells in stretches):
        values = np.concatenate([c.numbers for c in stretches if c.numbers is not None])
        return Draft(name, stretches, "number", dict.fromkeys(DECIMALS, values))
    kind = _likely_kind(stretches)
    if kind == "text":
        return Draft(name, stretches)
    conventions = DECIMALS if kind == "number" else DATE_ORDERS
    parsed = [
        [(places, form.parse(text)) for form, places, text in by_shape(cells.words, _FORMS[kind])]
        if cells.words is not None
        else []
        for cells in stretches
    ]
    groups = [group for each in parsed for group in each]
    units: Counter[str] = Counter()
    units[""] = sum(
        np.count_nonzero(~np.isnan(c.numbers)) for c in stretches if c.numbers is not None
    )
    for places, each in groups:
        units[each.unit] += len(places)
    unit = units.most_common(1)[0][0]
    # "5 g" among kilograms is a stray. A bare number among prices is a price, and the reverse.
    signs = [sign for sign in CURRENCIES if units[sign]]
    fitting = {"", *signs} if len(signs) == 1 and unit in ("", *signs) else {unit}

    def gathered(pick: Callable[[Any], Any], otherwise: Any) -> Array:
        whole, start = np.full(sum(cells.rows for cells in stretches), otherwise), 0
        for cells, found in zip(stretches, parsed, strict=True):
            part = whole[start : start + cells.rows]
            start += cells.rows
            if found:
                count = cells.rows if cells.codes is None else int(cells.codes.max()) + 1
                per_word = np.full(count, otherwise)
                for places, each in found:
                    if each.unit in fitting:
                        per_word[places] = pick(each)
                part[:] = cells.per_row(per_word, otherwise)
            if cells.numbers is not None and kind == "number" and whole.dtype != bool:
                np.copyto(part, cells.numbers, where=~np.isnan(cells.numbers))
        return whole

    first, *others = conventions
    by_convention = {first: gathered(lambda each: each.values.get(first, np.nan), np.nan)}
    for other in others:
        same = all(each.values.get(other) is each.values.get(first) for _, each in groups)
        by_convention[other] = (
            by_convention[first]
            if same
            else gathered(lambda each, key=other: each.values.get(key, np.nan), np.nan)  # type: ignore[misc]
        )
    kept = any(np.any(each.verbatim) for _, each in groups)
    verbatim = gathered(lambda each: each.verbatim, False) if kept else None
    return Draft(name, stretches, kind, by_convention, unit, verbatim)


def _likely_kind(stretches: Sequence[Cells]) -> str:
    """By a sample of each stretch. A third of values is enough to look closer."""
    votes: Counter[str] = Counter()
    for cells in stretches:
        given = 0 if cells.numbers is None else np.count_nonzero(~np.isnan(cells.numbers))
        votes["number"] += given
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
