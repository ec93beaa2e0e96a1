"""Plans for the kernels that treat a convolution as a matrix product."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpu import runtime
from gpu.convolution.plan import MOST_BLOCKS, Buffers, Card, Indices, Launcher, Owners, Plan
from gpu.convolution.shape import Shape, ceil_div
from gpu.tensor import Tensor, allocate

# As in windows.cuh.
COLUMN_BITS, PAST_THE_END, DEPTH = 15, 1 << 30, 16
READ_AHEAD = 3 * 16 * DEPTH  # the kernels read up to this far past the last term


def term_table(shape: Shape) -> Indices:
    """For each term of a window, its offset from the corner and the bits of its row and column."""
    channel, row, column = np.indices(shape.weights_shape[1:]).reshape(3, -1)
    (height, width), (down, across) = shape.size, shape.dilation
    table = np.full((shape.terms + READ_AHEAD, 2), (0, PAST_THE_END), np.int32)
    table[: shape.terms, 0] = (channel * height + row * down) * width + column * across
    table[: shape.terms, 1] = 1 << row % COLUMN_BITS | 1 << COLUMN_BITS + column % COLUMN_BITS
    return table


@dataclass(frozen=True)
class _Product(Plan):
    filters: int  # in a block's tile
    pixels: int

    needs = f"It takes at most {MOST_BLOCKS:,} groups."

    @property
    def shared_bytes(self) -> int:
        return 0

    @abstractmethod
    def defines(self) -> dict[str, int]: ...

    @abstractmethod
    def writer(self, filter: int, pixel: Indices) -> Indices:
        """The thread that writes this place of a tile."""

    @property
    def steps(self) -> int:
        return ceil_div(self.shape.terms, DEPTH)

    def grid(self, rows: int) -> tuple[int, int]:
        shape = self.shape
        pixel_tiles = ceil_div(shape.images * rows * shape.out[1], self.pixels)
        return ceil_div(shape.group_filters, self.filters) * pixel_tiles, shape.groups

    def owners(self, image: int, filter: int, y: Indices, x: Indices, rows: int) -> Owners:
        shape = self.shape
        group, filter = divmod(filter, shape.group_filters)
        pixel = (image * rows + y) * shape.out[1] + x
        tile = pixel // self.pixels * ceil_div(shape.group_filters, self.filters)
        block = group * self.grid(rows)[0] + tile + filter // self.filters
        return block, self.writer(filter % self.filters, pixel % self.pixels)

    def load(self, buffers: Buffers) -> Launcher:
        shape, source = self.shape, buffers.input
        simple = shape.border == "zero" and max(shape.kernel) <= COLUMN_BITS
        pad = None
        if source.dtype != np.float32 or (any(shape.padding) and not simple):
            pad = runtime.kernel("convolution/pad.cu", "pad", **buffers.types())
            shape = replace(shape, size=shape.padded, padding=(0, 0, 0, 0))
            source = allocate(shape.input_shape, np.float32)
        kernel = runtime.kernel(
            self.file,
            "convolve",
            OUTPUT=buffers.types()["OUTPUT"],
            VECTOR=1 if shape.terms % 4 else 4,
            PADDED=int(any(shape.padding)),
            **self.defines(),
        )
        terms = Tensor(term_table(shape))
        terms.upload()  # it depends on the sizes alone

        def launch(rows: range) -> None:
            if pad and rows.start == 0:
                blocks = ceil_div(source.size, 256)
                pad.launch(
                    blocks, 256, buffers.input, source, self.shape.argument(rows), *shape.size
                )
            kernel.launch(
                self.grid(len(rows)),
                self.block,
                source,
                *buffers[1:],
                shape.argument(rows),
                terms.device,
                shared=self.shared_bytes,
            )

        return launch


@dataclass(frozen=True)
class ImplicitProduct(_Product):
    file = "convolution/implicit_product.cu"

    @classmethod
    def candidates(cls, shape: Shape, card: Card) -> Iterator[Self]:
        for filters in (16, 32, 48, 64):
            if filters < shape.group_filters + 16 and shape.groups <= MOST_BLOCKS:
                yield cls(shape, card, filters, 128)

    @property
    def block(self) -> tuple[int]:
        return (self.pixels,)

    def defines(self) -> dict[str, int]:
        return {"FILTERS": self.filters}

    def writer(self, filter: int, pixel: Indices) -> Indices:
        return pixel

    @property
    def filter_cycles(self) -> float:
        """For one filter, in one step."""
        return 19

    def cycles(self) -> tuple[float, float]:
        block = self.steps * (self.filter_cycles * self.filters + 350) + 20 * self.filters
        waits = self.steps * (13 * self.filters + 720) + 500
        return block * self.waves, waits * self.rounds(3 if self.filters > 32 else 5)


@dataclass(frozen=True)
class TensorCores(ImplicitProduct):
    file = "convolution/tensor_cores.cu"

    @property
    def filter_cycles(self) -> float:
        return 12 if self.card.fast_tensor_cores else 50

    def operations(self) -> float:
        return 3 * super().operations()


@dataclass(frozen=True)
class Warpgroups(TensorCores):
    file = "convolution/warpgroups.cu"

    @classmethod
    def candidates(cls, shape: Shape, card: Card) -> Iterator[Self]:
        if shape.groups <= MOST_BLOCKS:
            yield cls(shape, card, 64, 128)

    def defines(self) -> dict[str, int]:
        return {}

    def cycles(self) -> tuple[float, float]:
        return (700 * self.steps + 1300) * self.waves, (1300 * self.steps + 500) * self.rounds(3)


@dataclass(frozen=True)
class SplitSums(_Product):
    warps: int

    file = "convolution/split_sums.cu"

    @classmethod
    def candidates(cls, shape: Shape, card: Card) -> Iterator[Self]:
        for filters, pixels in ((16, 8), (16, 16), (16, 24), (32, 16), (32, 32)):
            for warps in (2, 4, 8, 16) if pixels < 32 else (2, 4, 8):  # for want of registers
                plan = cls(shape, card, filters, pixels, warps)
                useful = filters < shape.group_filters + 16 and warps <= 2 * plan.steps
                fits = plan.shared_bytes <= card.shared_bytes and shape.groups <= MOST_BLOCKS
                if useful and fits:
                    yield plan

    @property
    def block(self) -> tuple[int, int]:
        return 32, self.warps

    @property
    def shared_bytes(self) -> int:
        return 4 * self.warps * self.filters * (self.pixels | 8)

    def defines(self) -> dict[str, int]:
        return {"FILTERS": self.filters, "PIXELS": self.pixels, "WARPS": self.warps}

    def writer(self, filter: int, pixel: Indices) -> Indices:
        return filter % self.warps * 32 + pixel

    def cycles(self) -> tuple[float, float]:
        area = self.filters * self.pixels
        step = (0.135 if self.card.fast_tensor_cores else 0.5) * area + 0.4 * self.pixels
        block = self.steps * step + 120 * self.warps + 0.7 * area
        waits = ceil_div(self.steps, self.warps) * (480 + 4.8 * step) + 1250
        return block * self.waves, waits * self.rounds((16 if area > 256 else 24) // self.warps)

    def operations(self) -> float:
        return 3 * super().operations()
