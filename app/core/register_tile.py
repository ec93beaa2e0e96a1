"""The heart of a fast product on the CPU: six rows by a run of columns stay in vector registers."""

import numba

from app.core.packing import Array
from app.core.vectors import WIDE, load, splat, store

ROWS = 6
# Six such vectors, and one of values, all but fill the registers.
COLUMNS = 64 if WIDE else 16


def _multiply(
    sums: Array, values: Array, corner: int, offsets: Array, weights: Array, first: int
) -> None:
    """sums[row, column] = Σ weights[row, first + term] × values[corner + offsets[term] + column]

    Where there are under six rows of weights, the last stands in for the missing ones.
    """
    last = len(weights) - 1
    w0, w1 = weights[0][first:], weights[min(1, last)][first:]
    w2, w3 = weights[min(2, last)][first:], weights[min(3, last)][first:]
    w4, w5 = weights[min(4, last)][first:], weights[min(5, last)][first:]
    s0 = s1 = s2 = s3 = s4 = s5 = splat(0, COLUMNS)
    for term in range(len(offsets)):
        run = load(values, corner + offsets[term], COLUMNS)
        s0 = s0 + splat(w0[term], COLUMNS) * run
        s1 = s1 + splat(w1[term], COLUMNS) * run
        s2 = s2 + splat(w2[term], COLUMNS) * run
        s3 = s3 + splat(w3[term], COLUMNS) * run
        s4 = s4 + splat(w4[term], COLUMNS) * run
        s5 = s5 + splat(w5[term], COLUMNS) * run
    for index, each in enumerate((s0, s1, s2, s3, s4, s5)):
        store(sums, index * COLUMNS, each)


multiply = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)(_multiply)
