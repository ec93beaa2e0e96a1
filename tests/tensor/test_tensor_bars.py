"""The timed copies, their oracle and their verdict."""

import numpy as np
import pytest

from app.workloads.tensor import WORKLOAD
from app.workloads.tensor.copies import CopyJob
from app.workloads.tensor.verdict import Knee, find_knee, sentence


def problem_of(size):
    return WORKLOAD.problem(WORKLOAD.preset().with_values(copy_size=size))


@pytest.mark.parametrize(("size", "elements"), [(None, 120), (4, 1), (5, 2), (10**9, 250_000_000)])
def test_the_copy_size_is_the_tensors_unless_it_is_set(size, elements):
    assert problem_of(size).copied == elements


@pytest.mark.parametrize(
    "implementation",
    [
        pytest.param(each, id=each.name, marks=[pytest.mark.gpu] * (each.device == "gpu"))
        for each in WORKLOAD.implementations
    ],
)
def test_nothing_arrives_before_the_copy_is_made(implementation):
    problem = problem_of(2**21 + 4)
    job, judge = implementation.prepare(problem), WORKLOAD.oracle(problem)
    assert not judge(CopyJob(lambda: None, job.arrived), 1).correct
    assert judge(job, 1).correct


def test_the_oracle_names_the_last_element_of_a_large_copy():
    problem = problem_of(4_000_000)
    job = WORKLOAD.implementation("host-copy").prepare(problem)
    short = CopyJob(job.copy, lambda: np.append(job.arrived()[:-1], 0))
    assert WORKLOAD.oracle(problem)(short, 1).detail.startswith("target[999999] is 0,")


@pytest.mark.parametrize(("delay", "bandwidth"), [(1e-5, 1e10), (3e-7, 1e9), (8e-6, 3e12 / 2)])
def test_the_knee_of_a_straight_line_is_its_delay_times_its_bandwidth(delay, bandwidth):
    knee = find_knee(lambda size: delay + size / bandwidth)
    assert knee.size == pytest.approx(delay * bandwidth, rel=0.03)


def test_one_slow_reading_does_not_move_the_knee():
    knee = find_knee(lambda size: 1.0 if size == 4096 else 1e-5 + size / 5e10)
    assert knee.size == pytest.approx(500_000, rel=0.01)


def test_there_is_no_knee_without_times():
    assert find_knee(lambda size: None) is None
    assert find_knee(lambda size: 1.0) is None


def test_the_verdict_says_on_which_side_a_size_lies():
    knee = Knee(1e-5, 98_765)
    assert sentence("an upload", knee, 480).startswith("Below about 99 kB, the delay of 10 µs")
    assert sentence("an upload", knee, 480).endswith("mostly delay.")
    assert sentence("an upload", knee, 10**6).endswith("mostly bandwidth.")


def test_bench_gives_every_bar_and_the_verdict(kernelscope):
    report = kernelscope("bench", "tensor", "--copy-size", "4000", "--json").json
    assert "Below about" in report["verdict"]
    results = {each["using"]: each for each in report["results"]}
    assert list(results) == [each.name for each in WORKLOAD.implementations]
    assert all(each["correct"] or each["skipped"] for each in results.values())
    assert results["host-copy"]["total_s"] > 0
