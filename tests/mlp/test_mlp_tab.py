"""The MLP tab, worked as a user would."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication, QFileDialog

import resources

SAMPLES = resources.FOLDER / "samples"


@pytest.fixture
def hands(open_tab):
    return open_tab("mlp")


def test_sliders_reshape_the_heatmaps_and_the_last_run_stays_as_a_ghost(hands):
    hands.finish()
    view = hands.view
    first = view.loss.training.getData()[1]
    assert first[-1] < first[0] / 10 and view.gradients.hidden.shade.shape == (128, 32)
    hands.type_into("hidden", 7)
    assert np.array_equal(view.loss.ghost.getData()[1], first)
    hands.type_into("inputs", 19)
    for pair in view.weights, view.gradients:
        assert (pair.hidden.shade.shape, pair.output.shade.shape) == ((19, 7), (1, 7))
        assert pair.hidden.shade.low == -pair.hidden.shade.high


def test_only_a_run_that_can_be_compared_stays_as_a_ghost(hands):
    def has_ghost():
        hands.finish()
        return "last run" in [key.name for key in hands.view.loss.header.keys]

    assert not has_ghost()
    hands.run_on("numpy")
    hands.seek(500)
    hands.run_on(None)
    assert not has_ghost()  # the same settings
    hands.type_into("noise", 0.5)
    assert has_ghost()
    hands.tab.draft.restart()
    assert has_ghost()
    hands.preset("curve")
    assert not has_ghost()  # other data and another method


def test_dragging_the_rate_does_not_restart_and_divergence_is_named(hands):
    hands.preset("classic")
    hands.seek(hands.frame.step + 400)
    run, step = hands.snapshot.run, hands.frame.step
    hands.type_into("learning_rate", 3)
    assert hands.snapshot.run is run and hands.frame.step >= step
    hands.finish()
    assert step < hands.frame.step < 20_000
    assert f"diverged at step {hands.frame.step + 1:,}" in hands.view.finding.text()
    hands.seek(step)
    assert "It learns" in hands.view.finding.text()


def test_a_click_on_a_gradient_shows_its_terms(hands):
    hands.preset("tabular")
    hands.seek(100)
    view = hands.view
    hands.click(view.gradients.hidden, 9, 13)
    assert view.terms.isVisible() and view.terms.title == "bias → unit 9"
    total = view.terms.bars.opts["height"].sum()
    assert total == pytest.approx(view.gradients.hidden.value((13, 9)), rel=1e-3)
    assert f"Finite difference: {total:.4g}"[:-1].replace("-", "−") in view.sums.text()
    view.close_terms.click()
    hands.settle()
    assert view.fit.isVisible() and not view.terms.isVisible()


def test_steady_colours_let_a_vanishing_gradient_fade(hands):
    hands.preset("saturated")
    hands.finish()
    gradient = hands.view.gradients.hidden
    assert np.ptp(gradient.shade.levels) > 127
    hands.view.steady.click()
    hands.settle()
    assert np.ptp(gradient.shade.levels) < 10


def test_one_and_two_inputs_draw_the_learned_function(hands):
    function = hands.view.function
    assert not function.isVisible()
    hands.preset("curve")
    hands.finish()
    x, y = function.curve.getData()
    assert np.mean(np.abs(y - np.sin(7 * x) * (1 - 0.5 * x))) < 0.1
    hands.preset("surface")
    hands.finish()
    row, column = np.unravel_index(function.surface.image.argmax(), function.surface.image.shape)
    peak = function.surface.mapToView(QPointF(column, row))
    assert function.isVisible() and not function.curve.isVisible()
    assert (peak.x(), peak.y()) == pytest.approx((np.pi / 7, 0), abs=0.2)


def test_a_date_is_drawn_in_days(hands, tmp_path):
    rows = (f"2025-03-{day:02},{day % 7}\n" for day in range(2, 32))
    (tmp_path / "sales.csv").write_text("".join(["when,sold\n", *rows]))
    hands.open(tmp_path / "sales.csv")
    hands.seek(1)
    function = hands.snapshot.function
    assert function.titles == ("when, in days since 2025-03-02",)
    days, sold = function.points.T
    assert (np.rint(days) + 2) % 7 == pytest.approx(sold, abs=1e-4)


def test_a_table_is_shown_by_its_own_names_and_units(hands):
    hands.open(SAMPLES / "houses.csv")
    hands.finish()
    view = hands.view
    true, predicted = view.fit.points.getData()
    assert 150 < true.mean() < 500 and np.corrcoef(true, predicted)[0, 1] > 0.95
    assert "linear 0.825" in view.fit.header.keys[0].name
    assert view.gradients.hidden.y_axis.ticks()[:2] == [(0, "area"), (1, "rooms")]
    assert "80 of 400 rows" in view.summary.text()
    hands.pick("target", "district")
    assert "does regression" in hands.error
    assert np.array_equal(view.fit.points.getData()[0], true)


def test_an_automatic_weight_scale_is_given_as_the_first_weights_have_it(hands):
    hands.preset("tabular")
    hands.seek(0)
    reach = hands.view.weights.hidden.shade.high
    assert hands.frame.resolved["weight_scale"] == pytest.approx(reach, abs=0.01)


def test_a_folders_gradients_are_checked_in_the_tab(hands, kernelscope, tmp_path):
    hands.view.check.click()
    chooser = hands.view.findChild(QFileDialog)
    chooser.selectFile(str(SAMPLES / "gradients"))
    chooser.accept()
    hands.until(lambda: hands.view.dialog)
    assert hands.view.dialog.gradients.hidden.shade.shape == (6, 4)
    hands.view.dialog.copy.click()
    assert (
        QApplication.clipboard().text() == kernelscope("gradients", SAMPLES / "gradients").out[:-1]
    )
    hands.view.check_folder(tmp_path)
    hands.until(lambda: "has no w1.txt" in hands.error)
