"""Our side of a row, verified and timed by the same code as the bars."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from app import workloads
from app.core.data import Numbers, Origin
from app.core.implementation import Implementation
from app.core.measurement import Measurement
from app.core.setup import Setup
from app.timing.measure import Subject, measure
from benchmarks.peers.rows import Row
from benchmarks.peers.work import Layer
from gpu import runtime

BUDGET_SECONDS = {"gpu": 0.15, "cpu": 0.8}
TRIED = {"gpu": 4, "cpu": 2}  # from the fast end of the list, besides the default


def setup_of(row: Row) -> Setup:
    workload = workloads.load(row.tab)
    if row.preset:
        return workload.checked(workload.preset(row.preset).with_values(**dict(row.values)))
    layer, random = row.work, np.random.default_rng(0)
    assert isinstance(layer, Layer)
    inputs = {
        slot.name: Numbers(origin=Origin(name=slot.name), values=random.random(shape, np.float32))
        for slot, shape in zip(workload.slots, (layer.input, layer.weights), strict=False)
    }
    values = {"stride": layer.stride, "padding": layer.padding, "groups": layer.groups}
    return workload.checked(Setup(workload=row.tab, values=values, inputs=inputs))


def _candidates(row: Row, subject: Subject) -> list[Implementation[Any]]:
    workload, problem = subject.workload, subject.problem
    default = workload.preferred(problem, row.device)
    able = [
        each
        for each in workload.implementations
        if each.device == row.device and not each.reduced and not each.refusal(problem)
    ]
    if row.plain_kernels:
        own = [each for each in able if each.source.endswith(".cu")]
        return [each for each in own if not (each.cost and each.cost(problem).unit)][-2:]
    fast_end = able[-TRIED[row.device] :] if row.preset else []  # a random shape tests the default
    return [each for each in able if each in (default, *fast_end) or each.name == row.accuracy_of]


def prepared(row: Row) -> Callable[[], list[Measurement]]:
    """Make the problem and compile, and give back what measures."""
    workload = workloads.load(row.tab)
    subject = Subject.of(workload, workload.problem(setup_of(row)))
    candidates = _candidates(row, subject)
    for each in candidates:
        job = each.prepare(subject.problem)
        job.upload()
        job.reset()
        job.compute(0, 1)
        job.download()

    def measured() -> list[Measurement]:
        results = [
            measure(subject, each, BUDGET_SECONDS[row.device], "resident") for each in candidates
        ]
        runtime.release_memory()
        allowed = min(
            (2 * r.error for r in results if r.using == row.accuracy_of), default=math.inf
        )
        rough = {"correct": False, "detail": f"Its error is over twice {row.accuracy_of}'s."}
        return [r.but(**rough) if r.correct and r.error > allowed else r for r in results]

    return measured
