"""From a user's table to the numbers that a network takes, and back."""

import re
from dataclasses import dataclass

import numpy as np

from app.core.data import SECONDS_A_DAY, Column, Table
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.core.wording import counted
from app.workloads.mlp.settings import MOST_INPUTS

FEWEST_ROWS = 10
FEW_LABELS, MOST_LABELS = 12, 100  # text is a category up to the first, and maybe to the second
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|no|nr|num|number|row|rownames|serial)\W*$|^unnamed|^#$)|[a-z]I[dD]$"
)


@dataclass(frozen=True)
class Scaling:
    """A network sees `(value - mean) / scale`."""

    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, values: Array) -> "Scaling":
        unit = float(np.abs(values).max()) or 1.0  # so that squares cannot overflow
        if values.min() == values.max():
            return cls(float(values[0]), unit)
        return cls(float((values / unit).mean()) * unit, float((values / unit).std()) * unit)

    def applied(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return (values - self.mean) / self.scale

    def undone(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(values, np.float64) * self.scale + self.mean

    def drawable(self, values: Array) -> Array:
        """As `undone`, but within what a plot's arithmetic can hold."""
        return np.asarray(np.clip(self.undone(values), -1e100, 1e100))


@dataclass(frozen=True)
class Input:
    """One input of the network: a column's number, or whether its text is a certain label."""

    name: str
    scaling: Scaling = Scaling()
    column: Column | None = None
    label: int | None = None

    def values(self, rows: Array) -> Array:
        assert self.column
        cells = self.column.values[rows]
        return self.scaling.applied(cells) if self.label is None else cells == self.label

    def drawn(self, x: Array) -> tuple[str, Array]:
        """An axis's title, and the places along it of these standardised values."""
        places = self.scaling.drawable(x)
        if not self.column or self.column.kind != "date":
            return self.name, places
        day = np.nanmin(self.column.values) // SECONDS_A_DAY
        title = f"{self.name}, in days since {np.datetime64(int(day), 'D')}"
        return title, places / SECONDS_A_DAY - day


@dataclass(frozen=True)
class Choice:
    """The columns and rows of a table that take part."""

    table: Table
    target: Column
    features: tuple[Column, ...]
    rows: Array  # those with the target and every feature
    notes: tuple[str, ...]

    def inputs(self, training_rows: Array) -> tuple[Input, ...]:
        found: list[Input] = []
        for column in self.features:
            cells = column.values[training_rows]
            if column.kind != "text":
                found.append(Input(column.name, Scaling.of(cells), column))
                continue
            for label in np.unique(cells).astype(int).tolist():
                found.append(
                    Input(f"{column.name}={column.labels[label]}", Scaling(), column, label)
                )
        if len(found) > MOST_INPUTS:
            raise UserError(
                f"{self.table.origin.name}: these features make {len(found):,} inputs, and the "
                f"most is {MOST_INPUTS:,}. Choose fewer, or leave out text with many values."
            )
        return tuple(found)


def encode(inputs: tuple[Input, ...], rows: Array, biases: bool) -> Array:
    """The network's inputs for these rows of the table. Biases meet a last column of ones."""
    require_memory(4 * len(rows) * (len(inputs) + 1), "This table")
    x = np.ones((len(rows), len(inputs) + biases), np.float32)
    for index, each in enumerate(inputs):
        x[:, index] = np.clip(each.values(rows), -1e15, 1e15)  # float32 must hold a stray's sums
    return x


def complete_rows(columns: tuple[Column, ...]) -> Array:
    complete = np.ones(len(columns[0].values), bool)
    for column in columns:
        complete &= np.isfinite(column.values)
    return np.flatnonzero(complete)


def choose(table: Table, target_key: str | None, feature_keys: tuple[str, ...] | None) -> Choice:
    name, notes = table.origin.name, []
    features = tuple({id(c): c for c in map(table.column, feature_keys or ())}.values())
    target = table.column(target_key) if target_key else _last_number(table, features)
    if target.kind != "number":
        raise UserError(
            f'{name}: the target "{target.name}" is {"text" if target.kind == "text" else "a date"}'
            ", and this tab does regression: it predicts a number. Choose a numeric target."
        )
    if any(each is target for each in features):
        raise UserError(f'{name}: "{target.name}" is the target. Take it out of the features.')
    if not features:
        features, left_out = _useful_features(table, target)
        notes += [f"Left out {left_out}."] if left_out else []
    rows = complete_rows((target, *features))
    gappiest = max((target, *features), key=lambda each: np.isnan(each.values).sum())
    if len(rows) < FEWEST_ROWS:
        cure = f'Leave out "{gappiest.name}", which has the most gaps, or add rows.'
        raise UserError(
            f"{name} has {counted(len(rows), 'complete row')}, and training needs {FEWEST_ROWS}. "
            + (cure if len(rows) < table.rows and gappiest is not target else "Add rows.")
        )
    if np.ptp(target.values[rows]) == 0:
        raise UserError(
            f'{name}: the target "{target.name}" is the same in every row, so there is nothing to '
            "learn. Choose another target."
        )
    if dropped := table.rows - len(rows):
        notes.append(f'Dropped {counted(dropped, "incomplete row")} (most lack "{gappiest.name}").')
    return Choice(table, target, features, rows, tuple(notes))


def _last_number(table: Table, features: tuple[Column, ...]) -> Column:
    numbers = [c for c in table.columns if c.kind == "number" and all(c is not f for f in features)]
    if not numbers:
        raise UserError(
            f"{table.origin.name} has no numeric column left to be the target, and this tab does "
            "regression: it predicts a number. Choose other features, or another table."
        )
    return next((each for each in reversed(numbers) if not _fault(each)), numbers[-1])


def _useful_features(table: Table, target: Column) -> tuple[tuple[Column, ...], str]:
    """The columns worth learning from, and the others in words."""
    faults = [(column, _fault(column)) for column in table.columns if column is not target]
    if all(fault for _, fault in faults):  # a count may be all there is, as in a time series
        faults = [(column, fault if fault != "a row id" else "") for column, fault in faults]
    left_out = [f'"{column.name}" ({fault})' for column, fault in faults if fault]
    words = ", ".join(left_out[:8]) + (f" and {len(left_out) - 8} more" if left_out[8:] else "")
    if features := tuple(column for column, fault in faults if not fault):
        return features, words
    cause = f"it has only {words}" if words else "it has no other column"
    raise UserError(
        f'{table.origin.name} has nothing to predict "{target.name}" from: {cause}. '
        "Name the features, or add a column."
    )


def _fault(column: Column) -> str:
    """Why a column tells a network nothing, or "" if it may."""
    cells = column.values[np.isfinite(column.values)]
    if 2 * len(cells) < len(column.values) or not len(cells):
        return "mostly empty"
    span = np.ptp(cells)
    if span == 0:
        return "constant"
    if column.kind == "text":
        labels = len(column.labels)
        few = labels <= min(FEW_LABELS, len(cells) / 2) or labels <= min(
            MOST_LABELS, len(cells) / 5
        )
        return "" if few else "names"
    counts = cells.min() in (0, 1) and span == len(cells) - 1
    named = column.kind == "number" and _ID_NAME.search(column.name)
    if (counts or named) and (cells == np.round(cells)).all():
        distinct = len(np.unique(cells)) / len(cells)
        return "a row id" if distinct >= (0.9 if named else 1) else ""
    return ""
