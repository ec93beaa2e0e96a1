"""The timing rules, against a clock that only the job itself moves."""

import time

import pytest

from app.core.implementation import Cost, Implementation
from app.timing.measure import Subject, measure
from tests.timing import toy


@pytest.fixture
def timed(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def spend(seconds):
        now[0] += seconds

    def run(
        steps, *, each, fixed=0.0, compiling=0.0, late_compiling=0.0, skips_after=None, waking=0.0,
        delays=(),
    ):  # fmt: skip
        owed, delays = [late_compiling], iter(delays)

        class Job(toy.Squares):
            def reset(self):
                spend(1e-3)
                super().reset()

            def compute(self, first, count):
                paid = min(count, skips_after or count) + (count / 100 if skips_after else 0)
                spend(next(delays, 0) + (waking if count > 1 else 0))
                spend(fixed + each * paid + (owed.pop() if count > 1 and owed else 0))
                super().compute(first, count)

            def phases(self):
                return {"forward": lambda: spend(each / 4), "backward": lambda: spend(each / 2)}

        def prepare(problem):
            spend(compiling)
            return Job(problem)

        problem = toy.WORKLOAD.problem(toy.WORKLOAD.preset().with_values(size=steps))
        subject, started = Subject.of(toy.WORKLOAD, problem), now[0]
        cost = (lambda _: Cost(None, 1, 1)) if skips_after else None
        implementation = Implementation("x", "cpu", "", prepare, cost=cost)
        return measure(subject, implementation, 0.5), now[0] - started

    return run


def test_compiling_and_resets_are_no_part_of_the_time(timed):
    result, _ = timed(1000, each=1e-5, compiling=3, late_compiling=2)
    assert (result.total_s, result.compute_s) == pytest.approx((0.01, 0.01))
    assert result.compile_s == pytest.approx(5, abs=0.01)
    assert not result.estimated
    assert result.phases_s == pytest.approx({"forward": 2.5e-6, "backward": 5e-6})


@pytest.mark.parametrize("fixed", [0, 0.01, 0.3])
@pytest.mark.parametrize("each", [1e-4, 0.05])
def test_a_slow_job_is_estimated_from_a_part_and_its_fixed_cost_is_not_scaled(timed, each, fixed):
    result, spent = timed(1_000_000, each=each, fixed=fixed)
    assert result.estimated
    assert result.total_s == pytest.approx(fixed + 1_000_000 * each, rel=0.01)
    assert spent < 5 + 40 * fixed


def test_a_delay_in_an_early_call_is_not_taken_for_a_fixed_cost(timed):
    result, _ = timed(1000, each=0.04, delays=(0, 0.03))
    assert result.total_s == pytest.approx(40)


def test_a_job_that_skips_work_is_not_judged_by_its_dear_first_steps(timed):
    result, _ = timed(10_000, each=1e-3, skips_after=200)
    assert result.total_s == pytest.approx(0.3)


def test_the_cost_of_waking_threads_is_not_taken_for_the_cost_of_a_step(timed):
    result, _ = timed(20_000, each=2e-4, fixed=0.02, waking=0.045)
    assert result.total_s == pytest.approx(4.065, rel=0.5)
