"""The shell around any workload: playback, errors, undo, and closing."""

import threading
from itertools import product

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QAbstractSlider, QApplication, QComboBox, QLineEdit

from app import workloads
from app.core.run import Driver
from app.ui import theme
from app.ui.form import MOST_SHOWN
from app.ui.plot_items import Curve
from gpu.errors import GpuError


@pytest.mark.parametrize("name", workloads.TITLES)
def test_a_tab_opens_on_an_example_that_fits_a_small_screen(name, open_tab):
    hands = open_tab(name, size=(1366, 700))
    hands.seek(3)
    assert hands.error == "" and hands.frame.step == min(3, hands.frame.length)
    assert hands.window.size().toTuple() == (1366, 700)
    assert sum(not field.isHidden() for field in hands.tab.form.fields.values()) <= MOST_SHOWN
    assert all(plot.title for plot in hands.tab.pictures())
    kinds = QAbstractButton, QAbstractSlider, QComboBox, QLineEdit
    for widget in (each for kind in kinds for each in hands.tab.findChildren(kind)):
        if widget.isVisible() and widget.focusPolicy() != Qt.FocusPolicy.NoFocus:
            text = widget.text() if isinstance(widget, QAbstractButton) else ""
            assert widget.accessibleName() or text, f"a {type(widget).__name__} has no name"


def test_play_goes_through_the_run_and_stops_at_its_end(open_tab):
    hands, steps = open_tab("tensor"), []
    hands.seek(0)
    hands.tab.player.drawn.connect(lambda frame: steps.append(frame.step))
    hands.tab.player.pace = "fast"
    hands.tab.transport.play.click()
    hands.until(lambda: not hands.tab.player.playing)
    assert steps == sorted(steps) and steps[-1] == 120 and len(set(steps)) > 3
    hands.tab.transport.play.click()
    hands.until(lambda: hands.frame.step < 120)


def test_stepping_and_scrubbing_show_that_step(open_tab):
    hands = open_tab("tensor")
    hands.tab.transport.position.setValue(40)
    hands.settle()
    hands.tab.transport.step.click()
    hands.settle()
    assert hands.tab.transport.count.text().startswith("41 of 120")
    hands.menu("Step back")
    hands.settle()
    assert hands.frame.step == 40


def test_the_newest_setting_wins_and_a_drag_is_undone_as_one(open_tab):
    hands = open_tab("tensor")
    for width in range(6, 12):
        hands.tab.draft.set_values({"width": width})
    hands.settle()
    assert hands.frame.setup.values["width"] == 11
    hands.type_into("height", 2)
    shapes = []
    for move in ("Undo", "Undo", "Redo"):
        hands.menu(move)
        hands.settle()
        shapes.append((hands.field("height").box.text(), hands.field("width").box.text()))
    assert shapes == [("4", "11"), ("4", "5"), ("4", "11")]


def test_bad_text_gets_a_message_and_the_picture_stays(open_tab):
    hands = open_tab("tensor")
    before = hands.frame.setup
    hands.type_into("width", "<b>wide")
    assert "width cannot be <b>wide" in hands.error
    assert hands.frame.setup is before and hands.field("width").box.text() == "5"
    hands.type_into("width", 6)
    assert hands.tab.error.isHidden()


def test_a_failure_in_mid_run_gives_one_message_and_a_restart_works(open_tab, monkeypatch):
    hands = open_tab("tensor")

    def fail(*_):
        raise GpuError("The GPU failed (pulled out).")

    with monkeypatch.context() as patched:
        patched.setattr(Driver, "advance_to", fail)
        hands.seek(50)
    assert hands.error == "The GPU failed (pulled out)."
    hands.menu("Restart")
    hands.finish()
    assert (hands.error, hands.frame.step) == ("", 120)


def test_a_hidden_tab_does_no_work(open_tab, qtbot):
    hands, frames = open_tab("tensor"), []
    hands.window.show_tab("matrix")
    hands.tab.player.drawn.connect(frames.append)
    hands.tab.draft.restart()
    qtbot.wait(200)
    assert frames == []
    hands.window.show_tab("tensor")
    hands.until(lambda: frames)


def test_new_colours_and_type_keep_the_run_and_are_remembered(open_tab):
    hands = open_tab("tensor", size=(1366, 700))
    hands.type_into("width", 7)
    hands.seek(9)
    height = hands.field("width").fontMetrics().height()
    hands.menu("Dark colours")
    hands.menu("Larger type")
    hands.settle()
    assert (hands.frame.step, hands.field("width").box.text()) == (9, "7")
    assert hands.field("width").fontMetrics().height() > height
    hands.window.close()
    assert open_tab("tensor").window.type_scale == 1.15 and theme.current().dark


