"""OpenCV's filters on all cores, a band of one output plane at a time."""

import math

import numpy as np

from app.core.host import cores, spread
from app.core.packing import Array
from app.workloads.convolution.cpu_job import CpuJob, band_values, bands
from app.workloads.convolution.problem import Problem

# From 50 taps on, filter2D may turn to a Fourier transform, in which one NaN or no-data value
# spoils every output. Such a band is filtered with pieces of the kernel, which are summed directly.
PIECE = 7
WHOLE_PLANE = 2**18  # outputs
HUGE_VALUE = 1e6  # beyond any picture's range
TRANSFORM_TAPS = 130  # where it turns on x86, for 8-bit and float pictures
THREAD_PRODUCTS = (
    2**22
)  # fewer are not worth a thread, and far fewer in a plane only fight for the GIL


def separable(problem: Problem) -> bool:
    return problem.factors is not None and problem.shape.dilation == (1, 1)


def operations(problem: Problem) -> float | None:
    """None where OpenCV may transform. It works out the outputs that a stride skips, too."""
    shape = problem.shape
    if not separable(problem) and math.prod(shape.span) > PIECE**2:
        return None
    terms = sum(shape.kernel) if separable(problem) else shape.terms
    return 2.0 * terms * shape.outputs * math.prod(shape.stride)


def _fills_in_place(problem: Problem) -> bool:
    """Whether whole planes can go from the input to the output, on OpenCV's own threads."""
    shape = problem.shape
    plain = shape.stride == shape.dilation == (1, 1) and not any(shape.padding)
    alone = shape.group_channels == 1 and problem.bias is None and not separable(problem)
    large = math.prod(shape.out) >= WHOLE_PLANE
    return plain and alone and large and max(shape.kernel) <= PIECE


def core_seconds(problem: Problem) -> float:
    """A rough cost, to choose by."""
    shape = problem.shape
    if separable(problem):
        taps = sum(shape.kernel)
    else:
        taps = math.prod(shape.kernel) if math.prod(shape.span) < TRANSFORM_TAPS else 400
    calls = shape.images * shape.filters * shape.group_channels
    if _fills_in_place(problem):
        return calls * (3e-5 * cores() + math.prod(shape.padded) * (taps + 30) * 2e-11)
    return calls * (3e-5 * cores() + math.prod(shape.padded) * (taps + 30) * 6e-11)


class OpenCvFilters(CpuJob):
    def __init__(self, problem: Problem) -> None:
        import cv2

        super().__init__(problem)
        self._cv2 = cv2
        narrow = problem.dtype == np.uint8 and problem.shape.group_channels == 1
        self._depth, self._dtype = (cv2.CV_8U, "uint8") if narrow else (cv2.CV_32F, "float32")
        self._whole: Array | None = None
        if _fills_in_place(problem) and cv2.getVersionMajor() >= 5:  # before, it had one thread
            # filter2D keeps its input's size, so the output is a corner of what it writes.
            self._whole = np.zeros((*self.output.shape[:2], *self.shape.size), problem.dtype)
            self.output = self._whole[..., : self.shape.out[0], : self.shape.out[1]]

    def compute(self, first: int, count: int) -> None:
        shape = self.shape
        planes = shape.images * shape.filters
        if self._whole is not None and first + count == shape.out[0] and cores() > 1:
            self._fill_in_place(self._whole, first)
            return
        each = (
            shape.padded[1]
            * count
            * shape.stride[0]
            * min(math.prod(shape.kernel) + 8, TRANSFORM_TAPS)
        )
        threads = (
            max(1, min(cores(), planes * each // THREAD_PRODUCTS))
            if each > THREAD_PRODUCTS / 8
            else 1
        )
        # A band's first and last rows are wasted, so it is tall if there are enough to go round.
        cached = max(band_values() // shape.padded[1], 8 * shape.span[0]) // shape.stride[0]
        shared_out = max(math.ceil(count / math.ceil(threads / planes)), shape.span[0])
        parts = bands(first, count, min(cached, shared_out))

        def work(start: int, stop: int) -> None:
            with np.errstate(all="ignore"):
                for task in range(start, stop):
                    plane, part = divmod(task, len(parts))
                    self.fill(*divmod(plane, shape.filters), parts[part])

        tasks = planes * len(parts)
        spread(work, tasks, tasks // threads)

    def _fill_in_place(self, whole: Array, first: int) -> None:
        problem, cv2 = self.problem, self._cv2
        for image, filter in np.ndindex(whole.shape[:2]):
            plane = problem.input[image, filter // self.shape.group_filters, first:]
            kernel, target = problem.weights[filter, 0], whole[image, filter, first:]
            cv2.filter2D(plane, self._depth, kernel, target, (0, 0), 0, cv2.BORDER_CONSTANT)

    def fill(self, image: int, filter: int, rows: range) -> None:
        problem, shape = self.problem, self.shape
        first = filter // shape.group_filters * shape.group_channels
        planes = problem.input[image, first : first + shape.group_channels]
        each = (
            self._filtered(problem.padded(plane, rows), filter, channel)
            for channel, plane in enumerate(planes)
        )
        sums = next(each)
        for more in each:
            sums += more
        self.store(sums[:: shape.stride[0], :: shape.stride[1]], image, filter, rows)

    def _filtered(self, band: Array, filter: int, channel: int) -> Array:
        """The outputs whose windows lie inside `band`, at a stride of 1."""
        problem, shape, cv2 = self.problem, self.shape, self._cv2
        height, width = np.subtract(band.shape, shape.span) + 1
        corner = {"anchor": (0, 0), "borderType": cv2.BORDER_CONSTANT}
        filtered = self.scratch("later" if channel else "first", band.shape, self._dtype)
        if problem.factors and separable(problem):
            column, row = (factor[filter] for factor in problem.factors)
            cv2.sepFilter2D(band, self._depth, row, column, filtered, **corner)
            return filtered[:height, :width]

        kernel = np.zeros(shape.span, np.float32)
        kernel[:: shape.dilation[0], :: shape.dilation[1]] = problem.weights[filter, channel]
        direct = kernel.size <= PIECE**2 or band.dtype != np.float32
        if direct or -HUGE_VALUE <= band.min() <= band.max() <= HUGE_VALUE:
            cv2.filter2D(band, self._depth, kernel, filtered, **corner)
            return filtered[:height, :width]
        sums = np.zeros((height, width), np.float32)
        for i in range(0, shape.span[0], PIECE):
            for j in range(0, shape.span[1], PIECE):
                if (piece := kernel[i : i + PIECE, j : j + PIECE]).any():
                    part = band[i : i + height + PIECE, j : j + width + PIECE]
                    sums += cv2.filter2D(part, self._depth, piece, **corner)[:height, :width]
        return sums
