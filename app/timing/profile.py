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
    return profile.but(kernels=kernels, starved=_starved(trial))


def _starved(trial: Trial) -> float:
    """Compares a long job with a few of its steps, queued ahead so that they leave no gaps."""
    sampler = replace(trial.sampler, budget=0)
    wall = min(trial.synchronised(), trial.synchronised())
    few = int(trial.count * SHORT_SECONDS / wall)
    if not 0 < few < trial.count:
        return 0.0
    share, work = few / trial.count, partial(trial.job.compute, 0, few)
    busy = sampler.device_seconds(work, trial.job.reset, wall * share, capturable=False)
    return max(1 - float(np.median(busy)) / (wall * share), 0.0)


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