def test_a_picture_fills_the_window_and_goes_back(open_tab, qtbot):
    hands = open_tab("tensor")
    plot = hands.tab.chosen_picture()
    before = plot.geometry()
    hands.menu("Picture fills the window")
    hands.settle()
    hands.until(lambda: plot.width() > 0.95 * hands.window.width())
    assert hands.tab.pictures() == [plot]
    qtbot.keyClick(plot, Qt.Key.Key_Escape)
    hands.until(lambda: plot.geometry() == before)


def test_type_too_large_for_a_tab_shows_while_a_picture_fills_the_window(open_tab, qtbot):
    hands = open_tab("ransac", size=(1366, 740))
    normal = hands.tab.font().pointSizeF()
    for _ in range(5):
        hands.menu("Larger type")
    hands.settle()
    assert hands.tab.font().pointSizeF() == pytest.approx(1.3 * normal)
    hands.tab.picture_titled("Residuals").setFocus()
    hands.menu("Picture fills the window")
    hands.settle()
    assert [plot.title for plot in hands.tab.pictures()] == ["Residuals"]
    assert hands.tab.font().pointSizeF() == pytest.approx(2 * normal)
    qtbot.keyClick(hands.tab.enlarged, Qt.Key.Key_Escape)
    hands.settle()
    assert hands.tab.font().pointSizeF() == pytest.approx(1.3 * normal)
    assert len(hands.tab.pictures()) > 1 and hands.window.width() == 1366


def test_a_click_builds_its_tab_later_and_the_newest_click_wins(open_tab, qtbot):
    hands = open_tab("tensor")
    window = hands.window
    for index in (1, 3):
        qtbot.mouseClick(
            window.bar, Qt.MouseButton.LeftButton, pos=window.bar.tabRect(index).center()
        )
        assert list(window.tabs) == ["tensor"]
    hands.until(lambda: "matrix" in window.tabs and window.tabs["matrix"].player.frame)
    assert [name for name, tab in window.tabs.items() if tab.isVisible()] == ["matrix"]
    assert "mlp" not in window.tabs


def test_pictures_with_no_room_for_their_data_can_be_painted(open_tab):
    hands = open_tab("mlp")
    hands.finish()
    for plot in hands.tab.pictures():
        for size in product((1, 60, 90, 300), (1, 30, 70, 200)):
            plot.setFixedSize(*size)
            plot.grab()  # a plot lays itself out as it draws
            QApplication.processEvents()
            assert plot.grab().size().toTuple() == size


def test_a_fault_in_drawing_is_reported_and_the_window_lives_on(open_tab, qtbot, monkeypatch):
    hands = open_tab("mlp")
    hands.finish()
    before = hands.tab.grab().toImage()
    with monkeypatch.context() as patch, qtbot.captureExceptions() as faults:
        patch.setattr(Curve, "_draw", lambda *_: 1 / 0)
        hands.tab.grab()
    assert {kind for kind, *_ in faults} == {ZeroDivisionError}
    assert hands.tab.grab().toImage().size() == before.size()


def test_closing_in_mid_run_leaves_no_thread_or_process(open_tab):
    threads, children = set(threading.enumerate()), psutil.Process().children()
    hands = open_tab("mlp", timing=True)
    hands.tab.draft.restart()
    hands.until(lambda: hands.frame.step > 0 and psutil.Process().children() != children)
    hands.window.close()
    # The pool of CPU threads serves the whole process, and ends with it.
    left = [each for each in set(threading.enumerate()) - threads if "cpu" not in each.name]
    assert left == [] and psutil.Process().children() == children


def test_enter_closes_a_cells_box_for_good(open_tab):
    hands = open_tab("matrix")
    plot = next(plot for plot in hands.tab.pictures() if plot.title.startswith("A"))
    hands.hover(plot, 2, 1)
    hands.edit_cell(plot, 1, 2, 500)
    assert plot.editor is None and plot.value((1, 2)) == 500


def test_the_undo_key_reaches_the_window_from_a_box(open_tab, qtbot):
    hands = open_tab("ransac")
    hands.window.activateWindow()
    hands.until(hands.window.isActiveWindow)
    hands.field("points").box.setFocus()
    hands.type_into("points", "1,500")
    assert hands.frame.setup.values["points"] == 1500
    qtbot.keyClick(hands.field("points").box, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    hands.settle()
    assert hands.frame.setup.values["points"] == 2000


def test_a_tensors_axes_count_its_samples_and_channels(open_tab):
    hands = open_tab("tensor")
    plot = next(plot for plot in hands.tab.pictures() if plot.title.startswith("Host"))
    assert plot.x_axis.ticks() == [(2, "0"), (7, "1"), (12, "2")]  # three channels, five wide
    assert [text for _, text in plot.y_axis.ticks()] == ["0", "1"]


def test_the_settings_under_more_stay_open_in_other_colours(open_tab):
    hands = open_tab("ransac")
    hands.tab.form.more.click()
    hands.menu("Dark colours")
    assert not hands.tab.form.fields["seed"].isHidden()
