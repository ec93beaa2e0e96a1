"""The first release saved version-1.kscope, and every later one must open it. Never resave it."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from app import workloads
from app.files import experiment
from app.files.tables import read_table

FILE = Path(__file__).parent / "data" / "version-1.kscope"


@pytest.fixture(scope="module")
def saved():
    return experiment.load(FILE)


@pytest.fixture
def result_of(saved, tmp_path):
    """Runs a tab to its end, and reads its first export."""

    def result(name):
        tab = saved.tabs[name]
        driver, _ = workloads.load(name).start(tab.setup, tab.using, gpu=False)
        driver.finish()
        export = driver.run.exports()[0]
        export.write(path := tmp_path / f"result{export.suffixes[0]}")
        return np.load(path) if path.suffix == ".npy" else read_table(path)

    return result


def test_it_opens_whole(saved):
    assert list(saved.tabs) == ["ransac", "mlp", "convolution", "matrix", "tensor"]
    assert saved.current == "convolution"
    for tab in saved.tabs.values():
        (measurement,) = tab.timing.report.results
        assert measurement.correct and measurement.total_s > 0
        assert tab.timing.report.describes(tab.setup)
    kernel = saved.tabs["matrix"].timing.kernel
    assert (kernel.grid, kernel.block, "__global__" in kernel.source) == ((4, 2), (32, 8), True)


def test_the_curve_leaves_out_the_outliers_the_stray_and_the_forced_point(result_of):
    table = result_of("ransac")
    time, speed, fitted, inlier = (
        table.column(name).values for name in ("time", "speed", "fitted", "inlier")
    )
    inside = inlier == 1
    assert (np.flatnonzero(~inside) + 1).tolist() == [1, 6, 9, 18, 19, 30, 38, 45, 46, 54]
    assert table.column("time").strays == {5: "about 1.0"}
    curve = np.polynomial.Polynomial.fit(time[inside], speed[inside], 2)
    assert fitted[inside] == pytest.approx(curve(time[inside]))


def test_the_network_predicts_what_it_did_when_saved(result_of):
    predictions = result_of("mlp").column("prediction").values
    assert predictions[:4] == pytest.approx([322.377, 200.827, 252.502, 261.903], rel=1e-3)


def test_the_picture_is_filtered_with_the_edited_kernel(saved, result_of):
    red = saved.tabs["convolution"].setup.inputs["input"].pixels[0].astype(float)
    edited = ndimage.correlate(red, [[-1, 0, 1], [-2, 2, 2], [-1, 0, 1]], mode="mirror")
    assert np.array_equal(result_of("convolution")[0, 0], edited)


def test_the_matrix_and_the_tensor_keep_their_edits(result_of):
    product = np.array([[-1, 2, 3], [4, 5, 6]]) @ [[7, 8], [9, 10], [11, 12]]
    assert result_of("matrix").tolist() == product.tolist()
    assert result_of("tensor").ravel().tolist() == [0, 1, 2, 3, 4, 42]
