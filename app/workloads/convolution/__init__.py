"""A convolution: a filter on a picture, or one layer of a neural network."""

from collections.abc import Collection

from app.core.check import Oracle
from app.core.implementation import Cost, Device, Implementation
from app.core.setup import Action, Setup
from app.core.workload import Slot, Workload
from app.workloads.convolution.assembly import BIAS, INPUT, WEIGHTS, assemble
from app.workloads.convolution.implementations import (
    IMPLEMENTATIONS,
    cost,
    fastest,
    quickest_to_start,
)
from app.workloads.convolution.oracle import oracle
from app.workloads.convolution.problem import WEIGHT, Problem
from app.workloads.convolution.run import ConvolutionRun
from app.workloads.convolution.settings import Example, Layer

_RANDOM = {"content": "random", "kernel": "random", "padding": None}
_CHANGE_THE_WEIGHTS = {
    INPUT, WEIGHTS, "kernel", "kernel_size", "channels", "filters", "groups", "flip", "seed",
}  # fmt: skip


class Convolution(Workload[Problem]):
    name = "convolution"
    purpose = "A window slides over the input, and each output is the weighted sum under it."
    step_name = "windows"
    example, method, method_title = Example, Layer, "Kernel"
    implementations = IMPLEMENTATIONS
    slots = (
        Slot(INPUT, "input", ("picture", "numbers")),
        Slot(WEIGHTS, "weights", ("numbers",)),
        Slot(BIAS, "bias", ("numbers",)),
    )
    command = "convolve"
    exercise = "thread-per-output"
    awkward = (
        _RANDOM | {"size": 1, "channels": 1, "kernel_size": 1},
        _RANDOM | {"size": (13, 37), "channels": 5, "filters": 7, "random_bias": "element"},
        _RANDOM | {"size": (23, 19), "channels": 6, "filters": 34, "groups": 2, "batch": 3}
        | {"kernel_size": (2, 5), "stride": (2, 1), "dilation": (1, 2), "padding": (1, 0, 2, 3)}
        | {"random_bias": "channel"},
        _RANDOM | {"size": (67, 71), "channels": 2, "kernel_size": 11, "padding": 4}
        | {"border": "repeat"},
        {"size": (41, 132), "channels": 3, "kernel": "gaussian", "kernel_size": 7},
        {"size": (3, 2), "channels": 1, "kernel": "sobel-y", "kernel_size": 9},
    )  # fmt: skip
    sweeps = {  # noqa: RUF012
        "size": (16, 32, 64, 128, 256, 512, 1024, 2048, 4096),
        "kernel_size": (3, 5, 7, 9, 11, 15, 21, 31, 51),
        "channels": (1, 2, 4, 8, 16, 32, 64, 128, 256),
        "batch": (1, 2, 4, 8, 16, 32, 64),
    }

    def make_problem(self, setup: Setup) -> Problem:
        return assemble(setup)

    def run(self, problem: Problem, implementation: Implementation[Problem]) -> ConvolutionRun:
        return ConvolutionRun(problem, implementation)

    def steps(self, problem: Problem) -> int:
        return problem.shape.out[0]

    def oracle(self, problem: Problem) -> Oracle:
        return oracle(problem)

    def cost(self, problem: Problem) -> Cost:
        return cost(problem, 2.0 * problem.shape.products)

    def edited(self, problem: Problem, action: Action) -> Problem:
        return problem.edited(action) if action.kind == WEIGHT else problem

    def outlives(self, action: Action, changed: Collection[str]) -> bool:
        return _CHANGE_THE_WEIGHTS.isdisjoint(changed)

    def hidden(self, setup: Setup) -> set[str]:
        hidden = super().hidden(setup)
        if WEIGHTS in setup.inputs:
            hidden |= {"kernel", "kernel_size", "filters"}
        elif setup.values.get("kernel") != "random":
            hidden |= {"filters", "groups"}
        return hidden | ({"random_bias"} if BIAS in setup.inputs else set())

    def preferred(self, problem: Problem, device: Device) -> Implementation[Problem] | None:
        return fastest(problem, device)

    def choose(
        self, problem: Problem, using: str | None = None, *, gpu: bool = True
    ) -> Implementation[Problem]:
        chosen = super().choose(problem, using, gpu=gpu)
        return chosen if using else quickest_to_start(chosen, problem)


WORKLOAD = Convolution()
