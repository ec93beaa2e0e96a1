"""A run: replay, a dragged rate, early stopping, and what it says is wrong."""

import numpy as np
import pytest

from app.core.run import Driver, Viewport
from app.core.setup import SET, Action
from app.workloads.mlp import WORKLOAD, timeline
from app.workloads.mlp.snapshot import Focus
from app.workloads.mlp.terms import Cell

SMALL = {"inputs": 6, "hidden": 5, "rows": 200, "steps": 900}
USING = ["compiled", pytest.param(None, id="gpu", marks=pytest.mark.gpu)]


def started(setup, using="compiled"):
    return WORKLOAD.start(setup, using)[0].run


def weights_at(run, step):
    return run.snapshot(step, Viewport()).layers.w1.numbers


@pytest.mark.parametrize("using", USING)
def test_scrubbing_back_shows_what_was_there_though_the_rate_was_dragged(
    example, using, monkeypatch
):
    monkeypatch.setattr(timeline, "MOST_CHECKPOINTS", 4)
    run, seen = started(example("tabular", **SMALL), using), {}
    for step, rate in (13, 0.1), (200, 0.001), (555, 0.02), (800, 0.0):
        run.advance(step - run.step)
        seen[step] = weights_at(run, step)
        run.apply(Action(kind=SET, values={"learning_rate": rate}))
    run.advance(50)
    assert np.array_equal(weights_at(run, 850), seen[800])
    for step in 555, 13, 800, 200:
        assert np.array_equal(weights_at(run, step), seen[step])
    assert not np.array_equal(seen[200], seen[555])
    assert len(run._timeline._checkpoints) <= 4


@pytest.mark.parametrize("using", USING)
@pytest.mark.parametrize(("preset", "rate"), [("tabular", 0.01), ("diverging", 1)])
def test_neither_pace_nor_looking_changes_the_result(example, finished, using, preset, rate):
    setup = example(preset, inputs=6, hidden=40, rows=100, learning_rate=rate)
    whole, run = finished(setup, using), started(setup, using)
    while not run.finished:
        run.advance(1 + run.step // 3)
        run.snapshot(run.step // 2, Viewport())
    assert (run.step, run.diverged_at) == (whole.step, whole.diverged_at)
    assert np.array_equal(run.kept[1], whole.kept[1])


def test_a_logged_drag_replays(example, finished):
    setup = example(**SMALL)
    drag = Action(kind=SET, values={"learning_rate": 0.005}, step=300)
    run = started(setup)
    run.advance(300)
    run.apply(drag)
    Driver(run).finish()
    assert np.array_equal(finished(setup.with_action(drag)).kept[1], run.kept[1])
    assert not np.array_equal(finished(setup).kept[1], run.kept[1])


@pytest.mark.parametrize("using", USING)
@pytest.mark.parametrize("activation", ["sigmoid", "relu"])
def test_divergence_stops_at_the_last_finite_state(example, finished, using, activation):
    run = finished(example("diverging", activation=activation, learning_rate=2), using)
    job = WORKLOAD.choose(run.problem, using).prepare(run.problem)
    job.upload()
    job.reset()
    job.compute(0, run.step)
    assert np.array_equal(job.download().state, run.kept[1]) and np.isfinite(run.kept[1]).all()
    job.compute(run.step, 2)
    after = job.download()
    assert np.isfinite(after.losses[: run.step + 1]).all()
    assert not np.isfinite(after.losses[run.step + 1])
    assert f"diverged at step {run.step + 1}" in run.snapshot(run.step, Viewport()).finding.text


@pytest.mark.parametrize(
    ("preset", "fault"),
    [("diverging", "diverged"), ("saturated",) * 2, ("dead",) * 2, ("overfitting",) * 2],
)
def test_each_failure_has_a_preset_that_is_named_for_it(example, finished, preset, fault):
    for seed in range(3):
        run = finished(example(preset, seed=seed))
        assert run.finding(run.step).fault == fault


@pytest.mark.parametrize("preset", ["classic", "curve", "surface", "tabular"])
def test_the_other_presets_learn(example, finished, preset):
    run = finished(example(preset))
    assert run.test_r2 > 0.8
    assert run.finding(run.step).fault is None


def test_the_wide_preset_learns_from_its_first_steps(example):
    run = started(example("wide", rows=4096, batch=256))
    run.advance(16)
    losses = run.snapshot(16, Viewport()).curves.test
    assert losses[-1] < 0.9 * losses[0]


def test_weights_of_zero_leave_tanh_units_stalled(example, finished):
    run = finished(example(**SMALL | {"steps": 1000}, activation="tanh", weight_scale=0))
    assert "weight scale" in run.finding(run.step).text


@pytest.mark.parametrize("batch", [1, 64, 2048])
def test_one_rate_is_stable_at_every_batch_size(example, finished, batch):
    run = finished(example(batch=batch, steps=300))
    losses = run.snapshot(run.step, Viewport()).curves.training
    assert run.diverged_at is None and losses[-1] < losses[0]


def test_early_stopping_keeps_weights_from_before_the_overfitting(example, finished):
    stopped = finished(example("overfitting", early_stopping=True))
    assert stopped.step == stopped.kept[0] + stopped.problem.patience < 20_000
    assert stopped.test_r2 > finished(example("overfitting")).test_r2 + 0.05
    assert stopped.snapshot(stopped.step, Viewport()).step == stopped.kept[0]


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize("cell", [Cell(2, 1), Cell(6, 4), Cell(None, 3)])
def test_a_cells_terms_add_up_to_its_gradient_and_its_finite_difference(example, activation, cell):
    run = started(example("tabular", **SMALL, activation=activation))
    run.advance(40)
    seen = run.snapshot(17, Viewport(focus=Focus(cell=cell)))
    heatmap = seen.layers.w2_gradient if cell.input is None else seen.layers.w1_gradient
    assert len(seen.terms.terms) == 32 and abs(seen.terms.total) > 1e-3
    assert seen.terms.terms.sum() == pytest.approx(seen.terms.finite_difference, rel=1e-5)
    assert seen.terms.total == pytest.approx(heatmap.numbers[cell.input or 0, cell.unit], rel=1e-3)
    assert run.snapshot(17, Viewport(focus=Focus(cell=Cell(0, 5)))).terms is None
