"""The sampling, the stop rule, and every implementation's agreement on all of a search."""

import math

import numpy as np
import pytest

from app.workloads.ransac import WORKLOAD, oracle, trials
from app.workloads.ransac.numpy_job import NumpyJob
from gpu.ransac.search import DROPPED
from tests.ransac.helpers import finished, preset_setup, table_setup

IMPLEMENTATIONS = [
    pytest.param(each.name, marks=[pytest.mark.gpu] * (each.device == "gpu"))
    for each in WORKLOAD.implementations
]
FIXED = {"points": 4001, "trials": 700, "early_stop": False, "degree": 2, "tolerance": 40}


def hard_cases():
    random = np.random.default_rng(1)
    x = random.uniform(0, 10, 4001)
    y = np.where(x % 1 < 0.4, random.uniform(0, 100, len(x)), x**2 + random.normal(0, 1, len(x)))
    fixed = FIXED | {"tolerance": 2}
    return {
        "classic": preset_setup("classic", points=4001, trials=700),
        "scattered": preset_setup(**FIXED, shuffle=True),
        "two curves": preset_setup("two-curves", **FIXED, sample=5),
        "weighted": preset_setup("growing-noise", **FIXED, weights="1/x2"),
        "degree 0": preset_setup(**FIXED | {"degree": 0}),
        "degree 10": preset_setup(**FIXED | {"degree": 10}, sample=50, outliers=3),
        "least squares": preset_setup(**FIXED | {"tolerance": math.inf}),
        "far x": table_setup(np.r_[x[3:], 1e3, -1e6, 1e9], np.r_[y[3:], 1e6, 1e12, 1], **fixed),
        "wild y": table_setup(x, np.r_[y[2:], 1e120, -3e38], **fixed),
        "tiny y": table_setup(x, y * 1e-60, **FIXED | {"tolerance": 2e-60}),
        "offset y": table_setup(x, y + 1e7, **fixed),
        "one x nearly": table_setup(np.r_[np.ones(3998), 2, 3, 4], y, **fixed),
    }


def counts_of(setup, using):
    problem = WORKLOAD.make_problem(setup)
    job = WORKLOAD.implementation(using).prepare(problem)
    job.upload()
    job.reset()
    job.compute(0, problem.search.trials)
    return job.download().copy()


@pytest.mark.parametrize("using", IMPLEMENTATIONS[1:])
def test_every_count_is_exact_or_could_not_have_won(using):
    for name, setup in hard_cases().items():
        exact, counts = counts_of(setup, "numpy"), counts_of(setup, using)
        kept = counts != DROPPED
        if name in ("far x", "wild y"):
            # Rounding decides whether a curve through a wild point holds even its own sample.
            search = WORKLOAD.make_problem(setup).search
            wild = (trials.samples(search, 0, len(counts)) >= len(search.x) - 3).any(axis=0)
            exact = np.where(wild & kept & (abs(counts - exact) <= 3), counts, exact)
        np.testing.assert_array_equal(counts[kept], exact[kept], name)
        np.testing.assert_array_equal(*np.maximum.accumulate([counts, exact], axis=1), name)
        if "skip" in using and name in ("classic", "scattered", "weighted"):
            assert kept.mean() < 0.6, name


@pytest.mark.parametrize("using", IMPLEMENTATIONS)
def test_points_closer_to_the_edge_than_float32_can_tell_are_counted_right(using):
    x = np.linspace(0, 1, 4000)
    y = 1000 * x + np.resize([0, 0, 0, 0, 1 - 1e-9, 1 + 1e-9, 1e-9 - 1, -1 - 1e-9], 4000)
    setup = table_setup(x, y, **FIXED | {"degree": 1, "tolerance": 1})
    problem = WORKLOAD.make_problem(setup)
    on_the_line = (trials.samples(problem.search, 0, 700) % 8 < 4).all(axis=0)
    counts = counts_of(setup, using)[on_the_line]
    assert set(counts.tolist()) - {DROPPED} == {3000}


@pytest.mark.parametrize("using", IMPLEMENTATIONS)
@pytest.mark.parametrize("batch", [7, 100_000])
def test_the_result_depends_on_neither_implementation_nor_batch(using, batch):
    setup = preset_setup(points=3500, outliers=65)
    wanted = finished(setup)
    run = WORKLOAD.run(WORKLOAD.make_problem(setup), WORKLOAD.implementation(using))
    while not run.finished:
        run.advance(min(batch, 1000))
    assert (run.step, run.progress.records) == (wanted.step, wanted.progress.records)
    np.testing.assert_array_equal(run.result.fit.curve, wanted.result.fit.curve)


def test_the_hash_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]  # seed 1234567
    assert [oracle.splitmix(1234567, position) for position in range(3)] == published
    seed, zero, count = np.uint64(1234567), np.zeros(1, np.uint64), np.uint64(2**32)
    picked = trials.pick(seed, zero, zero, np.arange(3, dtype=np.uint64), count)
    assert picked.tolist() == [each >> 32 for each in published]


def test_samples_start_with_distinct_x_even_when_nearly_all_are_equal():
    x = np.r_[np.zeros(500), 1, 2, 3]
    search = WORKLOAD.make_problem(table_setup(x, x, degree=3, sample=6, tolerance=1)).search
    chosen = trials.samples(search, 0, 20)
    assert (np.sort(x[chosen[:4]], axis=0).T == [0, 1, 2, 3]).all()
    assert chosen.T.tolist() == [oracle.sample_of(search, trial) for trial in range(20)]


@pytest.mark.parametrize(
    ("share", "sample", "needed"), [(0.5, 2, 25), (0.5, 4, 108), (0.7, 10, 242), (1, 64, 1)]
)
def test_the_trials_needed_follow_the_textbook_formula(share, sample, needed):
    assert trials.trials_needed(trials.clean_chance(share * 1e9, 10**9, 1, sample)) == needed


def test_the_stop_rule_copes_with_a_share_near_zero():
    assert trials.trials_needed(trials.clean_chance(0, 100, 2, 3)) == math.inf
    assert trials.trials_needed(1e-20) == pytest.approx(6.9078e20, rel=1e-4)
    assert trials.trials_needed(trials.clean_chance(3, 10**7, 2, 64)) == math.inf


def test_the_earliest_trial_wins_a_tie():
    setup = preset_setup("classic", trials=2000)
    counts = counts_of(setup, "numpy")
    assert np.count_nonzero(counts == 700) > 10
    assert finished(setup).progress.records[-1].trial == np.flatnonzero(counts == 700)[0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda counts: counts + 1,
        lambda counts: np.full_like(counts, DROPPED),
        lambda counts: np.where(counts == counts.max(), DROPPED, counts),
    ],
)
def test_the_oracle_catches_a_wrong_count_and_a_dropped_winner(spoil):
    class Spoilt(NumpyJob):
        def download(self):
            return spoil(super().download())

    problem = WORKLOAD.make_problem(preset_setup("classic", trials=200))
    assert WORKLOAD.oracle(problem)(NumpyJob(problem.search), 200).correct
    check = WORKLOAD.oracle(problem)(Spoilt(problem.search), 200)
    assert not check.correct
    assert "should be" in check.detail
