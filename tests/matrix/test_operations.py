"""Every operation on every implementation, against values known from elsewhere."""

import numpy as np
import pytest

from app.core.data import Numbers, Origin
from app.core.run import Driver
from app.core.setup import Setup
from app.workloads.matrix import WORKLOAD
from gpu import runtime
from tests.jobs import prepared

PRECISIONS = ("float32", "float64")


def each(keep):
    return [
        pytest.param(one, id=one.name, marks=[pytest.mark.gpu] * (one.device == "gpu"))
        for one in WORKLOAD.implementations
        if keep(one)
    ]


libraries = pytest.mark.parametrize("using", each(lambda one: one.source.endswith(".py")))
products = pytest.mark.parametrize("using", each(lambda one: one.name != "all-cores"))
splits = pytest.mark.parametrize("using", each(lambda one: one.name.startswith("split")))
precisions = pytest.mark.parametrize("precision", PRECISIONS)


def problem_of(operands=None, **values):
    inputs = {
        name: Numbers(origin=Origin(name=f"{name}.npy"), values=np.asarray(array))
        for name, array in (operands or {}).items()
    }
    return WORKLOAD.problem(
        WORKLOAD.checked(Setup(workload="matrix", values=values, inputs=inputs))
    )


def result_of(using, operands, **values):
    problem = problem_of(operands, **values)
    job = prepared(using, problem)
    job.compute(0, WORKLOAD.steps(problem))
    return job.download()


def whole(*shape, seed=0):
    """Small whole numbers, whose sums of products are exact at every precision here."""
    return np.random.default_rng([seed, *shape]).integers(-9, 10, shape)


@products
@pytest.mark.parametrize("transpose", ["neither", "A", "B", "both"])
@pytest.mark.parametrize(("m", "k", "n"), [(131, 7, 3), (136, 68, 12), (1, 5, 1), (3, 1, 2)])
def test_each_transposed_form_of_the_product_is_exact(using, transpose, m, k, n):
    a, b = whole(m, k), whole(k, n)
    stored = {"a": a.T if transpose in ("A", "both") else a}
    stored["b"] = b.T if transpose in ("B", "both") else b
    problem = problem_of(stored, transpose=transpose)
    job = prepared(using, problem)
    for step in range(WORKLOAD.steps(problem)):
        job.compute(step, 1)
    assert np.array_equal(job.download(), a @ b)


@pytest.mark.gpu
@pytest.mark.parametrize("transpose", ["neither", "both"])
@pytest.mark.parametrize("size", [67, 2048, 2047])
def test_warp_tiles_of_either_size_keep_float64(size, transpose):
    problem = problem_of(size=size, inner=36, transpose=transpose, precision="float64")
    job = prepared(WORKLOAD.implementation("warp-tiles"), problem)
    job.compute(0, WORKLOAD.steps(problem))
    np.testing.assert_allclose(job.download(), problem.read("a") @ problem.read("b"), atol=1e-13)


@products
def test_a_block_product_leaves_the_rest_untouched(using):
    a, b, c = whole(133, 5), whole(5, 9), whole(140, 17)
    result = result_of(
        using, {"a": a, "b": b, "c": c}, operation="block", block_row=3, block_column=5
    )
    c[3:136, 5:14] = a @ b
    assert np.array_equal(result, c)


@libraries
@precisions
@pytest.mark.parametrize(("m", "n"), [(131, 7), (1, 5), (5, 1), (701, 809)])
def test_the_updates_are_exact(using, precision, m, n):
    a, b, x, y = whole(m, n), whole(m, n, seed=1), whole(m, 1, seed=2), whole(n, 1, seed=3)
    cases = [
        ({"a": a, "b": b}, {"operation": "add"}, a + b),
        ({"a": a, "b": b}, {"operation": "subtract"}, a - b),
        ({"a": a}, {"operation": "copy"}, a),
        ({"a": a, "x": x, "y": y}, {"operation": "rank-one", "alpha": -2}, a - 2 * x @ y.T),
    ]
    if using.name != "all-cores":
        scalars = {"operation": "matrix-vector", "alpha": 3, "beta": -0.5}
        cases.append(({"a": a, "x": y, "y": x}, scalars, 3 * a @ y - 0.5 * x))
        cases.append(
            ({"a": a, "x": x, "y": y}, scalars | {"transpose": "A"}, 3 * a.T @ x - 0.5 * y)
        )
    for operands, values, wanted in cases:
        assert np.array_equal(result_of(using, operands, precision=precision, **values), wanted)


@libraries
@pytest.mark.parametrize(
    ("precision", "scale"),
    [("float32", 1), ("float32", 1e34), ("float32", 1e-30), ("float32", 0),
     ("float64", 1e300), ("float64", 1e-300)],
)  # fmt: skip
def test_the_norm_neither_overflows_nor_vanishes(using, precision, scale):
    a = np.tile([[3.0, -4.0]], (400 * 400, 1)) * scale
    result = result_of(using, {"a": a}, operation="norm", precision=precision)
    assert result.item() == pytest.approx(5 * 400 * scale, rel=2e-6, abs=0)


