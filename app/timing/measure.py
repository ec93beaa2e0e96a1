"""Verify, then time: one implementation on one problem."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.core import host
from app.core.check import Check, Oracle
from app.core.errors import UserError, explain
from app.core.implementation import Cost, Implementation, Job
from app.core.measurement import Measurement
from app.core.packing import Array
from app.core.workload import AnyWorkload
from app.timing.clock import FEWEST_REPEATS, SHORT_SECONDS, Sampler, Work, nothing, wall_seconds
from app.timing.request import Case
from gpu import pipeline, runtime, tensor
from gpu.errors import GpuError

BUDGET_SECONDS = 0.5  # for the repeats of one implementation
SKIPPING_SECONDS = 0.5  # the least of a job that skips work from which the rest is estimated
NOISE_SECONDS = 0.05  # more than waking threads, or a turn of the scheduler, can add
REREAD_SECONDS = 0.2  # the longest step that is worth timing three times
NOT_HERE = "not measured here"  # the machine's description gives the cause, once


@dataclass(frozen=True)
class Subject:
    """A problem with its oracle, shared by all the implementations that are measured on it."""

    workload: AnyWorkload
    problem: Any
    oracle: Oracle
    checkpoint: Work = nothing  # called often, and never inside a timing; it may raise to stop

    @classmethod
    def of(cls, workload: AnyWorkload, problem: Any, checkpoint: Work = nothing) -> "Subject":
        return cls(workload, problem, workload.oracle(problem), checkpoint)

    @property
    def steps(self) -> int:
        return self.workload.steps(self.problem)

    def cost(self, implementation: Implementation[Any]) -> Cost:
        return (implementation.cost or self.workload.cost)(self.problem)


def untimed(subject: Subject, implementation: Implementation[Any]) -> Measurement:
    """The implementation's row with no figures yet. It is skipped if it cannot run."""
    absent = implementation.device == "gpu" and not runtime.available()
    return Measurement(
        using=implementation.name,
        device=implementation.device,
        precision=implementation.reduced or subject.workload.precision(subject.problem),
        reduced=implementation.reduced is not None,
        skipped=NOT_HERE if absent else implementation.refusal(subject.problem),
    )


def measure(
    subject: Subject,
    implementation: Implementation[Any],
    budget: float = BUDGET_SECONDS,
    case: Case = "call",
) -> Measurement:
    """A refusal, a failure or a wrong result gives a measurement that says so, with no times."""
    row = untimed(subject, implementation)
    if row.skipped:
        return row
    try:
        with runtime.guarded():
            return row.but(**_figures(subject, implementation, budget, case))
    except (UserError, GpuError, MemoryError) as error:
        return row.but(skipped=explain(error))


def wrong(check: Check) -> dict[str, Any]:
    return {"correct": False, "error": check.error, "detail": check.detail}


class Trial:
    """A prepared and warm job, and how many of its steps the budget can pay for."""

    def __init__(
        self, subject: Subject, implementation: Implementation[Any], budget: float
    ) -> None:
        self.subject, self.implementation = subject, implementation
        self.on_gpu = implementation.device == "gpu"
        self.wait = runtime.synchronize if self.on_gpu else nothing
        self.sampler = Sampler(budget, subject.checkpoint)
        self.count = 1

        started = time.perf_counter()
        self.job: Job = implementation.prepare(subject.problem)
        self.call()
        first = time.perf_counter() - started
        subject.checkpoint()
        second = self.call()
        self.one_off = max(first - sum(second), 0.0)
        self._one_step = second[1]
        self._grow(budget / FEWEST_REPEATS)

    def compute(self) -> None:
        self.job.compute(0, self.count)

    def call(self) -> tuple[float, float, float]:
        """The wall clock of one real call: its upload, compute and download."""
        upload = wall_seconds(self.job.upload, self.wait)
        return upload, self.synchronised(), wall_seconds(self.job.download, self.wait)

    def unbroken_call(self) -> float:
        """With no waits between its parts, which would show in a short one."""
        self.job.reset()
        self.wait()
        return wall_seconds(self.job.upload, self.compute, self.job.download, self.wait)

    def synchronised(self) -> float:
        """The wall clock of computing alone."""
        self.job.reset()
        self.wait()
        return wall_seconds(self.compute, self.wait)

    def remainder(self, seconds: float) -> float:
        """What the steps left out would add to a compute of `seconds`.

        The cost of a first step, such as sorting, is paid once, and is not scaled up.
        """
        each = max(seconds - self._one_step, seconds / 2) / max(self.count - 1, 1)
        return (self.subject.steps - self.count) * each

    def _grow(self, limit: float) -> None:
        """Raise `count` to all the steps, or to enough of them to tell what the rest would take."""
        steps, seconds, before = self.subject.steps, self._one_step, self._one_step
        enough = max(limit, 2 * self._one_step)
        skips = self.subject.cost(self.implementation).operations is None
        while self.count < steps:
            added = seconds - self._one_step
            # Skipping pays off only after a while, so its first steps say little of the rest.
            typical = not skips or self.count >= steps / 4 or added > SKIPPING_SECONDS
            # The time must be seen to follow the steps, or noise in a fixed cost is scaled up.
            rising = seconds > 1.4 * before and (self.count >= 16 or added > NOISE_SECONDS)
            too_slow = self.remainder(seconds) > 2 * (limit + enough)
            if typical and rising and too_slow and added > enough / 2:
                self._reread_one_step()
                return
            aim = enough if typical else 2 * SKIPPING_SECONDS
            growth = min(16.0, max(2.0, aim / max(added, seconds / 4, 1e-9)))
            self.count = min(steps, int(self.count * growth))
            self.subject.checkpoint()
            before, seconds = seconds, self.synchronised()
            if seconds > enough / 2 and self.count < steps:
                # More steps may take another path, whose compiling must not end the search.
                again = self.synchronised()
                self.one_off += max(seconds - again, 0.0)
                seconds = min(seconds, again)

    def _reread_one_step(self) -> None:
        """A delay in its one reading would pass for a fixed cost, and shorten the estimate."""
        if self._one_step > REREAD_SECONDS:
            return
        count, self.count = self.count, 1
        self._one_step = sorted((self._one_step, self.synchronised(), self.synchronised()))[1]
        self.count = count


