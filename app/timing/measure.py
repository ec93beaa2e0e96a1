"""Verify, then time. Every time that a user sees is read here."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.core.check import Oracle
from app.core.errors import UserError, explain
from app.core.implementation import Implementation, Job
from app.core.measurement import Measurement
from app.core.workload import AnyWorkload
from gpu import runtime
from gpu.errors import GpuError

BUDGET_SECONDS = 0.5  # for the repeats of one implementation
FEWEST_REPEATS, MOST_REPEATS = 5, 25
SHORT_SECONDS = 2e-3  # under this, Python's launches would show in the device's time
HOLD_SECONDS = 2e-4


@dataclass(frozen=True)
class Subject:
    """A problem with its oracle, shared by all the implementations that are measured on it."""

    workload: AnyWorkload
    problem: Any
    oracle: Oracle

    @classmethod
    def of(cls, workload: AnyWorkload, problem: Any) -> "Subject":
        return cls(workload, problem, workload.oracle(problem))


def measure(
    subject: Subject, implementation: Implementation[Any], budget: float = BUDGET_SECONDS
) -> Measurement:
    """A refusal or a failure gives a measurement that says so, and has no times."""
    blank = Measurement(
        using=implementation.name,
        device=implementation.device,
        precision=implementation.reduced or subject.workload.precision(subject.problem),
        reduced=implementation.reduced is not None,
    )
    if reason := implementation.refusal(subject.problem):
        return blank.but(skipped=reason)
    try:
        with runtime.guarded():
            return blank.but(**_figures(subject, implementation, budget))
    except (UserError, GpuError, MemoryError) as error:
        return blank.but(skipped=explain(error))


def wall_seconds(*works: Callable[[], object]) -> float:
    started = time.perf_counter()
    for work in works:
        work()
    return time.perf_counter() - started


def _figures(
    subject: Subject, implementation: Implementation[Any], budget: float
) -> dict[str, Any]:
    on_gpu = implementation.device == "gpu"
    wait = runtime.synchronize if on_gpu else lambda: None
    steps = subject.workload.steps(subject.problem)

    started = time.perf_counter()
    job = implementation.prepare(subject.problem)
    _call(job, 1, wait)
    one_off = time.perf_counter() - started
    least = _call(job, 1, wait)
    count = _affordable_steps(job, steps, least[1], budget / FEWEST_REPEATS, wait)

    check = subject.oracle(job, count)
    if not check.correct:
        return {"correct": False, "error": check.error, "detail": check.detail}

    calls = np.array(_repeat(lambda: _call(job, count, wait), budget))
    computes = calls[:, 1]
    if on_gpu:
        computes = _device_seconds(job, count, float(np.median(computes)), implementation, budget)
    # The cost of a first step, such as sorting, is paid once, and is not scaled up.
    share = (steps - count) / max(count - 1, 1)
    rest = share * np.maximum(calls[:, 1] - least[1] * (count > 1), calls[:, 1] / 2)
    growth = 1 + float(np.median(rest / calls[:, 1]))
    total = np.percentile(calls.sum(axis=1) + rest, (25, 50, 75)).tolist()
    compute = np.percentile(computes * growth, (25, 50, 75)).tolist()
    return {
        "correct": True,
        "error": check.error,
        "total_s": total[1],
        "total_quartiles_s": (total[0], total[2]),
        "compute_s": compute[1],
        "compute_quartiles_s": (compute[0], compute[2]),
        "upload_s": float(np.median(calls[:, 0])) if on_gpu else 0.0,
        "download_s": float(np.median(calls[:, 2])) if on_gpu else 0.0,
        "compile_s": max(one_off - sum(least), 0.0),
        "estimated": count < steps,
    }


def _call(job: Job, count: int, wait: Callable[[], None]) -> tuple[float, float, float]:
    """The wall clock of one real call: its upload, compute and download."""

    def synchronised(work: Callable[[], object]) -> float:
        return wall_seconds(work, wait)

    upload = synchronised(job.upload)
    synchronised(job.reset)
    return upload, synchronised(lambda: job.compute(0, count)), synchronised(job.download)


def _affordable_steps(
    job: Job, steps: int, first_seconds: float, limit: float, wait: Callable[[], None]
) -> int:
    """All the steps, or else about as many as take `limit` more than the first one does."""
    count, seconds = 1, first_seconds
    while count < steps:
        added = seconds - first_seconds
        if added > limit / 2 and seconds * steps / count > 3 * limit + first_seconds:
            break
        growth = 16 if added <= 0 else min(16.0, max(2.0, limit / added))
        count = min(steps, int(count * growth))
        job.reset()
        seconds = wall_seconds(partial(job.compute, 0, count), wait)
    return count


def _repeat(sample: Callable[[], Any], budget: float) -> list[Any]:
    samples: list[Any] = []
    deadline = time.perf_counter() + budget
    while len(samples) < FEWEST_REPEATS or (
        len(samples) < MOST_REPEATS and time.perf_counter() < deadline
    ):
        samples.append(sample())
    return samples


def _device_seconds(
    job: Job, count: int, wall: float, implementation: Implementation[Any], budget: float
) -> np.ndarray[Any, Any]:
    """Samples of the device's own time for `compute`, by CUDA events."""

    def once() -> float:
        job.reset()
        return runtime.event_seconds(lambda: job.compute(0, count), HOLD_SECONDS)

    if wall > SHORT_SECONDS:
        return np.array(_repeat(once, budget / 2))

    repeats = max(1, min(20, int(SHORT_SECONDS / wall)))

    def cycles() -> None:
        for _ in range(repeats):
            job.reset()
            job.compute(0, count)

    def resets() -> None:
        for _ in range(repeats):
            job.reset()

    def samples(work: Callable[[], None]) -> np.ndarray[Any, Any]:
        if implementation.capturable:
            graph = runtime.capture(work)
            work, hold = graph.launch, HOLD_SECONDS
        else:
            hold = HOLD_SECONDS + 1.5 * wall_seconds(work)
        work()
        return np.array(_repeat(lambda: runtime.event_seconds(work, hold), budget / 4)) / repeats

    # Each repeat needs its reset, which is no part of the job. What resets take alone comes off,
    # less what the events themselves take.
    whole = samples(cycles)
    alone = float(np.median(samples(resets)) - np.median(samples(lambda: None)))
    return whole - min(max(alone, 0.0), 0.9 * float(whole.min()))
