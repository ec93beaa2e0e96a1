"""The plan for convolving by Fourier transforms of tiles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from gpu import runtime
from gpu.convolution.plan import Buffers, Card, Indices, Launcher, Owners, Plan
from gpu.convolution.shape import Pair, Shape, ceil_div, struct_of
from gpu.tensor import allocate

FEWEST_OUTPUTS = 8  # along a tile's side
MOST_SCRATCH_BYTES = 2**32


@dataclass(frozen=True)
class Fourier(Plan):
    side: int  # of a tile

    file = "convolution/fft.cu"
    needs = (
        "It needs a stride of 1, a window that fits well within a tile in shared memory, and "
        "under 4 GB of transforms."
    )

    @classmethod
    def candidates(cls, shape: Shape, card: Card) -> Iterator[Self]:
        for side in (64, 100, 128):
            plan = cls(shape, card, side)
            fits = plan.shared_bytes < card.shared_bytes and min(plan.valid) >= FEWEST_OUTPUTS
            if fits and shape.stride == (1, 1) and plan.scratch_bytes <= MOST_SCRATCH_BYTES:
                yield plan

    @property
    def valid(self) -> Pair:
        """The outputs that one tile gives."""
        return self.side - self.shape.span[0] + 1, self.side - self.shape.span[1] + 1

    @property
    def fused(self) -> bool:
        return self.shape.group_channels == 1

    @property
    def shared_bytes(self) -> int:
        return 8 * self.side * (self.side + 2)

    @property
    def scratch_bytes(self) -> int:
        tiles = self.transformed(self.shape.out[0]) + (0 if self.fused else self.blocks)
        return 8 * self.side**2 * tiles

    @property
    def block(self) -> tuple[int, int]:
        return self.side, 10 if self.side % 8 else 8

    @property
    def across(self) -> int:
        return ceil_div(self.shape.out[1], self.valid[1])

    def pairs(self, rows: int) -> int:
        return ceil_div(ceil_div(rows, self.valid[0]) * self.across, 2)

    def transformed(self, rows: int) -> int:
        """The tiles whose transforms are stored."""
        shape = self.shape
        inputs = 0 if self.fused else shape.images * shape.channels * self.pairs(rows)
        return shape.filters * shape.group_channels + inputs

    def grid(self, rows: int) -> tuple[int]:
        return (self.shape.images * self.shape.filters * self.pairs(rows),)

    def owners(self, image: int, filter: int, y: Indices, x: Indices, rows: int) -> Owners:
        down, across = self.valid
        tile = y // down * self.across + x // across
        first = (image * self.shape.filters + filter) * self.pairs(rows)
        return first + tile // 2, y % down % self.block[1] * self.side + x % across

    def cycles(self) -> tuple[float, float]:
        area, count = self.side**2, self.card.multiprocessors
        transforms = ceil_div(self.transformed(self.shape.out[0]), count)
        finishing = self.waves * (2.1 if self.fused else 1.6)
        if self.side == 64 and self.waves > 2:  # two such blocks fit, and cover each other's waits
            finishing *= 0.8
        sums = 0 if self.fused else self.blocks * self.shape.group_channels / count / 2
        return area * (transforms + finishing + sums) + (2500 if self.fused else 5000), 0

    def worst_seconds(self) -> float:
        """If every tile has to be summed directly, at some 32 products a cycle."""
        cycles = self.shape.products / 32 / self.card.multiprocessors
        return self.seconds() + cycles / self.card.clock_hz

    def operations(self) -> float:
        area = self.side**2
        transforms = self.transformed(self.shape.out[0]) + self.blocks * (2 if self.fused else 1)
        sums = 8 * self.blocks * self.shape.group_channels
        return area * (4 * math.log2(area) * transforms + sums)

    def load(self, buffers: Buffers) -> Launcher:
        shape, area = self.shape, self.side**2
        transform, multiply, convolve = (
            runtime.kernel(
                self.file, name, **buffers.types(), SIZE=self.side, FUSED=int(self.fused)
            )
            for name in ("transform", "multiply", "convolve")
        )
        stored = self.transformed(shape.out[0])
        spectra, wild = allocate((stored, area, 2), np.float32), allocate(stored, np.int32)
        products = spectra if self.fused else allocate((self.blocks, area, 2), np.float32)

        def launch(rows: range) -> None:
            tiling = struct_of(*self.valid, self.across, self.pairs(len(rows)))
            sizes = shape.argument(rows), tiling
            grid, shared = self.grid(len(rows)), self.shared_bytes
            count = self.transformed(len(rows))
            transform.launch(count, self.block, *buffers[:2], spectra, wild, *sizes, shared=shared)
            if not self.fused:
                multiply.launch(
                    (*grid, area // (4 * self.side)), 4 * self.side, spectra, products, *sizes
                )
            convolve.launch(grid, self.block, *buffers, *sizes, products, wild, shared=shared)

        return launch
