"""What can be asked of the timing lab."""

from typing import Annotated, Literal

from pydantic import Field

from app.core.packing import Packable
from app.core.setup import Setup

Case = Literal["call", "resident", "stream"]
CASES: dict[Case, str] = {
    "call": "One call, transfers included",
    "resident": "Data already on the GPU",
    "stream": "A stream of inputs, per item",
}
Task = Literal["warm", "bars", "sweep", "roofline", "pitfalls", "compile", "kernel"]
Geometry = Annotated[
    tuple[Annotated[int, Field(ge=1, lt=2**31)], ...], Field(min_length=1, max_length=3)
]
YOUR_KERNEL = "your-kernel"  # the name of its bar


class UserKernel(Packable):
    """A user's text, which takes the place of one implementation's .cu file."""

    using: str  # the implementation whose launcher runs it
    source: str
    grid: Geometry | None = None  # of its last kernel; None leaves it to the launcher
    block: Geometry | None = None


class Remote(Packable):
    """Another machine, reached through the user's own ssh."""

    host: str
    command: str = "kernelscope"  # shell text that starts Kernelscope there


class Request(Packable):
    """One task, which fills one part of a report.

    - warm: nothing. It compiles the preferred implementations, and may overlap playback.
    - bars: `results` and the verdict.
    - sweep: `sweep`, over `setting`.
    - roofline: `roofline`, after any bars that are missing.
    - pitfalls: `pitfalls`, after any bars that are missing.
    - compile: `kernel`, with the compiler's messages alone. Nothing is run.
    - kernel: `kernel`, and the bar of the user's kernel if it is right.
    """

    setup: Setup
    task: Task = "bars"
    best_only: bool = False  # just the preferred implementation of each device
    using: tuple[str, ...] = ()  # just these implementations
    case: Case = "call"
    reduced: bool = False  # lets less precise implementations into the verdict
    setting: str = ""
    values: tuple[float, ...] = ()  # of `setting`; the usual ones if empty
    kernel: UserKernel | None = None  # once it has its bar, a sweep and a roofline show it too
    budget_s: float | None = None  # for the repeats of one implementation
