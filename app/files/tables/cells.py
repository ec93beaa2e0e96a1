"""A stretch of one column, held so that a million cells need not be a million strings.

Words are either joined into one string, or a grid: UTF-8 bytes, a row for each word, padded with
zeros to a multiple of 8.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.core.packing import Array
from app.files.tables.words import BREAK, GAPS, LONGEST_VALUE, Row, narrow, spelled

Form = TypeVar("Form")

_WIDEST = 4 * LONGEST_VALUE + 8  # bytes. What is cut off here is still too long for a value.
_FULL_WIDTH_LEAD = 0xEF  # the first byte of a full-width digit or sign
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SAMPLED_RUNS, _RUN_WORDS, _RUN_CHARACTERS = 10, 30, 400


@dataclass(frozen=True)
class Cells:
    rows: int
    numbers: Array | None = None  # the cells that came as numbers, and NaN for the others
    words: str | Array | None = None
    codes: Array | None = None  # each row's word; None if there is one word per row

    @classmethod
    def of(cls, cells: Row) -> "Cells":
        types = set(map(type, cells))
        if str not in types:
            return cls(len(cells), np.array(cells, np.float64))
        words = BREAK.join(cell if isinstance(cell, str) else "" for cell in cells)
        if len(types) == 1:
            return cls(len(cells), words=words)
        numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells])
        return cls(len(cells), numbers, words)

    @cached_property
    def given(self) -> int:
        """How many cells came as numbers."""
        return (
            0 if self.numbers is None else self.rows - int(np.count_nonzero(np.isnan(self.numbers)))
        )

    def joined(self) -> str:
        return joined_of(self.words) if isinstance(self.words, np.ndarray) else self.words or ""

    def as_numbers(self, mark: str) -> "Cells":
        """These cells as floats, if each is a gap or a plain number with this decimal mark."""
        plain = rf"-?(?:0|[1-9][0-9]{{0,14}})(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]{{1,2}})?"
        cell, joined = "|".join([plain, *map(re.escape, GAPS)]), self.joined()
        if self.numbers is not None or not re.fullmatch(f"(?:(?:{cell})\0)*+", joined + BREAK):
            return self
        words = joined.replace(mark, ".").split(BREAK)
        return Cells(self.rows, np.array([np.nan if w in GAPS else float(w) for w in words]))

    def per_row(self, per_word: Array) -> Array:
        return per_word if self.codes is None else per_word[self.codes]

    def texts(self, rows: Array) -> list[str]:
        """These rows as written, without the spaces around them."""
        if self.words is None:
            texts = [""] * len(rows)
        elif isinstance(self.words, str):
            text, starts, ends = _cut(self.words)
            places = rows if self.codes is None else self.codes[rows]
            spans = zip(starts[places].tolist(), ends[places].tolist(), strict=True)
            texts = [text[start:end].decode().strip() for start, end in spans]
        else:
            texts = list(map(str.strip, joined_of(self.words[rows]).split(BREAK)))
        if self.numbers is not None:
            numbers = self.numbers[rows]
            for place in np.flatnonzero(~np.isnan(numbers)).tolist():
                texts[place] = spelled(float(numbers[place]))
        return texts

    def encoded(self, rows: Array) -> Array:
        """`texts`, as an array of bytes."""
        grid = self.words
        if isinstance(grid, np.ndarray) and grid.max() < 0x80:
            texts = grid.take(rows, axis=0).view(f"S{grid.shape[1]}")[:, 0]
            return np.strings.strip(texts) if (grid - np.uint8(1)).min() < ord(" ") else texts
        return np.array([text.encode() for text in self.texts(rows)], "S")

    def empty(self) -> Array:
        """Which rows hold nothing, where the cells are all numbers or all words."""
        if self.numbers is not None:
            gaps: Array = np.isnan(self.numbers)
        elif isinstance(self.words, np.ndarray):
            gaps = self.words[:, 0] == 0
        else:
            _, starts, ends = _cut(self.joined())
            gaps = self.per_row(starts == ends)
        return gaps

    def has_one_starting(self, start: str) -> bool:
        if isinstance(self.words, np.ndarray):
            pairs = zip(self.words.T, start.encode(), strict=False)
            return bool(np.logical_and.reduce([column == byte for column, byte in pairs]).any())
        return start[0] in self.joined() and BREAK + start in BREAK + self.joined()

    def sample(self) -> list[str]:
        """All the words, or runs of them from places spread over the stretch."""
        if isinstance(self.words, np.ndarray):
            parts = np.array_split(self.words, _SAMPLED_RUNS)
            return joined_of(np.concatenate([part[:_RUN_WORDS] for part in parts])).split(BREAK)
        joined = self.joined()
        if len(joined) < 2 * _SAMPLED_RUNS * _RUN_CHARACTERS:
            return joined.split(BREAK)
        starts = range(0, len(joined), len(joined) // _SAMPLED_RUNS)
        runs = [joined[start : start + _RUN_CHARACTERS] for start in starts]
        return [word for run in runs for word in run.split(BREAK)[1:-1]] or runs[:1]

    def by_shape(
        self, form_of: Callable[[str], Form | None]
    ) -> Iterator[tuple[Form, Array, Array]]:
        """For each shape with a form: the form, its words' places, and a byte per character."""
        grid = self.words
        if grid is None:
            return
        if isinstance(grid, str) or grid.max() >= _FULL_WIDTH_LEAD:
            grid = _grid(narrow(self.joined()))
        digits = (grid - np.uint8(ord("0")) < 10).view(np.uint8)
        shapes = np.maximum(grid, digits * np.uint8(ord("9")))
        for places in sorted(_equal_rows(shapes), key=itemgetter(0)):
            shape = shapes[places[0]].tobytes().rstrip(b"\0")
            if form := form_of(shape.decode(errors="replace")):
                text = grid if len(places) == len(grid) else grid.take(places, axis=0)
                leads = [n for n, byte in enumerate(shape) if not 0x80 <= byte < 0xC0]
                yield form, places, text if shape.isascii() else text[:, leads]


