"""The Matrix tab, worked as a user would."""

import re

import numpy as np
import pytest

from app.core.shading import BLANK, Region
from app.workloads.matrix import WORKLOAD


@pytest.fixture
def tab(open_tab):
    return open_tab("matrix")


def numbers(tab, name):
    return tab.view.heatmaps[name].shade.numbers


def test_the_opening_example_shows_a_product(tab):
    tab.finish()
    assert np.array_equal(numbers(tab, "result"), numbers(tab, "a") @ numbers(tab, "b"))
    assert numbers(tab, "result").any()


def test_pointing_at_the_result_lights_its_row_and_column_and_gives_the_sum(tab):
    tab.finish()
    maps = tab.view.heatmaps
    tab.hover(maps["result"], 5, 2)
    assert maps["a"].highlighted() == (Region(2, 0, 3, 8),)
    assert maps["b"].highlighted() == (Region(0, 5, 8, 6),)
    place, terms, value = tab.view.remark.text().replace("−", "-").split(" = ")
    pairs = [[int(x) for x in re.findall(r"-?\d+", term)] for term in terms.split(" + ")]
    assert place == "C[2, 5]"
    assert pairs == np.c_[numbers(tab, "a")[2], numbers(tab, "b")[:, 5]].tolist()
    assert int(value) == sum(x * y for x, y in pairs)


def test_a_transposed_operand_is_read_down_its_column(tab):
    tab.pick("transpose", "A")
    tab.type_into("inner", 3)
    tab.finish()
    tab.hover(tab.view.heatmaps["result"], 1, 6)
    assert tab.view.heatmaps["a"].highlighted() == (Region(0, 6, 3, 7),)
    assert np.array_equal(numbers(tab, "result"), numbers(tab, "a").T @ numbers(tab, "b"))


def test_an_edited_cell_changes_the_result_and_a_bad_one_is_refused(tab):
    tab.finish()
    tab.edit_cell(tab.view.heatmaps["a"], 1, 2, 40)
    assert numbers(tab, "a")[1, 2] == 40
    assert np.array_equal(numbers(tab, "result"), numbers(tab, "a") @ numbers(tab, "b"))
    tab.edit_cell(tab.view.heatmaps["a"], 1, 2, "1e99")
    assert "A[1, 2] cannot be 1e+99" in tab.error
    assert numbers(tab, "a")[1, 2] == 40


def test_playback_shows_the_tiles_that_a_kernel_reads(tab):
    tab.preset("tiles")
    tab.seek(4 * 6 + 3)  # six tiles of four reads each are done
    maps = tab.view.heatmaps
    assert maps["a"].highlighted() == (Region(32, 64, 64, 96),)
    assert maps["b"].highlighted() == (Region(64, 64, 96, 96),)
    assert maps["result"].highlighted() == (Region(32, 64, 64, 96),)
    assert (maps["result"].shade.levels != BLANK).sum() == 6 * 32 * 32
    assert "2,048 numbers for 32,768 multiplications" in tab.view.remark.text()


def test_qr_makes_its_zeros_column_by_column_and_can_be_scrubbed(tab):
    tab.preset("qr")
    tab.finish()
    q, r, a = (numbers(tab, name) for name in "qra")
    np.testing.assert_allclose(q @ r, a, atol=1e-5)
    rebuilt, orthogonal = re.findall(r"[AI]‖ = ([\d.]+e−\d+)", tab.view.remark.text())
    assert 0 < float(rebuilt.replace("−", "-")) < 1e-4
    assert 0 < float(orthogonal.replace("−", "-")) < 1e-5
    tab.seek(2)
    partly = numbers(tab, "r")
    assert not np.tril(partly, -1)[:, :2].any()
    assert partly[3:, 2].all()
    np.testing.assert_allclose(partly.T @ partly, a.T @ a, atol=1e-3)
    np.testing.assert_allclose(partly[:2], r[:2], atol=1e-5)
    tab.seek(9)
    np.testing.assert_allclose(numbers(tab, "q").T @ numbers(tab, "q"), np.eye(5), atol=1e-5)


def test_files_that_do_not_fit_get_both_shapes(tab, tmp_path):
    np.save(tmp_path / "left.npy", np.ones((3, 4)))
    np.save(tmp_path / "right.npy", np.ones((5, 4)))
    tab.open(tmp_path / "left.npy", "a")
    tab.open(tmp_path / "right.npy", "b")
    assert "A (left.npy) is 3 × 4 and B (right.npy) is 5 × 4" in tab.error
    tab.pick("transpose", "B")
    tab.finish()
    assert np.array_equal(numbers(tab, "result"), np.full((3, 5), 4))


def test_every_operation_plays_and_answers_the_pointer(tab):
    for operation in WORKLOAD.controls["operation"].options:
        tab.pick("operation", operation)
        for step in (3, np.inf):
            tab.seek(step)
            for heatmap in tab.view.heatmaps.values():
                tab.hover(heatmap, 0, 3)
                tab.hover(heatmap, 0, 4)
                assert re.search(r"\[4, 0\]|Entry 4", tab.view.remark.text()), operation
        assert not tab.error


def test_cells_are_square_and_of_one_size_in_every_panel(tab):
    tab.preset("block")
    tab.finish()
    tab.window.grab()
    cells = [heatmap.area_of((1, 1)) for heatmap in tab.view.heatmaps.values()]
    sides = [side for cell in cells for side in (cell.width(), cell.height())]
    assert 25 < min(sides) >= max(sides) - 2


def test_entries_of_mixed_sizes_get_log_colours(tab):
    tab.finish()
    assert not any(heatmap.header.keys for heatmap in tab.view.heatmaps.values())
    tab.preset("mixed")
    tab.finish()
    for heatmap in tab.view.heatmaps.values():
        assert heatmap.header.keys[0].name == "log colours"
        assert np.median(np.abs(heatmap.shade.levels - 127.0)) > 30
