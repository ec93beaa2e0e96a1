"""A user's kernel as text: where it starts from, where it is kept, and what is said of it."""

import difflib
import re
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from app.core import host
from app.core.errors import UserError
from app.core.implementation import Implementation
from app.core.settings import AUTO
from app.core.wording import counted, time_text
from app.core.workload import AnyWorkload
from app.files.atomic import replacing
from app.timing import verdict
from app.timing.findings import KernelCheck
from app.timing.report import Report
from app.timing.request import YOUR_KERNEL, Geometry, UserKernel
from gpu import compiler


def editable(implementation: Implementation[Any]) -> bool:
    return implementation.source.endswith(".cu")


def source_of(implementation: Implementation[Any]) -> str:
    if not implementation.source:
        return ""
    return (compiler.FOLDER.parent / implementation.source).read_text(encoding="utf-8")


def file_of(workload: AnyWorkload, using: str) -> str:
    """The implementation's .cu file, as the runtime names it."""
    implementation = workload.implementation(using)
    if not editable(implementation):
        names = ", ".join(each.name for each in workload.implementations if editable(each))
        raise UserError(f"{implementation.name} has no CUDA C to edit. Choose from {names}.")
    return implementation.source.removeprefix("gpu/")


def copy_of(workload: AnyWorkload, using: str) -> UserKernel:
    source = compiler.read(file_of(workload, using))
    return UserKernel(using=workload.implementation(using).name, source=source)


def skeleton(workload: AnyWorkload) -> UserKernel:
    file = Path(file_of(workload, workload.exercise)).with_name("skeleton.cu")
    return UserKernel(using=workload.exercise, source=compiler.read(file.as_posix()))


def names_in(source: str) -> list[str]:
    """Its kernels, in order."""
    code = re.sub(r"//[^\n]*|/\*.*?\*/", "", source, flags=re.DOTALL)
    heads = re.findall(r"__global__([^{;]*)", code)
    calls = (re.findall(r"\b(\w+)\s*\(", head) for head in heads)
    return [name for names in calls for name in names[-1:]]


def recognised(workload: AnyWorkload, source: str) -> UserKernel:
    """`source`, for the launcher of the implementation that it was most likely copied from."""
    editables = (each.name for each in workload.implementations if editable(each))
    origins = [skeleton(workload), *(copy_of(workload, name) for name in editables)]
    names, lines = set(names_in(source)), source.splitlines()

    def likeness(origin: UserKernel) -> tuple[bool, float]:
        ratio = difflib.SequenceMatcher(None, lines, origin.source.splitlines()).ratio()
        return bool(names & set(names_in(origin.source)[-1:])), round(ratio, 1)

    return max(origins, key=likeness).but(source=source)


def parse_geometry(text: str) -> tuple[int, ...] | None:
    """Such as "256", "16,16" or "16x16"."""
    if text.strip().lower() in ("", AUTO):
        return None
    try:
        sizes = re.split(r"\s*[,x×]\s*|\s+", text.strip().strip("()").lower())
        return TypeAdapter[tuple[int, ...]](Geometry).validate_python(sizes)
    except ValidationError:
        raise UserError(
            f'"{text}" is not a grid or a block. Give one to three whole numbers above 0, '
            "such as 256 or 16,16."
        ) from None


def keep(workload: AnyWorkload, kernel: UserKernel) -> Path:
    """Save the text before it runs, so that nothing it does to the machine can lose it."""
    using = workload.implementation(kernel.using).name
    path = host.home() / "kernels" / f"{workload.name}-{using}.cu"
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_text(kernel.source, encoding="utf-8")
    return path


def withdrawn(report: Report) -> Report:
    """`report` without what an earlier text of the kernel had a part in."""
    swept = report.sweep and YOUR_KERNEL in report.sweep.series()
    placed = report.roofline and any(each.using == YOUR_KERNEL for each in report.roofline.points)
    return report.but(
        results=tuple(each for each in report.results if each.using != YOUR_KERNEL),
        sweep=None if swept else report.sweep,
        roofline=None if placed else report.roofline,
        kernel=None,
    )


def lost(hung: bool, how: str) -> KernelCheck:
    if hung:
        advice = "Look for a loop that never ends, or a barrier that some threads never reach."
        return KernelCheck(outcome="hung", sentence=f"Your kernel did not finish. {how} {advice}")
    return KernelCheck(outcome="crashed", sentence=f"Your kernel crashed. {how}")


def praise(report: Report, kernel: UserKernel, awkward_sizes: int) -> str:
    """The sentence for a kernel that is right, once `report` holds its bar and its original's."""
    sentence = "Your kernel is right"
    if awkward_sizes:
        sentence += f", on {counted(awkward_sizes, 'awkward size')} too"
    yours, original = report.result(YOUR_KERNEL), report.result(kernel.using)
    if not (yours and yours.compute_s and original and original.compute_s):
        return f"{sentence}."
    ratio = original.compute_s / yours.compute_s
    if verdict.level(yours, original, "compute_s"):
        against = "level with"
    elif ratio > 1:
        against = f"{verdict.times_text(ratio)} faster than"
    else:
        against = f"{verdict.times_text(1 / ratio)} slower than"
    return f"{sentence}. It computes in {time_text(yours.compute_s)}, {against} {original.using}."
