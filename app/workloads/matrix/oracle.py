"""Judging a job in float64, on all of a small result and on a sample of a large one."""

import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from app.core.check import Check, Oracle, combined, compare
from app.core.errors import UserError
from app.core.implementation import Job
from app.core.packing import Array
from app.workloads.matrix.jobs import BandJob
from app.workloads.matrix.problem import PRODUCTS, Problem
from gpu.matrix.views import BAND

MOST_TERMS = 2**23  # summed for one check
MOST_SAMPLES = 512  # along each side
EPSILONS = 16  # the error allowed in a short sum
ROUNDED = 2**-10  # and in a product of two numbers that were each rounded to 11 bits


@dataclass(frozen=True)
class _Expected:
    rows: Array
    columns: Array
    values: Array
    sizes: Array  # the sum of the sizes of each value's terms
    allowed: float


def oracle(problem: Problem) -> Oracle:
    expected = cache(partial(_expected, problem))

    def judge(job: Job, steps: int) -> Check:
        job.reset()
        job.compute(0, steps)
        with np.errstate(all="ignore"):
            if problem.method.operation == "qr":
                q, r = job.download()
                return _judge_qr(problem, q, r, steps >= 2 * min(problem.shape))
            if problem.method.operation == "norm":
                return _judge_norm(problem, job.download())
            height = min(steps * BAND, problem.shape[0])
            rounded = ROUNDED if isinstance(job, BandJob) and job.reduced else 0.0
            return _judge_rows(problem, job.download(), height, expected(height), rounded)

    return judge


