"""An operation with its operands, checked to fit each other."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from app.core.data import Data
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.core.setup import Action, Setup
from app.workloads.matrix import operands
from app.workloads.matrix.operands import Shape
from app.workloads.matrix.settings import MOST_ENTRIES, MOST_SIDE, Example, Method, Operation

EDIT = "edit"  # an action, with the values `operand`, `row`, `column` and `value`
SYMBOLS = {"a": "A", "b": "B", "c": "C", "x": "x", "y": "y"}
PRODUCTS = ("product", "block")
MARGIN = 2  # the rows and columns of a made-up C that lie past the block


@dataclass(frozen=True)
class Form:
    operands: str  # one letter for each
    formula: str
    updated: str = ""  # the operand that the result starts from
    settings: tuple[str, ...] = ()  # those that only some operations have


_PRODUCT_SETTINGS = ("inner", "fill_b", "transpose", "tiles")
FORMS: dict[Operation, Form] = {
    "product": Form("ab", "C = {A}{B}", "", _PRODUCT_SETTINGS),
    "block": Form("abc", "C, with {A}{B} in its block", "c",
                  (*_PRODUCT_SETTINGS, "block_row", "block_column")),
    "matrix-vector": Form("axy", "α{A}x + βy", "y", ("fill_b", "transpose", "alpha", "beta")),
    "rank-one": Form("axy", "A + αxyᵀ", "a", ("fill_b", "alpha")),
    "add": Form("ab", "A + B", "a", ("fill_b",)),
    "subtract": Form("ab", "A − B", "a", ("fill_b",)),
    "copy": Form("a", "The copy"),
    "norm": Form("a", "‖A‖"),
    "qr": Form("a", "A = QR"),
}  # fmt: skip


@dataclass(frozen=True)
class Problem:
    method: Method
    operands: Mapping[str, Array]  # as stored. Each has two axes, and a vector is a column.
    notes: tuple[str, ...] = ()

    @property
    def form(self) -> Form:
        return FORMS[self.method.operation]

    @property
    def formula(self) -> str:
        marks = {SYMBOLS[name]: SYMBOLS[name] + "ᵀ" * self.transposed(name) for name in "ab"}
        return self.form.formula.format(**marks)

    def transposed(self, name: str) -> bool:
        return _transposed(self.method, name)

    def read(self, name: str) -> Array:
        """An operand as the operation reads it."""
        return self.operands[name].T if self.transposed(name) else self.operands[name]

    @property
    def shape(self) -> Shape:
        """Of the part that is worked out, which for a block is less than the result."""
        rows, columns = self.read("a").shape
        if self.method.operation in PRODUCTS:
            return rows, self.read("b").shape[1]
        return rows, 1 if self.method.operation == "matrix-vector" else columns

    @property
    def terms(self) -> int:
        """The products in each element's sum."""
        return self.read("a").shape[1] if "transpose" in self.form.settings else 1

    @property
    def corner(self) -> tuple[int, int]:
        """Where the part that is worked out starts in the result."""
        method = self.method
        return (method.block_row, method.block_column) if method.operation == "block" else (0, 0)


def make_problem(setup: Setup) -> Problem:
    example, method = Example.of(setup.values), Method.of(setup.values)
    names = FORMS[method.operation].operands
    files = {name: data for name, data in setup.inputs.items() if name in tuple(names)}
    shapes = _shapes(example, method, files)
    _require_room(method, shapes)
    arrays = {}
    for name in names:
        shape = shapes[name][:: -1 if _transposed(method, name) else 1]
        if name in files:
            arrays[name] = operands.from_file(files[name], (shape[0], shape[1]), method.precision)
        else:
            fill, seed = (
                example.fill_a if name == "a" else example.fill_b,
                (example.seed, ord(name)),
            )
            arrays[name] = operands.made_up(fill, (shape[0], shape[1]), method.precision, seed)
    notes = tuple(
        f"{SYMBOLS[name]} leaves out the columns that are not numbers: {', '.join(dropped)}."
        for name, data in files.items()
        if (dropped := operands.left_out(data))
    )
    return Problem(method, arrays, notes)


