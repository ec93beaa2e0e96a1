"""One implementation's output, worked out a band at a time."""

import time

import numpy as np

from app.core.implementation import Implementation
from app.core.packing import Array
from app.core.run import CALL_SECONDS
from app.workloads.convolution.implementations import rough_seconds
from app.workloads.convolution.problem import Problem

NUMPY_PRODUCTS = 2e7  # about as many as NumPy does in one call's time


class Results:
    """The bands are fixed, so that the rounding does not depend on how a run is played."""

    def __init__(self, problem: Problem, implementation: Implementation[Problem]) -> None:
        self.problem, self.implementation = problem, implementation
        self.rows = 0  # done so far
        self._output: Array = np.broadcast_to(np.float32(0), problem.shape.output_shape)
        self._job = implementation.prepare(problem)
        shape, height = problem.shape, problem.shape.out[0]
        if implementation.device == "gpu":
            self._band = height  # each band would cost a download of its own
        elif implementation.name == "numpy":
            self._band = max(1, int(height * NUMPY_PRODUCTS / shape.products))
        else:
            self._band = max(1, int(height * CALL_SECONDS / rough_seconds(implementation, problem)))
            if implementation.name in ("opencv", "cpu-fft"):  # they waste rows at a band's ends
                self._band = max(self._band, 2 * shape.span[0])

    def next_band(self) -> None:
        if not self.rows:
            self._job.upload()
        count = min(self._band, self.problem.shape.out[0] - self.rows)
        self._job.compute(self.rows, count)
        self._output = self._job.download()
        self.rows += count

    def catch_up(self, places: int) -> int:
        """Work towards so many places of the window, for a moment. Returns how many are known."""
        width, deadline = self.problem.shape.out[1], time.perf_counter() + 2 * CALL_SECONDS
        while self.rows * width < places and time.perf_counter() < deadline:
            self.next_band()
        return min(places, self.rows * width)

    def planes(self, image: int) -> Array:
        """One image's output. Only its first `rows` rows mean anything."""
        planes: Array = self._output[image]
        return planes

    def whole(self) -> Array:
        while self.rows < self.problem.shape.out[0]:
            self.next_band()
        return self._output
