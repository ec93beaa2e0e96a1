"""Every trial against every point, as whole-array operations."""

import numpy as np

from app.core.packing import Array
from app.workloads.ransac.polynomial import CHUNK, powers
from app.workloads.ransac.trials import curves_through, samples
from gpu.ransac.search import Search

BATCH = 2048  # trials fitted at once
CELLS = 2**16  # residuals held at once


class NumpyJob:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._counts = np.empty(0, np.int32)

    def upload(self) -> None:
        pass

    def reset(self) -> None:
        pass

    def compute(self, first: int, count: int) -> None:
        self._counts = np.empty(count, np.int32)
        for start in range(0, count, BATCH):
            chosen = samples(self._search, first + start, min(BATCH, count - start))
            curves = curves_through(self._search, chosen)
            self._counts[start : start + BATCH] = count_inliers(self._search, curves)

    def download(self) -> Array:
        return self._counts


@np.errstate(all="ignore")
def count_inliers(search: Search, curves: Array) -> Array:
    counts = np.zeros(len(curves), np.int32)
    for start in range(0, len(search.x), CHUNK):
        part = slice(start, start + CHUNK)
        basis, y = powers(search.x[part], search.degree), search.y[part]
        band = search.tolerance * (1 if search.widths is None else search.widths[part])
        step = CELLS // len(y)
        for at in range(0, len(curves), step):
            residuals = curves[at : at + step] @ basis
            residuals -= y
            inside = np.abs(residuals, out=residuals) < band
            bits = np.bitwise_count(np.packbits(inside, axis=1))
            counts[at : at + step] += bits.sum(axis=1, dtype=np.uint16)
    return counts
