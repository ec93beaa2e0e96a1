"""Numbers as people write them: 1,234.5  1.234,5  1 234  (12)  12-  $5  3 kg  1.5D+03."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from app.core.packing import Array
from app.files.tables.options import DECIMALS
from app.files.tables.words import LONGEST_VALUE, UNIT, Parsed, whole_numbers

CURRENCIES = "$€£¥₹"
_MINUS = "-−–"
_GAPS = " \u00a0\u202f\u2009'’"
_NUMBER = re.compile(
    rf"\s*'?(?P<bracket>\()?(?P<sign>[{_MINUS}+])?(?:(?P<currency>[{CURRENCIES}])\s*)?"
    rf"(?P<inner>[{_MINUS}])?(?:(?P<infinite>(?i:inf|infinity)|∞)|"
    rf"(?P<digits>[.,]?9(?:[9.,{_GAPS}]*9)?\.?)(?:(?:[eE]|[dD](?=[-+]))(?P<power>[-−+]?9{{1,3}}))?)"
    rf"(?P<after>-)?(?:\s*(?P<unit>{UNIT}))?(?(bracket)\))\s*"
)
_DIGITS = {
    name: re.compile(
        rf"(?:9*|9{{1,3}}(?P<gap>[{other}{_GAPS}])999(?:(?P=gap)999)*|9{{1,2}}(?:,99)+,999)"
        rf"(?:[{mark}]9*)?"
    )
    for (name, mark), other in zip(DECIMALS.items(), ",.", strict=True)
}
_AS_PYTHON = str.maketrans(",−dD", ".-ee")
_EXACT_DIGITS = 15  # float64 holds every whole number of this length
_INTEGER_DIGITS = 18  # and int64, of this


@dataclass(frozen=True)
class NumberForm:
    match: re.Match[str]
    decimals: tuple[str, ...]  # the decimal marks under which this is a number

    @property
    def plain(self) -> bool:
        """Whether pandas reads it right, given the decimal mark."""
        return re.fullmatch(r" *[-+]?9*[.,]?9*([eE][-+]?9+)? *", self.match.string) is not None

    def parse(self, text: Array) -> Parsed:
        match = self.match
        signs = [match[name] for name in ("bracket", "sign", "inner", "after")]
        sign = -1.0 if set(signs) - {None, "+"} else 1.0
        unit = match["currency"] or match["unit"] or ""
        if match["infinite"]:
            return Parsed(dict.fromkeys(DECIMALS, np.full(len(text), sign * np.inf)), unit)
        digits = match["digits"]
        leading_zero = text[:, match.start("digits")] == ord("0")
        if not {".", ","} & set(digits):
            values = dict.fromkeys(DECIMALS, sign * self._magnitudes(text, "."))
            code = (leading_zero & (len(digits) > 1)) | (digits.count("9") > _EXACT_DIGITS)
            return Parsed(values, unit, code)
        values = {name: sign * self._magnitudes(text, DECIMALS[name]) for name in self.decimals}
        for name in self.decimals:
            if set(digits) - {"9", DECIMALS[name]}:
                values[name][leading_zero] = np.nan  # 0,123 is not a count of thousands
        return Parsed(values, unit)

    def _magnitudes(self, text: Array, mark: str) -> Array:
        shape, (start, stop) = self.match.string, self.match.span("digits")
        places = [place for place in range(start, stop) if shape[place] in ("9", mark)]
        digits = [place for place in places if shape[place] == "9"]
        scale: float = 10.0 ** shape[start:stop].partition(mark)[2].count("9")
        most = _EXACT_DIGITS if scale > 1 else _INTEGER_DIGITS
        if len(digits) <= most and not self.match["power"]:
            # This rounds once, in the division or in the conversion, so it gives the nearest float.
            return whole_numbers(text, digits) / scale
        if self.match["power"]:
            places += range(stop, self.match.end("power"))
        kept = np.ascontiguousarray(text[:, places])
        for index, place in enumerate(places):
            if shape[place] != "9":
                kept[:, index] = ord(shape[place].translate(_AS_PYTHON))
        with np.errstate(over="ignore"):
            return kept.view(f"S{len(places)}")[:, 0].astype(np.float64)


@lru_cache(4096)
def number_form(shape: str) -> NumberForm | None:
    match = _NUMBER.fullmatch(shape) if len(shape) <= LONGEST_VALUE else None
    if not match or sum(bool(match[name]) for name in ("bracket", "sign", "inner", "after")) > 1:
        return None
    digits = match["digits"] or "9"
    decimals = tuple(
        name
        for name, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
        and digits.count(DECIMALS[name]) <= 1
        and not (match["power"] and set(digits) - {"9", DECIMALS[name]})
    )
    return NumberForm(match, decimals) if decimals else None
