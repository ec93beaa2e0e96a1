"""The arithmetic of bars on a log axis, for the window and for the HTML report alike."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from app.core.implementation import Device
from app.core.measurement import Measurement
from app.core.wording import counted, size_text, time_text
from app.timing.findings import KernelUse, Pitfall
from app.timing.report import Report

DEVICES: tuple[Device, ...] = ("cpu", "gpu")
# The parts of a total, in the order of a strip, with the names of their colours.
PART_HUES = {"upload": "orange", "compute": "muted", "overhead": "border", "download": "purple"}
DEVICE_HUES: dict[Device, str] = {"cpu": "blue", "gpu": "green"}


@dataclass(frozen=True)
class LogScale:
    low: float
    high: float

    @classmethod
    def decades(cls, values: Iterable[float | None]) -> "LogScale":
        """Whole decades, from far enough below the least value that its bar can be seen."""
        powers = [math.log10(value) for value in values if drawable(value) and value] or [-3.0]
        low = math.floor(min(powers) - 0.3)
        return cls(10.0**low, 10.0 ** max(math.ceil(max(powers)), low + 1))

    @classmethod
    def around(cls, values: Iterable[float | None], margin: float = 0.07) -> "LogScale":
        """The range of `values`, widened by a share of itself on each side."""
        powers = [math.log10(value) for value in values if drawable(value) and value] or [0.0]
        spare = max((max(powers) - min(powers)) * margin, margin * 2)
        return cls(10.0 ** (min(powers) - spare), 10.0 ** (max(powers) + spare))

    def place(self, value: float) -> float:
        """0 at the low end, and 1 at the high end."""
        return math.log(value / self.low) / math.log(self.high / self.low)

    def powers(self, most: int) -> list[float]:
        """The powers of ten in range, thinned until there are at most `most`."""
        found = self._round_values(1)
        return found[:: math.ceil(len(found) / max(most, 1)) or 1]

    def ticks(self, most: int) -> list[float]:
        """The finest round values of which at most `most` are in range."""
        finer = (self._round_values(*factors) for factors in (range(1, 10), (1, 2, 5)))
        return next((found for found in finer if len(found) <= most), None) or self.powers(most)

    def _round_values(self, *factors: int) -> list[float]:
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        values = (factor * 10.0**power for power in powers for factor in factors)
        return [value for value in values if self.low <= value <= self.high]


def drawable(value: float | None) -> bool:
    """Whether a log axis has a place for it."""
    return value is not None and 1e-100 < value < 1e100


def parts(result: Measurement) -> dict[str, float]:
    """The seconds of each part of a total. Overhead is what launching and waiting add."""
    upload, download = result.upload_s or 0.0, result.download_s or 0.0
    compute = result.compute_s or 0.0
    overhead = (result.total_s or 0.0) - upload - compute - download
    found = (upload, compute, overhead if result.device == "gpu" else 0.0, download)
    return {name: part for name, part in zip(PART_HUES, found, strict=True) if drawable(part)}


def shares(result: Measurement) -> dict[str, float]:
    """The parts as shares of their sum, which exceeds the total where they overlap."""
    seconds = parts(result)
    return {name: part / sum(seconds.values()) for name, part in seconds.items()}


def total_text(result: Measurement) -> str:
    return f"{'≈ ' if result.estimated else ''}{time_text(result.total_s or 0)}"


def split_text(result: Measurement) -> str:
    return ", ".join(f"{name} {time_text(part)}" for name, part in parts(result).items())


def timing_text(report: Report | None, using: str) -> str:
    """One implementation's times in a sentence, or nothing if it has none."""
    result = report.result(using) if report else None
    if not (report and result and result.total_s and result.compute_s):
        return ""
    if result.device == "cpu" or report.own_verdict or result.total_s <= result.compute_s:
        return f"It takes {total_text(result)}."
    return f"Total {total_text(result)}, of which compute {time_text(result.compute_s)}."


def kernel_text(use: KernelUse) -> str:
    grid, block = ("×".join(map(str, sizes)) for sizes in (use.grid, use.block))
    launches = f" ({use.launches:,} launches)" if use.launches > 1 else ""
    return (
        f"{use.kernel}{launches}: grid {grid}, block {block}, "
        f"{counted(use.registers, 'register')}, {size_text(use.shared_bytes)} shared, "
        f"occupancy {use.occupancy:.0%}"
    )


def pitfall_scale(pitfalls: Sequence[Pitfall]) -> LogScale:
    return LogScale.decades(time for each in pitfalls for time in (each.cpu_s, each.gpu_s))


def pitfall_bars(pitfall: Pitfall, right: Pitfall) -> list[tuple[Device, float, bool]]:
    """Each side's seconds, and whether they are this way's own, not the right way's again."""
    sides = zip(DEVICES, (pitfall.cpu_s, pitfall.gpu_s), (right.cpu_s, right.gpu_s), strict=True)
    return [
        (device, seconds, pitfall is right or seconds != true)
        for device, seconds, true in sides
        if seconds and drawable(seconds)
    ]
