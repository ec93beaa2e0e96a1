"""What the rest of a tab does when an experiment begins."""

import pytest
from PySide6.QtCore import Qt

from app.core.lessons import Lesson, lessons


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")


def test_space_pauses_an_experiment_that_has_just_begun(open_tab, qtbot):
    hands = open_tab("ransac")
    hands.tab.open_guide()
    hands.tab.guide.buttons[0].click()
    assert hands.tab.player.playing
    qtbot.keyClick(hands.window.focusWidget(), Qt.Key.Key_Space)
    assert not hands.tab.player.playing


def test_rivals_that_need_a_gpu_give_way_to_the_usual_sweep(open_tab, no_gpu):
    hands = open_tab("ransac", timing=True)
    panel = hands.tab.panel
    hands.until(panel.measurements)
    names = [each.name for each in panel.notes.workload.implementations if each.device == "gpu"]
    notice = " ".join(f"{{compute[{name}]}}" for name in names[:2])
    hands.tab.begin_lesson(Lesson("?", notice, values={"trials": 10, "points": 77}, sweep="trials"))
    hands.settle()
    plot = panel.open_page("Sweep").plot
    hands.until(lambda: panel.schedule.sweep is None or (plot.figure and plot.figure.curves))
    assert plot.figure.curves[0].name.startswith("CPU: ")


def test_after_a_sweep_the_next_experiment_has_its_bars_in_sight(open_tab, no_gpu):
    hands = open_tab("tensor", timing=True)
    panel, (_, experiments) = hands.tab.panel, lessons("tensor")
    hands.until(panel.measurements)
    hands.tab.begin_lesson(next(each for each in experiments if each.sweep))
    assert panel.schedule.sweep
    hands.tab.begin_lesson(next(each for each in experiments if "[upload-pinned]" in each.notice))
    assert panel.schedule.sweep is None
    hands.settle()
    hands.until(lambda: panel.schedule.idle and panel.notes.shipped)
    hands.settle()
    page = panel.open_page("Bars")
    assert "upload-pinned" in [row.using for row in page.bars.rows]
    assert page.bars.area_of(page.bars.rows[-1]).bottom() <= page.height()
