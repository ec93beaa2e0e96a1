"""The points to fit: made up, or two columns of a user's table."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.core.data import SECONDS_A_DAY, Column, Table
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.workloads.ransac.settings import Example, Method

TRUE_CURVE = np.array([5.0, 0.0, 20.0])
LABELS = ("", "no", "nr", "number", "obs", "observation", "case", "subject", "specimen")
BYTES_A_POINT = 96  # the points, their scaled and sorted copies, and the results


@dataclass(frozen=True)
class Points:
    x: Array
    y: Array
    x_name: str = "x"
    y_name: str = "y"
    table: Table | None = None  # None for made-up points
    rows: Array | None = None  # each point's 0-based row, if some rows were skipped
    weights: Array | None = None
    epoch: float | None = None  # for dates, the time of x = 0, in seconds since 1970
    y_unit: str = ""

    @property
    def x_label(self) -> str:
        if self.epoch is None:
            return self.x_name
        return f"days since {self.date_at(0)}"

    def date_at(self, x: float) -> str | None:
        """None unless x is in days, and within the calendar."""
        if self.epoch is None or not -6e10 < (seconds := self.epoch + x * SECONDS_A_DAY) < 2e11:
            return None
        return str(np.datetime64(round(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")

    def row_numbers(self, indices: Array | int) -> Array:
        """The 1-based data rows of these points."""
        return np.asarray((indices if self.rows is None else self.rows[indices]) + 1)

    def index_of(self, row: str) -> int | None:
        """The point in this 1-based data row, if there is one."""
        digits = row.strip().replace(",", "")
        wanted = int(digits) - 1 if digits.isdecimal() and len(digits) < 12 else -1
        index = wanted if self.rows is None else int(np.searchsorted(self.rows, wanted))
        found = 0 <= index < len(self.x) and self.row_numbers(index) == wanted + 1
        return index if found else None

    @cached_property
    def skipped_rows(self) -> Array:
        if self.table is None or self.rows is None:
            return np.empty(0, int)
        skipped = np.ones(self.table.rows, bool)
        skipped[self.rows] = False
        return np.flatnonzero(skipped) + 1

    def refusal(self, cause: str) -> UserError:
        if self.table is None:
            return UserError(cause[0].upper() + cause[1:])
        return UserError(f"{self.table.origin.name}: {cause}")


def made_up(example: Example) -> Points:
    count = example.points
    require_memory(BYTES_A_POINT * count, f"Fitting {count:,} points")
    random = np.random.default_rng(example.data_seed)
    x = 5 + 10 * np.arange(count) / count
    y = TRUE_CURVE[0] + TRUE_CURVE[2] * x**2
    noise = random.normal(0, example.noise, count)
    if example.growing_noise:
        noise *= y / np.polyval(TRUE_CURVE[::-1], 10)
    y += noise

    wild = round(count * example.outliers / 100)
    if example.outlier_kind == "block":
        y[:wild] += 1000
    else:
        chosen = random.choice(count, wild, replace=False, shuffle=False)
        if example.outlier_kind == "scattered":
            y[chosen] = random.uniform(y.min(), y.max(), wild)
        elif example.outlier_kind == "second-curve":
            y[chosen] = 4000 - 25 * (x[chosen] - 5) ** 2 + noise[chosen]
        else:
            x[chosen], y[chosen] = random.normal(22, 1, wild), random.normal(1500, 400, wild)
    if example.shuffle:
        order = random.permutation(count)
        x, y = x[order], y[order]
    return Points(x, y)


def from_table(table: Table, method: Method) -> Points:
    require_memory(BYTES_A_POINT * table.rows, f"Fitting {table.rows:,} rows")
    weights = None
    if key := method.weights_column:
        if key.startswith("1/") and all(column.name != key for column in table.columns):
            raise UserError(f'There are no weights "{key}". Choose none, 1/x, 1/x² or a column.')
        weights = _numeric(table, key, "weights")
    x, y = _axes(table, method, weights)
    usable = np.isfinite(x.values) & np.isfinite(y.values)
    if weights is not None:
        usable &= np.isfinite(weights.values) & (weights.values > 0)
    if not usable.any():
        needed = f'numbers in both "{x.name}" and "{y.name}"'
        needed += "" if weights is None else f', and a positive weight in "{weights.name}"'
        raise UserError(f"{table.origin.name}: no row has {needed}. Pick other columns.")
    rows = None if usable.all() else np.flatnonzero(usable)
    kept = slice(None) if rows is None else rows
    across, epoch = x.values[kept], None
    if x.kind == "date":
        epoch = float(x.values[np.isfinite(x.values).argmax()])
        across = (across - epoch) / SECONDS_A_DAY
    weighting = None if weights is None else weights.values[kept]
    up = np.ascontiguousarray(y.values[kept])
    return Points(across, up, x.name, y.name, table, rows, weighting, epoch, y.unit)


def _numeric(table: Table, key: str, role: str) -> Column:
    column = table.column(key)
    if column.kind == "text" or (column.kind == "date" and role != "x"):
        held = "text" if column.kind == "text" else "dates"
        raise UserError(
            f'{table.origin.name}: column "{column.name}" holds {held}, not numbers. '
            f"Pick another column for {role}."
        )
    return column


def _axes(table: Table, method: Method, weights: Column | None) -> tuple[Column, Column]:
    """The chosen columns. Else those named x and y, or a date or the first, and the next."""
    x = _numeric(table, method.x, "x") if method.x else None
    y = _numeric(table, method.y, "y") if method.y else None
    free = [
        each
        for each in table.columns
        if each.kind != "text" and all(each is not used for used in (x, y, weights))
    ]
    for each in tuple(free):
        if len(free) > (x is None) + (y is None) and _is_beside_the_point(each):
            free = [other for other in free if other is not each]
        elif each is free[min(1, len(free) - 1)]:
            break  # the first two that are left will do
    named = {each.name.lower(): each for each in free if each.kind == "number"}
    x, y = x or named.get("x"), y or named.get("y")
    free = [each for each in free if each is not x and each is not y]
    numbers = [each for each in free if each.kind == "number"]
    x = x or next((each for each in free if each.kind == "date"), None)
    if x is None and len(numbers) > (y is None):
        x = numbers.pop(0)
    y = y or next(iter(numbers), None)
    if y is None:
        raise UserError(f"{table.origin.name}: there is no column of numbers to take for y.")
    return x or Column(name="row", kind="number", values=np.arange(1.0, table.rows + 1)), y


def _is_beside_the_point(column: Column) -> bool:
    """Whether it never changes, or only labels the rows, as a time or a level does not."""
    name, values = column.name.lower().strip(" .#_"), column.values
    if name in ("x", "y"):
        return False
    known = values[np.isfinite(values)]
    if not len(known) or known.min() == known.max():
        return True
    words = re.split(
        r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower().strip(" .#_")
    )
    if words[-1] == "id":
        return column.kind == "number" and bool(np.all(known % 1 == 0))
    label = words[-1] in LABELS or name.startswith(("row", "index", "unnamed", "column"))
    return label and bool(np.all(np.diff(values) == 1))
