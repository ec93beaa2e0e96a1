"""What the timing lab finds. Every sentence here is ready to show, as plain text."""

from typing import Literal

from pydantic import Field

from app.core.implementation import Device, Precision
from app.core.measurement import Measurement
from app.core.packing import Packable
from app.core.wording import counted

Clock = Literal["total_s", "compute_s"]
Bound = Literal[
    "launches", "transfers", "memory", "arithmetic", "float64", "blocks", "latency", "unknown"
]


class Machine(Packable):
    host: str = ""  # as given to ssh; empty for this machine
    cpu: str
    cores: int
    gpu: str | None = None
    no_gpu: str | None = None  # the cause and the cure
    system: str = ""
    versions: dict[str, str] = Field(default_factory=dict)

    @property
    def title(self) -> str:
        """Such as "lab3: NVIDIA H100, 16 CPU cores"."""
        cores = counted(self.cores, "CPU core")
        parts = f"{self.gpu}, {cores}" if self.gpu else f"{cores}, no GPU"
        return f"{self.host}: {parts}" if self.host else parts


class Comparison(Packable):
    """The best of each side. There is no winner unless both were measured."""

    cpu: str | None = None
    gpu: str | None = None
    winner: Literal["cpu", "gpu", "tie"] | None = None
    ratio: float | None = None  # the CPU's time over the GPU's


class SweepPoint(Packable):
    value: float
    results: tuple[Measurement, ...] = ()
    skipped: str | None = None  # why there is no problem with this value


class BreakEven(Packable):
    value: float | None = None  # None if there is none in range
    seconds: float | None = None  # what both sides take there
    gpu_above: bool = True  # the GPU wins above `value`, not below it
    sentence: str = ""


class Sweep(Packable):
    setting: str
    label: str  # for the axis, with the unit
    values: tuple[float, ...]  # all that were asked for, so that the axis need not grow
    points: tuple[SweepPoint, ...] = ()  # those measured so far, in order
    with_transfers: BreakEven = Field(default_factory=BreakEven)  # by `total_s`
    without_transfers: BreakEven = Field(default_factory=BreakEven)  # by `compute_s`

    def series(self, clock: Clock = "total_s") -> dict[str, list[tuple[float, float]]]:
        """Each implementation's (value, seconds), wherever it was timed."""
        lines: dict[str, list[tuple[float, float]]] = {}
        for point in self.points:
            for result in point.results:
                if seconds := getattr(result, clock):
                    lines.setdefault(result.using, []).append((point.value, seconds))
        return lines


class Ceilings(Packable):
    """The best that one device was seen to do."""

    device: Device
    memory_bytes_per_s: float  # read plus written
    cache_bytes_per_s: float
    cache_bytes: float  # data up to this size may be served from the cache
    operations_per_s: dict[Precision, float]
    float64_tensor_per_s: float | None = None  # where tensor cores beat the plain units
    pageable_bytes_per_s: float | None = None
    pinned_bytes_per_s: float | None = None
    launch_s: float | None = None  # the device's time for an empty kernel
    call_s: float | None = None  # the host's time to launch one and wait for it
    multiprocessors: int | None = None


class Roof(Packable):
    """A straight line on log axes."""

    label: str  # with its figure
    device: Device
    start: tuple[float, float]
    end: tuple[float, float]


class KernelUse(Packable):
    """The launches of one kernel in a job, with the geometry of the largest."""

    kernel: str
    launches: int
    grid: tuple[int, ...]
    block: tuple[int, ...]
    registers: int
    shared_bytes: int
    occupancy: float  # 0 to 1


class RooflinePoint(Packable):
    """`x` and `y` are None for an implementation whose arithmetic cannot be counted."""

    using: str
    device: Device
    x: float | None = None
    y: float | None = None
    ceiling: float | None = None  # its own roof's height at `x`
    bound: Bound
    reason: str
    kernels: tuple[KernelUse, ...] = ()

    @property
    def above_ceiling(self) -> bool:
        return bool(self.y and self.ceiling and self.y > self.ceiling)


class Roofline(Packable):
    """Both axes are logarithmic. A job with no arithmetic gets bytes a second against bytes."""

    x_label: str
    y_label: str
    ceilings: tuple[Ceilings, ...] = ()
    figures: tuple[tuple[str, str], ...] = ()  # the ceilings as a table: what, and how much
    roofs: tuple[Roof, ...] = ()
    points: tuple[RooflinePoint, ...] = ()


class Pitfall(Packable):
    """One way to benchmark the job. The first of a report's is the right way."""

    name: Literal["right", "no-sync", "first-call", "no-transfers", "one-thread"]
    title: str
    cpu_s: float | None = None
    gpu_s: float | None = None
    claim: str  # what these figures seem to say
    why: str


class Diagnostic(Packable):
    line: int | None  # 1-based, in the user's text
    severity: Literal["error", "warning"]
    message: str


class KernelCheck(Packable):
    """What became of a user's kernel. "compiled" means that it was not run."""

    outcome: Literal["compiled", "right", "compile-error", "wrong", "crashed", "hung", "unchecked"]
    sentence: str
    diagnostics: tuple[Diagnostic, ...] = ()
    log: str = ""  # the compiler's own words, or what the kernel printed

    @property
    def failed(self) -> bool:
        return self.outcome in ("compile-error", "wrong", "crashed", "hung")
