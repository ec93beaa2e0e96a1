"""All that was measured for one setup on one machine."""

from typing import Any

from pydantic import Field
from pydantic_core import from_json, to_json

from app.core.measurement import Measurement
from app.core.packing import Packable
from app.core.settings import Values
from app.core.setup import SET, Setup
from app.timing.findings import Comparison, KernelCheck, Machine, Pitfall, Roofline, Sweep
from app.timing.request import Case

METHOD = (
    "Each result is checked against a float64 oracle before it is timed. A wrong one gets no bar.",
    "Total is the wall clock of a whole, synchronised call, from NumPy arrays to NumPy arrays. "
    "Compute is the work alone, by CUDA events on a GPU. Compiling is counted apart.",
    "Times are medians of repeats after a warm-up. Overlapping quartiles, or a ratio under 1.2, "
    "make a tie. An estimate was timed on part of the work.",
    "The CPU may use every core. The verdict compares the best total of each side, at the same "
    "precision.",
)


def jsonable(values: Values) -> dict[str, Any]:
    """Settings as they come back from a JSON file, which has no tuples and no infinity."""
    return dict(from_json(to_json(values, inf_nan_mode="strings")))


class Report(Packable):
    workload: str
    machine: Machine
    date: str  # ISO 8601
    settings: dict[str, Any]  # those that have an effect, in JSON's types
    preset: str | None = None  # the one that has these settings
    inputs: dict[str, str] = Field(default_factory=dict)  # the user's files, by slot
    edited: bool = False  # the user changed the data by hand
    case: Case = "call"
    reduced: bool = False  # less precise implementations count in the verdict
    recorded: bool = False  # read from a file, not measured just now
    verdict: str = ""
    own_verdict: bool = False  # the workload's, as its bars are no race of CPU against GPU
    comparison: Comparison = Field(default_factory=Comparison)
    results: tuple[Measurement, ...] = ()  # in the workload's order; the unmeasured are absent
    sweep: Sweep | None = None
    roofline: Roofline | None = None
    pitfalls: tuple[Pitfall, ...] = ()
    kernel: KernelCheck | None = None
    method: tuple[str, ...] = METHOD

    @property
    def source(self) -> str:
        """Where the figures come from, for a caption."""
        if self.recorded:
            return f"Recorded {self.date[:10]} on {self.machine.title}"
        return self.machine.title

    def result(self, using: str | None) -> Measurement | None:
        return next((each for each in self.results if each.using == using), None)

    def describes(self, setup: Setup) -> bool:
        """Whether it was measured with the settings and the file names of `setup`."""
        values = jsonable(setup.current_values())
        return (
            self.workload == setup.workload
            and all(name in values and values[name] == v for name, v in self.settings.items())
            and self.inputs == {slot: data.origin.name for slot, data in setup.inputs.items()}
            and self.edited == any(action.kind != SET for action in setup.actions)
        )
