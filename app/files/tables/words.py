"""Cells as written. Cells that differ only in their digits share a shape, and are read together."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from app.core.packing import Array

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


def distinct(words: list[str]) -> tuple[list[str], Array]:
    """The different words in order of appearance, and each word's index among them."""
    hashes = _gathered(map(hash, words), len(words))
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not repeated.size:
        return words, np.arange(len(words))
    # A dictionary of a million words is slow, so it gets only those that may occur twice.
    may_repeat = np.zeros(4 * len(words), bool)
    may_repeat[repeated % len(may_repeat)] = True
    doubtful = may_repeat[hashes % len(may_repeat)]
    firsts: dict[str, int] = {}
    places = np.arange(len(words))
    found = map(firsts.setdefault, compress(words, doubtful.tobytes()), places[doubtful].data)
    first_places = places.copy()
    first_places[doubtful] = _gathered(found, np.count_nonzero(doubtful))
    is_new = first_places == places
    return list(compress(words, is_new.tobytes())), (np.cumsum(is_new) - 1)[first_places]


def _gathered(numbers: Iterator[int], count: int) -> Array:
    """In steps, so that other threads get a turn."""
    sizes = (min(_STEP_WORDS, count - start) for start in range(0, count, _STEP_WORDS))
    steps = [np.fromiter(numbers, np.int64, size) for size in sizes]
    return np.concatenate(steps) if steps else np.empty(0, np.int64)


def whole_numbers(text: Array, places: Iterable[int]) -> Array:
    """The numbers that the digits in these columns of `text` spell."""
    value = np.zeros(len(text), np.int64)
    for place in places:
        value *= 10
        value += text[:, place] - ord("0")
    return value


@dataclass(frozen=True)
class Parsed:
    """The values of words with one shape."""

    values: dict[str, Array]  # under each convention that fits, with NaN where it does not
    unit: str = ""
    verbatim: Array | bool = False  # where a value does not say all that its word did
