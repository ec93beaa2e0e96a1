"""What the Numba loops share: their threads, and reading and writing a row."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numba

from app.core.host import cores
from app.core.packing import Array

Function = TypeVar("Function", bound=Callable[..., Any])
_turn = threading.Lock()


def serial(function: Function) -> Function:
    """Only compiled code calls it, and is cached with it inside."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    compiled: Function = numba.njit(**options)(function)
    return compiled


def parallel(function: Function) -> Function:
    """Call it inside `all_cores`. Numba's own threads start in microseconds, unlike a pool's."""
    compiled: Function = numba.njit(parallel=True, nogil=True, cache=True)(function)
    return compiled


@contextmanager
def all_cores() -> Iterator[int]:
    """Gives the number of threads. They can abort if two callers use them at once."""
    with _turn:
        threads = min(cores(), numba.config.NUMBA_NUM_THREADS)
        numba.set_num_threads(threads)
        yield threads


@serial
def read_row(target: Array, plane: Array, row: int, sources: Array, start: int, pad: int) -> None:
    """Columns of the padded input from `start` on, and zeros past its end. Row -1 is all zeros."""
    count = len(target)
    first = min(max(pad - start, 0), count) if row >= 0 else count
    end = max(min(pad + plane.shape[1] - start, count), first)
    inside, inputs = target[first:end], plane[row][max(start + first - pad, 0) :]
    for x in range(end - first):
        inside[x] = inputs[x]
    for index in range(first + count - end):
        x = index if index < first else index - first + end
        column = sources[start + x] if row >= 0 and start + x < len(sources) else -1
        target[x] = plane[row, column] if column >= 0 else 0


@serial
def write_row(target: Array, sums: Array, bias: Array, at: int, bias_step: int) -> None:
    """An 8-bit output has no bias."""
    if target.itemsize == 1:
        for x in range(len(target)):
            target[x] = min(max(sums[x], 0), 255) + 0.5
    elif bias_step:
        biases = bias[at:]
        for x in range(len(target)):
            target[x] = sums[x] + biases[x]
    else:
        constant = bias[at]
        for x in range(len(target)):
            target[x] = sums[x] + constant
