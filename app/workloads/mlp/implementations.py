"""The ways to train, for each device from plainest to fastest."""

from dataclasses import replace
from typing import Protocol

from app.core.implementation import Cost, Implementation, Job, Precision
from app.core.packing import Array
from app.core.wording import size_text
from app.workloads.mlp.plain import PlainTrainer
from app.workloads.mlp.problem import Problem
from gpu import runtime
from gpu.mlp import resident, staged
from gpu.mlp.task import Progress

MOST_TENSOR_BYTES = 2**30


class Trainer(Job, Protocol):
    """A job whose rate can be changed, and that can go back to a state that it gave."""

    rate: float

    def restore(self, state: Array) -> None: ...

    def download(self) -> Progress: ...


def timed_steps(problem: Problem) -> int:
    """A run that stops by itself is timed on the fewest steps that it can take."""
    method = problem.method
    return problem.patience if method.early_stopping and not method.steps else problem.task.steps


def cost(problem: Problem) -> Cost:
    task, steps = problem.task, timed_steps(problem)
    results = task.start.nbytes + 4 * (task.size + steps)
    rows_read = min(len(task.x), steps * task.batch)
    inputs = task.x, task.y, task.order, task.schedule, task.start
    return Cost(
        operations=4.0 * steps * task.batch * task.size,
        memory_bytes=4 * rows_read * (task.inputs + 1) + task.start.nbytes + results,
        transfer_bytes=sum(each.nbytes for each in inputs) + results,
    )


def _on_tensor_cores(problem: Problem, unit: Precision, products: int) -> Cost:
    plain = cost(problem)
    return replace(plain, operations=products * (plain.operations or 0), unit=unit)


def _compiled(problem: Problem) -> Job:
    from app.workloads.mlp.compiled import CompiledTrainer

    return CompiledTrainer(problem.task)


def _tensor_too_large(problem: Problem) -> str | None:
    size = 4 * problem.task.batch * problem.task.size
    if size <= MOST_TENSOR_BYTES:
        return None
    return f"Its tensor of gradients would take {size_text(size)} at every step. Lower the batch."


def _no_tf32(_problem: Problem) -> str | None:
    card = runtime.device()
    return None if card.capability >= 80 else f"{card.name} has no TF32 tensor cores."


def _past_one_block(problem: Problem) -> str | None:
    needed = resident.InSharedMemory.shared_bytes(problem.task)
    if needed <= (limit := runtime.device().shared_per_block):
        return None
    return (
        f"This network needs {size_text(needed)} of shared memory; a block has {size_text(limit)}."
    )


def _past_registers(problem: Problem) -> str | None:
    if resident.layout_for(problem.task, runtime.device()):
        return None
    return "This network does not fit in a block's registers, which hold about 9,000 weights."


def _in_registers(problem: Problem) -> Job:
    layout = resident.layout_for(problem.task, runtime.device())
    assert layout
    return resident.InRegisters(problem.task, layout)


IMPLEMENTATIONS: tuple[Implementation[Problem], ...] = (
    Implementation(
        "numpy", "cpu",
        "A dozen NumPy calls for each step.",
        lambda problem: PlainTrainer(problem.task),
        source="app/workloads/mlp/plain.py",
    ),
    Implementation(
        "compiled", "cpu",
        "Many steps in one call of vector code, with a large batch shared among the cores.",
        _compiled,
        source="app/workloads/mlp/compiled.py",
    ),
    Implementation(
        "per-sample", "gpu",
        "Each row writes a whole gradient, and a matrix product sums them.",
        lambda problem: staged.PerSample(problem.task), _tensor_too_large,
        source="gpu/mlp/per_sample.cu", capturable=False,
    ),
    Implementation(
        "per-weight", "gpu",
        "A thread for each weight loops over the batch, so that no tensor is written.",
        lambda problem: staged.PerWeight(problem.task),
        source="gpu/mlp/per_weight.cu",
    ),
    Implementation(
        "cublas", "gpu",
        "The factor that a unit's weights share is computed once, and cuBLAS does the products.",
        lambda problem: staged.SharedFactor(problem.task),
        source="gpu/mlp/shared_factor.cu", capturable=False,
    ),
    Implementation(
        "cublas-tf32", "gpu",
        "The same products on tensor cores, which keep 11 of each number's 24 bits.",
        lambda problem: staged.SharedFactor(problem.task, "tf32"), _no_tf32,
        source="gpu/mlp/shared_factor.cu", reduced="tf32", capturable=False,
        cost=lambda problem: _on_tensor_cores(problem, "tf32", 1),
    ),
    Implementation(
        "fused-graph", "gpu",
        "Three fused kernels make a step, and a graph replays 32 steps for one launch.",
        lambda problem: staged.Fused(problem.task),
        source="gpu/mlp/fused.cu", capturable=False,
    ),
    Implementation(
        "split-half", "gpu",
        "Fused tensor-core products of two float16 parts keep float32's accuracy.",
        lambda problem: staged.SplitHalf(problem.task, "split_half"),
        source="gpu/mlp/split_half.cu", capturable=False,
        cost=lambda problem: _on_tensor_cores(problem, "float16", 3),
    ),
    Implementation(
        "split-warpgroups", "gpu",
        "Four warps issue each of those products together, straight from shared memory.",
        lambda problem: staged.SplitHalf(problem.task, "split_warpgroups"),
        source="gpu/mlp/split_warpgroups.cu", capturable=False,
        cost=lambda problem: _on_tensor_cores(problem, "float16", 3),
    ),
    Implementation(
        "resident", "gpu",
        "One block keeps the weights in shared memory, for many steps in one launch.",
        lambda problem: resident.InSharedMemory(problem.task), _past_one_block,
        source="gpu/mlp/resident.cu",
    ),
    Implementation(
        "resident-tensor", "gpu",
        "The weights stay in registers beside the tensor cores, and blocks share a large batch.",
        _in_registers, _past_registers,
        source="gpu/mlp/resident_tensor.cu",
        cost=lambda problem: _on_tensor_cores(problem, "tf32", 3),
    ),
)  # fmt: skip
