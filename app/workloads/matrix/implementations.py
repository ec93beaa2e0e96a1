"""The list of implementations, with what each one reads at a time and what it costs."""

from dataclasses import dataclass, replace
from functools import partial

from app.core.implementation import Cost, Implementation, Job, Precision
from app.workloads.matrix import numpy_algebra
from app.workloads.matrix.householder import QrJob
from app.workloads.matrix.jobs import DEVICE, HOST, Algebra, BandJob, Memory, Product
from app.workloads.matrix.problem import PRODUCTS, Problem
from gpu.matrix import cublas, ladder, tensor_cores
from gpu.matrix.tensor_cores import ROUNDED, SPLIT, WARPGROUPS, TensorProduct
from gpu.matrix.views import MOST_TERMS


@dataclass(frozen=True)
class Tile:
    """The part of C that some threads work on together, and how far along k they read at once."""

    rows: int
    columns: int
    depth: int
    reader: str = "block"


TILES: dict[str, Tile] = {}  # by implementation. The libraries do not tell theirs.


def cost(problem: Problem) -> Cost:
    operation, (m, n) = problem.method.operation, problem.shape
    size = problem.operands["a"].itemsize
    inputs = sum(array.nbytes for array in problem.operands.values())
    if operation == "qr":
        p = min(m, n)
        reflecting = 4 * m * n * p - 2 * (m + n) * p**2 + 4 * p**3 / 3
        moved = inputs + size * p * (m + n)
        return Cost(reflecting + 2 * m * p**2 - 2 * p**3 / 3, moved, moved)
    each = {"add": 1, "subtract": 1, "copy": 0}.get(operation, 2 * problem.terms)
    moved = inputs + size * (1 if operation == "norm" else m * n)
    if operation == "block":  # all of C travels both ways, but none of it is read
        whole = problem.operands["c"].nbytes
        return Cost(each * m * n, moved - whole, inputs + whole)
    return Cost(each * m * n, moved, moved)


def _prepare(memory: Memory, algebra: Algebra, problem: Problem) -> Job:
    return (QrJob if problem.method.operation == "qr" else BandJob)(problem, memory, algebra)


def _prepare_all_cores(problem: Problem) -> Job:
    from app.workloads.matrix import all_cores

    return _prepare(HOST, all_cores, problem)


def _prepare_packed_panels(problem: Problem) -> Job:
    from app.workloads.matrix import packed_panels

    return BandJob(problem, HOST, numpy_algebra, packed_panels.product)


def _unless_spread(problem: Problem) -> str | None:
    spread = problem.method.operation in (*PRODUCTS, "matrix-vector")
    return "For this operation, NumPy's BLAS already uses every core." if spread else None


def _unless_product(problem: Problem) -> str | None:
    if problem.method.operation not in PRODUCTS:
        return "It only multiplies matrices."
    too_long = f"It cannot share a sum among blocks, and so takes {MOST_TERMS:,} terms at most."
    return too_long if problem.terms > MOST_TERMS else None


def _unless_float32_product(problem: Problem) -> str | None:
    wide = problem.method.precision == "float64"
    return _unless_product(problem) or ("It cannot meet float64's accuracy." if wide else None)


def _kernel(
    name: str, file: str, launch: Product, tile: Tile, idea: str
) -> Implementation[Problem]:
    def prepare(problem: Problem) -> Job:
        return BandJob(problem, DEVICE, cublas, launch)

    TILES[name] = tile
    return Implementation(name, "gpu", idea, prepare, _unless_product, f"gpu/{file}")


def _tensor_kernel(name: str, file: str, unit: Precision, idea: str) -> Implementation[Problem]:
    half, split = unit == "float16", file != ROUNDED
    reduced = None if split else unit

    def prepare(problem: Problem) -> Job:
        launch = TensorProduct(file, *problem.shape, problem.terms, half=half, split=split)
        return BandJob(problem, DEVICE, cublas, launch, reduced)

    def own_cost(problem: Problem) -> Cost:
        operations = (3 if split else 1) * 2 * problem.terms * problem.shape[0] * problem.shape[1]
        return replace(cost(problem), operations=operations, unit=unit)

    TILES[name] = Tile(tensor_cores.TILE, tensor_cores.TILE, tensor_cores.slab_depth(half, split))
    refuses, source = _unless_float32_product, f"gpu/{file}"
    return Implementation(name, "gpu", idea, prepare, refuses, source, reduced, cost=own_cost)


IMPLEMENTATIONS = (
    Implementation(
        "numpy",
        "cpu",
        "NumPy, whose BLAS multiplies on every core, and which does the rest on one.",
        partial(_prepare, HOST, numpy_algebra),
        source="app/workloads/matrix/numpy_algebra.py",
    ),
    Implementation(
        "all-cores",
        "cpu",
        "Each core takes its share of the rows, and passes over them once.",
        _prepare_all_cores,
        _unless_spread,
        "app/workloads/matrix/all_cores.py",
    ),
    Implementation(
        "packed-panels",
        "cpu",
        "What a BLAS does: blocks that fit the caches, and tiles that fit the vector registers.",
        _prepare_packed_panels,
        _unless_float32_product,
        "app/workloads/matrix/packed_panels.py",
    ),
    _kernel(
        "per-element",
        ladder.per_element.file,
        ladder.per_element,
        Tile(32, 1, 1, "warp"),
        "One thread for each element of the result, with a warp's threads on different rows.",
    ),
    _kernel(
        "coalesced",
        ladder.coalesced.file,
        ladder.coalesced,
        Tile(1, 32, 1, "warp"),
        "A warp's threads take neighbouring columns, so their 32 loads merge into one.",
    ),
    _kernel(
        "shared-tiles",
        ladder.shared_tiles.file,
        ladder.shared_tiles,
        Tile(32, 32, 32),
        "A block loads tiles into shared memory once, and all its threads use them.",
    ),
    _kernel(
        "register-tiles",
        ladder.register_tiles.file,
        ladder.register_tiles,
        Tile(128, 128, 16),
        "Each thread keeps 8 × 8 sums in registers, so a number that it reads serves eight.",
    ),
    _kernel(
        "warp-tiles",
        ladder.WARP_TILES,
        ladder.warp_tiles,
        Tile(128, 128, 16),
        "Loads move four numbers, each warp has its own tile, and the next tiles load early.",
    ),
    Implementation(
        "cublas",
        "gpu",
        "NVIDIA's library, at full precision.",
        partial(_prepare, DEVICE, cublas),
        source="gpu/matrix/cublas.py",
        capturable=False,
    ),
    _tensor_kernel(
        "tf32", ROUNDED, "tf32", "Tensor cores, on operands rounded to 11 of float32's 24 bits."
    ),
    _tensor_kernel(
        "float16",
        ROUNDED,
        "float16",
        "The same 11 bits in half the bytes. Each row and column is scaled to fit its range.",
    ),
    _tensor_kernel(
        "split-tf32",
        SPLIT,
        "tf32",
        "Each number becomes two TF32 parts, and three products of parts keep float32's accuracy.",
    ),
    _tensor_kernel(
        "split-float16",
        SPLIT,
        "float16",
        "The same with float16 parts. Sums that its range leaves in doubt are worked out again.",
    ),
    _tensor_kernel(
        "split-tf32-hopper",
        WARPGROUPS,
        "tf32",
        "Split TF32, with Hopper's copy engine feeding groups of four warps.",
    ),
    _tensor_kernel(
        "split-float16-hopper",
        WARPGROUPS,
        "float16",
        "Split float16, with Hopper's copy engine feeding groups of four warps.",
    ),
)