def _figures(
    subject: Subject, implementation: Implementation[Any], budget: float, case: Case
) -> dict[str, Any]:
    if not subject.workload.race:
        case = "resident"  # any transfer is the job itself
    elif implementation.device == "cpu":
        case = "call"
    with tensor.pinning() if case == "stream" else nullcontext():
        trial = Trial(subject, implementation, budget)
    subject.checkpoint()
    check = subject.oracle(trial.job, trial.count)
    if not check.correct:
        return wrong(check)

    if case == "resident":
        calls = trial.sampler.repeat(lambda: (0.0, trial.synchronised(), 0.0))
    else:
        calls = trial.sampler.repeat(trial.call, 0.3 if case == "stream" else 1.0)
    upload, wall, download = np.median(calls, axis=0).tolist()
    totals = calls.sum(axis=1)
    if case == "stream":
        totals = _streamed(trial)
    elif case == "call" and trial.on_gpu and np.median(totals) < SHORT_SECONDS:
        totals = trial.sampler.repeat(trial.unbroken_call, 0.3)
    computes, remainder = calls[:, 1], trial.remainder(wall)
    if trial.on_gpu:
        computes = trial.sampler.device_seconds(
            trial.compute, trial.job.reset, wall + remainder, implementation.capturable
        )

    total = np.percentile(totals + remainder * totals / np.median(totals), (25, 50, 75)).tolist()
    compute = np.percentile(computes * (1 + remainder / wall), (25, 50, 75)).tolist()
    return {
        "correct": True,
        "error": check.error,
        "total_s": total[1],
        "total_quartiles_s": (total[0], total[2]),
        "compute_s": compute[1],
        "compute_quartiles_s": (compute[0], compute[2]),
        "upload_s": upload if trial.on_gpu else 0.0,
        "download_s": download if trial.on_gpu else 0.0,
        "compile_s": trial.one_off,
        "phases_s": _phases(trial),
        "estimated": trial.count < subject.steps,
    }


def _streamed(trial: Trial) -> Array:
    """Samples of the time per item, once a pipeline of such jobs is full."""
    moved = trial.subject.cost(trial.implementation).transfer_bytes
    host.require_memory(pipeline.DEPTH * moved, "A stream of these inputs")
    with tensor.pinning():
        prepare = partial(trial.implementation.prepare, trial.subject.problem)
        jobs = [trial.job, *(prepare() for _ in range(pipeline.DEPTH - 1))]

    def stages(job: Job) -> pipeline.Stages:
        def compute() -> None:
            job.reset()
            job.compute(0, trial.count)

        return job.upload, compute, job.download

    with pipeline.flowing([stages(job) for job in jobs]) as turn:
        return trial.sampler.repeat(lambda: wall_seconds(turn) / len(jobs), 0.7)


def _phases(trial: Trial) -> dict[str, float]:
    """The parts of one step, where the job can run them apart."""
    phases: dict[str, Callable[[], None]] = getattr(trial.job, "phases", dict)()
    seconds = {}
    trial.job.reset()
    for name, work in phases.items():
        samples = trial.sampler.repeat(partial(wall_seconds, work, trial.wait), 0.03)
        if trial.on_gpu:
            wall, capturable = float(np.median(samples)), trial.implementation.capturable
            samples = Sampler(0).device_seconds(work, nothing, wall, capturable)
        seconds[name] = float(np.median(samples))
    return seconds
