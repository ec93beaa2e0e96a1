import string

import pytest

from app import workloads
from app.core.lessons import UNMEASURED, Lesson, lessons
from app.core.measurement import Measurement
from app.core.wording import time_text


@pytest.mark.parametrize("name", workloads.TITLES)
def test_each_experiment_sets_the_controls_and_runs(name, open_tab):
    hands, workload = open_tab(name), workloads.load(name)
    about, experiments = lessons(name)
    assert about and 3 <= len(experiments) <= 4
    known = {"cpu", "gpu", *(each.name for each in workload.implementations)}
    for lesson, button in zip(experiments, hands.tab.guide.buttons, strict=True):
        button.click()
        hands.seek(2)
        assert hands.error == "", lesson.question
        assert hands.frame.setup.values == lesson.setup(workload).values
        assert hands.tab.notice.question.text() == lesson.question
        assert lesson.sweep in (None, *workload.sweeps)
        figures = [field for _, field, _, _ in string.Formatter().parse(lesson.notice) if field]
        assert {figure.partition("[")[2].rstrip("]") for figure in figures} <= known


def test_a_lesson_shows_the_bars_that_it_quotes_and_keeps_its_figures(open_tab):
    hands = open_tab("tensor", timing=True)
    hands.tab.guide.buttons[3].click()
    hands.settle()
    hands.until(lambda: hands.tab.panel.schedule.idle)
    rows = hands.tab.panel.open_page("Bars").bars.rows
    pinned = next(row.timed for row in rows if row.using == "upload-pinned")
    text = hands.tab.notice.message.text()
    assert time_text(pinned.total_s) in text
    hands.type_into("copy_size", 4)
    hands.until(hands.tab.panel.measurements)
    hands.menu("Dark colours")
    assert hands.tab.notice.isVisible() and hands.tab.notice.message.text() == text
    hands.preset("random")
    assert not hands.tab.notice.isVisible()


def test_a_lesson_about_rivals_sweeps_their_computing(open_tab, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    hands = open_tab("ransac", timing=True)
    notice = "{compute[numpy]} {compute[numba-skip]}"
    hands.tab.begin_lesson(Lesson("?", notice, values={"trials": 10, "points": 77}, sweep="trials"))
    hands.settle()
    page = hands.tab.panel.open_page("Sweep")
    hands.until(lambda: page.plot.figure and len(page.plot.figure.curves) == 2)
    first = hands.tab.panel.notes.swept.sweep.points[0]
    assert {curve.name: curve.points[0][1] for curve in page.plot.figure.curves} == {
        each.using: each.compute_s for each in first.results
    }


def test_figures_come_from_the_best_full_precision_bar_of_a_side():
    def bar(using, seconds, **more):
        times = {"total_s": seconds, "compute_s": seconds / 2}
        return Measurement(using=using, device="gpu", precision="float32", **times, **more)

    bars = [bar("fast", 2e-3), bar("slow", 1.0), bar("rough", 1e-6, reduced=True)]
    lesson = Lesson("?", "{total[gpu]}, {compute[slow]}, {total[cpu]}")
    assert lesson.text(bars) == f"2 ms, 500 ms, {UNMEASURED}"
