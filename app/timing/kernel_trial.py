"""Compiling, verifying and timing a user's kernel, inside the measuring process."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.core.implementation import Implementation, Job
from app.core.wording import counted
from app.core.workload import AnyWorkload
from app.timing import kernels
from app.timing.findings import Diagnostic, KernelCheck
from app.timing.measure import Subject, Trial, measure, untimed, wrong
from app.timing.request import YOUR_KERNEL, Case, UserKernel
from app.timing.wire import Reply
from gpu import compiler, runtime, signature
from gpu.errors import CompileError, GpuError
from gpu.fences import Fences

_MESSAGE = re.compile(
    r"^(.+?)\((\d+)\): (?:catastrophic )?(error|warning)[^:]*: (.*)", re.MULTILINE
)
_FAULTS = {
    "illegal memory access": "It used an address outside every array. Check its indices.",
    "misaligned address": "It used an address that is no multiple of the size that it loads.",
    "INVALID_VALUE": "The card refused its launch. Check the grid and the block.",
    "OUT_OF_RESOURCES": "Its block needs more registers than the card has. Choose a smaller one.",
}


@contextmanager
def standing_in(subject: Subject, kernel: UserKernel | None) -> Iterator[None]:
    """Inside the block, the user's text takes the place of its implementation's file."""
    if kernel is None:
        yield
        return
    file = kernels.file_of(subject.workload, kernel.using)
    with runtime.replacing(runtime.Replacement(file, kernel.source, kernel.grid, kernel.block)):
        yield


def compiled(workload: AnyWorkload, kernel: UserKernel) -> KernelCheck:
    """For this machine's card, or else for the oldest that the text allows."""
    file = kernels.file_of(workload, kernel.using)
    try:
        compiler.version()
    except GpuError as error:
        return KernelCheck(outcome="unchecked", sentence=str(error))
    architecture = compiler.requirement(kernel.source)
    if runtime.available():
        architecture = compiler.target(kernel.source, runtime.device().architecture) or architecture
    try:
        compiler.cached_code(kernel.source, file, architecture, {})
    except CompileError as error:
        return _rejected(str(error), file)
    if fault := _signature_fault(kernel.source, compiler.read(file)):
        diagnostic = Diagnostic(line=None, severity="error", message=fault)
        return KernelCheck(outcome="compile-error", sentence=fault, diagnostics=(diagnostic,))
    sentence = f"Your kernel compiles for {architecture}."
    if not runtime.available():
        sentence += " There is no GPU here, so it was not run or verified."
    return KernelCheck(outcome="compiled", sentence=sentence)


def _rejected(log: str, file: str) -> KernelCheck:
    diagnostics = [
        Diagnostic.model_validate(
            {"line": line, "severity": severity, "message": message}
            if name == Path(file).name
            else {"line": None, "severity": severity, "message": f"{Path(name).name}: {message}"}
        )
        for name, line, severity, message in _MESSAGE.findall(log)
    ]
    errors = [each for each in diagnostics if each.severity == "error"]
    if not errors:  # from a later stage, which knows no lines
        errors = [Diagnostic(line=None, severity="error", message=log.strip()[-500:])]
        diagnostics += errors
    where = f", the first on line {errors[0].line}" if errors[0].line else ""
    if len(errors) == 1:
        where = where.replace(", the first", "")
    sentence = f"Your kernel does not compile: {counted(len(errors), 'error')}{where}."
    return KernelCheck(
        outcome="compile-error", sentence=sentence, diagnostics=tuple(diagnostics), log=log
    )


def _signature_fault(source: str, original: str) -> str | None:
    """The launcher is not edited, so the kernel must keep its name and its parameters."""
    for name in kernels.names_in(original)[-1:]:
        if name not in kernels.names_in(source) or 'extern "C"' not in source:
            return f'The launcher calls `extern "C" __global__ void {name}(...)`, which is missing.'
        wanted = signature.parameters(original, name, {})
        if len(signature.parameters(source, name, {})) != len(wanted):
            listed = ", ".join(parameter.name for parameter in wanted)
            return f"The launcher gives {name} {counted(len(wanted), 'argument')}: {listed}."
    return None


def verified(subject: Subject, kernel: UserKernel, budget: float | None = None) -> Reply:
    """Run it with a fence around every array: all the steps, or as many as `budget` allows."""
    original = subject.workload.implementation(kernel.using)
    if reason := original.refusal(subject.problem):
        return _outcome(
            "unchecked", f"Your kernel was not run, as {original.name} cannot: {reason}"
        )
    fences, file = Fences(), kernels.file_of(subject.workload, kernel.using)

    def prepare(problem: Any) -> Job:
        with fences.around_new_arrays():
            return original.prepare(problem)

    try:
        with runtime.guarded(), standing_in(subject, kernel), runtime.recording() as launches:
            if budget is None:
                job, count = prepare(subject.problem), subject.steps
                job.upload()
            else:
                trial = Trial(subject, replace(original, prepare=prepare), budget)
                job, count = trial.job, trial.count
            subject.checkpoint()
            check = subject.oracle(job, count)
            runtime.synchronize()
            breach = fences.breach()
    except CompileError as error:
        return Reply(check=_rejected(str(error), file))
    except GpuError as error:
        return _crashed(str(error))
    if breach:
        sentence = f"Your kernel writes out of bounds, up to {breach}. Is a bounds check missing?"
        return _outcome("wrong", sentence).but(spoiled=True)
    if not any(launch.file == file for launch in launches):
        return _outcome(
            "unchecked", f"With these settings, {original.name} launches another kernel."
        )
    if not check.correct:
        row = untimed(subject, _named(original)).but(**wrong(check))
        return _outcome("wrong", f"Your kernel is wrong: {check.detail}").but(result=row)
    return _outcome("right", "Your kernel is right.")


def timed(subject: Subject, kernel: UserKernel, budget: float, case: Case) -> Reply:
    """Its bar, if it is right."""
    reply = verified(subject, kernel, budget)
    if not reply.check or reply.check.outcome != "right":
        return reply
    with standing_in(subject, kernel):
        original = subject.workload.implementation(kernel.using)
        result = measure(subject, _named(original), budget, case)
    if result.skipped:
        return _crashed(result.skipped)
    if not result.correct:
        sentence = f"Your kernel is right on some runs only, as with a race: {result.detail}"
        reply = _outcome("wrong", sentence)
    return reply.but(result=result)


def _named(original: Implementation[Any]) -> Implementation[Any]:
    return replace(original, name=YOUR_KERNEL)


def _outcome(outcome: str, sentence: str) -> Reply:
    return Reply(check=KernelCheck.model_validate({"outcome": outcome, "sentence": sentence}))


def _crashed(message: str) -> Reply:
    cause = next((text for sign, text in _FAULTS.items() if sign in message), None)
    # The runtime's own advice, to restart, is the lab's to follow and not the user's.
    cause = cause or message.partition(" It stays off")[0]
    return _outcome("crashed", f"Your kernel failed. {cause}").but(spoiled=True)
