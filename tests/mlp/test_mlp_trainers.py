"""Every trainer against the oracle, and the oracle against finite differences."""

from dataclasses import replace

import numpy as np
import pytest

from app.workloads.mlp import WORKLOAD
from app.workloads.mlp.oracle import exact_step
from app.workloads.mlp.plain import PlainTrainer
from gpu import runtime
from gpu.mlp.resident import layout_for
from tests.jobs import prepared

ADAM = {"optimiser": "adam", "biases": True, "weight_scale": None, "learning_rate": 0.003}
ACTIVATIONS = "sigmoid", "tanh", "relu"
EVERY = [
    pytest.param(each, id=each.name, marks=[pytest.mark.gpu] * (each.device == "gpu"))
    for each in WORKLOAD.implementations
]
EXACT = [each for each in EVERY if not each.values[0].reduced]


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_oracle_agrees_with_finite_differences(example, activation):
    sizes = {"inputs": 5, "hidden": 3, "batch": 7, "rows": 20}
    task = WORKLOAD.problem(example(**sizes, activation=activation, biases=True)).task
    weights = task.start[0].astype(float)
    slopes = [
        (exact_step(task, weights + nudge, 2).loss - exact_step(task, weights - nudge, 2).loss)
        / 2e-6
        for nudge in 1e-6 * np.eye(task.size)
    ]
    assert exact_step(task, weights, 2).gradient == pytest.approx(slopes, abs=1e-7)


@pytest.mark.parametrize("implementation", EVERY)
@pytest.mark.parametrize(
    "values",
    [
        {"inputs": 1031, "hidden": 257, "batch": 515, "learning_rate": 0.001},
        {"inputs": 128, "hidden": 32, "batch": 16_384},
        {"inputs": 4096, "hidden": 1024, "batch": 3, **ADAM},
        {"inputs": 141, "hidden": 29, "batch": 71, "activation": "tanh", **ADAM},
    ],
    ids=lambda values: "{inputs}-{hidden}-at-{batch}".format(**values),
)
def test_gradients_match_the_oracle_at_large_sizes(example, implementation, values):
    problem = WORKLOAD.problem(example(rows=300, **values))
    check = WORKLOAD.oracle(problem)(prepared(implementation, problem), 2)
    assert check.correct, check.detail


@pytest.mark.parametrize("implementation", EXACT[1:])
@pytest.mark.parametrize(
    "values",
    [
        {},
        {"batch": 256},
        *({"inputs": 13, "hidden": 50, "batch": 32, "activation": a, **ADAM} for a in ACTIVATIONS),
    ],
    ids=["classic", "batch-256", *ACTIVATIONS],
)
def test_weights_agree_after_100_steps(example, implementation, values):
    problem = WORKLOAD.problem(example(rows=500, **values))
    plain, job = PlainTrainer(problem.task), prepared(implementation, problem)
    plain.compute(0, 100)
    job.compute(0, 100)
    done = job.download()
    assert np.abs(plain.state[0] - problem.task.start[0]).max() > 0.05
    assert np.abs(done.state[0] - plain.state[0]).max() < 1e-4
    assert done.losses[:100] == pytest.approx(plain.losses[:100], rel=1e-3)


@pytest.mark.parametrize("implementation", EVERY)
@pytest.mark.parametrize("batch", [5, 300])
def test_grouping_the_steps_changes_no_bit(example, implementation, batch):
    job = prepared(implementation, WORKLOAD.problem(example(rows=200, batch=batch, **ADAM)))
    job.compute(0, 70)
    together = job.download().state.copy()
    job.reset()
    for first, count in (0, 1), (1, 34), (35, 2), (37, 33):
        job.compute(first, count)
        job.restore(job.download().state.copy())
    assert np.array_equal(job.download().state, together)


@pytest.mark.parametrize("implementation", EXACT)
@pytest.mark.parametrize("scale", [1e-9, 0.1])
def test_the_gradient_is_as_good_as_float32s_at_any_scale(example, implementation, scale):
    sizes = {"rows": 500, "inputs": 250, "hidden": 30, "batch": 400}
    problem = WORKLOAD.problem(example(**sizes, activation="tanh", weight_scale=scale))
    exact = exact_step(problem.task, problem.task.start[0], 0).gradient[:-1]
    job = prepared(implementation, problem)
    job.compute(0, 1)
    # TF32 or float16 alone would be near 3e-4.
    assert np.linalg.norm(job.download().gradient[:-1] - exact) < 2e-6 * np.linalg.norm(exact)


def test_the_cpu_needs_no_thread_for_each_part_of_a_batch(example, monkeypatch):
    monkeypatch.setattr("app.workloads.mlp.compiled.cores", lambda: 37)
    problem = WORKLOAD.problem(example(rows=300, inputs=299, hidden=70, batch=2500, **ADAM))
    check = WORKLOAD.oracle(problem)(WORKLOAD.implementation("compiled").prepare(problem), 4)
    assert check.correct, check.detail


class ForgetsARow(PlainTrainer):
    def __init__(self, task):
        super().__init__(replace(task, batch=task.batch - 1))


class Overshoots(PlainTrainer):
    def _rate_at(self, step):
        return 1.01 * super()._rate_at(step)


class RepeatsItsFirstBatch(PlainTrainer):
    def compute(self, first, count):
        for _ in range(count):
            super().compute(first, 1)


class GivesNan(PlainTrainer):
    def download(self):
        self.gradient[7] = np.nan
        return super().download()


@pytest.mark.parametrize(
    ("faulty", "named"),
    [
        (ForgetsARow, "the loss"),
        (Overshoots, "the change"),
        (RepeatsItsFirstBatch, "in one call"),
        (GivesNan, "gradient[7] is nan"),
    ],
)
def test_the_oracle_names_what_a_faulty_trainer_gets_wrong(example, faulty, named):
    problem = WORKLOAD.problem(example(rows=100))
    check = WORKLOAD.oracle(problem)(faulty(problem.task), 5)
    assert not check.correct
    assert named in check.detail


@pytest.mark.parametrize("implementation", EVERY)
def test_a_right_trainer_passes_on_a_run_that_diverges(example, implementation):
    problem = WORKLOAD.problem(example("diverging", rows=100, learning_rate=5))
    check = WORKLOAD.oracle(problem)(prepared(implementation, problem), 100)
    assert check.correct, check.detail


@pytest.mark.parametrize(
    ("multiprocessors", "shared"), [(132, 232_448), (20, 101_376), (8, 101_376)]
)
def test_a_layout_covers_its_network_and_fits_the_card(example, multiprocessors, shared):
    card = runtime.Device("card", 86, multiprocessors, 0, 0, shared, shared, 1536, 1e9, "13.0")
    for inputs, hidden, batch in (
        (1, 1, 1),
        (13, 50, 32),
        (128, 32, 4096),
        (500, 9, 99),
        (20, 256, 64),
    ):
        values = {"inputs": inputs, "hidden": hidden, "batch": batch, "rows": 10, **ADAM}
        layout = layout_for(WORKLOAD.problem(example(**values)).task, card)
        assert layout.unit_tiles * layout.slices <= layout.warps
        assert 16 * layout.unit_tiles >= hidden and 8 * layout.slices * layout.tiles > inputs
        assert layout.team <= multiprocessors and layout.shared_bytes <= shared


@pytest.mark.gpu
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_table_lands_on_a_resident_kernel(example, activation):
    problem = WORKLOAD.problem(example("tabular", activation=activation))
    assert WORKLOAD.choose(problem).name.startswith("resident")
