"""Cells as written. Cells that differ only in their digits share a shape, and are read together."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.core.packing import Array

Form = TypeVar("Form")
Row = Sequence[str | float]  # only a spreadsheet's cells are floats

BREAK = "\0"  # between joined words; no cell holds it
LONGEST_VALUE = 80  # characters in a number or a date

# Missing in any column, and missing only among numbers or dates.
NO_TEXT = frozenset(("", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"))
NO_VALUE = NO_TEXT | {
    *("-", "--", "---", "–", "—", "−", ".", "..", "...", "…", "*", "-nan", "nat", "none", "nil"),
    *("n.a.", "n.a", "n/d", "n.d.", "nd", "k.a.", "missing", "(null)", "(blank)", "undefined"),
    *("#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "-1.#ind"),
}

UNIT = (
    r"(?:[%‰$€£¥₹°℃℉Å]|°\s?[CFK]|[pnµμumckMG]?(?:m|s|g|l|L|A|V|W|Wh|J|N|Hz|Pa|Ω|mol|bar)|hPa|[Kh]"
    r"|[kKMGT]i?B|min|sec|hrs?|yrs?|(?:second|minute|hour|day|week|month|year|degree)s|deg|rad"
    r"|ft|in|mi|lbs?|oz|mph|kph|mpg|rpm|psi|hp|ppm|ppb|dBm?|k?cal|[kMG]?eV|px|USD|EUR|GBP|JPY|CHF)"
    r"[²³]?(?:/[^\W\d]{1,4}[²³]?)?"
)

_STEP_WORDS = 50_000
_NINES = bytes.maketrans(b"012345678", b"999999999")
_FULL_WIDTH = re.compile("[\uff01-\uff5e]")


def narrow(text: str) -> str:
    """`text` with East Asian full-width digits and signs as ordinary ones."""
    return text if text.isascii() else _FULL_WIDTH.sub(lambda c: chr(ord(c[0]) - 0xFEE0), text)


def shape_of(text: str) -> str:
    """`text` with every digit as a 9."""
    return narrow(text).encode().translate(_NINES).decode()


def spelled(cell: str | float) -> str:
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def quoted(text: str) -> str:
    text = " ".join("".join(c if c.isprintable() else " " for c in text[:200]).split())
    return f'"{text[:39]}…"' if len(text) > 40 else f'"{text}"'


def distinct(words: Sequence[str]) -> tuple[list[str], Array]:
    """The different words in order of appearance, and each word's index among them."""
    firsts: dict[str, int] = {}
    first_places = np.empty(len(words), np.int64)
    for start in range(0, len(words), _STEP_WORDS):  # in steps, so that other threads get a turn
        some = words[start : start + _STEP_WORDS]
        found = map(firsts.setdefault, some, range(start, len(words)))
        first_places[start : start + len(some)] = np.fromiter(found, np.int64, len(some))
    is_new = first_places == np.arange(len(words))
    return list(firsts), (np.cumsum(is_new) - 1)[first_places]


def by_shape(
    joined: str, form_of: Callable[[str], Form | None]
) -> Iterator[tuple[Form, Array, Array]]:
    """For each shape with a form: that form, its words' places, and their bytes, one to a row."""
    joined = narrow(joined) + BREAK
    text = np.frombuffer(joined.encode("ascii", "replace"), np.uint8)  # a byte per character
    shapes = shape_of(joined)
    first = shapes[: shapes.index(BREAK) + 1]
    count = len(shapes) // len(first)
    if shapes == first * count:
        if form := form_of(first[:-1]):
            yield form, np.arange(count), text.reshape(count, -1)[:, :-1]
        return
    kinds, codes = distinct(shapes.split(BREAK)[:-1])
    ends = np.flatnonzero(text == 0)
    order = np.argsort(codes.astype(np.min_scalar_type(len(kinds))), kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(len(kinds) + 1))
    for code, shape in enumerate(kinds):
        if form := form_of(shape):
            places = order[bounds[code] : bounds[code + 1]]
            yield form, places, sliding_window_view(text, len(shape))[ends[places] - len(shape)]


def whole_numbers(text: Array, places: Iterable[int]) -> Array:
    """The numbers that the digits in these columns of `text` spell."""
    value = np.zeros(len(text), np.int64)
    for place in places:
        value *= 10
        value += text[:, place] - ord("0")
    return value


@dataclass(frozen=True)
class Cells:
    """A stretch of one column. Its words are joined, which takes a tenth of the memory."""

    rows: int
    numbers: Array | None = None  # the cells that came as numbers, and NaN for the others
    words: str | None = None
    codes: Array | None = None  # each row's word, or -1; None if there is one word per row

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

    def as_numbers(self, mark: str) -> "Cells":
        """These cells as floats, if each is a plain number with this decimal mark."""
        plain = rf"-?(?:0|[1-9][0-9]{{0,14}})(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]{{1,2}})?"
        if self.numbers is not None or not re.fullmatch(f"(?:{plain}\0)*+", f"{self.words}\0"):
            return self
        words = str(self.words).replace(mark, ".").split(BREAK)
        return Cells(self.rows, np.fromiter(map(float, words), np.float64, self.rows))

    def per_row(self, per_word: Array, otherwise: Any) -> Array:
        return per_word if self.codes is None else np.append(per_word, otherwise)[self.codes]

    def texts(self, rows: Array) -> list[str]:
        """These rows as written, without the spaces around them."""
        words = [*(self.words or "").split(BREAK), ""]
        if self.words is None:
            texts = [""] * len(rows)
        else:
            places = rows if self.codes is None else self.codes[rows]
            texts = [words[place].strip() for place in places.tolist()]
        if self.numbers is not None:
            numbers = self.numbers[rows]
            for place in np.flatnonzero(~np.isnan(numbers)).tolist():
                texts[place] = spelled(float(numbers[place]))
        return texts


@dataclass(frozen=True)
class Parsed:
    """The values of words with one shape."""

    values: dict[str, Array]  # under each convention that fits, with NaN where it does not
    unit: str = ""
    verbatim: Array | bool = False  # where a value does not say all that its word did
