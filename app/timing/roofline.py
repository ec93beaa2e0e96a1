"""Each implementation under this machine's ceilings, and what holds it back."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from app.core.measurement import Measurement
from app.core.wording import counted, size_text, time_text
from app.timing.findings import Bound, Ceilings, Roof, Roofline, RooflinePoint
from app.timing.verdict import times_text
from app.timing.wire import Profile

NEAR = 0.5  # of a ceiling: what reaches this much is bound by it
FAR = 0.3  # under this, a ceiling explains little
WEAK_FLOAT64 = 8  # float32's rate over float64's, on a card that is not built for the latter


def build(
    ceilings: Sequence[Ceilings], profiles: Sequence[tuple[Measurement, Profile]]
) -> Roofline:
    by_device = {each.device: each for each in ceilings}
    cases = [_Case(result, profile, by_device[profile.device]) for result, profile in profiles]
    copying = all(case.profile.cost.operations == 0 for case in cases)
    points = tuple(case.point(copying) for case in cases)
    xs = [point.x for point in points if point.x] or [1.0]
    roofs = _copy_roofs if copying else _roofs
    return Roofline(
        x_label="bytes moved" if copying else "operations per byte",
        y_label="bytes a second" if copying else "operations a second",
        ceilings=tuple(ceilings),
        figures=tuple(row for each in ceilings for row in _figures(each)),
        roofs=tuple(roof for each in ceilings for roof in roofs(each, min(xs) / 4, max(xs) * 4)),
        points=points,
    )


def bandwidth_text(bytes_per_s: float) -> str:
    return f"{size_text(bytes_per_s)}/s"


def rate_text(operations_per_s: float) -> str:
    if operations_per_s >= 999.5e9:
        return f"{float(f'{operations_per_s / 1e12:.3g}'):,g} TFLOP/s"
    if operations_per_s >= 999.5e6:
        return f"{operations_per_s / 1e9:.3g} GFLOP/s"
    return f"{operations_per_s / 1e6:.3g} MFLOP/s"


def _share(share: float) -> str:
    return (
        f"{100 * share:.0f}%"
        if share >= 0.02
        else f"{100 * share:.1g}%"
        if share >= 1e-3
        else "under 0.1%"
    )


@dataclass(frozen=True)
class _Case:
    result: Measurement
    profile: Profile
    ceilings: Ceilings

    @property
    def seconds(self) -> float:
        assert self.result.compute_s
        return self.result.compute_s

    @property
    def is_transfer(self) -> bool:
        return self.profile.cost.operations == 0 and self.profile.cost.transfer_bytes > 0

    def bandwidth(self) -> tuple[str, float]:
        """The ceiling on its bytes, by name and figure."""
        ceilings = self.ceilings
        if self.is_transfer and ceilings.pinned_bytes_per_s:
            return "pinned transfer", ceilings.pinned_bytes_per_s
        if self.profile.cost.memory_bytes <= ceilings.cache_bytes:
            return "cache", ceilings.cache_bytes_per_s
        return "memory", ceilings.memory_bytes_per_s

    def arithmetic(self) -> float:
        """The ceiling on its operations. Only cuBLAS reaches the float64 tensor cores."""
        unit, ceilings = self.profile.unit, self.ceilings
        if unit == "float64" and ceilings.float64_tensor_per_s and not self.profile.kernels:
            return ceilings.float64_tensor_per_s
        return ceilings.operations_per_s.get(unit, math.inf)

    def point(self, copying: bool) -> RooflinePoint:
        cost = self.profile.cost
        bound, reason = self.reason()
        point = RooflinePoint(
            using=self.result.using,
            device=self.result.device,
            bound=bound,
            reason=reason,
            kernels=self.profile.kernels,
        )
        bandwidth = self.bandwidth()[1]
        if copying:
            size = cost.memory_bytes
            return point.but(x=size, y=size / self.seconds, ceiling=bandwidth)
        if not cost.operations:
            return point
        x = cost.operations / cost.memory_bytes
        ceiling = min(x * bandwidth, self.arithmetic())
        return point.but(x=x, y=cost.operations / self.seconds, ceiling=ceiling)

    def reason(self) -> tuple[Bound, str]:
        bound, cause, evidence = self.compute_limit()
        result = self.result
        moving = (result.upload_s or 0) + (result.download_s or 0)
        whole = max(moving + self.seconds, result.total_s or 0)
        launching = whole - moving - self.seconds
        if result.device == "cpu" or self.is_transfer or self.seconds >= NEAR * whole:
            return bound, f"{cause[0].upper()}{cause[1:]}: {evidence}."
        rest = f"the computing takes {time_text(self.seconds)}"
        if bound != "launches":
            rest += f" and is {cause}: {evidence}"
        if moving > launching:
            size = size_text(self.profile.cost.transfer_bytes)
            first = f"transfers, as moving {size} takes {_share(moving / whole)} of the time"
            return "transfers", f"Bound by {first}; {rest}."
        first = f"launches, as queueing and waiting take {_share(launching / whole)} of the time"
        return "launches", f"Bound by {first}; {rest}."

    def compute_limit(self) -> tuple[Bound, str, str]:
        """What limits the computing: its kind, its name in a sentence, and the evidence."""
        cost, unit, ceilings = self.profile.cost, self.profile.unit, self.ceilings
        store, bandwidth = self.bandwidth()
        of_memory = cost.memory_bytes / self.seconds / bandwidth
        of_arithmetic = (cost.operations or 0) / self.seconds / self.arithmetic()
        moved = (
            f"it moves {bandwidth_text(cost.memory_bytes / self.seconds)}, "
            f"{_share(of_memory)} of the {store} ceiling"
        )
        did = (
            f"it does {rate_text((cost.operations or 0) / self.seconds)}, "
            f"{_share(of_arithmetic)} of the {unit} ceiling"
        )
        weakness = ceilings.operations_per_s["float32"] / ceilings.operations_per_s["float64"]
        if of_memory >= max(NEAR, of_arithmetic):
            if self.is_transfer:
                return "transfers", "bound by the link to the GPU", moved
            return "memory", "bound by memory", moved
        if unit == "float64" and weakness >= WEAK_FLOAT64 and of_arithmetic >= NEAR / 2:
            slower = f"{did}, which is {times_text(weakness)} lower than float32's"
            return "float64", "bound by this card's weak float64", slower
        if of_arithmetic >= NEAR:
            return "arithmetic", "bound by arithmetic", did
        if self.is_transfer:
            brief = self.seconds < 3 * (ceilings.call_s or 0)
            return "transfers", f"bound by {'its delay' if brief else 'copying on the host'}", moved
        if held := self.launch_limit() or self.block_limit():
            return held
        if cost.operations is None:
            return "unknown", "not on the chart", "it skips work, so its arithmetic is not known"
        if of_memory >= max(FAR, of_arithmetic):
            return "memory", "bound mostly by memory", moved
        if of_arithmetic >= FAR:
            return "arithmetic", "bound mostly by arithmetic", did
        return "latency", "bound by overhead", moved if of_memory > of_arithmetic else did

    def launch_limit(self) -> tuple[Bound, str, str] | None:
        ceilings, profile = self.ceilings, self.profile
        if not ceilings.launch_s:
            return None
        launches = sum(use.launches for use in profile.kernels)
        if self.seconds < 5 * max(launches, 1) * ceilings.launch_s:
            what = f"{launches:,} launches take" if launches > 1 else "it takes"
            evidence = (
                f"{what} {time_text(self.seconds)}, and even an empty kernel takes "
                f"{time_text(ceilings.launch_s)}"
            )
            return "launches", "bound by launches", evidence
        if profile.busy_s and (starved := 1 - profile.busy_s / self.seconds) > NEAR:
            evidence = f"the GPU waits for the host's next one {_share(starved)} of the time"
            return "launches", "bound by launches", evidence
        return None

    def block_limit(self) -> tuple[Bound, str, str] | None:
        blocks = max((math.prod(use.grid) for use in self.profile.kernels), default=0)
        places = self.ceilings.multiprocessors or 0
        if 0 < blocks < places:
            evidence = (
                f"its largest grid has {counted(blocks, 'block')} for {places} multiprocessors"
            )
            return "blocks", "bound by too few blocks", evidence
        return None


def _rates(ceilings: Ceilings) -> dict[str, float]:
    rates: dict[str, float] = dict(ceilings.operations_per_s.items())
    if ceilings.float64_tensor_per_s:
        rates["float64 on tensor cores"] = ceilings.float64_tensor_per_s
    return rates


def _bandwidths(ceilings: Ceilings) -> dict[str, float]:
    return {"memory": ceilings.memory_bytes_per_s, "cache": ceilings.cache_bytes_per_s}


def _roofs(ceilings: Ceilings, left: float, right: float) -> Iterator[Roof]:
    rates, side = _rates(ceilings), ceilings.device.upper()
    top, fastest = max(rates.values()), ceilings.cache_bytes_per_s
    left = min(left, min(rates.values()) / fastest / 4)
    right = max(right, top / ceilings.memory_bytes_per_s * 4)
    for name, bandwidth in _bandwidths(ceilings).items():
        label = f"{side} {name} {bandwidth_text(bandwidth)}"
        start, end = (left, left * bandwidth), (top / bandwidth, top)
        yield Roof(label=label, device=ceilings.device, start=start, end=end)
    for name, rate in rates.items():
        label = f"{side} {name} {rate_text(rate)}"
        yield Roof(
            label=label, device=ceilings.device, start=(rate / fastest, rate), end=(right, rate)
        )


def _copy_roofs(ceilings: Ceilings, left: float, right: float) -> Iterator[Roof]:
    """With no arithmetic, only the bandwidths are left."""
    bandwidths, side = _bandwidths(ceilings), ceilings.device.upper()
    if ceilings.pinned_bytes_per_s:
        bandwidths["pinned transfer"] = ceilings.pinned_bytes_per_s
    for name, rate in bandwidths.items():
        label = f"{side} {name} {bandwidth_text(rate)}"
        yield Roof(label=label, device=ceilings.device, start=(left, rate), end=(right, rate))


def _figures(ceilings: Ceilings) -> Iterator[tuple[str, str]]:
    side = ceilings.device.upper()
    for name, bandwidth in _bandwidths(ceilings).items():
        yield f"{side} {name}", bandwidth_text(bandwidth)
    for name, rate in _rates(ceilings).items():
        yield f"{side} {name}", rate_text(rate)
    others = (
        ("pageable transfer", ceilings.pageable_bytes_per_s, bandwidth_text),
        ("pinned transfer", ceilings.pinned_bytes_per_s, bandwidth_text),
        ("empty kernel, in a graph", ceilings.launch_s, time_text),
        ("empty kernel, launched and awaited", ceilings.call_s, time_text),
    )
    for name, figure, text in others:
        if figure:
            yield f"{side} {name}", text(figure)