def edited(problem: Problem, action: Action) -> Problem:
    name, row, column, value = map(action.values.get, ("operand", "row", "column", "value"))
    if action.kind != EDIT or not isinstance(name, str) or name not in problem.operands:
        raise UserError(f'This operation has no action "{action.kind}" on "{name}".')
    old, symbol = problem.operands[name], SYMBOLS[name]
    if not (isinstance(row, int) and isinstance(column, int)) or not (
        0 <= row < old.shape[0] and 0 <= column < old.shape[1]
    ):
        raise UserError(f"{symbol} is {shape_text(old.shape)}, and has no cell [{row}, {column}].")
    most = float(np.finfo(old.dtype).max)
    if not isinstance(value, int | float) or not abs(value) <= most:
        raise UserError(
            f"{symbol}[{row}, {column}] cannot be {value}. Type a number that {old.dtype} can "
            f"hold: up to {most:.2g} in size."
        )
    new = old.copy()
    new[row, column] = value
    return replace(problem, operands={**problem.operands, name: new})


def shape_text(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{side:,}" for side in shape)


def _transposed(method: Method, name: str) -> bool:
    allowed = "transpose" in FORMS[method.operation].settings and name in ("a", "b")
    return allowed and method.transpose in (SYMBOLS[name], "both")


def _shapes(example: Example, method: Method, files: Mapping[str, Data]) -> dict[str, Shape]:
    """Each operand's shape after any transpose. Made-up ones take theirs from the files."""
    given = {}
    for name, data in files.items():
        rows, columns = operands.shape_of(data, vector=name in "xy")
        given[name] = (columns, rows) if _transposed(method, name) else (rows, columns)

    # Each side of an operand is one of the operation's sizes, named by a letter.
    operation, product = method.operation, method.operation in PRODUCTS
    sides = {"a": "mk", "b": "kn"} if product else {"a": "mn", "b": "mn", "x": "m1", "y": "n1"}
    if operation == "matrix-vector":
        sides |= {"x": "n1", "y": "m1"}
    sizes = {"1": 1}
    for name in sorted(given.keys() & sides.keys(), reverse=True):  # A has the last word
        sizes |= dict(zip(sides[name], given[name], strict=True))
    usual = min(given["a"]) if "a" in given else example.size
    wished = {"m": example.size, "k": example.inner or usual, "n": example.columns or usual}
    sizes = wished | sizes | {"1": 1}
    shapes = {name: (sizes[pair[0]], sizes[pair[1]]) for name, pair in sides.items()}

    def described(name: str, shape: Shape) -> str:
        origin = f" ({files[name].origin.name})" if name in files else ""
        return f"{SYMBOLS[name]}{'ᵀ' * _transposed(method, name)}{origin} is {shape_text(shape)}"

    for name in sorted(given.keys() & sides.keys()):
        if given[name] != shapes[name]:
            cure = "Change what is transposed, or open" if name == "b" and product else "Open"
            raise UserError(
                f"The shapes do not fit: {described('a', shapes['a'])} and "
                f"{described(name, given[name])}, where it must be {shape_text(shapes[name])}. "
                f"{cure} another file."
            )
    shapes["result"] = (sizes["m"], 1 if operation == "matrix-vector" else sizes["n"])
    if operation == "block":
        bottom, right = method.block_row + sizes["m"], method.block_column + sizes["n"]
        shapes["c"] = given.get("c", (bottom + MARGIN, right + MARGIN))
        if shapes["c"][0] < bottom or shapes["c"][1] < right:
            raise UserError(
                f"The shapes do not fit: the block is {shape_text(shapes['result'])}, from row "
                f"{method.block_row} and column {method.block_column}, and "
                f"{described('c', shapes['c'])}. Move the block, or open a larger C."
            )
        shapes["result"] = shapes["c"]
    return {name: shapes[name] for name in (*FORMS[operation].operands, "result")}


def _require_room(method: Method, shapes: Mapping[str, Shape]) -> None:
    for name, shape in shapes.items():
        if math.prod(shape) > MOST_ENTRIES or max(shape) > MOST_SIDE:
            raise UserError(
                f"{SYMBOLS.get(name, 'The result')} would be {shape_text(shape)}, and a matrix can "
                f"have {MOST_ENTRIES:,} entries at most, with {MOST_SIDE:,} on a side. Choose a "
                "smaller size."
            )
    entries = [math.prod(shape) for shape in shapes.values()]
    spare = (6 if method.operation == "qr" else 1) * max(entries)  # for the factors, or an edit
    require_memory((sum(entries) + spare) * np.dtype(method.precision).itemsize, "This operation")
