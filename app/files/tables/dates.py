"""Dates and times of day in their usual spellings, as seconds."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from app.core.packing import Array
from app.files.tables.options import DATE_ORDERS
from app.files.tables.words import LONGEST_VALUE, Parsed, whole_numbers

_MONTH_NAMES = (  # English, German, French and Spanish; any three first letters or more will do
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"CET": 1, "CEST": 2}  # hours east of UTC
_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>99?)(?:st|nd|rd|th|\.)?"
_CLOCK = r"(?P<hour>9{1,4}):(?P<minute>99)(?::(?P<second>99)(?:[.,](?P<fraction>9{1,9})9*)?)?"
_HALF = r"(?:\s?(?P<half>[ap])\.?m\.?)?"
_ZONE = (
    rf"(?:\s?(?P<zone>z|utc|gmt|{'|'.join(_ZONES)}))?"
    r"(?:\s?(?P<east>[-+])(?P<hours>99):?(?P<minutes>99)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? +)?"
_TIME = rf"(?:(?:t|_|,?\s+|\sat\s){_CLOCK}{_HALF}{_ZONE})?"
_DATES = [
    rf"{_WEEKDAY}{date}{_TIME}"
    for date in (
        r"(?P<year>9999)(?P<mark>[-/.]) ?(?P<month>99?)(?P=mark) ?(?P<day>99?)\.?",
        r"(?P<first>99?)(?P<mark>[-/.]) ?(?P<middle>99?)(?P=mark) ?(?P<last>9999)",
        r"(?P<first>99?)(?P<mark>[-/])(?P<middle>99?)(?P=mark)(?P<last>99)",
        r"(?P<first>99)(?P<mark>\.)(?P<middle>99)\.(?P<last>99)",
        r"(?P<year>9999)[年년] ?(?P<month>99?)[月월] ?(?P<day>99?)[日일]",
        rf"{_DAY}[-/ ]?{_NAME}[-/, ]{{0,2}}(?P<year>9999|99)",
        rf"{_NAME}[-/ ]+{_DAY}[-/, ]+(?P<year>9999)",
        rf"(?P<year>9999)[-/ ]{_NAME}[-/ ](?P<day>99?)",
    )
] + [
    rf"{_WEEKDAY}{_NAME} +{_DAY} {_CLOCK}{_ZONE} (?P<year>9999)",  # as C's ctime prints it
    r"(?P<year>9999)[-/](?P<month>99)",
    r"(?P<month>99?)/(?P<year>9999)",
    rf"{_NAME}[- ](?P<year>9999)",
    rf"(?P<year>9999)(?P<month>99)(?P<day>99)t(?P<hour>99)(?P<minute>99)(?P<second>99){_ZONE}",
]


@dataclass(frozen=True)
class TimeForm:
    match: re.Match[str]
    month: int = 1  # where the cell gives it by name

    def parse(self, text: Array) -> Parsed:
        found = self.match.groupdict()

        def field(name: str, otherwise: int = 0) -> Array:
            if found.get(name):
                return whole_numbers(text, range(*self.match.span(name)))
            return np.full(len(text), otherwise)

        def year(name: str) -> Array:
            value = field(name)
            return value if len(found[name]) == 4 else value + np.where(value < 69, 2000, 1900)

        dated = "year" in found or "last" in found
        hour, minute, second = field("hour"), field("minute"), field("second")
        valid = (minute < 60) & (second <= 60) & (hour <= (24 if dated else 9999))
        if half := found.get("half"):
            valid &= hour <= 12
            hour = hour % 12 + (12 if half.lower() == "p" else 0)
        clock = np.where(valid, hour * 3600 + minute * 60 + second, np.nan)
        if fraction := found.get("fraction"):
            clock += field("fraction") / 10 ** len(fraction)
        if east := found.get("east"):
            clock -= (field("hours") * 3600 + field("minutes") * 60) * (1 if east == "+" else -1)
        clock -= 3600 * _ZONES.get((found.get("zone") or "").upper(), 0)
        if not dated:
            return Parsed(dict.fromkeys(DATE_ORDERS, clock), "s", verbatim=True)

        verbatim = bool(east or found.get("zone")) or len(fraction or "") > 6
        if "year" in found:
            midnight = _midnight(year("year"), field("month", self.month), field("day", 1))
            return Parsed(dict.fromkeys(DATE_ORDERS, midnight + clock), verbatim=verbatim)
        first, middle = field("first"), field("middle")
        values = {
            "dmy": _midnight(year("last"), middle, first) + clock,
            "mdy": _midnight(year("last"), first, middle) + clock,
        }
        if len(found["first"]) == len(found["last"]):
            values["ymd"] = _midnight(year("first"), middle, field("last")) + clock
        return Parsed(values, verbatim=verbatim)


def _midnight(year: Array, month: Array, day: Array) -> Array:
    """Seconds since 1970, or NaN where there is no such day."""
    months = (year - 1970) * 12 + month - 1
    earliest = months.min()
    starts = np.arange(earliest, months.max() + 2).astype("M8[M]").astype("M8[D]").astype(np.int64)
    days = starts[months - earliest] + day - 1
    real = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1)
    return np.where(real & (days < starts[months - earliest + 1]), days * 86400.0, np.nan)


def _matched(pattern: str, shape: str) -> re.Match[str] | None:
    return re.fullmatch(rf"\s*{pattern}\s*", shape, re.IGNORECASE)


@lru_cache(4096)
def date_form(shape: str) -> TimeForm | None:
    if len(shape) > LONGEST_VALUE or shape.count("9") < 3:
        return None
    for pattern in _DATES:
        if match := _matched(pattern, shape):
            if not (name := match.groupdict().get("name")):
                return TimeForm(match)
            for month, names in enumerate(_MONTH_NAMES, 1):
                if f" {name.lower()}" in f" {names}":
                    return TimeForm(match, month)
    return None


@lru_cache(4096)
def clock_form(shape: str) -> TimeForm | None:
    """A time of day, or a duration. 1:30 is hours and minutes, and 1:30.5 minutes and seconds."""
    if ":" not in shape or len(shape) > LONGEST_VALUE:
        return None
    lap = r"(?P<minute>99?):(?P<second>99)[.,](?P<fraction>9{1,9})"
    match = _matched(_CLOCK + _HALF, shape) or _matched(lap, shape)
    return TimeForm(match) if match else None


def spell_dates(seconds: Array) -> list[str]:
    """ISO 8601, as short as the values allow. NaN is left empty."""
    missing = ~np.isfinite(seconds)
    known = np.where(missing, 0, seconds)
    whole = np.floor(known)
    ticks = whole.astype(np.int64) * 10**6 + np.rint((known - whole) * 1e6).astype(np.int64)
    units = (("D", 86400 * 10**6), ("s", 10**6), ("ms", 1000), ("us", 1))
    unit, size = next(each for each in units if not (ticks % each[1]).any())
    texts = np.datetime_as_string((ticks // size).astype(f"M8[{unit}]"))
    texts[missing] = ""
    return [text.replace("T", " ") for text in texts.tolist()]
