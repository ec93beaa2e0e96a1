"""The bars, the sweep, the roofline and the pitfalls, as they are drawn and worked."""

import math

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel

from app import workloads
from app.timing import store
from app.ui import pictures, theme
from app.ui.timing import bar_drawing
from tests.panel.support import MARKUP, activate, as_soon_as, made_up, rows, settle, until


@pytest.fixture
def recorded(open_panel, toy_tab, lab):
    """A panel that measures nothing, with the made-up report opened beside it."""
    panel = open_panel(toy_tab, active=False)
    lab.set_opened([made_up(panel.notes.setup, name=MARKUP).but(recorded=True)])
    return panel


def test_folded_bars_are_the_best_of_each_side_and_more_shows_all(recorded):
    wishes = []
    recorded.room_wanted.connect(wishes.append)
    assert [row.using for row in rows(recorded, 1)] == ["tuned", "tiles"]
    assert recorded.footer.status.text().startswith("Recorded: The GPU is 10× faster there")
    assert "The GPU is 10× faster" in recorded.footer.status.text()

    recorded.footer.more.click()
    notes = {row.using: row.note for row in rows(recorded, 1)}
    assert list(notes) == ["plain", "tuned", "naive", "tiles", "halves"]
    assert "Estimated" in next(r.description for r in rows(recorded, 1) if r.using == "plain")
    assert "float16 precision, error 3.0e-04" in notes["halves"]
    spots = {spot.name: spot for spot in recorded.open_page("Bars").error_plot.figure.spots}
    assert (spots["halves"].at, spots["halves"].hollow) == ((1e-4, 3e-4), True)
    assert wishes[-1] is True
    recorded.footer.more.click()
    assert wishes[-1] is False


def test_bars_are_logarithmic_and_the_strip_is_linear(recorded):
    bars = recorded.open_page("Bars").bars
    image, colours = pictures.image_of(bars, QSize(1000, 160), 96), theme.current()

    def run_of(colour):
        """The widest stretch of this colour in the saved picture, across its hatching."""
        wanted, widest = QColor(colour).rgb(), 0
        for y in range(0, image.height(), 2):
            xs = np.flatnonzero([image.pixel(x, y) == wanted for x in range(image.width())])
            stretches = np.split(xs, np.flatnonzero(np.diff(xs) > 8) + 1)
            widest = max([widest, *(np.ptp(each) + 1 for each in stretches if each.size)])
        return widest

    # The axis starts at 100 µs: 1 ms is one decade long, and 10 ms is two.
    assert run_of(colours.cpu) / run_of(colours.gpu) == pytest.approx(2, rel=0.05)
    assert run_of(colours.orange) / run_of(colours.purple) == pytest.approx(4, rel=0.15)


def test_tall_recorded_bars_are_hatched_from_end_to_end(recorded):
    bars = recorded.open_page("Bars").bars
    bars.export_size = lambda wanted: wanted
    image, ink = pictures.image_of(bars, QSize(1000, 700), 96), QColor(theme.current().cpu).rgb()
    pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1) == ink
    tall = pixels[:, pixels.sum(axis=0) > 20]
    assert tall.shape[1] > 100
    assert not np.lib.stride_tricks.sliding_window_view(tall, 12, axis=0).all(axis=2).any()


def test_bars_on_their_own_keep_the_compute_times_and_the_recorded_verdict(recorded, monkeypatch):
    bars, written = recorded.open_page("Bars").bars, []
    monkeypatch.setattr(bar_drawing, "write", lambda _, area, text, *look: written.append(text))
    pictures.image_of(bars, QSize(1, 1), 96)
    assert "250 µs" in written
    assert any(text.startswith("The GPU is 10× faster there") for text in written)


def test_a_recording_shows_only_at_its_own_settings(recorded):
    recorded.set_setup(recorded.notes.setup.with_values(size=7))
    assert len(recorded.open_page("Bars").bars.drawing.groups) == 1


def test_without_a_gpu_the_shipped_report_stands_beside_the_bars(
    open_panel, tensor, no_gpu, monkeypatch
):
    monkeypatch.setattr(store, "recorded", lambda setup: made_up(setup).but(recorded=True))
    panel = open_panel(tensor)
    settle(panel)
    assert rows(panel)[-1].note == "not measured here"
    assert [row.using for row in rows(panel, 1) if row.device == "cpu"] == ["plain"]
    panel.footer.more.click()
    assert [row.using for row in rows(panel, 1) if row.device == "cpu"] == ["plain", "tuned"]
    assert not any(each.device == "gpu" and each.total_s for each in panel.measurements())


def test_the_keyboard_picks_a_bar_and_opens_its_code(measured, tensor, qtbot):
    panel = measured
    bars, second = panel.open_page("Bars").bars, tensor.implementations[1]
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down):
        qtbot.keyClick(bars, key)
    assert panel.footer.status.text() == f"{second.name}: {second.idea}"
    qtbot.keyClick(bars, Qt.Key.Key_Return)
    assert panel.tabs.tabText(panel.tabs.currentIndex()) == "Code"
    assert panel.open_page("Code").picker.currentData() == second.name


