"""Overlapping tiles are multiplied as Fourier transforms, by SciPy, on all cores."""

import math
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.core.host import cores, spread
from app.core.packing import Array
from app.workloads.convolution.cpu_job import bands
from app.workloads.convolution.opencv_filters import HUGE_VALUE, OpenCvFilters
from app.workloads.convolution.problem import Problem
from gpu.convolution.shape import Pair, Shape, ceil_div

SIDES = (32, 48, 64, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024, 1536, 2048)
DWARFED = 256  # a value this much under the largest has lost 8 bits in a transform
THREAD_VALUES = 2**16  # fewer are not worth a thread
MOST_SPECTRA_BYTES = 2**28


@lru_cache(maxsize=16)
def tile_of(shape: Shape) -> Pair:
    """The sides that transform the fewest values. Longer ones cost more, and leave the cache."""

    def side(span: int, outputs: int) -> int:
        fitting = (each for each in SIDES if each >= span)
        return min(fitting, key=lambda n: ceil_div(outputs, n - span + 1) * n**1.2, default=span)

    return side(shape.span[0], shape.out[0]), side(shape.span[1], shape.out[1])


def _values(shape: Shape) -> tuple[int, int]:
    """How many values are transformed, and how many are multiplied."""
    tile = tile_of(shape)
    tiles = shape.images * math.prod(
        ceil_div(outputs, side - span + 1)
        for outputs, side, span in zip(shape.out, tile, shape.span, strict=True)
    )
    kernels, area = shape.filters * shape.group_channels, math.prod(tile)
    return area * (tiles * (shape.channels + shape.filters) + kernels), area * tiles * kernels


def refuses(problem: Problem) -> str | None:
    shape = problem.shape
    if shape.stride != (1, 1):
        return "It needs a stride of 1."
    if 4 * shape.filters * shape.group_channels * math.prod(tile_of(shape)) > MOST_SPECTRA_BYTES:
        return "The transforms of so many kernels would take too much memory."
    return None


def operations(problem: Problem) -> float:
    transformed, multiplied = _values(problem.shape)
    return 2 * math.log2(math.prod(tile_of(problem.shape))) * transformed + 4 * multiplied


def core_seconds(problem: Problem) -> float:
    """A rough cost, to choose by."""
    transformed, multiplied = _values(problem.shape)
    groups = problem.shape.images * problem.shape.groups
    return 8e-9 * transformed + 1e-9 * multiplied + 3e-4 * groups * cores()


def _workers(values: int, threads: int) -> int:
    return max(1, min(threads, values // THREAD_VALUES))


def _is_wild(band: Array) -> bool:
    """Whether some values would drown the others, as a transform spreads its rounding errors."""
    if band.dtype == np.uint8:
        return False
    largest = float(np.maximum(band.max(), -float(band.min())))
    sample = abs(band[..., ::3, ::5])
    dwarfed = np.count_nonzero((sample > 0) & (sample < largest / DWARFED))
    return not largest <= HUGE_VALUE or bool(dwarfed > sample.size / 32)


class FourierTiles(OpenCvFilters):
    """A band with a NaN or a no-data value in it is left to OpenCV, which contains the harm."""

    def __init__(self, problem: Problem) -> None:
        from scipy import fft

        super().__init__(problem)
        self._fft, self._tile = fft, tile_of(problem.shape)

    def compute(self, first: int, count: int) -> None:
        shape, fft = self.shape, self._fft
        kernels = np.zeros((shape.filters, shape.group_channels, *shape.span), np.float32)
        kernels[..., :: shape.dilation[0], :: shape.dilation[1]] = self.problem.weights
        workers = _workers(len(kernels) * shape.group_channels * math.prod(self._tile), cores())
        along_rows = fft.rfft(kernels, self._tile[1], workers=workers)
        spectra = fft.fft(along_rows, self._tile[0], axis=-2, workers=workers)
        np.conjugate(spectra, out=spectra)  # for cross-correlation

        parts = bands(first, count, self._tile[0] - shape.span[0] + 1)
        tasks = list(product(range(shape.images), range(shape.groups), parts))
        threads = max(1, cores() // max(len(tasks), 1))

        def work(start: int, stop: int) -> None:
            with np.errstate(all="ignore"):
                for image, group, rows in tasks[start:stop]:
                    self._fill_group(spectra, image, group, rows, threads)

        spread(work, len(tasks))

    def _fill_group(
        self, spectra: Array, image: int, group: int, rows: range, threads: int
    ) -> None:
        shape, fft, (height, width) = self.shape, self._fft, self._tile
        channels = slice(group * shape.group_channels, (group + 1) * shape.group_channels)
        filters = range(group * shape.group_filters, (group + 1) * shape.group_filters)
        band = self.problem.padded(self.problem.input[image, channels], rows)
        if _is_wild(band):
            for filter in filters:
                self.fill(image, filter, rows)
            return

        valid = width - shape.span[1] + 1
        across = ceil_div(shape.out[1], valid)
        whole = self.scratch("band", (len(band), height, (across - 1) * valid + width))
        whole[:, : band.shape[1], : band.shape[2]] = band
        whole[:, band.shape[1] :] = whole[:, :, band.shape[2] :] = 0
        tiles = sliding_window_view(whole, width, axis=2)[:, :, ::valid].swapaxes(1, 2)
        transformed = fft.rfft2(tiles, workers=_workers(tiles.size, threads))
        kernels = spectra[filters.start : filters.stop, :, None].swapaxes(0, 1)
        products = kernels[0] * transformed[0]
        for kernel, channel in zip(kernels[1:], transformed[1:], strict=True):
            products += kernel * channel
        workers = _workers(2 * products.size, threads)
        columns = fft.ifft(products, axis=-2, workers=workers, overwrite_x=True)[
            ..., : len(rows), :
        ]
        sums = fft.irfft(columns, width, workers=workers)[..., :valid].swapaxes(1, 2)
        joined = sums.reshape(len(filters), len(rows), -1)[..., : shape.out[1]]
        self.store(joined, image, slice(filters.start, filters.stop), rows)
