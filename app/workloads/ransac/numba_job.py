"""Compiled loops on every core, which skip the work that cannot change the winner.

As in gpu/ransac/skip_cells.cu, the points are sorted into cells, by slab of x and by residual from
the leading curve. The cells that a trial's band touches bound its count. Only a trial that may beat
the best so far reads any points, and then only those on the edges of its band.
"""

import math

import numpy as np

from app.core.host import spread
from app.core.packing import Array
from app.workloads.ransac.numba_loops import count_trials, find_cells, fit_trials, sort_points
from app.workloads.ransac.polynomial import misfits
from app.workloads.ransac.thinning import some_of
from gpu.ransac.search import LEVELS, SCOUTS, Search

FIRST_SORT = 64  # fewer trials than this cost less than sorting the points does
FEWEST_TO_SORT = 3000  # fewer points cost less than a trial's look at the cells does
MOST_BATCH = 2**18  # trials whose curves are held at once
PROBES = 256  # points that scouts are scored on
NO_CELLS = (np.empty(0, np.int32), np.empty((0, 2)), np.empty(0))


class NumbaJob:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._widths = np.empty(0) if search.widths is None else search.widths
        self._counts = np.empty(0, np.int32)
        self._sorted = (
            np.empty_like(search.x),
            np.empty_like(search.y),
            np.empty_like(self._widths),
        )
        self.reset()

    def upload(self) -> None:
        pass

    def reset(self) -> None:
        self._best, self._best_curve = -1, np.zeros(self._search.degree + 1)
        self._leader, self._leader_count = self._best_curve, -1
        self._points = (self._search.x, self._search.y, self._widths)
        self._cells = NO_CELLS  # where each starts, and each slab's range of widths and centre
        self._seen, self._next_sort = 0, FIRST_SORT
        self._operations = 0.0

    def compute(self, first: int, count: int) -> None:
        self._counts = np.empty(count, np.int32)
        done, sorts = 0, len(self._search.x) >= FEWEST_TO_SORT
        while done < count:
            if sorts and self._seen >= self._next_sort:
                self._next_sort *= 4
                leader, held = self._best_curve, self._best
                if self._leader_count < 0 and self._search.sample > len(leader):
                    leader, held = max((leader, held), self._scout(), key=lambda each: each[1])
                if held > 1.25 * self._leader_count:
                    self._leader, self._leader_count = leader, held
                    self._sort()
            size = min(count - done, MOST_BATCH, self._next_sort - self._seen if sorts else count)
            self._run(first + done, self._counts[done : done + size])
            done, self._seen = done + size, self._seen + size

    def download(self) -> Array:
        return self._counts

    def operations(self) -> float:
        return self._operations

    def _run(self, first: int, counts: Array) -> None:
        search, terms = self._search, self._search.degree + 1

        def work(start: int, stop: int) -> tuple[int, Array, int]:
            curves = np.empty((stop - start, terms))
            arguments = (search.spares, search.sample, search.seed, first + start, curves)
            fit_trials(search.x, search.y, self._widths, *arguments)
            tested = count_trials(
                *self._points, search.tolerance, self._leader, *self._cells,
                self._best, curves, counts[start:stop],
            )  # fmt: skip
            winner = counts[start:stop].argmax()
            return int(counts[start + winner]), curves[winner].copy(), tested

        cost = 1000 + (len(search.x) if self._cells is NO_CELLS else 10 * search.slabs)
        for best, curve, tested in spread(work, len(counts), least=400_000 // cost):
            if best > self._best:
                self._best, self._best_curve = best, curve
            self._operations += tested * 2 * terms
        self._operations += len(counts) * search.fit_operations

    def _sort(self) -> None:
        search, size = self._search, len(self._search.x)
        unsorted, cells = (search.x, search.y, self._widths), np.empty(size, np.int32)
        centres = self._centres()

        def tally(start: int, stop: int) -> tuple[int, Array, Array]:
            sizes = np.zeros(search.slabs * LEVELS + 1, np.int32)
            widths = np.tile([math.inf, 0.0], (search.slabs, 1))
            find_cells(
                *unsorted,
                start,
                stop,
                self._leader,
                search.tolerance,
                centres,
                cells,
                sizes,
                widths,
            )
            return start, sizes, widths

        # Each core sorts its own points, into places that follow those of the cores before it.
        firsts, sizes, widths = zip(*spread(tally, size, 50_000), strict=True)
        by_cell = np.array(sizes).T
        places = (np.cumsum(by_cell, dtype=np.int32).reshape(by_cell.shape) - by_cell).T.copy()
        starts = np.append(places[0], np.int32(size))
        ranges = np.c_[np.min(widths, axis=0)[:, 0], np.max(widths, axis=0)[:, 1]]
        self._cells = (starts, ranges, centres)
        self._points = self._sorted

        def move(start: int, stop: int) -> None:
            sort_points(*unsorted, start, stop, cells, places[firsts.index(start)], *self._points)

        spread(move, size, 50_000)
        self._operations += size * 2 * len(self._leader)

    def _scout(self) -> tuple[Array, int]:
        """A leader from the smallest samples, as large ones may all hold an outlier."""
        search, size = self._search, len(self._search.x)
        scouts = min(SCOUTS, size // 64)
        curves, counts = np.empty((scouts, search.degree + 1)), np.empty(scouts, np.int32)
        points = (search.x, search.y, self._widths)
        fit_trials(*points, search.spares, search.degree + 1, search.seed, 0, curves)
        x, y, widths = (each[some_of(len(each), PROBES)] for each in points)
        count_trials(x, y, widths, search.tolerance, curves[0], *NO_CELLS, -1, curves, counts)
        return curves[counts.argmax()], int(counts.max()) * size // len(x)

    def _centres(self) -> Array:
        """Where each slab's cells are finest: at the least residual among some of its points."""
        search, slabs = self._search, self._search.slabs
        x, y = (each[some_of(len(each), 64 * slabs)] for each in (search.x, search.y))
        heights = misfits(self._leader, x, y, None) / search.tolerance
        usable = np.flatnonzero((np.abs(x) < 1) & np.isfinite(heights))
        nearest_first = usable[np.argsort(np.abs(heights[usable]))]
        slab_of = np.minimum((x[nearest_first] + 1) * (slabs // 2), slabs - 1).astype(int)
        present, first = np.unique(slab_of, return_index=True)
        centres = np.zeros(slabs)
        centres[present] = heights[nearest_first[first]]
        return centres
