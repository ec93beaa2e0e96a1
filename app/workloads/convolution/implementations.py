"""The implementations, from plainest to fastest, and which of them suits a shape."""

import math
from functools import lru_cache

import numpy as np

from app.core.host import cores
from app.core.implementation import Cost, Device, Implementation, Job, Precision
from app.workloads.convolution import fourier_tiles, matrix_product, opencv_filters, vector_sums
from app.workloads.convolution.problem import Problem
from app.workloads.convolution.shifted_sums import ShiftedSums
from gpu import runtime
from gpu.convolution.direct import RegisterTiles, SharedTiles, ThreadPerOutput, TwoPasses
from gpu.convolution.fourier import Fourier
from gpu.convolution.job import GpuJob
from gpu.convolution.plan import Card, Plan
from gpu.convolution.products import ImplicitProduct, SplitSums, TensorCores, Warpgroups
from gpu.convolution.shape import Shape

FOLDER = "app/workloads/convolution"
COMPILED_START_SECONDS = 0.7  # about what it takes to load Numba
PLANS: dict[str, type[Plan]] = {}  # by the name of the implementation


def cost(problem: Problem, operations: float | None, unit: Precision | None = None) -> Cost:
    return Cost(operations, problem.bytes, problem.bytes, unit)


@lru_cache(maxsize=64)
def _best(kind: type[Plan], shape: Shape, card: Card) -> Plan | None:
    return kind.best(shape, card)


def plan(name: str, problem: Problem) -> Plan | str:
    """How a GPU implementation does `problem`, or why it cannot. With no GPU: on a modest one."""
    kind = PLANS[name]
    if kind is TwoPasses and problem.factors is None:
        return "Each filter must read one channel, with a kernel that is a column times a row."
    card = Card.present() if runtime.available() else Card()
    return _best(kind, problem.shape, card) or kind.needs


def _on_gpu(
    name: str, kind: type[Plan], idea: str, unit: Precision | None = None
) -> Implementation[Problem]:
    def refuses(problem: Problem) -> str | None:
        found = plan(name, problem)
        return found if isinstance(found, str) else None

    def prepare(problem: Problem) -> Job:
        found, weights = plan(name, problem), problem.weights
        assert isinstance(found, Plan), found
        if kind is TwoPasses and problem.factors:
            weights = np.concatenate(problem.factors, axis=None)
        return GpuJob(found, problem.input, weights, problem.bias, problem.dtype)

    def own_cost(problem: Problem) -> Cost:
        found = plan(name, problem)
        return cost(problem, found.operations() if isinstance(found, Plan) else None, unit)

    PLANS[name] = kind
    return Implementation(name, "gpu", idea, prepare, refuses, f"gpu/{kind.file}", cost=own_cost)


IMPLEMENTATIONS: tuple[Implementation[Problem], ...] = (
    Implementation(
        "numpy",
        "cpu",
        "For each tap of the kernel, NumPy adds a shifted copy of the input, on one core.",
        ShiftedSums,
        source=f"{FOLDER}/shifted_sums.py",
    ),
    Implementation(
        "opencv",
        "cpu",
        "OpenCV filters bands on all cores: in 8 bits, two passes or by FFT where it can.",
        opencv_filters.OpenCvFilters,
        source=f"{FOLDER}/opencv_filters.py",
        cost=lambda problem: cost(problem, opencv_filters.operations(problem)),
    ),
    Implementation(
        "matrix-product",
        "cpu",
        "The windows become the columns of a matrix, which BLAS multiplies on all cores.",
        matrix_product.MatrixProduct,
        matrix_product.refuses,
        source=f"{FOLDER}/matrix_product.py",
    ),
    Implementation(
        "vector-sums",
        "cpu",
        "Compiled loops keep six filters' sums in vector registers, on all cores.",
        vector_sums.VectorSums,
        vector_sums.refuses,
        source=f"{FOLDER}/direct_loops.py",
    ),
    Implementation(
        "cpu-fft",
        "cpu",
        "Compiled loops multiply tiles as Fourier transforms, on all cores.",
        fourier_tiles.FourierTiles,
        fourier_tiles.refuses,
        source=f"{FOLDER}/fourier_loops.py",
        cost=lambda problem: cost(problem, fourier_tiles.operations(problem)),
    ),
    _on_gpu("thread-per-output", ThreadPerOutput, "Each thread works out one output."),
    _on_gpu("shared-tiles", SharedTiles, "A block fetches its input once, into shared memory."),
    _on_gpu(
        "register-tiles",
        RegisterTiles,
        "Each thread makes several outputs, so that one read serves many products.",
    ),
    _on_gpu(
        "two-passes",
        TwoPasses,
        "A separable kernel goes down the columns and then along the rows: 2k taps, not k².",
    ),
    _on_gpu(
        "implicit-product",
        ImplicitProduct,
        "Many channels make a matrix product, whose windows are gathered as they are needed.",
    ),
    _on_gpu(
        "tensor-cores",
        TensorCores,
        "The product runs on the tensor cores, with each float split in two to keep its accuracy.",
        "tf32",
    ),
    _on_gpu(
        "warpgroups",
        Warpgroups,
        "Hopper's four-warp product works in the background while the next windows are gathered.",
        "tf32",
    ),
    _on_gpu(
        "split-sums",
        SplitSums,
        "A small output cannot fill the GPU, so each of its sums is shared among warps.",
        "tf32",
    ),
    _on_gpu(
        "fft", Fourier, "Tiles are multiplied as Fourier transforms, whatever the kernel's size."
    ),
)
_CORE_SECONDS = {
    "opencv": opencv_filters.core_seconds,
    "matrix-product": matrix_product.core_seconds,
    "vector-sums": vector_sums.core_seconds,
    "cpu-fft": fourier_tiles.core_seconds,
}
_COMPILED = ("vector-sums", "cpu-fft")
_PLAIN = ("numpy", "thread-per-output", "shared-tiles")


def rough_seconds(implementation: Implementation[Problem], problem: Problem) -> float:
    """A guess to choose by, for any but the plain implementations. It is never shown."""
    if implementation.device == "cpu":
        # A library's threads queue for the GIL between calls, so each core adds less than the last.
        gain = cores() if implementation.name in _COMPILED else math.pow(cores(), 0.7)
        return _CORE_SECONDS[implementation.name](problem) / gain
    found = plan(implementation.name, problem)
    return found.seconds() if isinstance(found, Plan) else np.inf


def fastest(
    problem: Problem, device: Device, without: tuple[str, ...] = ()
) -> Implementation[Problem] | None:
    able = [each for each in IMPLEMENTATIONS if each.device == device and not each.refusal(problem)]
    tuned = [each for each in able if each.name not in _PLAIN + without]
    plain = able[-1] if able else None
    return min(tuned, key=lambda each: rough_seconds(each, problem), default=plain)


def quickest_to_start(chosen: Implementation[Problem], problem: Problem) -> Implementation[Problem]:
    """For a single run, a library beats loading or compiling our own loops, unless it is slow."""
    if chosen.name not in _COMPILED:
        return chosen
    library = fastest(problem, "cpu", without=_COMPILED) or chosen
    return library if rough_seconds(library, problem) < COMPILED_START_SECONDS else chosen
