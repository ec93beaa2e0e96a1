"""Where a table ends: totals and remarks below it are not data."""

import re
from collections.abc import Sequence

import numpy as np

from app.core.data import Column
from app.files.tables.roles import (
    VALUE,
    WORD,
    Layout,
    Role,
    is_remark,
    kind_of,
    may_be_data,
    pattern_of,
)
from app.files.tables.words import Row, shape_of

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|mean|average|avg|median|summe|gesamt|mittelwert|合计|合計)"
    r"( ?\(.*\))?:?",
    re.IGNORECASE,
)
_STATISTIC = re.compile(r"(min(imum)?|max(imum)?|count|n|sd|st(d|\.)? ?(dev)?\.?):?", re.IGNORECASE)


def footer_start(rows: Sequence[Row], layout: Layout) -> int:
    """Where the totals and remarks at the end of `rows` begin."""
    end, totals = len(rows), False
    while end:
        row = rows[end - 1]
        total = _is_labelled(row, _TOTAL) and not _recurs(row, rows[: end - 1])
        beside_total = totals or any(_is_labelled(r, _TOTAL) for r in rows[max(0, end - 5) : end])
        if layout.role(row) is Role.DATA and not (
            total or (beside_total and _is_labelled(row, _STATISTIC))
        ):
            break
        end, totals = end - 1, totals or total
    # Damaged rows that follow the data directly are data, and will be listed as skipped.
    for row in rows[end:]:
        role = layout.role(row)
        if role is Role.BLANK and layout.airy:
            end += 1
            continue
        remark = _is_labelled(row, _TOTAL) or _is_labelled(row, _STATISTIC) or is_remark(row)
        lone_stray = role is Role.NAMES and len(layout.valued) == 1 < len(layout.used) == len(row)
        started = role is Role.OTHER and pattern_of(row)[0] == VALUE and not layout.spaced
        if remark or not (lone_stray or started or may_be_data(row, role, layout)):
            break
        end += 1
    return end


def _label(row: Row) -> str:
    return next((c for c in row if isinstance(c, str) and kind_of(shape_of(c)) == WORD), "")


def _is_labelled(row: Row, labels: re.Pattern[str]) -> bool:
    return labels.fullmatch(_label(row)) is not None


def _recurs(row: Row, earlier: Sequence[Row]) -> bool:
    """Whether the row's label is one of a column's ordinary values, as "Average" may be."""
    label = _label(row)
    return "total" not in label.lower() and any(label in other for other in earlier[-200:])


def ends_in_sums(columns: Sequence[Column]) -> bool:
    """A row of totals whose label is absent, or in a language that the reader does not know."""
    sums = [c.values for c in columns if c.kind == "number" and np.isfinite(c.values[-1])]
    labels = [c for c in columns if c.kind == "text" or np.isnan(c.values[-1])]
    if not sums or not 1 < len(sums) + len(labels) == len(columns):
        return False
    with np.errstate(all="ignore"):
        return all(
            np.count_nonzero(values[:1000] > 0) > 4
            and abs(values[-1]) > np.nanmax(values[:-1][:1000])  # spares most tables the sum
            and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-9, atol=0)
            and abs(values[-1]) > np.nanmax(values[:-1])
            for values in sums
        )


def subtotal_rows(column: Column) -> list[int]:
    labels, joined = column.labels, "".join(column.labels)
    if "otal" not in joined and "OTAL" not in joined:  # quick, even for a million ids
        return []
    codes = [
        n for n, text in enumerate(labels) if "total" in text.lower() and _TOTAL.fullmatch(text)
    ]
    rows: list[int] = np.flatnonzero(np.isin(column.values, codes)).tolist() if codes else []
    return rows
