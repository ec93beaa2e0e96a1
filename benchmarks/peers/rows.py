"""What is compared: our settings, the same job for the peers, and the ratios that we aim for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from app.core.implementation import Device
from benchmarks.peers.shapes import random_layers
from benchmarks.peers.work import Layer, Product, Search, Training, Work

RANDOM_SHAPES = 20


@dataclass(frozen=True)
class Peer:
    name: str
    builder: str  # "module:function" in this package: given the work and the device, a `Timer`
    processes: int = 0  # of its own, if it compiles slowly


@dataclass(frozen=True)
class Row:
    name: str
    tab: str
    preset: str | None  # None gives our side the arrays of a `Layer`
    values: tuple[tuple[str, str], ...]
    work: Work
    peers: tuple[Peer, ...]
    floor: float  # of the peer's time over ours
    goal: float | None = None
    device: Device = "gpu"
    plain_kernels: bool = False  # only our own kernels count, and none on tensor cores
    accuracy_of: str = ""  # a result counts if its error is at most twice this implementation's
    rounds: int = 1  # each side is timed so often, in turn, and its median counts


COMPILED_SEARCH = Peer("torch.compile", "ransac:compiled", 2)
SCIKIT_LEARN = Peer("scikit-learn", "ransac:scikit_learn")
JAX = Peer("JAX scan", "mlp_jax:scan", 3)
COMPILED_STEP = Peer("torch.compile in a graph", "mlp:compiled", 2)
EAGER_STEP = Peer("PyTorch", "mlp:eager")
CUDNN = Peer("cuDNN", "convolution:direct")
FFT = Peer("PyTorch FFT", "convolution:fft")
STENCIL = Peer("torch.compile", "convolution:stencil", 1)
COPY = Peer("a plain copy", "convolution:copy")
OPENCV = Peer("OpenCV", "convolution:opencv")
CUBLAS = Peer("cuBLAS", "matrix:pytorch")


def _row(
    command: str, work: Work, peers: tuple[Peer, ...], floor: float, goal: float | None
) -> Row:
    """`command` is what follows `kernelscope bench`."""
    tab, *flags = command.split(" --")
    parts = (flag.partition(" ") for flag in flags)
    (_, preset), *values = ((name.replace("-", "_"), text or "true") for name, _, text in parts)
    return Row(command, tab, preset, tuple(values), work, peers, floor, goal)


def _on_cpu(row: Row, *peers: Peer, floor: float = 0.8, goal: float = 2) -> Row:
    """The CPU's speed drifts, so rows that are quick to time get three rounds."""
    rounds = 3 if isinstance(row.work, Layer | Product) else 1
    return replace(row, device="cpu", peers=peers, floor=floor, goal=goal, rounds=rounds)


def _ransac() -> Iterator[Row]:
    for points, flags, floor, goal, over_scikit_learn in (
        (1000, "", 3, 8, 50),
        (50_000, "", 2.5, 6, 20),
        (1_000_000, "", 5, 15, None),
        (1_000_000, " --outlier-kind scattered", 2.5, 8, None),
    ):
        command = f"ransac --preset classic --points {points}{flags}"
        yield (row := _row(command, Search(points), (COMPILED_SEARCH,), floor, goal))
        if over_scikit_learn:
            yield _on_cpu(row, SCIKIT_LEARN, floor=over_scikit_learn, goal=10 * over_scikit_learn)
        else:
            yield _on_cpu(row, COMPILED_SEARCH)


def _mlp() -> Iterator[Row]:
    peers, classic = (JAX, COMPILED_STEP), "mlp --preset classic --steps 1000"
    for batch, floor, goal in ((8, 7, 15), (64, 3, 6), (256, 2, 4), (4096, 2, 4)):
        row = _row(f"{classic} --batch {batch}", Training(128, 32, batch), peers, floor, goal)
        yield row
        yield _on_cpu(row, EAGER_STEP, floor=8, goal=15) if batch == 8 else _on_cpu(row, EAGER_STEP)
    yield (row := _row("mlp --preset wide --steps 1000", Training(1024, 512, 4096), peers, 1, 2))
    yield _on_cpu(row, EAGER_STEP)
    table = f"{classic} --batch 32 --inputs 13 --hidden 50 --optimiser adam --biases"
    yield _row(table, Training(13, 50, 32, adam=True), peers, 2, None)


def _convolution() -> Iterator[Row]:
    def picture(kernel: int) -> Layer:
        return Layer(3, 3, 2160, 3840, kernel, groups=3)

    for preset, layer, peers, floor, goal in (
        ("small", Layer(30, 40, 20, 20, 6, bias=True), (CUDNN, FFT), 3, 6),
        ("medium", Layer(40, 50, 30, 30, 6, bias=True), (CUDNN, FFT), 2, 4),
        ("big", Layer(3, 3, 250, 250, 51, bias=True), (CUDNN, FFT), 1, 2),
        ("layer", Layer(64, 64, 224, 224, 3), (CUDNN,), 1, 2),
        ("4k --kernel-size 3", picture(3), (COPY, CUDNN, STENCIL), 0.85, 0.95),
        ("4k --kernel-size 7", picture(7), (CUDNN, FFT, STENCIL), 3, 5),
        ("4k --kernel-size 31", picture(31), (CUDNN, FFT), 1.5, 3),
    ):
        yield (row := _row(f"convolution --preset {preset}", layer, peers, floor, goal))
        others = [OPENCV] * (layer.groups > 1) + [FFT] * (layer.kernel > 7)
        yield _on_cpu(row, replace(CUDNN, name="PyTorch"), *others)


def _matrix() -> Iterator[Row]:
    row = _row("matrix --preset square --size 4096", Product(4096), (CUBLAS,), 1.5, 2.5)
    yield replace(row, accuracy_of="cublas")
    name = f"{row.name}, without tensor cores"
    yield replace(row, name=name, floor=0.8, goal=0.95, plain_kernels=True)
    yield _on_cpu(row, Peer("NumPy", "matrix:numpy"), replace(CUBLAS, name="PyTorch"))


def all_rows(seed: int) -> list[Row]:
    """The GPU's rows, the random shapes, and then the CPU's rows."""
    drawn = (
        Row(f"random {layer}", "convolution", None, (), layer, (CUDNN,), 0.5)
        for layer in random_layers(RANDOM_SHAPES, seed)
    )
    rows = [*_ransac(), *_mlp(), *_convolution(), *_matrix(), *drawn]
    return sorted(rows, key=lambda row: row.device == "cpu")
