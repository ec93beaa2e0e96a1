"""`kernelscope gradients`."""

import math

import numpy as np
import pytest

from app.workloads.mlp import WORKLOAD


@pytest.fixture
def folder(tmp_path):
    random = np.random.default_rng(1)
    for name, shape in {"w1": (128, 32), "w2": 32, "x": (20, 128), "y0": 20}.items():
        np.savetxt(tmp_path / f"{name}.txt", random.uniform(-1, 1, shape))
    (tmp_path / "ind.txt").write_text("3 0 19 3\n7 8\t9 10\n")
    return tmp_path


def test_a_network_small_enough_to_work_by_hand(kernelscope, tmp_path):
    # The unit gives sigmoid(ln 3) = 3/4, so the prediction is 3 and the error is 2.
    files = {"w1": f"{math.log(3)} 0", "w2": "4", "x": "9 9 1 5", "y0": "9 1", "ind": "1"}
    for name, text in files.items():
        (tmp_path / f"{name}.txt").write_text(
            text, encoding="utf-16" if name == "x" else "utf-8-sig"
        )
    result = kernelscope("gradients", tmp_path, "--json").json
    assert [*result["prediction"], result["loss"], *result["grad_w2"]] == pytest.approx([3, 4, 3])
    assert np.array(result["grad_w1"]) == pytest.approx(np.array([[3], [15]]))
    assert "# grad_w1\n3\n15\n" in kernelscope("gradients", tmp_path).out


def test_the_classic_gradients_are_the_losss_slopes(kernelscope, folder):
    w1, w2, x, y = (np.loadtxt(folder / f"{name}.txt") for name in ("w1", "w2", "x", "y0"))
    rows = [3, 0, 19, 3, 7, 8, 9, 10]

    def loss(w1, w2):
        return np.sum((1 / (1 + np.exp(-x[rows] @ w1)) @ w2 - y[rows]) ** 2)

    result = kernelscope("gradients", folder, "--json").json
    along = np.random.default_rng(2).normal(size=(129, 32))
    slope = loss(w1 + 1e-20j * along[:-1], w2 + 1e-20j * along[-1]).imag * 1e20
    assert result["loss"] == pytest.approx(loss(w1, w2), rel=1e-12)
    assert np.sum(along * [*result["grad_w1"], result["grad_w2"]]) == pytest.approx(
        slope, rel=1e-10
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_an_implementation_gives_them_in_float32(kernelscope, folder, example, device):
    using = WORKLOAD.preferred(WORKLOAD.problem(example()), device).name
    exact = np.array(kernelscope("gradients", folder, "--json").json["grad_w1"])
    got = np.array(kernelscope("gradients", folder, "--json", "--using", using).json["grad_w1"])
    assert 0 < np.abs(got - exact).max() < 1e-4


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("y0.txt", None, "has no y0.txt"),
        ("w1.txt", "1 " * 4095, "w1.txt has 4,095 numbers"),
        ("w2.txt", "1 " * 31, "31 hidden units in w2.txt"),
        ("x.txt", "1 " * 2559, "x.txt has 2,559 numbers"),
        ("y0.txt", "1 " * 19, "y0.txt has 19 numbers"),
        ("ind.txt", "0 20", "entry 2 is 20, which is out of range"),
        ("ind.txt", "-1", "entry 1 is -1"),
        ("ind.txt", "1.5", "entry 1 is 1.5"),
        ("ind.txt", "\n", "ind.txt is empty"),
        ("w2.txt", "1 2,5", 'w2.txt: entry 2 is "2,5"'),
        ("w2.txt", "nan", 'entry 1 is "nan"'),
    ],
)
def test_what_is_wrong_with_a_folder_is_named(kernelscope, folder, name, text, message):
    (folder / name).unlink()
    if text:
        (folder / name).write_text(text)
    outcome = kernelscope("gradients", folder)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
