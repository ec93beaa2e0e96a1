"""Every implementation of every workload against its oracle."""

import pytest

from app import workloads
from gpu import runtime


def cases():
    for name in workloads.TITLES:
        workload = workloads.load(name)
        for implementation in workload.implementations:
            marks = [pytest.mark.gpu] if implementation.device == "gpu" else []
            yield pytest.param(
                workload, implementation, marks=marks, id=f"{name}-{implementation.name}"
            )


@pytest.mark.parametrize(("workload", "implementation"), list(cases()))
def test_it_agrees_with_the_oracle_on_awkward_sizes(workload, implementation):
    if implementation.source.endswith(".cu") and (
        reason := runtime.refusal(implementation.source.removeprefix("gpu/"))
    ):
        pytest.skip(reason)
    accepted = 0
    for values in workload.awkward:
        problem = workload.problem(workload.checked(workload.preset().with_values(**values)))
        if implementation.refusal(problem):
            continue
        job = implementation.prepare(problem)
        job.upload()
        check = workload.oracle(problem)(job, workload.steps(problem))
        assert check.correct, f"{values}: {check.detail}"
        accepted += 1
    assert accepted, "it refused every awkward size"
