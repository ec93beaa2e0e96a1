"""What the measuring process does for each call."""

import gc
import platform
import re
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from app import __version__, workloads
from app.core import host
from app.core.data import Data
from app.core.implementation import Device, Implementation
from app.core.measurement import Measurement
from app.core.setup import Setup
from app.timing import ceilings, kernel_trial, pitfalls, profile
from app.timing.chart import DEVICES
from app.timing.clock import Work, wall_seconds
from app.timing.findings import Ceilings, Machine
from app.timing.measure import Subject, Trial, measure, untimed
from app.timing.wire import Call, Plan, Reply
from gpu import compiler, runtime

PROBE_SECONDS = 0.005  # the budget of each timing that a workload's own verdict asks for


class Station:
    """Has one method for each verb, and keeps the last problem with its oracle."""

    def __init__(self, checkpoint: Work) -> None:
        self._checkpoint = checkpoint
        self._inputs: dict[str, Data] = {}
        self._last: tuple[Setup, Subject] | None = None
        self._one_offs: dict[tuple[str, str], float] = {}  # from each implementation's first use
        self._gpu_start = 0.0
        self._known_ceilings: dict[Device, Ceilings] = {}

    def answer(self, call: Call) -> Reply:
        if call.setup and not call.same_inputs:
            self._inputs, self._last = call.setup.inputs, None
        method: Callable[[Call], Reply] = getattr(self, f"_{call.verb}")
        return method(call)

    def forget(self) -> None:
        self._last = None
        gc.collect()

    def _subject(self, call: Call) -> Subject:
        assert call.setup
        bare = call.setup.but(inputs={})
        if not self._last or self._last[0] != bare:
            self._last = None
            workload = workloads.load(bare.workload)
            problem = workload.problem(workload.checked(bare.but(inputs=self._inputs)))
            self._last = bare, Subject.of(workload, problem, self._checkpoint)
        self._checkpoint()
        return self._last[1]

    def _named(self, call: Call) -> tuple[Subject, Implementation[Any]]:
        subject = self._subject(call)
        return subject, subject.workload.implementation(call.using)

    def _one_off(self, subject: Subject, using: str, seconds: float) -> float:
        """A warm process has nothing left to compile, so the first use's cost is remembered."""
        return max(seconds, self._one_offs.setdefault((subject.workload.name, using), seconds))

    def _machine(self, call: Call) -> Reply:
        self._gpu_start = self._gpu_start or wall_seconds(runtime.available)
        return Reply(machine=this_machine())

    def _plan(self, call: Call) -> Reply:
        subject = self._subject(call)
        workload = subject.workload
        best = (workload.preferred(subject.problem, device) for device in DEVICES)
        rows = tuple(untimed(subject, each) for each in workload.implementations)
        return Reply(plan=Plan(rows=rows, best=tuple(each.name for each in best if each)))

    def _warm(self, call: Call) -> Reply:
        subject, implementation = self._named(call)
        cold = (subject.workload.name, call.using) not in self._one_offs
        if cold and not implementation.refusal(subject.problem):
            trial = Trial(subject, implementation, call.budget_s)
            self._one_off(subject, call.using, trial.one_off)
            subject.oracle(trial.job, trial.count)
        return Reply()

    def _measure(self, call: Call) -> Reply:
        subject, implementation = self._named(call)
        if call.kernel:
            return kernel_trial.timed(subject, call.kernel, call.budget_s, call.case)
        result = measure(subject, implementation, call.budget_s, call.case)
        if result.compile_s is not None:
            result = result.but(compile_s=self._one_off(subject, call.using, result.compile_s))
        return Reply(result=result)

    def _verdict(self, call: Call) -> Reply:
        subject = self._subject(call)

        def timed(problem: Any, implementation: Implementation[Any]) -> Measurement:
            other = Subject.of(subject.workload, problem, self._checkpoint)
            return measure(other, implementation, PROBE_SECONDS)

        return Reply(verdict=subject.workload.verdict(subject.problem, timed))

    def _ceilings(self, call: Call) -> Reply:
        known = self._known_ceilings
        devices: tuple[Device, ...] = ("gpu", "cpu") if runtime.available() else ("cpu",)
        for device in devices:
            if device not in known or device in call.again:
                reading = ceilings.measured(device, self._checkpoint)
                known[device] = ceilings.higher(known.get(device, reading), reading)
        return Reply(ceilings=tuple(known.values()))

    def _profile(self, call: Call) -> Reply:
        subject, implementation = self._named(call)
        with kernel_trial.standing_in(subject, call.kernel):
            return Reply(profile=profile.take(subject, implementation, call.budget_s))

    def _mislead(self, call: Call) -> Reply:
        subject, implementation = self._named(call)
        seconds = pitfalls.wrong_ways(subject, implementation, call.budget_s)
        return Reply(seconds=seconds | {"gpu-start": self._gpu_start})

    def _compile(self, call: Call) -> Reply:
        assert call.setup and call.kernel
        return Reply(check=kernel_trial.compiled(workloads.load(call.setup.workload), call.kernel))

    def _verify(self, call: Call) -> Reply:
        assert call.kernel
        return kernel_trial.verified(self._subject(call), call.kernel)


def this_machine() -> Machine:
    versions = {"Kernelscope": __version__, "Python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("NumPy", "SciPy", "Numba")}
    card = runtime.device() if runtime.available() else None
    if card:
        versions |= {"CuPy": runtime.cupy().__version__, "NVRTC": compiler.version()}
        versions["CUDA driver"] = card.driver
    return Machine(
        cpu=_processor(),
        cores=host.cores(),
        gpu=card.name if card else None,
        no_gpu=runtime.refusal(),
        system=f"{platform.system()} {platform.machine()}",
        versions=versions,
    )


def _processor() -> str:
    listing = Path("/proc/cpuinfo")  # on Linux, `platform` gives only the architecture
    text = listing.read_text(encoding="utf-8") if listing.exists() else ""
    named = re.search(r"^model name\s*: (.+)", text, re.MULTILINE)
    return named[1] if named else platform.processor() or platform.machine()
