"""The operations, written once over whichever algebra and memory an implementation brings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from app.core.implementation import Precision
from app.core.packing import Array
from app.workloads.matrix.problem import PRODUCTS, Problem
from gpu import tensor
from gpu.matrix.views import BAND

Held = Any  # a NumPy or CuPy array, or a view of one
Product = Callable[[Held, Held, Held], None]
NAN_BYTE = 255


class Algebra(Protocol):
    """Matrices are views with two axes. Vectors are contiguous, with one."""

    def product(self, a: Held, b: Held, c: Held) -> None:
        """c = a b"""

    def matrix_vector(self, alpha: float, a: Held, x: Held, beta: float, y: Held) -> None:
        """y = α a x + β y"""

    def rank_one(self, a: Held, alpha: float, x: Held, y: Held) -> None:
        """a += α x yᵀ"""

    def add(self, target: Held, source: Held, subtract: bool = False) -> None:
        """target += source, or target -= source"""

    def copy(self, target: Held, source: Held, scale: float = 1.0) -> None:
        """target = scale × source"""

    def norm(self, a: Held, result: Held) -> None:
        """The Frobenius norm of contiguous `a`, into an array of one element."""


class HostTensor:
    """A tensor whose device is the CPU, so that nothing has to move."""

    def __init__(self, host: Array) -> None:
        self.host = self.device = host

    def upload(self) -> None:
        pass

    def download(self, start: int = 0, stop: int | None = None) -> Array:
        return self.host


@dataclass(frozen=True)
class Memory:
    hold: Callable[[Array], HostTensor | tensor.Tensor]
    clear: Callable[[Held, int], None]  # to one byte, repeated
    restore: Callable[[Held, Held], None]
    call_entries: int  # starting a call takes about as long as passing over this many
    call_multiplications: int  # these take a slow implementation tens of milliseconds


HOST = Memory(HostTensor, lambda array, byte: array.view("u1").fill(byte), np.copyto, 2**14, 2**30)
DEVICE = Memory(tensor.Tensor, tensor.clear, tensor.copy, 2**23, 2**34)


def band_count(problem: Problem) -> int:
    return 1 if problem.method.operation == "norm" else math.ceil(problem.shape[0] / BAND)


class BandJob:
    """Any operation but QR. A step is a band of the result's rows."""

    def __init__(
        self,
        problem: Problem,
        memory: Memory,
        algebra: Algebra,
        product: Product | None = None,
        reduced: Precision | None = None,
    ) -> None:
        self.memory = memory
        self.reduced = reduced  # the oracle allows for the rounding that this admits to
        self._problem, self._algebra, self._product = problem, algebra, product or algebra.product
        self._inputs = {name: memory.hold(array) for name, array in problem.operands.items()}
        self._start = self._inputs.get(problem.form.updated)
        shape = (1, 1) if problem.method.operation == "norm" else problem.shape
        shape = self._start.host.shape if self._start else shape
        self._result = memory.hold(np.empty(shape, problem.method.precision))

    def upload(self) -> None:
        for each in self._inputs.values():
            each.upload()

    def reset(self) -> None:
        if self._start:
            self.memory.restore(self._result.device, self._start.device)
        else:
            self.memory.clear(self._result.device, NAN_BYTE)

    @np.errstate(all="ignore")
    def compute(self, first: int, count: int) -> None:
        problem, algebra, method = self._problem, self._algebra, self._problem.method
        rows = slice(first * BAND, (first + count) * BAND)
        (top, left), (height, width) = problem.corner, problem.shape
        result = self._result.device[top : top + height, left : left + width][rows]
        a, b, x, y = map(self._read, "abxy")
        if method.operation in PRODUCTS:
            self._product(a[rows], b, result)
        elif method.operation == "matrix-vector":
            algebra.matrix_vector(method.alpha, a[rows], x[:, 0], method.beta, result[:, 0])
        elif method.operation == "rank-one":
            algebra.rank_one(result, method.alpha, x[rows, 0], y[:, 0])
        elif method.operation == "copy":
            algebra.copy(result, a[rows])
        elif method.operation == "norm":
            algebra.norm(a, result)
        else:
            algebra.add(result, b[rows], subtract=method.operation == "subtract")

    def download(self, start: int = 0, stop: int | None = None) -> Array:
        """The result, of which these rows at least are up to date."""
        return self._result.download(start, stop)

    def _read(self, name: str) -> Held:
        if name not in self._inputs:
            return None
        held = self._inputs[name].device
        return held.T if self._problem.transposed(name) else held
