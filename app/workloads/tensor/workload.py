"""The Tensor workload."""

from collections.abc import Callable, Collection
from dataclasses import replace
from types import MappingProxyType

from app.core.check import Oracle
from app.core.implementation import Cost, Device, Implementation
from app.core.measurement import Measurement
from app.core.setup import Action, Setup
from app.core.workload import Slot, Workload
from app.workloads.tensor import copies
from app.workloads.tensor.layout import ELEMENT_BYTES
from app.workloads.tensor.oracle import copy_oracle
from app.workloads.tensor.problem import SLOT, TensorProblem, make_problem
from app.workloads.tensor.run import TensorRun
from app.workloads.tensor.settings import Copying, Example
from app.workloads.tensor.verdict import Knee, find_knee, sentence
from gpu import runtime

Copy = Implementation[TensorProblem]


class TensorWorkload(Workload[TensorProblem]):
    name = "tensor"
    purpose = "See how a tensor lies in memory, on the host and the device, and what a copy costs."
    step_name = "pieces"
    example = Example
    method = Copying
    method_title = "Timed copies"
    implementations = copies.IMPLEMENTATIONS
    slots = (Slot(SLOT, "Tensor", ("numbers", "picture")),)
    exercise = "thread-per-element"
    awkward = tuple({"copy_size": 4 * count} for count in (1, 3, 257, 1024, 1027, 65_537))
    sweeps = MappingProxyType({"copy_size": (4, *(10**power for power in range(2, 10)))})
    race = False

    def __init__(self) -> None:
        self._knees: dict[str, Knee] = {}  # they belong to the machine, not to a problem

    def make_problem(self, setup: Setup) -> TensorProblem:
        return make_problem(setup)

    def run(self, problem: TensorProblem, implementation: Copy) -> TensorRun:
        return TensorRun(problem, implementation)

    def steps(self, problem: TensorProblem) -> int:
        return 1

    def oracle(self, problem: TensorProblem) -> Oracle:
        return copy_oracle(problem.copied)

    def cost(self, problem: TensorProblem) -> Cost:
        return Cost(0, 2 * problem.copied_bytes, 0)

    def outlives(self, action: Action, changed: Collection[str]) -> bool:
        """A restart begins afresh. The size of the timed copies leaves the tensor as it is."""
        return set(changed) == {"copy_size"}

    def preferred(self, problem: TensorProblem, device: Device) -> Copy | None:
        """The copy that a program makes unless it takes trouble."""
        usual = copies.UPLOAD if device == "gpu" else copies.HOST_COPY
        return None if usual.refusal(problem) else usual

    def verdict(
        self, problem: TensorProblem, timed: Callable[[TensorProblem, Copy], Measurement]
    ) -> str:
        def knee(copy: Copy) -> Knee | None:
            def seconds(size: int) -> float | None:
                return timed(replace(problem, copied=size // ELEMENT_BYTES), copy).total_s

            if copy.name not in self._knees and (found := find_knee(seconds)):
                self._knees[copy.name] = found
            return self._knees.get(copy.name)

        size = problem.copied_bytes
        if runtime.available() and (upload := knee(copies.UPLOAD)):
            return sentence("an upload", upload, size, knee(copies.PINNED_UPLOAD))
        if on_host := knee(copies.HOST_COPY):
            return sentence("a copy on the host", on_host, size)
        return "The copies' times were too unsteady to tell their delay from their bandwidth."
