"""Work that takes the card to each of its limits. The timing lab times it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpu import runtime, tensor

FILE = "ceilings.cu"
THREADS = 256
BLOCK_BYTES = 4 * THREADS * 16  # what one block of `read_all` reads
OPERATIONS_PER_ROUND = 2 * 16 * 32  # of one thread of `multiply_add`


@dataclass(frozen=True)
class Probe:
    amount: float  # the bytes or the operations of one `work`
    work: Callable[[], None]


def idle() -> None:
    runtime.kernel(FILE, "idle").launch(1, 1)


def memory(size: int, passes: int = 1) -> list[Probe]:
    """Reading, writing and copying about `size` bytes. Which is fastest depends on the card."""
    blocks = size // BLOCK_BYTES
    data = tensor.allocate((2, blocks * BLOCK_BYTES // 8), np.float32)
    tensor.clear(data, 1)
    read = runtime.kernel(FILE, "read_all").launch
    return [
        Probe(passes * data.nbytes, partial(read, (blocks, passes), THREADS, data, data)),
        Probe(data.nbytes, partial(tensor.clear, data, 1)),
        Probe(data.nbytes, partial(tensor.copy, data[0], data[1])),
    ]


def arithmetic(real: str) -> Probe:
    """Multiply-adds of `float` or `double` on the plain units."""
    blocks, rounds = 8 * runtime.device().multiprocessors, 128 if real == "float" else 32
    sink = tensor.allocate(1, np.float32 if real == "float" else np.float64)
    launch = runtime.kernel(FILE, "multiply_add", REAL=real).launch
    operations = blocks * THREADS * rounds * OPERATIONS_PER_ROUND
    return Probe(operations, partial(launch, blocks, THREADS, rounds, 0.5, 1.0, sink))


def tensor_cores(precision: str, size: int) -> Probe:
    """cuBLAS's product of two matrices of zeros, which draw least power and so run fastest."""
    cp = runtime.cupy()
    cublas, types = cp.cuda.cublas, cp.cuda.runtime
    dtype, kind, mode = {
        "float16": ("f2", types.CUDA_R_16F, cublas.CUBLAS_COMPUTE_32F),
        "tf32": ("f4", types.CUDA_R_32F, cublas.CUBLAS_COMPUTE_32F_FAST_TF32),
        "float64": ("f8", types.CUDA_R_64F, cublas.CUBLAS_COMPUTE_64F),
    }[precision]
    matrices = tensor.allocate((3, size, size), dtype)
    tensor.clear(matrices)
    scales = np.array([[1], [0]], "f8" if precision == "float64" else "f4")

    def multiply() -> None:
        a, b, c = ((matrix.data.ptr, kind, size) for matrix in matrices)
        one, zero = (scale.ctypes.data for scale in scales)
        turns = cublas.CUBLAS_OP_T, cublas.CUBLAS_OP_N
        handle, algorithm = cp.cuda.device.get_cublas_handle(), cublas.CUBLAS_GEMM_DEFAULT
        cublas.gemmEx(handle, *turns, size, size, size, one, *a, *b, zero, *c, mode, algorithm)

    return Probe(2.0 * size**3, multiply)


def transfers(size: int) -> list[Probe]:
    """An upload and a download of `size` bytes."""
    pair = tensor.Tensor(np.ones(size, np.uint8))

    def download() -> None:
        pair.download()

    return [Probe(size, pair.upload), Probe(size, download)]
