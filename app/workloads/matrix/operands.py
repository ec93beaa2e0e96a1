"""An operand's entries: made up, or taken from a user's file."""

import numpy as np

from app.core.data import Data, Numbers, Table
from app.core.errors import UserError
from app.core.packing import Array
from app.workloads.matrix.settings import Fill

Shape = tuple[int, int]


def made_up(fill: Fill, shape: Shape, dtype: str, seed: tuple[int, int]) -> Array:
    """Drawn in float32, so that both precisions work on the same numbers."""
    if fill == "zero":
        return np.zeros(shape, dtype)
    if fill == "identity":
        return np.eye(*shape, dtype=dtype)
    random = np.random.default_rng(seed)
    if fill in ("integers", "dependent"):
        whole = random.integers(-5, 6, shape, np.int8)
        if fill == "dependent":  # every third column is the sum of the two before it
            count = shape[1] // 3
            whole[:, 2::3] = whole[:, 0::3][:, :count] + whole[:, 1::3][:, :count]
        return whole.astype(dtype)
    if fill == "positive":
        return random.random(shape, np.float32).astype(dtype, copy=False)
    values = random.standard_normal(shape, np.float32)
    if fill == "mixed":
        values *= 10 ** (16 * random.random(shape, np.float32) - 8)
    values = values.astype(dtype, copy=False)
    if fill == "huge":
        values *= 1e30 if dtype == "float32" else 1e300
    return values


def shape_of(data: Data, vector: bool) -> Shape:
    """A row of numbers will do for a vector, which is kept as a column."""
    if isinstance(data, Table):
        shape: tuple[int, ...] = (data.rows, len(_numeric_columns(data)))
    elif isinstance(data, Numbers):
        shape = data.values.shape
    else:
        raise UserError(f"{data.origin.name} is a picture. Open a table or an .npy file.")
    if len(shape) > 2 or 0 in shape:
        raise UserError(
            f"{data.origin.name} has shape {shape}, and a matrix has rows and columns alone, at "
            "least one of each. Save one such slice of it."
        )
    rows, columns = (*shape, 1, 1)[:2]
    return (columns, 1) if vector and rows == 1 else (rows, columns)


def from_file(data: Data, shape: Shape, dtype: str) -> Array:
    """A table gives its columns of numbers. Every entry must be there, and finite."""
    values = np.empty(shape, dtype)
    with np.errstate(over="ignore"):
        if isinstance(data, Numbers):
            values[...] = data.values.reshape(shape)
        elif isinstance(data, Table):
            cells = values.reshape(data.rows, -1)
            for index, column in enumerate(_numeric_columns(data)):
                cells[:, index] = data.columns[column].values
    if not np.isfinite(values).all():
        raise UserError(_fault(data, int(np.argmin(np.isfinite(values))), dtype))
    return values


def left_out(data: Data) -> list[str]:
    """The names of a table's columns that hold text or dates."""
    columns = data.columns if isinstance(data, Table) else ()
    return [column.name for column in columns if column.kind != "number"]


def _numeric_columns(table: Table) -> list[int]:
    found = [index for index, column in enumerate(table.columns) if column.kind == "number"]
    if not found:
        raise UserError(f"{table.origin.name} has no column of numbers. Open another table.")
    return found


def _fault(data: Data, index: int, dtype: str) -> str:
    if isinstance(data, Table):
        numeric = _numeric_columns(data)
        row, column = index // len(numeric), data.columns[numeric[index % len(numeric)]]
        place, value = f'row {row + 1:,} of column "{column.name}"', column.values[row]
    else:
        assert isinstance(data, Numbers)
        position = np.unravel_index(index, data.values.shape)
        place, value = f"entry {[int(axis) for axis in position]}", data.values[position]
    if np.isfinite(value):
        cause = f"is {value:.3g}, too large for {dtype}. Set the precision to float64."
    else:
        state = "missing" if np.isnan(value) else "infinite"
        cause = f"is {state}, and a matrix needs a number in every cell. Fill it in, or remove it."
    return f"{data.origin.name}: {place} {cause}"
