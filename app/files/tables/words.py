"""Cells as written. Cells that differ only in their digits share a shape, and are read together."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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
# The usual ones, as they are spelled.
GAPS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "?", "-", "#N/A", "\\N")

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
    # A dictionary of a million words is slow, so it gets only those whose hashes clash.
    first_places = _first_places(np.fromiter(map(hash, words), np.int64, len(words)))
    places = np.arange(len(words))
    later = np.flatnonzero(first_places != places)
    if not later.size:
        return words, places
    held = np.fromiter(words, object, len(words))
    firsts: dict[str, int] = {}
    for start in range(0, len(later), _STEP_WORDS):  # in steps, so that other threads get a turn
        some = later[start : start + _STEP_WORDS]
        for place in some[held[some] != held[first_places[some]]].tolist():
            first_places[place] = firsts.setdefault(words[place], place)
    is_new = first_places == places
    return held[is_new].tolist(), (np.cumsum(is_new) - 1)[first_places]


def _first_places(hashes: Array) -> Array:
    """Where each hash first occurs. Those whose slot another holds go on to a further round."""
    if not hashes.size:
        return np.empty(0, np.int32)
    bits = len(hashes).bit_length()
    slots, holders = hashes & (2**bits - 1), np.full(2**bits, len(hashes), np.int32)
    np.minimum.at(holders, slots, np.arange(len(hashes), dtype=np.int32))
    first_places: Array = holders[slots]
    rest = np.flatnonzero(hashes[first_places] != hashes)
    turned = hashes[rest].view(np.uint64)
    turned = (turned >> bits | turned << 64 - bits).view(np.int64)
    first_places[rest] = rest[_first_places(turned)]
    return first_places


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