def _cut(joined: str) -> tuple[bytes, Array, Array]:
    """The words in UTF-8, and where each starts and ends."""
    text = (joined + BREAK).encode()
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == 0)
    return text, np.append(0, ends[:-1] + 1), ends


def _grid(joined: str) -> Array:
    text, starts, ends = _cut(joined)
    lengths = np.minimum(ends - starts, _WIDEST)
    width = int(lengths.max()) // 8 * 8 + 8
    windows = sliding_window_view(np.frombuffer(text + bytes(width), np.uint8), width)
    grid: Array = windows[starts] * np.tri(width, k=-1, dtype=np.uint8).take(lengths, axis=0)
    return grid


def joined_of(grid: Array) -> str:
    """Every word of a grid ends in a zero, which is kept as its break."""
    flat = grid.ravel()
    kept = flat != 0
    kept[1:] |= kept[:-1].copy()
    kept[:: grid.shape[1]] = True
    return str(flat[kept][:-1].data, "utf-8")


def hashes_of(grid: Array) -> Array:
    hashes = np.zeros(len(grid), np.uint64)
    for column in grid.view(np.uint64).T:
        hashes = (hashes ^ (hashes >> 29) ^ column) * _MIXER
    return hashes


def _equal_rows(grid: Array) -> Iterator[Array]:
    """The places of each set of equal rows."""
    buckets = (hashes_of(grid) >> 48).astype(np.uint16)  # NumPy sorts 16 bits in linear time
    order = np.argsort(buckets, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(buckets[order])) + 1):
        while places.size:
            some = grid.take(places, axis=0).view(np.uint64)
            same = np.logical_and.reduce([column == column[0] for column in some.T])
            yield places[same]
            places = places[~same]
