import re

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

import resources
from app.core.errors import UserError
from app.core.run import Viewport
from app.core.setup import Action
from app.workloads.ransac import WORKLOAD, oracle
from app.workloads.ransac.snapshot import Focus
from tests.ransac.helpers import finished, preset_setup, table_setup


@pytest.fixture
def hands(open_tab):
    return open_tab("ransac")


def drawn(item):
    return item.getData()


def test_the_opening_search_is_long_and_its_count_climbs(hands):
    hands.finish()
    view = hands.view
    assert hands.frame.step >= 1000
    assert len(set(drawn(view.best)[1])) >= 5
    x, y = drawn(view.fit.curve)
    np.testing.assert_allclose(y, 20 * x**2 + 5, atol=20)
    assert view.card.count.text() == str(len(drawn(view.fit.inliers)[0]))
    assert view.card.second.text() == "y = 20 x² + 5"


def test_the_outlier_share_sets_the_inlier_count(hands):
    hands.type_into("noise", 5)
    hands.type_into("outliers", 60)
    hands.finish()
    assert len(drawn(hands.view.fit.inliers)[0]) == pytest.approx(800, rel=0.02)
    assert len(drawn(hands.view.fit.outliers)[0]) == pytest.approx(1200, rel=0.02)


def test_scrubbing_back_shows_that_trials_sample_curve_and_count(hands):
    hands.finish()
    hands.seek(37)
    problem = WORKLOAD.make_problem(preset_setup())
    x, y = problem.points.x, problem.points.y
    sample = oracle.sample_of(problem.search, 36)
    np.testing.assert_array_equal(drawn(hands.view.fit.sample), (x[sample], y[sample]))
    residuals = y - np.polyval(np.polyfit(x[sample], y[sample], 2), x)
    count = np.count_nonzero(np.abs(residuals) < problem.search.tolerance)
    assert hands.view.card.coefficients.text().startswith(f"Trial 37 holds {count}.")
    assert (np.diff(drawn(hands.view.trials_needed)[1]) <= 0).all()


def test_a_click_names_the_row_and_can_force_it_in_and_release_it(hands):
    hands.open(resources.FOLDER / "samples" / "speeds.csv")
    hands.finish()
    card, (x, y) = hands.view.card, drawn(hands.view.fit.outliers)
    before = card.fitted.text()
    hands.click(hands.view.fit, x[0], y[0])
    assert re.fullmatch(r"Row 9: .* residual .*, an outlier", card.answer.text())
    card.force_in.click()
    hands.finish()
    assert (card.count.text(), card.answer.text()[-9:]) == ("53", "forced in")
    assert card.fitted.text() != before
    card.force_in.click()
    hands.finish()
    assert (card.count.text(), card.fitted.text()) == ("52", before)


def test_the_curve_is_read_both_ways_from_the_keyboard(hands, qtbot):
    hands.preset("classic")
    hands.tick("refit")
    hands.type_into("trials", 300)
    hands.finish()
    card = hands.view.card
    qtbot.keyClicks(card.value, "10")
    hands.settle()
    assert float(re.match(r"y = (\S+) at x = 10 \(95%", card.answer.text())[1]) == pytest.approx(
        2005
    )
    qtbot.keyClick(card.question, Qt.Key.Key_Down)
    qtbot.keyClicks(card.value, "005")
    hands.settle()
    assert re.match(r"x = 22\.36.* at y = 10005 .*extrapolated", card.answer.text())


def test_the_fit_follows_a_dragged_point(hands, qtbot):
    for name, value in {"outliers": 0, "noise": 0, "points": 3}.items():
        hands.type_into(name, value)
    hands.finish()
    plot, left = hands.view.fit, Qt.MouseButton.LeftButton
    x, y = (each[1] for each in drawn(plot.inliers))
    hands.hover(plot, x, y)
    qtbot.mousePress(plot.viewport(), left, pos=hands._place(plot, x, y))
    to = QPointF(hands._place(plot, x, 2400))
    buttons = Qt.MouseButton.NoButton, left, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(
        plot.viewport(), QMouseEvent(QEvent.Type.MouseMove, to, plot.mapToGlobal(to), *buttons)
    )
    qtbot.mouseRelease(plot.viewport(), left, pos=to.toPoint())
    hands.finish()
    assert np.interp(x, *drawn(plot.curve)) == pytest.approx(2400, abs=20)
    assert not plot.user_zoomed


def test_impossible_settings_keep_the_last_picture(hands):
    hands.finish()
    before = hands.view.card.fitted.text()
    hands.type_into("points", 2)
    assert "degree 2 needs 3" in hands.error
    assert hands.view.card.fitted.text() == before


def test_a_search_cut_short_says_so(hands):
    hands.type_into("trials", 20)
    hands.finish()
    assert "limit of 20 trials" in hands.view.card.warning.text()


