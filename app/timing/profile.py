"""What an implementation does in a whole job: its arithmetic, its bytes and its launches."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from app.core.implementation import Implementation
from app.timing.clock import SHORT_SECONDS
from app.timing.findings import KernelUse
from app.timing.measure import Subject, Trial
from app.timing.wire import Profile
from gpu import runtime


def take(subject: Subject, implementation: Implementation[Any], budget: float) -> Profile:
    cost = subject.cost(implementation)
    unit = cost.unit or implementation.reduced or subject.workload.precision(subject.problem)
    profile = Profile(device=implementation.device, cost=cost, unit=unit)
    on_gpu = implementation.device == "gpu"
    if not on_gpu and cost.operations is not None:
        return profile

    with runtime.recording() as earlier:
        trial = Trial(subject, implementation, budget)
    scale = subject.steps / trial.count
    trial.job.reset()
    with runtime.recording() as launches:
        trial.compute()
    if cost.operations is None and (count := getattr(trial.job, "operations", None)):
        profile = profile.but(cost=replace(cost, operations=count() * scale))
    if not on_gpu:
        return profile

    # A job that replays a graph launched its kernels while it built it, and they are not counted.
    kernels = _uses(launches, scale) if launches else _uses(earlier, 0)
    return profile.but(kernels=kernels, busy_s=_busy_seconds(trial))


def _busy_seconds(trial: Trial) -> float | None:
    """From a few steps, queued ahead so that they leave no gaps. None if even one is long."""
    each = min(trial.synchronised(), trial.synchronised()) / trial.count
    if not (few := min(trial.count, int(SHORT_SECONDS / each))):
        return None
    work, sampler = partial(trial.job.compute, 0, few), replace(trial.sampler, budget=0)
    samples = sampler.device_seconds(work, trial.job.reset, few * each, capturable=False)
    return float(np.median(samples)) * trial.subject.steps / few


def _uses(launches: Sequence[runtime.Launch], scale: float) -> tuple[KernelUse, ...]:
    by_kernel: dict[str, list[runtime.Launch]] = {}
    for launch in launches:
        by_kernel.setdefault(launch.kernel, []).append(launch)
    uses = []
    for name, each in by_kernel.items():
        largest = max(each, key=lambda launch: math.prod(launch.grid))
        uses.append(
            KernelUse(
                kernel=name,
                launches=round(len(each) * scale) if len(each) > 1 or not scale else 1,
                grid=largest.grid,
                block=largest.block,
                registers=largest.registers,
                shared_bytes=largest.shared_bytes,
                occupancy=largest.occupancy,
            )
        )
    return tuple(uses)
