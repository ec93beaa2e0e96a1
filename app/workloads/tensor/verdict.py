"""Below what size a copy's delay, not its bandwidth, sets its time."""

from collections.abc import Callable
from dataclasses import dataclass

from app.core.wording import size_text, time_text
from app.workloads.tensor.layout import ELEMENT_BYTES

RUNGS = tuple(4**power for power in range(5, 14))  # bytes, from 1 kB to 67 MB


@dataclass(frozen=True)
class Knee:
    """At `size` bytes a copy takes twice its delay: half is waiting, and half is moving bytes."""

    delay: float  # the seconds that one element takes
    size: float

    @property
    def size_text(self) -> str:
        return size_text(float(f"{self.size:.2g}"))  # it is not known any better


def find_knee(seconds: Callable[[int], float | None]) -> Knee | None:
    """Time ever larger copies. None if one has no time, or none takes long enough."""
    delay = seconds(ELEMENT_BYTES)
    if delay is None:
        return None
    below, above = (ELEMENT_BYTES, delay), None
    for size in RUNGS:
        if (taken := seconds(size)) is None:
            return None
        if taken < 2 * delay:
            below, above = (size, taken), None
        elif above is None:
            above = size, taken  # believed once the next rung agrees, as it may be noise
        else:
            share = (2 * delay - below[1]) / (above[1] - below[1])
            return Knee(delay, below[0] + share * (above[0] - below[0]))
    return None


def sentence(what: str, knee: Knee, size: int, pinned: Knee | None = None) -> str:
    aside = f" ({pinned.size_text} from pinned memory)" if pinned else ""
    limit = "delay" if size < knee.size else "bandwidth"
    return (
        f"Below about {knee.size_text}{aside}, the delay of {time_text(knee.delay)} sets the time "
        f"of {what}, not the bandwidth. At {size_text(size)}, it is mostly {limit}."
    )
