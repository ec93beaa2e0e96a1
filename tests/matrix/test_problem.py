"""Operands from files, refusals, the oracle's power to say no, and exports."""

import numpy as np
import pytest

from app.core.errors import UserError
from app.core.setup import Action, Setup
from app.files.reading import read
from app.workloads.matrix import WORKLOAD

NUMPY = WORKLOAD.implementation("numpy")


@pytest.fixture
def setup_of(tmp_path):
    def make(files=(), **values):
        inputs = {}
        for slot, content in dict(files).items():
            path = tmp_path / f"{slot}.{'csv' if isinstance(content, str) else 'npy'}"
            path.write_text(content) if isinstance(content, str) else np.save(path, content)
            inputs[slot] = read(path, WORKLOAD.slots[0].kinds)
        return WORKLOAD.checked(Setup(workload="matrix", values=values, inputs=inputs))

    return make


def saved(setup, label, path):
    driver, _ = WORKLOAD.start(setup, "numpy")
    driver.finish()
    next(each for each in driver.run.exports() if each.label == label).write(path)
    return np.load(path) if path.suffix == ".npy" else np.loadtxt(path, delimiter=",", skiprows=1)


@pytest.mark.parametrize("suffix", [".npy", ".csv"])
def test_a_table_times_an_array_is_saved(setup_of, tmp_path, suffix):
    files = {"a": "name,p,q\nfirst,1,2\nsecond,3,4\n", "b": np.array([[5, 6], [7, 8]])}
    result = saved(setup_of(files), "Result", tmp_path / f"out{suffix}")
    assert result.tolist() == [[19, 22], [43, 50]]
    assert WORKLOAD.problem(setup_of(files)).notes == (
        "A leaves out the columns that are not numbers: name.",
    )


def test_the_saved_factors_are_the_textbook_ones(setup_of, tmp_path):
    setup = setup_of({"a": [[12, -51, 4], [6, 167, -68], [-4, 24, -41]]}, operation="qr")
    r = saved(setup, "R", tmp_path / "r.npy")
    np.testing.assert_allclose(np.abs(r), [[14, 21, 14], [0, 175, 70], [0, 0, 35]], rtol=1e-5)


def test_a_row_or_a_column_will_do_for_a_vector(setup_of, tmp_path):
    files = {"a": [[1, 2, 3], [4, 5, 6]], "x": [[1, 0, -1]], "y": [10, 20]}
    result = saved(setup_of(files, operation="matrix-vector"), "Result", tmp_path / "y.npy")
    assert result.ravel().tolist() == [8, 18]


@pytest.mark.parametrize(
    ("files", "values", "message"),
    [
        (
            {"a": np.ones((2, 3)), "b": np.ones((3, 2))},
            {"operation": "add"},
            "2 × 3 and B .* 3 × 2",
        ),
        ({"a": np.ones((2, 3)), "b": np.ones((3, 2))}, {"transpose": "A"}, "Aᵀ .* 3 × 2 and B"),
        ({"a": np.ones((2, 3)), "x": np.ones(2)}, {"operation": "matrix-vector"}, "x .* 2 × 1"),
        ({"y": np.ones((2, 3))}, {"operation": "rank-one"}, "y .* 2 × 3, where it must be 2 × 1"),
        ({"c": np.ones((9, 20))}, {"operation": "block"}, "block is 8 × 8, .* is 9 × 20"),
        ({"a": np.ones((2, 3, 4))}, {}, r"shape \(2, 3, 4\)"),
        ({"a": "p,q\n1,2\n3,\n5,6\n"}, {}, 'row 2 of column "q" is missing'),
        ({"a": [[1, np.inf]]}, {}, r"entry \[0, 1\] is infinite"),
        ({"a": [[1, 1e60]]}, {}, "too large for float32"),
        ({}, {"size": 20_000}, "A would be 20,000 × 20,000"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(setup_of, files, values, message):
    with pytest.raises(UserError, match=message):
        WORKLOAD.problem(setup_of(files, **values))


def test_an_edit_outlives_a_new_precision_but_not_a_new_size():
    edit = Action(kind="edit", values={"operand": "b", "row": 7, "column": 0, "value": 2.5})
    setup = WORKLOAD.preset().with_action(edit)
    wide = WORKLOAD.restarted(setup.with_values(precision="float64"), {"precision"})
    assert WORKLOAD.problem(wide).operands["b"][7, 0] == 2.5
    assert not WORKLOAD.restarted(setup.with_values(size=3), {"size"}).actions


def verdict(problem, spoil, steps=None):
    job = NUMPY.prepare(problem)
    download = job.download
    job.download = lambda: spoil(download())
    return WORKLOAD.oracle(problem)(job, steps or WORKLOAD.steps(problem))


def changed(index, value):
    def spoil(result):
        result[index] = value(result[index])
        return result

    return spoil


@pytest.mark.parametrize(
    ("values", "spoil"),
    [
        ({"size": 600}, changed((599, 599), lambda x: x + 0.01)),
        ({"size": 600}, changed((301, 17), lambda x: np.nan)),
        ({"operation": "block"}, changed((0, 0), lambda x: np.nextafter(x, np.float32(9)))),
        ({"operation": "matrix-vector"}, changed((3, 0), lambda x: x + 1e-3)),
        ({"operation": "norm"}, lambda norm: norm * 1.0001),
        ({"operation": "qr"}, lambda qr: (qr[0] * 1.001, qr[1] / 1.001)),
        ({"operation": "qr"}, lambda qr: (qr[0][::-1], qr[1])),
    ],
)
def test_the_oracle_finds_a_spoilt_result(setup_of, values, spoil):
    problem = WORKLOAD.problem(setup_of(**values))
    assert verdict(problem, lambda result: result).correct
    assert not verdict(problem, spoil).correct


def test_the_oracle_does_not_take_eleven_bits_for_float32(setup_of):
    problem = WORKLOAD.problem(setup_of(size=40, inner=4096))
    a, b = (problem.operands[name].astype("f2").astype("f4") for name in "ab")
    assert not verdict(problem, lambda _: a @ b).correct


@pytest.mark.parametrize("operation", WORKLOAD.controls["operation"].options)
def test_the_oracle_judges_a_part_of_the_work(setup_of, operation):
    problem = WORKLOAD.problem(setup_of(size=300, columns=40, operation=operation))
    assert verdict(problem, lambda result: result, steps=1).correct


def test_a_result_that_overflows_is_not_timed(kernelscope):
    report = kernelscope("bench", "matrix", "--fill-a", "huge", "--fill-b", "huge", "--json").json
    assert "overflows float32" in report["results"][0]["skipped"]
