"""The innermost loop of the CPU's products: a tile of sums that stays in vector registers."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit

from app.core.packing import Array
from app.core.vectors import WIDE, load, prefetch, splat, store

SIDE, WIDTH = (8, 32) if WIDE else (4, 16)  # a tile's sums fill half of the registers

Function = TypeVar("Function", bound=Callable[..., Any])
# Only compiled code calls these functions, and it is cached with them inside.
INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inlined: Callable[[Function], Function] = njit(fastmath={"contract"}, forceinline=True, **INNER)


@inlined
def _four_rows(c: Array, at: int) -> Any:
    return (
        load(c, at, WIDTH), load(c, at + WIDTH, WIDTH),
        load(c, at + 2 * WIDTH, WIDTH), load(c, at + 3 * WIDTH, WIDTH),
    )  # fmt: skip


@inlined
def _plus_products(sums: Any, a: Array, at: int, down: int, row: Any) -> Any:
    word = np.uint64  # unsigned: no test for negative indices
    return (
        sums[0] + splat(a[word(at)], WIDTH) * row,
        sums[1] + splat(a[word(at + down)], WIDTH) * row,
        sums[2] + splat(a[word(at + 2 * down)], WIDTH) * row,
        sums[3] + splat(a[word(at + 3 * down)], WIDTH) * row,
    )


@inlined
def multiply_tile(
    a: Array, a_at: int, down: int, along: int, blocks: int, stride: int, b: Array, b_at: int,
    c: Array, c_at: int, adding: bool, soon: Array, soon_at: int,
) -> None:  # fmt: skip
    """c (SIDE × WIDTH) = a b, or c += a b, in flat arrays. Nothing checks bounds.

    a is `blocks` squares that lie `stride` apart. In each, its rows are `down` apart, and its
    columns `along`. A line of `soon` is fetched into the cache with each square.
    """
    zero, lower_at = splat(0, WIDTH), c_at + 4 * WIDTH
    upper = _four_rows(c, c_at) if adding else (zero, zero, zero, zero)
    lower = _four_rows(c, lower_at) if adding and SIDE == 8 else (zero, zero, zero, zero)
    for block in range(blocks):
        prefetch(soon, soon_at + 16 * block)
        for k in range(SIDE):
            at = a_at + block * stride + k * along
            row = load(b, b_at + (block * SIDE + k) * WIDTH, WIDTH)
            upper = _plus_products(upper, a, at, down, row)
            if SIDE == 8:
                lower = _plus_products(lower, a, at + 4 * down, down, row)
    for index in range(4):
        store(c, c_at + index * WIDTH, upper[index])
        if SIDE == 8:
            store(c, lower_at + index * WIDTH, lower[index])
