"""The same job measured in the usual wrong ways, beside the right one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from app.core import host
from app.core.implementation import Implementation
from app.core.measurement import Measurement
from app.core.wording import time_text
from app.timing.clock import wall_seconds
from app.timing.findings import Pitfall
from app.timing.measure import Subject, Trial, measure
from app.timing.verdict import TIE_RATIO, times_text

_WAYS = {
    "right": (
        "The right way",
        "Warmed up and synchronised, with transfers counted and every core in use.",
    ),
    "no-sync": (
        "No synchronising",
        "A launch only queues the work, so the clock stops before the GPU is done.",
    ),
    "first-call": (
        "The first call",
        "Compiling or loading the code, and starting a GPU, are paid for only once.",
    ),
    "no-transfers": (
        "Transfers left out",
        "The data has to get to the GPU, and the result has to come back.",
    ),
    "one-thread": (
        "A one-thread CPU",
        "One core stands in for the whole processor.",
    ),
}


def wrong_ways(
    subject: Subject, implementation: Implementation[Any], budget: float
) -> dict[str, float]:
    """The readings that a right measurement does not already hold."""
    if implementation.device == "cpu":
        with host.one_thread():
            seconds = measure(subject, implementation, budget).total_s
        return {"one-thread": seconds} if seconds else {}

    trial = Trial(subject, implementation, budget)

    def unsynchronised() -> float:
        trial.job.reset()
        trial.wait()
        seconds = wall_seconds(trial.compute)
        trial.wait()
        return seconds

    return {"no-sync": float(np.median(trial.sampler.repeat(unsynchronised, 0.3)))}


def tell(sides: Sequence[Measurement], seconds: Mapping[str, float]) -> tuple[Pitfall, ...]:
    """From the right measurement of each side, and the readings of `wrong_ways`."""
    by_device = {side.device: side for side in sides}
    cpu, gpu = by_device.get("cpu"), by_device.get("gpu")
    if not cpu:
        return ()

    def first(side: Measurement | None, start: float = 0.0) -> float | None:
        return start + (side.compile_s or 0) + (side.total_s or 0) if side else None

    gpu_s = gpu.total_s if gpu else None
    readings = {"right": (cpu.total_s, gpu_s)}
    if gpu:
        readings["no-sync"] = cpu.total_s, seconds["no-sync"]
        readings["no-transfers"] = cpu.total_s, gpu.compute_s
    readings["first-call"] = first(cpu), first(gpu, seconds["gpu-start"])
    if "one-thread" in seconds:
        readings["one-thread"] = seconds["one-thread"], gpu_s
    return tuple(
        Pitfall.model_validate(
            {"name": name, "title": _WAYS[name][0], "why": _WAYS[name][1], "claim": _claim(*pair)}
            | {"cpu_s": pair[0], "gpu_s": pair[1]}
        )
        for name, pair in readings.items()
    )


def _claim(cpu_s: float | None, gpu_s: float | None) -> str:
    assert cpu_s
    if not gpu_s:
        return f"The CPU takes {time_text(cpu_s)}."
    ratio = max(cpu_s / gpu_s, gpu_s / cpu_s)
    if ratio < TIE_RATIO:
        return "The CPU and the GPU are level."
    return f"The {'GPU' if gpu_s < cpu_s else 'CPU'} is {times_text(ratio)} faster."