def with_zero_columns():
    a = whole(9, 6).astype(float)
    a[:, [0, 3]] = 0
    return a


@libraries
@precisions
@pytest.mark.parametrize(
    "a",
    [
        pytest.param(whole(131, 7), id="tall"),
        pytest.param(whole(5, 11), id="wide"),
        pytest.param(whole(17, 17), id="square"),
        pytest.param(whole(19, 2) @ whole(2, 9), id="rank-two"),
        pytest.param(np.ones((40, 30)), id="ones"),
        pytest.param(with_zero_columns(), id="zero-columns"),
        pytest.param(np.zeros((4, 3)), id="zero"),
        pytest.param([[-2.0]], id="one-entry"),
        pytest.param(whole(8, 5) * 1e35, id="huge"),
        pytest.param(whole(8, 5) * 1e-35, id="tiny"),
    ],
)
def test_qr_rebuilds_a_from_orthonormal_columns(using, precision, a):
    q, r = (
        x.astype(float) for x in result_of(using, {"a": a}, operation="qr", precision=precision)
    )
    a, bound = np.asarray(a, precision).astype(float), 100 * np.finfo(precision).eps
    assert np.linalg.norm(q @ r - a) <= bound * np.linalg.norm(a)
    assert np.linalg.norm(q.T @ q - np.eye(min(a.shape))) <= bound
    assert not np.tril(r, -1).any()


@libraries
def test_qr_agrees_with_lapack(using):
    a = whole(12, 5)
    q, r = result_of(using, {"a": a}, operation="qr", precision="float64")
    for ours, lapack in zip((q, r), np.linalg.qr(a), strict=True):
        np.testing.assert_allclose(ours, lapack, atol=1e-12)


@pytest.mark.parametrize("using", each(lambda one: one.name in ("numpy", "cublas")))
@pytest.mark.parametrize("operation", ["product", "block", "rank-one", "qr"])
def test_a_run_does_not_depend_on_its_pace(using, operation):
    problem = problem_of(operation=operation, size=150, inner=40, columns=20)
    slow, fast = (WORKLOAD.run(problem, using) for _ in range(2))
    Driver(fast).finish()
    while not slow.finished:
        slow.advance(7)
    assert np.array_equal(*(next(iter(run._results().values()))() for run in (slow, fast)))


def worst_error(result, a, b):
    a, b = a.astype("f4").astype(float), b.astype("f4").astype(float)
    return np.max(np.abs(result - a @ b) / (np.abs(a) @ np.abs(b) + 1e-300))


def hard_operands(kind):
    random = np.random.default_rng(5)
    a, b = random.standard_normal((70, 300)), random.standard_normal((300, 50))
    if kind == "positive":
        return np.abs(a), np.abs(b)
    if kind == "mixed":
        return a * 10 ** random.uniform(-12, 12, a.shape), b * 10 ** random.uniform(
            -12, 12, b.shape
        )
    if kind == "opposed":  # every large entry meets a small one
        scales = 10 ** random.uniform(-15, 15, 300)
        return a * scales, b / scales[:, None]
    if kind == "far-apart":
        return a * 1e30, b * 1e-28
    if kind == "one-faint":  # its row's largest entries meet zeros
        a[3, 7], a[69, 49] = 1.2345678e-9, -7.654321e-12
        return a, np.eye(300, 50)
    return a, b


@splits
@pytest.mark.parametrize(
    "kind", ["normal", "positive", "mixed", "opposed", "far-apart", "one-faint"]
)
def test_split_products_keep_float32s_accuracy(using, kind):
    a, b = hard_operands(kind)
    assert worst_error(result_of(using, {"a": a, "b": b}), a, b) < 6 * np.finfo("f4").eps


@pytest.mark.parametrize("using", each(lambda one: one.reduced))
def test_rounded_products_are_labelled_with_their_error(using):
    problem = problem_of(size=70, inner=64, columns=50)
    check = WORKLOAD.oracle(problem)(prepared(using, problem), 1)
    assert check.correct
    assert 2e-5 < check.error < 2**-10


@pytest.mark.gpu
@pytest.mark.parametrize("using", each(lambda one: one.source.endswith(".cu")))
@pytest.mark.parametrize(
    ("size", "inner", "columns", "transpose"),
    [(2049, 333, 2051, "neither"), (2052, 332, 2060, "both"), (2049, 77, 2051, "both")],
)
def test_large_products_fill_every_tile(using, size, inner, columns, transpose):
    a, b = whole(size, inner).astype("f4"), whole(inner, columns).astype("f4")
    stored = {"a": a.T, "b": b.T} if transpose == "both" else {"a": a, "b": b}
    with runtime.guarded():
        assert np.array_equal(result_of(using, stored, transpose=transpose), a @ b)
