"""Matrix algebra: the operations under the other tabs, and a ladder of product kernels."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from app.core.check import Oracle
from app.core.implementation import Cost, Device, Implementation, Precision
from app.core.run import Run
from app.core.settings import Values
from app.core.setup import Action, Setup
from app.core.workload import Slot, Workload
from app.workloads.matrix import implementations
from app.workloads.matrix import problem as problems
from app.workloads.matrix.householder import stage_count
from app.workloads.matrix.jobs import band_count
from app.workloads.matrix.numpy_algebra import SMALL
from app.workloads.matrix.oracle import oracle
from app.workloads.matrix.problem import FORMS, PRODUCTS, SYMBOLS, Problem
from app.workloads.matrix.qr_run import QrRun
from app.workloads.matrix.settings import Example, Method
from app.workloads.matrix.tile_run import TileRun

WORTH_PACKING = 768  # with every size at least this, tensor cores repay the packing of operands


def _case(size: int, inner: int, columns: int, **others: Any) -> Values:
    sizes = {"size": size, "inner": inner, "columns": columns}
    return {**sizes, "fill_a": "random", "fill_b": "random", **others}


AWKWARD: Sequence[Values] = (
    _case(1, 1, 1),
    _case(37, 53, 29),
    _case(131, 17, 1, transpose="A"),
    _case(1, 131, 67, transpose="B"),
    _case(132, 68, 136, transpose="both"),
    _case(33, 1, 130, operation="block"),
    _case(13, 71, 35, fill_a="mixed", fill_b="mixed"),
    _case(35, 19, 66, precision="float64"),
    _case(131, 1, 37, operation="matrix-vector", transpose="A", alpha=-1.5, beta=0.25),
    _case(131, 1, 37, operation="rank-one", alpha=0.75),
    _case(131, 1, 3, operation="subtract"),
    _case(7, 1, 131, operation="norm", fill_a="huge"),
    _case(23, 1, 7, operation="qr", fill_a="dependent"),
)


class Matrix(Workload[Problem]):
    name = "matrix"
    purpose = "Multiply, update and factor matrices, and see what each kernel's idea is worth."
    step_name = "steps"
    example, method, method_title = Example, Method, "Algebra"
    implementations = implementations.IMPLEMENTATIONS
    slots = tuple(
        Slot(name, f"{'Vector' if name in 'xy' else 'Matrix'} {symbol}", ("numbers", "table"))
        for name, symbol in SYMBOLS.items()
    )
    exercise = "coalesced"
    awkward = AWKWARD
    sweeps: Mapping[str, Sequence[float]] = {
        "size": (16, 32, 64, 128, 256, 512, 1024, 2048, 4096),
        "inner": (1, 4, 16, 64, 256, 1024, 4096),
        "columns": (1, 4, 16, 64, 256, 1024, 4096),
    }

    def make_problem(self, setup: Setup) -> Problem:
        return problems.make_problem(setup)

    def run(self, problem: Problem, implementation: Implementation[Problem]) -> Run[Any]:
        return (QrRun if problem.method.operation == "qr" else TileRun)(problem, implementation)

    def steps(self, problem: Problem) -> int:
        return stage_count(problem) if problem.method.operation == "qr" else band_count(problem)

    def oracle(self, problem: Problem) -> Oracle:
        return oracle(problem)

    def cost(self, problem: Problem) -> Cost:
        return implementations.cost(problem)

    def precision(self, problem: Problem) -> Precision:
        return problem.method.precision

    def edited(self, problem: Problem, action: Action) -> Problem:
        return problems.edited(problem, action)

    def outlives(self, action: Action, changed: Collection[str]) -> bool:
        """An edit holds for as long as its operand keeps its shape and its other entries."""
        others_fill = "fill_b" if action.values.get("operand") == "a" else "fill_a"
        return set(changed) <= {"alpha", "beta", "precision", "tiles", others_fill}

    def hidden(self, setup: Setup) -> set[str]:
        operation = Method.of(setup.values).operation
        form, files = FORMS[operation], setup.inputs.keys()
        hidden = {name for each in FORMS.values() for name in each.settings} - set(form.settings)
        made_up = set(form.operands) - files
        if "a" in files:
            hidden |= {"size", "inner", "fill_a"} | (
                set() if operation in PRODUCTS else {"columns"}
            )
        if "b" in files and "b" in form.operands:
            hidden |= {"inner", "columns"} | (set() if operation in PRODUCTS else {"size"})
        if not made_up - {"a"}:
            hidden.add("fill_b")
        return hidden if made_up else hidden | {"seed"}

    def preferred(self, problem: Problem, device: Device) -> Implementation[Problem] | None:
        if device == "cpu":
            small = problem.operands["a"].size < 2 * SMALL
            spread = self.implementation("all-cores")
            return self.implementation("numpy") if small or spread.refusal(problem) else spread
        large = min(*problem.shape, problem.terms) >= WORTH_PACKING
        names = ("split-float16-hopper", "cublas") if large else ("cublas",)
        able = (each for each in map(self.implementation, names) if not each.refusal(problem))
        return next(able, None)


WORKLOAD = Matrix()
