"""The CPU's peak in float32. A BLAS that mistakes the processor can fall well short of it."""

import numba
import numpy as np

from app.core import host
from app.core.packing import Array
from app.core.vectors import load, splat, store

LANES, CHAINS = 16, 10  # more chains than multiply-adds in flight, so that none waits
ROUNDS = 1_000_000
OPERATIONS = 2 * LANES * CHAINS * ROUNDS


def _multiply_add(values: Array) -> None:
    a, b, c = load(values, 0, LANES), load(values, 1, LANES), load(values, 2, LANES)
    d, e, f = load(values, 3, LANES), load(values, 4, LANES), load(values, 5, LANES)
    g, h, i = load(values, 6, LANES), load(values, 7, LANES), load(values, 8, LANES)
    j, half = load(values, 9, LANES), splat(values[0] / np.float32(2), LANES)
    for _ in range(ROUNDS):
        a, b, c, d = a * half + half, b * half + half, c * half + half, d * half + half
        e, f, g, h = e * half + half, f * half + half, g * half + half, h * half + half
        i, j = i * half + half, j * half + half
    store(values, 0, a + b + c + d + e + f + g + h + i + j)


_compiled = numba.njit(nogil=True, cache=True)(_multiply_add)


def keep_busy(pieces: int) -> None:
    """Do `OPERATIONS` so many times, all in registers. A core that is free takes the next piece."""
    waiting = iter(range(pieces))

    def work(_start: int, _stop: int) -> None:
        for _ in waiting:
            _compiled(np.ones(LANES + CHAINS, np.float32))

    host.spread(work, pieces)