def test_many_points_are_a_density_until_the_user_zooms_in():
    run = finished(preset_setup(points=50_000, outliers=30))
    whole = run.snapshot(run.step, Viewport(focus=Focus(400, 300))).picture.cloud
    assert whole.density.shape == (150, 200)
    (left, right), (bottom, top) = whole.window
    row, column = (
        int(150 * (2005 - bottom) / (top - bottom)),
        int(200 * (10 - left) / (right - left)),
    )
    assert whole.density[row, column] > 127 >= whole.density[row + 30, column]
    zoomed = Focus(400, 300, ((10, 10.1), (0, 5000)))
    close = run.snapshot(run.step, Viewport(focus=zoomed)).picture.cloud
    assert close.density is None
    assert len(close.inliers[0]) + len(close.outliers[0]) == pytest.approx(500, abs=1)


def test_edits_replay_to_the_same_fit_and_end_with_their_points():
    move = Action(kind="move", values={"point": 3, "x": 6.0, "y": 725.0}, step=5)
    force = Action(kind="force", values={"point": 3, "inside": False}, step=9)
    setup = preset_setup(outliers=30).but(actions=(move, force))
    fit, restarted = finished(setup).result.fit, WORKLOAD.restarted(setup, ["degree"])
    assert (fit.problem.points.y[3], fit.inside[3]) == (725, False)
    np.testing.assert_array_equal(finished(restarted).result.fit.curve, fit.curve)
    assert WORKLOAD.restarted(setup, ["points"]).actions == ()


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("move", {"point": 0, "x": 1, "y": 1}, "Only made-up points"),
        ("force", {"point": 2, "inside": True}, "no point 2"),
        ("force", {"point": 0, "inside": False}, "Too few points"),
    ],
)
def test_an_impossible_edit_is_refused(kind, values, message):
    run = finished(table_setup([0, 1], [0, 1]))
    with pytest.raises(UserError, match=message):
        run.apply(Action(kind=kind, values=values))
    assert run.result.fit.count == 2


def test_a_zoom_in_motion_bins_some_points_but_draws_every_dot():
    run = finished(preset_setup(points=400_000, outliers=30, tolerance=90))

    def cloud(window, moving):
        return run.snapshot(run.step, Viewport(focus=Focus(400, 300, window, moving))).picture.cloud

    wide, narrow = ((5, 10), (0, 5000)), ((10, 10.1), (0, 5000))
    assert cloud(wide, False).hidden == 200_000
    assert cloud(wide, True).hidden == pytest.approx(200_000, rel=0.02)
    assert np.mean((cloud(wide, True).density > 127) == (cloud(wide, False).density > 127)) > 0.99
    close = cloud(narrow, True)
    assert len(close.inliers[0]) + len(close.outliers[0]) == pytest.approx(4000, abs=1)


def test_the_final_count_is_marked_above_the_best_trials(hands):
    hands.finish()
    (count,) = drawn(hands.view.refitted)[1]
    assert count == int(hands.view.card.count.text()) > drawn(hands.view.best)[1].max()


def test_the_residuals_account_for_every_outlier_among_many_inliers():
    y = np.random.default_rng(0).uniform(-1, 1, 4000)
    y[:10], y[100:105] = 1.7, -50
    run = finished(table_setup(np.arange(4000), y, degree=0, tolerance=1.2))
    residuals = run.snapshot(run.step, Viewport()).picture.residuals
    assert residuals.outliers[0].tolist() == list(range(10))
    assert residuals.beyond[0].tolist() == list(range(100, 105))
    assert (residuals.beyond_count, residuals.thinned) == (5, True)


def test_a_search_of_one_trial_still_shows_in_its_plots(hands):
    hands.type_into("trials", 1)
    hands.finish()
    for dot in (hands.view.best_end, hands.view.needed_end):
        assert drawn(dot)[0].tolist() == [1]


def test_a_long_equation_is_shown_whole(hands):
    hands.preset("quintic")
    hands.type_into("degree", 10)
    hands.finish()
    card = hands.view.card
    assert "¹⁰" in card.fitted.text() and card.coefficients.text()
    for line in card.fitted, card.coefficients:
        metrics = line.fontMetrics()
        lines = line.height() // metrics.height()
        assert metrics.horizontalAdvance(line.text()) <= lines * line.width()
    assert card.coefficients.height() > card.figures.height()


@pytest.mark.parametrize(("rows", "basis"), [(50_000, "all"), (50_001, "a sample")])
def test_the_plain_fit_says_which_points_it_rests_on(open_tab, tmp_path, rows, basis):
    path, hands = tmp_path / "line.csv", open_tab("ransac")
    path.write_text("x,y\n" + "".join(f"{x},{2 * x + x % 3}\n" for x in range(rows)))
    hands.open(path)
    hands.finish()
    assert hands.view.card.second.text().endswith(f"(least squares on {basis})")
