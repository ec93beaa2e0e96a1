import string

import pytest

from app import workloads
from app.core.lessons import UNMEASURED, Lesson, lessons
from app.core.measurement import Measurement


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


def test_figures_come_from_the_best_full_precision_bar_of_a_side():
    def bar(using, seconds, **more):
        times = {"total_s": seconds, "compute_s": seconds / 2}
        return Measurement(using=using, device="gpu", precision="float32", **times, **more)

    bars = [bar("fast", 2e-3), bar("slow", 1.0), bar("rough", 1e-6, reduced=True)]
    lesson = Lesson("?", "{total[gpu]}, {compute[slow]}, {total[cpu]}")
    assert lesson.text(bars) == f"2 ms, 500 ms, {UNMEASURED}"
