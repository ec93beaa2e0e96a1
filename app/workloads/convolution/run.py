"""A convolution in progress. A step is one place of the window, for every image and filter."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from app.core.implementation import Implementation
from app.core.packing import Array
from app.core.run import Export, Run, Viewport
from app.core.settings import Values
from app.core.setup import Action
from app.workloads.convolution import saving
from app.workloads.convolution.accounts import Account, account_of_input, account_of_output
from app.workloads.convolution.focus import AtInput, AtOutput
from app.workloads.convolution.implementations import fastest
from app.workloads.convolution.overlay import owner_text
from app.workloads.convolution.problem import WEIGHT, Problem
from app.workloads.convolution.results import Results
from app.workloads.convolution.snapshots import Camera, Snapshot


class ConvolutionRun(Run[Snapshot]):
    def __init__(self, problem: Problem, implementation: Implementation[Problem]) -> None:
        self.problem = problem
        self._results = Results(problem, implementation)
        self._camera = Camera()

    @property
    def length(self) -> int:
        return math.prod(self.problem.shape.out)

    def advance(self, steps: int) -> None:
        """At most one band is worked out in a call, which keeps it short."""
        results, width = self._results, self.problem.shape.out[1]
        wanted = min(self.step + steps, self.length)
        if wanted > results.rows * width:
            results.next_band()
        self.step = max(self.step, min(wanted, results.rows * width))

    def apply(self, action: Action) -> None:
        if action.kind != WEIGHT:
            return super().apply(action)
        problem, using = self.problem.edited(action), self._results.implementation
        if using.refusal(problem):  # an edit may leave a kernel no longer separable
            using = fastest(problem, using.device) or using
        self.problem, self._results = problem, Results(problem, using)
        return None

    def output(self) -> Array:
        return self._results.whole()

    def resolved(self) -> Values:
        shape = self.problem.shape
        padding = shape.padding if len(set(shape.padding)) > 1 else shape.padding[0]
        return {"filters": shape.filters, "groups": shape.groups, "padding": padding}

    def exports(self) -> Sequence[Export]:
        shape, exports = self.problem.shape, [Export("Output array", (".npy",), self.save)]
        if shape.images == 1:
            exports.append(Export("Output as float TIFF", (".tif", ".tiff"), self.save))
        if shape.images == 1 and shape.filters in (1, 3):
            exports.append(Export("Output picture", (".png",), self.save))
        return [*exports, Export("Weights", (".npy",), partial(saving.save_weights, self.problem))]

    def save(self, path: Path) -> str:
        """Returns what was done to the values to make them fit the file, if anything."""
        results = self._results
        if path.suffix.lower() in saving.EXACT_SUFFIXES and self.problem.dtype != np.float32:
            results = Results(replace(self.problem, keep_bytes=False), results.implementation)
        return saving.save(path, self.problem, results.whole())

    def inspect(self, query: AtInput | AtOutput) -> Account | None:
        problem, y, x = self.problem, query.row, query.column
        height, width = problem.shape.size if isinstance(query, AtInput) else problem.shape.out
        if not (0 <= y < height and 0 <= x < width):
            return None
        focus = query.focus.fitted(problem.shape)
        if isinstance(query, AtInput):
            return account_of_input(problem, focus, y, x)
        account = account_of_output(problem, focus, y, x)
        if focus.blocks_of:
            return replace(account, writer=owner_text(problem, focus, y, x))
        return account

    def snapshot(self, step: int, viewport: Viewport) -> Snapshot:
        return self._camera.snapshot(self._results, step, viewport)