def test_a_sweep_marks_its_break_evens_and_a_point_sets_the_slider(recorded, qtbot):
    wishes = []
    recorded.set_requested.connect(wishes.append)
    page = recorded.open_page("Sweep")
    plot = page.plot
    assert "recorded" in plot.title
    assert [spot.at[0] for spot in plot.figure.spots] == pytest.approx([1000, 250])
    assert "the GPU wins above about size = 1,000" in page.findings.text()

    plot.grab()
    place = plot.mapFromScene(plot.box.mapViewToScene(QPointF(4.05, -2)))
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=place)
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Return):
        qtbot.keyClick(plot, key)
    assert wishes == [{"size": 10_000}, {"size": 100}]
    assert "100 µs" in page.readout.text()


def test_a_sweep_that_lacks_a_lessons_rivals_shows_what_it_has(recorded):
    page = recorded.open_page("Sweep")
    usual = page.plot.figure
    recorded.pin(["naive", "tiles"])
    assert page.plot.figure == usual and usual.curves
    assert page.warning.isHidden()
    recorded.pin(["tuned", "tiles"])
    assert page.plot.figure.y_label == "compute alone"


def test_names_are_drawn_where_the_plot_has_their_points(recorded):
    plot = recorded.open_page("Sweep").plot
    plot.grab()
    x, y = plot.figure.spots[0].at
    place = plot.box.mapFromView(QPointF(math.log10(x), math.log10(y)))
    assert plot.marks.canvas.pixel((x, y)) == pytest.approx((place.x(), place.y()), abs=1)


def test_a_sweep_grows_gives_way_to_playback_and_can_be_cancelled(measured):
    def points():
        return measured.notes.swept.sweep.points if measured.notes.swept else ()

    measured.set_playing(True)
    measured.start_sweep("width")
    page = measured.open_page("Sweep")
    assert measured.schedule.idle
    assert page.button.text() == "Cancel"
    measured.set_playing(False)
    as_soon_as(measured, lambda: len(points()) == 2, lambda: measured.set_playing(True))
    assert measured.schedule.idle
    first = points()[0]
    assert page.plot.figure.curves[0].points[0] == (1, first.results[0].total_s)

    measured.set_setup(measured.notes.setup.with_values(width=9))  # as a click on a point does
    measured.set_playing(False)
    as_soon_as(measured, lambda: len(points()) == 3, page.button.click)
    assert points()[0].results[0] == first.results[0]
    whole = len(measured.notes.swept.sweep.values)
    assert page.warning.text() == f"This sweep was stopped after 3 of {whole} values."

    settle(measured)
    assert len(points()) == 3
    assert measured.kept().report.sweep.points == points()
    measured.set_setup(measured.notes.setup.with_values(height=9))
    assert page.warning.text() == "This sweep is of earlier settings."

    measured.set_playing(True)
    settle(measured)
    page.button.click()
    assert (measured.schedule.progress.step, measured.holds[-1]) == ("sweep", True)
    page.button.click()
    settle(measured)
    assert measured.holds[-1] is False


def test_why_gives_each_reason_and_launch_as_text(recorded):
    page = recorded.open_page("Why")
    assert [spot.at for spot in page.plot.figure.spots] == [(10, 1e12)]
    text = page.reasons.toPlainText()
    assert f"Bound by memory on {MARKUP}." in text
    assert "grid 8×4, block 256, 40 registers, 2.05 kB shared, occupancy 75%" in text
    activate(recorded.footer.source, "own")
    assert page.plot.figure is None


def test_why_is_measured_when_it_is_opened(measured):
    assert measured.notes.report.roofline is None
    page = measured.open_page("Why")
    settle(measured)
    assert page.plot.title == "Roofline of the CPU"
    assert {spot.name for spot in page.plot.figure.spots} == {"host-copy", "host-threads"}


def test_pitfalls_set_each_wrong_claim_under_the_right_one(recorded):
    texts = [each.text() for each in recorded.open_page("Pitfalls").findChildren(QLabel)]
    assert [text for text in texts if text.endswith("faster.")] == [
        "The GPU is 10× faster.",
        "The GPU is 1,000× faster.",
        "The GPU is 40× faster.",
        "The CPU is 100× faster.",
        "The GPU is 80× faster.",
    ]


def test_tab_walks_from_the_page_names_through_the_page_to_the_footer(recorded):
    page = recorded.open_page("Sweep")
    recorded.tabs.setFocus()
    visited = []
    for _ in range(6):
        recorded.focusNextChild()
        visited.append(recorded.focusWidget())
    controls = [page.plot, page.setting, page.button, page.every, recorded.footer.source]
    assert visited == [*controls, recorded.tabs]


@pytest.mark.gpu
def test_the_case_changes_what_the_bars_cover(open_panel):
    def best_gpu():
        until(lambda: "best" in panel.notes.finished)
        return panel.notes.report.result(panel.notes.report.comparison.gpu)

    panel = open_panel(workloads.load("matrix"))
    assert best_gpu().upload_s > 0
    activate(panel.footer.case, "resident")
    assert best_gpu().upload_s == 0
    assert "already on the GPU" in panel.verdict.text()
    assert panel.kept().case == "resident"


def test_less_precise_results_count_only_on_request(open_panel, tensor):
    panel = open_panel(tensor, active=False)
    panel.notes.report = made_up(panel.notes.setup)
    panel.notes.finished.add("best")
    panel.footer.reduced.click()
    assert "20× faster" in panel.verdict.text()
    assert "float16" in panel.verdict.text()
    panel.footer.reduced.click()
    assert "10× faster" in panel.verdict.text()