def _sample(count: int, terms: int) -> Array:
    """Indices along one side, for sums of `terms`. Both ends are among them."""
    most = min(max(math.isqrt(MOST_TERMS // terms), 2), MOST_SAMPLES)
    if count <= most:
        return np.arange(count)
    inner = np.random.default_rng(count).choice(count - 2, most - 2, replace=False) + 1
    return np.concatenate(([0], np.sort(inner), [count - 1]))


def _expected(problem: Problem, height: int) -> _Expected:
    method, info = problem.method, np.finfo(problem.method.precision)
    rows, columns = _sample(height, problem.terms), _sample(problem.shape[1], problem.terms)

    def wide(name: str, *index: Array | slice | int) -> Array:
        return np.ascontiguousarray(problem.read(name)[index], np.float64)

    drift, cells = 0.0, np.ix_(rows, columns)
    if method.operation in PRODUCTS:
        values, sizes, drift = _sums(wide("a", rows), wide("b", slice(None), columns).T)
        terms = []
    elif method.operation == "matrix-vector":
        values, sizes, drift = _sums(wide("a", rows), method.alpha * wide("x").T)
        terms = [method.beta * wide("y", rows)]
    else:
        values, terms = wide("a", *cells), []
        sizes = np.abs(values)
        if method.operation == "rank-one":
            terms = [method.alpha * wide("x", rows) * wide("y", columns).T]
        elif method.operation != "copy":
            terms = [wide("b", *cells) * (-1 if method.operation == "subtract" else 1)]
    values, sizes = values + sum(terms), sizes + sum(map(np.abs, terms))
    _require_range(problem, sizes)
    # A long sum is rounded at each addition, by up to half an epsilon of the sum so far.
    allowed = min(float(info.eps) * (EPSILONS + drift / 2), ROUNDED)
    allowed *= method.operation != "copy"
    return _Expected(rows, columns, values, sizes + problem.terms * float(info.tiny), allowed)


def _sums(left: Array, right: Array) -> tuple[Array, Array, float]:
    """Each row of `left` times each row of `right`, and the sums of the terms' sizes.

    The last is the most that the sizes of all partial sums come to, against those of the terms.
    """
    right = np.ascontiguousarray(right)
    values, sizes, partials = np.empty((3, len(left), len(right)))
    for index, row in enumerate(left):
        terms = row * right
        values[index], sizes[index] = terms.sum(axis=1), np.abs(terms).sum(axis=1)
        partials[index] = np.abs(terms.cumsum(axis=1, out=terms), out=terms).sum(axis=1)
    return values, sizes, float(np.nan_to_num(partials / sizes, posinf=0).max())


def _require_range(problem: Problem, sizes: Array) -> None:
    precision = problem.method.precision
    if not (sizes <= float(np.finfo(precision).max)).all():
        cure = "Set the precision to float64, or scale" if precision == "float32" else "Scale"
        raise UserError(f"The result overflows {precision}. {cure} the entries down.")


def _judge_rows(
    problem: Problem, result: Array, height: int, expected: _Expected, rounded: float
) -> Check:
    (top, left), width = problem.corner, problem.shape[1]
    inside = np.s_[top : top + height, left : left + width]
    rows, columns = np.meshgrid(expected.rows + top, expected.columns + left, indexing="ij")
    checks = [
        compare(
            "result",
            result[rows, columns].ravel(),
            expected.values.ravel(),
            expected.sizes.ravel(),
            expected.allowed + rounded,
            np.c_[rows.ravel(), columns.ravel()],
        )
    ]
    if np.isnan(result[inside]).any():  # where the sample did not look
        row, column = np.unravel_index(np.isnan(result[inside]).argmax(), (height, width))
        checks.append(Check(False, math.inf, f"result[{row + top}, {column + left}] is NaN."))
    if problem.method.operation == "block":
        changed = result != problem.operands["c"]
        changed[inside] = False
        place = np.unravel_index(changed.argmax(), changed.shape)
        if changed[place]:
            checks.append(
                compare("result", result[place], problem.operands["c"][place], 1, 0, [place])
            )
    return combined(checks)


def _column_norms(matrix: Array) -> Array:
    largest = np.abs(matrix).max(axis=0).astype(np.float64)
    scaled = matrix / np.where(largest > 0, largest, 1)
    norms: Array = largest * np.sqrt(np.einsum("ij,ij->j", scaled, scaled))
    return norms


def _judge_norm(problem: Problem, result: Array) -> Check:
    flat, info = problem.operands["a"].reshape(-1, 1), np.finfo(result.dtype)
    parts = (_column_norms(flat[start : start + 2**12])[0] for start in range(0, len(flat), 2**12))
    norm = np.array([math.hypot(*parts)])
    _require_range(problem, norm)
    return compare("norm", result.ravel(), norm, norm + info.tiny, 2 * EPSILONS * float(info.eps))


def _judge_qr(problem: Problem, q: Array, r: Array, finished: bool) -> Check:
    """Q and R are not unique, so they are judged by what they must satisfy."""
    a, (m, n), info = problem.operands["a"], problem.shape, np.finfo(r.dtype)
    allowed = 8 * math.sqrt(m + n) * float(info.eps)
    rows, columns, units = _sample(m, m), _sample(n, m), _sample(min(m, n), m)
    norms = _column_norms(a[:, columns]) + m * float(info.tiny)
    _require_range(problem, norms)
    a_part, r_part = a[:, columns] / norms, r[:, columns] / norms

    def gram(matrix: Array) -> Array:
        return np.asarray(np.einsum("ki,kj->ij", matrix, matrix, dtype=np.float64))

    # Reflections keep the columns' lengths and angles, so this holds at every stage.
    checks = [compare("sampled RᵀR", gram(r_part), gram(a_part), 1, 2 * allowed)]
    if not finished:
        return combined([*checks, compare("R's first column", r[1:, 0], np.zeros(len(r) - 1))])
    rebuilt = np.einsum("ik,kj->ij", q[rows], r_part)
    below = np.tril(r, -1)
    return combined(
        [
            *checks,
            compare("R", below, np.zeros_like(below)) if below.any() else Check(True, 0.0),
            compare("sampled QR", rebuilt * norms, a[rows][:, columns], norms, allowed),
            compare("sampled QᵀQ", gram(q[:, units]), np.eye(len(units)), 1, allowed),
        ]
    )
