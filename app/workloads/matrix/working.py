"""What goes into an element of the result: the cells that it reads, and its sum in words."""

from app.core.numerals import figure
from app.core.shading import Region
from app.workloads.matrix.problem import PRODUCTS, Problem

RESULT = "result"  # the name of its panel
MOST_TERMS_SHOWN = 8


def reads(problem: Problem, part: Region, start: int, stop: int) -> dict[str, Region]:
    """The cells that terms `start` to `stop` of this part of the result come from, and itself."""
    operation, (top, left) = problem.method.operation, problem.corner
    rows, columns, terms = (part.top, part.bottom), (part.left, part.right), (start, stop)
    spans = {
        "a": (rows, columns),
        "b": (rows, columns),
        "x": (rows, (0, 1)),
        "y": (columns, (0, 1)),
    }
    if operation in PRODUCTS:
        spans = {"a": (rows, terms), "b": (terms, columns)}
    elif operation == "matrix-vector":
        spans = {"a": (rows, terms), "x": (terms, (0, 1)), "y": (rows, (0, 1))}
    marks = {RESULT: Region(part.top + top, part.left + left, part.bottom + top, part.right + left)}
    for name in spans.keys() & problem.operands.keys():
        down, across = spans[name][:: -1 if problem.transposed(name) else 1]
        marks[name] = Region(down[0], across[0], down[1], across[1])
    return marks


def sum_text(problem: Problem, row: int, column: int) -> str:
    """The right-hand side of one element, with the operands' numbers in it."""
    method, a = problem.method, problem.read("a")

    def entry(name: str, down: int, across: int = 0) -> str:
        return _factor(problem.read(name)[down, across])

    if method.operation in (*PRODUCTS, "matrix-vector"):
        other, count = "b" if method.operation in PRODUCTS else "x", problem.terms
        shown = range(count if count <= MOST_TERMS_SHOWN else MOST_TERMS_SHOWN // 2)
        text = " + ".join(f"{entry('a', row, i)}×{entry(other, i, column)}" for i in shown)
        text += f" + … ({count:,} terms)" * (len(shown) < count)
        if other == "b":
            return text
        return f"{_factor(method.alpha)} × [{text}] + {_factor(method.beta)} × {entry('y', row)}"
    first = figure(a[row, column], 4)
    if method.operation == "rank-one":
        return f"{first} + {_factor(method.alpha)} × {entry('x', row)} × {entry('y', column)}"
    if method.operation == "copy":
        return f"A[{row}, {column}]"
    if method.operation == "norm":
        return f"({first} / ‖A‖)²"
    return f"{first} {'+' if method.operation == 'add' else '−'} {entry('b', row, column)}"


def _factor(value: float) -> str:
    return f"({figure(value, 4)})" if value < 0 else figure(value, 4)
