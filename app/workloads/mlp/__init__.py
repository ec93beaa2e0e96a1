"""A network with one hidden layer, trained on an example or on a user's table."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.core.check import Oracle
from app.core.data import Table
from app.core.errors import UserError
from app.core.implementation import Cost, Device, Implementation
from app.core.run import Run
from app.core.setup import Setup
from app.core.workload import Slot, Workload
from app.workloads.mlp import implementations
from app.workloads.mlp.oracle import Judge
from app.workloads.mlp.problem import Problem, from_example, from_table
from app.workloads.mlp.settings import Example, Training

# Multiply-adds in a product of one step: up to the first, one plain block beats three launches,
# and from the second on, tensor cores repay the splitting.
ONE_BLOCK_WORK, TENSOR_CORE_WORK = 2**17, 2**26
_ADAM = {"optimiser": "adam", "biases": True, "weight_scale": None, "learning_rate": 0.003}
_SHORT = {"rows": 53, "steps": 3}


class Mlp(Workload[Problem]):
    name = "mlp"
    purpose = "Train a small network, and see from its gradients why it learns or fails."
    step_name = "steps"
    example, method, method_title = Example, Training, "Training"
    implementations = implementations.IMPLEMENTATIONS
    slots = (Slot("table", "table", ("table",)),)
    command = "train"
    exercise = "per-weight"
    awkward = (
        {**_SHORT, "inputs": 1, "hidden": 1, "batch": 1},
        {**_SHORT, "inputs": 128, "hidden": 32, "batch": 8},
        {**_SHORT, **_ADAM, "inputs": 13, "hidden": 50, "batch": 37, "activation": "tanh"},
        {**_SHORT, **_ADAM, "inputs": 131, "hidden": 3, "batch": 263, "activation": "relu"},
        {**_SHORT, "inputs": 3, "hidden": 131, "batch": 5, "biases": True, "learning_rate": 0.01},
    )
    sweeps: Mapping[str, Sequence[float]] = {
        "batch": (1, 4, 8, 16, 64, 256, 1024, 4096, 16_384),
        "hidden": (1, 4, 16, 32, 64, 128, 256, 512, 1024),
        "inputs": (1, 4, 16, 64, 128, 256, 1024, 4096),
        "steps": (1, 10, 100, 1000, 10_000, 100_000),
    }

    def make_problem(self, setup: Setup) -> Problem:
        method, table = Training.of(setup.values), setup.inputs.get("table")
        if table is None:
            return from_example(Example.of(setup.values), method)
        if not isinstance(table, Table):
            raise UserError(
                f"{table.origin.name} is no table. This tab trains on rows and columns."
            )
        return from_table(table, method)

    def run(self, problem: Problem, implementation: Implementation[Problem]) -> Run[Any]:
        from app.workloads.mlp.run import TrainingRun

        return TrainingRun(problem, implementation)

    def steps(self, problem: Problem) -> int:
        return implementations.timed_steps(problem)

    def oracle(self, problem: Problem) -> Oracle:
        return Judge(problem.task)

    def cost(self, problem: Problem) -> Cost:
        return implementations.cost(problem)

    def preferred(self, problem: Problem, device: Device) -> Implementation[Problem] | None:
        if device == "cpu":
            return super().preferred(problem, device)
        task = problem.task
        work = task.batch * task.size
        large = work >= TENSOR_CORE_WORK and task.inputs >= 64
        worthwhile = {
            "resident-tensor": True,
            "resident": work <= ONE_BLOCK_WORK,
            "split-warpgroups": large,
            "split-half": large,
            "fused-graph": True,
        }
        candidates = (self.implementation(name) for name, worth in worthwhile.items() if worth)
        return next((each for each in candidates if not each.refusal(problem)), None)


WORKLOAD = Mlp()
