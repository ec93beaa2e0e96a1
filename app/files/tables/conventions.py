"""Settles what 1,234 and 03/04/2025 mean, from the clues in the file, or else asks."""

import re
from collections.abc import Sequence

import numpy as np

from app.core.data import Column
from app.core.packing import Array
from app.files.tables.columns import Draft
from app.files.tables.dates import spell_dates
from app.files.tables.options import Findings, TableOptions, Unsettled
from app.files.tables.words import quoted, spelled


def settle(
    drafts: Sequence[Draft], name: str, options: TableOptions, found: Findings
) -> list[Column]:
    """Each draft as a column. One in doubt stays text, and its question goes into `found`."""
    proven = [_proven(draft) for draft in drafts]
    shown = {
        kind: {
            each for draft, each in zip(drafts, proven, strict=True) if each and draft.kind == kind
        }
        for kind in ("number", "date", "clock", "text")
    }
    if found.decimal:  # the rows that showed it have become floats
        shown["number"].add(found.decimal)
    results: list[Column] = []
    for draft, own in zip(drafts, proven, strict=True):
        if draft.kind == "text":
            results.append(draft.as_text())
            continue
        given = options.decimal if draft.kind == "number" else options.date_order
        elsewhere = next(iter(shown[draft.kind])) if len(shown[draft.kind]) == 1 else None
        if draft.kind != "number" and _mixes_orders(draft):
            own = elsewhere = None
        convention = given or own or elsewhere or _customary(draft, found.separator)
        if convention and _differing(draft).size:
            setattr(found, "decimal" if draft.kind == "number" else "date_order", convention)
        if not convention:
            found.doubts[draft.name] = _question(draft, name)
        results.append(draft.settled(convention) if convention else draft.as_text())
    return results


def _first_two(draft: Draft) -> tuple[Array, Array]:
    first, second, *_ = draft.values.values()
    return first, second


def _differing(draft: Draft) -> Array:
    """The rows whose value depends on the convention."""
    first, second = _first_two(draft)
    if first is second:
        return np.empty(0, np.intp)
    return np.flatnonzero((first != second) & ~(np.isnan(first) & np.isnan(second)))


def _proven(draft: Draft) -> str | None:
    """The convention under which more cells have a value than under any other."""
    if not draft.values or len({id(values) for values in draft.values.values()}) == 1:
        return None
    counts = {key: np.count_nonzero(~np.isnan(values)) for key, values in draft.values.items()}
    best = [key for key, count in counts.items() if count == max(counts.values())]
    if len(best) == 2 and "ymd" in best and not _looks_year_first(draft, best[0]):
        best.remove("ymd")
    return best[0] if len(best) == 1 else None


def _looks_year_first(draft: Draft, other: str) -> bool:
    """31/01/24 could be in 2031, but is taken so only if that draws the dates much closer."""
    spans = [np.nanmax(draft.values[key]) - np.nanmin(draft.values[key]) for key in ("ymd", other)]
    return bool(3 * spans[0] < spans[1])


def _mixes_orders(draft: Draft) -> bool:
    if draft.values["dmy"] is draft.values["mdy"]:
        return False
    day_first, month_first = (~np.isnan(values) for values in _first_two(draft))
    return bool((day_first & ~month_first).any() and (month_first & ~day_first).any())


def _customary(draft: Draft, separator: str | None) -> str | None:
    """The convention that goes without saying, if there is one."""
    rows = _differing(draft)
    if not rows.size:
        return next(iter(draft.values))
    examples = [text for _, text in draft.texts(rows[:1000])]
    if draft.kind != "number":
        dotted = all(re.match(r"\d+\. ?\d+\. ?\d{4}", text) for text in examples)
        return "dmy" if dotted and not _mixes_orders(draft) else None
    if any("," in text for text in examples) or separator == "semicolon":
        return None
    # No program prints both 980 and 1.200 unless the point marks thousands.
    point, comma = _first_two(draft)
    hundreds = np.any((point == comma) & (np.abs(point) >= 100) & np.isfinite(point))
    padded = any(text.endswith("0") for text in examples)
    return None if hundreds and padded and separator != "comma" else "point"


def _question(draft: Draft, name: str) -> Unsettled:
    first, second = _first_two(draft)
    rows = _differing(draft)
    both = rows[~np.isnan(first[rows] + second[rows])]
    ((row, text),) = draft.texts((both if both.size else rows)[:1])
    place = f'{name}: {quoted(text)} in row {row + 1} of "{draft.name}"'
    if draft.kind == "number":
        meanings = " or ".join(spelled(float(each[row])) for each in (first, second))
        doubt = f"could be {meanings}" if both.size else "and other rows differ in decimal mark"
        return Unsettled(f"{place} {doubt}.", "decimal", "Give --decimal point or --decimal comma.")
    readings = {
        order: spell_dates(values[row : row + 1])[0][:10]
        for order, values in draft.values.items()
        if not np.isnan(values[row])
    }
    doubt = f"could be {' or '.join(readings.values())}"
    if _mixes_orders(draft):
        doubt = "is among dates of which some have the day first and some the month"
    cure = "Give --date-order dmy (day first) or --date-order mdy (month first)"
    return Unsettled(
        f"{place} {doubt}.", "date_order", f"{cure}{', or ymd' * ('ymd' in readings)}."
    )
