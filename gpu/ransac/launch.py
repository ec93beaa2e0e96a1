"""The jobs that launch RANSAC's kernels."""

from abc import ABC, abstractmethod
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu import runtime, tensor
from gpu.ransac.search import LEVELS, MOST_SLABS, SCOUTS, Search
from gpu.runtime import DeviceArray
from gpu.tensor import Tensor

MOST_BATCH = 2**18  # trials in one launch
LAUNCH_SECONDS = 0.5  # the longest launch, on a card with only two float64 units a multiprocessor


class _Job(ABC):
    """Holds the points on the device, and splits the trials into launches."""

    def __init__(self, search: Search) -> None:
        self.search, self.card = search, runtime.device()
        self.size = len(search.x)
        x, y, spares = Tensor(search.x), Tensor(search.y), Tensor(search.spares)
        widths = None if search.widths is None else Tensor(search.widths)
        self._inputs = [each for each in (x, y, spares, widths) if each is not None]
        self.points = (x.device, y.device, None if widths is None else widths.device)
        self._spares = spares.device
        self._counts = Tensor.output(search.trials, np.int32)
        self.done = slice(0, 0)
        operations = LAUNCH_SECONDS * 2 * self.card.multiprocessors * self.card.clock_hz
        affordable = int(operations / (self.size * (search.degree + 2)))
        self.batch = max(1, min(search.trials, MOST_BATCH, affordable))

    def kernel(self, file: str, name: str) -> runtime.Kernel:
        return runtime.kernel(f"ransac/{file}", name, DEGREE=self.search.degree)

    def trial_arguments(self, first: int, count: int, sample: int = 0) -> tuple[Any, ...]:
        """What every kernel that draws samples starts with."""
        sample = sample or self.search.sample
        return (*self.points, self.size, self._spares, sample, self.search.seed, first, count)

    def upload(self) -> None:
        for each in self._inputs:
            each.upload()

    def reset(self) -> None:
        self.done = slice(0, 0)

    def compute(self, first: int, count: int) -> None:
        self.done = slice(first, first + count)
        step = ceil(count / ceil(count / self.batch))
        for start in range(first, first + count, step):
            stop = min(start + step, first + count)
            self.launch(start, stop - start, self._counts.device[start:stop])

    def download(self) -> NDArray[Any]:
        """The counts of the trials last computed."""
        return self._counts.download(self.done.start, self.done.stop)[self.done]

    @abstractmethod
    def launch(self, first: int, count: int, counts: DeviceArray) -> None: ...


class WholeTrials(_Job):
    """One kernel both fits and counts."""

    def __init__(self, search: Search, file: str, trials_per_block: int) -> None:
        super().__init__(search)
        self._run, self._trials_per_block = self.kernel(file, "run_trials"), trials_per_block

    def launch(self, first: int, count: int, counts: DeviceArray) -> None:
        arguments = (*self.trial_arguments(first, count), self.search.tolerance, counts)
        self._run.launch(ceil(count / self._trials_per_block), 128, *arguments)


class _FittedFirst(_Job):
    def __init__(self, search: Search, extra_curves: int = 0) -> None:
        super().__init__(search)
        self._fit = self.kernel("fit_trials.cu", "fit_trials")
        self.curves = tensor.allocate((self.batch + extra_curves, search.degree + 1), np.float64)

    def fit(
        self, first: int, count: int, curves: DeviceArray, counts: DeviceArray, sample: int = 0
    ) -> None:
        arguments = (*self.trial_arguments(first, count, sample), curves, counts)
        self._fit.launch(ceil(count / 128), 128, *arguments)


class SharedTiles(_FittedFirst):
    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self._count = self.kernel("shared_tiles.cu", "count_inliers")

    def launch(self, first: int, count: int, counts: DeviceArray) -> None:
        self.fit(first, count, self.curves, counts)
        across = ceil(count / (4 * 128))
        parts = min(ceil(self.size / 128), ceil(64 * self.card.multiprocessors / across))
        arguments = (*self.points, self.size, self.curves, count, self.search.tolerance, counts)
        self._count.launch((across, parts), 128, *arguments)


class SkipCells(_FittedFirst):
    _KERNELS = (
        "choose_leader", "centre_slabs", "find_cells", "find_starts", "sort_points",
        "bound_counts", "drop_trials", "count_edges",
    )  # fmt: skip

    def __init__(self, search: Search) -> None:
        self._scouts = SCOUTS if search.sample > search.degree + 1 else 0
        super().__init__(search, self._scouts)
        self._kernels = [self.kernel("skip_cells.cu", name) for name in self._KERNELS]
        self._probes = min(max(self.size // 256, 32), 256)
        # A struct Tally, as far as these slabs use it.
        self._tally = tensor.allocate(6 + 3 * MOST_SLABS + search.slabs * LEVELS, np.int32)
        self._starts = tensor.allocate((search.slabs + 1, LEVELS), np.int32)
        self._tickets = tensor.allocate((self.size, 4), np.int32)
        self._sorted = tensor.allocate((self.size, 4), np.float32)
        self._bounds = tensor.allocate((self.batch, 2), np.int32)
        self._block_fewest = tensor.allocate(ceil(self.batch / 256), np.int32)
        self._survivors = tensor.allocate(max(self.batch, SCOUTS), np.int32)
        self._full_grid = self.card.multiprocessors * self._kernels[-1].resident_blocks(256)

    def launch(self, first: int, count: int, counts: DeviceArray) -> None:
        choose, centre, find_cells, find_starts, sort, bound, drop, count_edges = self._kernels
        points, size, curves, widths = self.points, self.size, self.curves, self.points[2]
        tally, starts, bounds, fewest = self._tally, self._starts, self._bounds, self._block_fewest
        tolerance, per_tolerance = self.search.tolerance, 1 / self.search.tolerance
        by_trial, by_point = (ceil(count / 256), 256), (ceil(size / 256), 256)
        slabs, weighted, runners = self.search.slabs, widths is not None, count + self._scouts

        tensor.clear(tally if first == self.done.start else tally[2:])
        self.fit(first, count, curves, counts)
        if self._scouts:  # large samples may all hold an outlier, and so offer no good leader
            self.fit(0, self._scouts, curves[count:], self._survivors, self.search.degree + 1)
        choose.launch(
            ceil(runners / 256), 256, *points, size, curves, runners, tolerance, self._probes, tally
        )
        centre.launch(slabs, 64, *points[:2], size, curves, per_tolerance, slabs, tally)
        find_cells.launch(
            *by_point, *points, size, curves, per_tolerance, slabs, tally, self._tickets
        )
        find_starts.launch(slabs + 1, LEVELS, slabs, tally, starts)
        sort.launch(*by_point, self._tickets, widths, size, starts, self._sorted)
        bound.launch(
            *by_trial, curves, count, per_tolerance, weighted, slabs, tally, starts, bounds, fewest
        )
        drop.launch(*by_trial, bounds, count, fewest, tally, self._survivors, counts)
        count_edges.launch(
            self._full_grid, 256, *points, curves, tolerance, per_tolerance, slabs,
            tally, starts, self._sorted, self._survivors, counts,
        )  # fmt: skip

    def operations(self) -> float:
        """The floating-point operations that the last `compute` really did."""
        trials, terms = self.done.stop - self.done.start, self.search.degree + 1
        tests = int(self._tally[:2].get().view(np.uint64)[0]) + trials * self._probes
        tests += ceil(trials / self.batch) * self.size
        bounding = self.search.slabs * (terms * (terms + 1) + 8)
        return trials * (self.search.fit_operations + bounding) + tests * (2 * terms - 1)
