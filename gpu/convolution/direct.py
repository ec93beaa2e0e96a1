"""Plans for the kernels that add up a window's products one by one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from gpu import runtime
from gpu.convolution.plan import MOST_BLOCKS, Buffers, Card, Indices, Launcher, Owners, Plan
from gpu.convolution.shape import MOST_ELEMENTS, Pair, Shape, ceil_div
from gpu.tensor import allocate


def _patch(shape: Shape, rows: int, columns: int) -> Pair:
    """The size of the input under so many outputs."""
    (down, across), span = shape.stride, shape.span
    return (rows - 1) * down + span[0], (columns - 1) * across + span[1]


@dataclass(frozen=True)
class ThreadPerOutput(Plan):
    file = "convolution/thread_per_output.cu"

    @property
    def block(self) -> tuple[int, int]:
        return 32, 8

    def grid(self, rows: int) -> tuple[int, int, int]:
        planes = min(self.shape.images * self.shape.filters, MOST_BLOCKS)
        return ceil_div(self.shape.out[1], 32), ceil_div(rows, 8), planes

    def owners(self, image: int, filter: int, y: Indices, x: Indices, rows: int) -> Owners:
        across, down, deep = self.grid(rows)
        plane = (image * self.shape.filters + filter) % deep
        return (plane * down + y // 8) * across + x // 32, y % 8 * 32 + x % 32

    def cycles(self) -> tuple[float, float]:
        thread = 25 * self.shape.terms + 200
        return 2 * thread * self.waves, 5 * thread * self.rounds(8)

    def load(self, buffers: Buffers) -> Launcher:
        kernel = runtime.kernel(self.file, "convolve", **buffers.types())
        return lambda rows: kernel.launch(
            self.grid(len(rows)), self.block, *buffers, self.shape.argument(rows)
        )


@dataclass(frozen=True)
class SharedTiles(ThreadPerOutput):
    file = "convolution/shared_tiles.cu"
    needs = "The input under one block must fit in shared memory."

    @classmethod
    def candidates(cls, shape: Shape, card: Card) -> Iterator[Self]:
        if 4 * math.prod(_patch(shape, 8, 32)) <= card.shared_bytes:
            yield cls(shape, card)

    def load(self, buffers: Buffers) -> Launcher:
        kernel = runtime.kernel(self.file, "convolve", **buffers.types())
        tile = _patch(self.shape, 8, 32)
        return lambda rows: kernel.launch(
            self.grid(len(rows)),
            self.block,
            *buffers,
            self.shape.argument(rows),
            *tile,
            shared=4 * math.prod(tile),
        )


@dataclass(frozen=True)
class RegisterTiles(Plan):
    rows: int  # for each thread
    filters: int  # for each thread
    columns: int  # of threads
    bands: int  # of `rows` rows, in a block

    file = "convolution/register_tiles.cu"
    needs = "The input under one block, and a kernel, must fit in shared memory."

    @classmethod
    def candidates(cls, shape: Shape, card: Card) -> Iterator[Self]:
        height, width = shape.out
        most = next(count for count in (4, 3, 2, 1) if shape.group_filters % count == 0)
        widths = {
            width if width <= most_columns else most_columns for most_columns in (32, 64, 128)
        }
        tall = 24 if shape.kernel[0] > 3 else 16
        threads = 256
        if width > 1024 and max(shape.span) <= 7 and most == 1:
            threads, widths = 128, {128}  # memory is the limit: long rows and small blocks suit it
        for filters, rows in sorted({(1, 2), (1, 8), (1, 16), (1, tall), (most, 2), (most, 8)}):
            for columns in sorted(widths):
                bands = ceil_div(height, rows)
                bands = ceil_div(bands, ceil_div(bands, threads // columns))
                plan = cls(shape, card, rows, filters, columns, bands)
                fits = 4 * plan.floats <= card.shared_bytes
                if fits and plan.grid(height)[2] <= MOST_BLOCKS:
                    yield plan

    @cached_property
    def taps(self) -> int:
        """The kernel's rows that are applied at once. Only close windows share their inputs."""
        shape = self.shape
        if shape.dilation[0] > 1 or shape.stride[0] > 2:
            return 1
        return shape.kernel[0] if shape.kernel[0] in (1, 3, 5, 7) else 8

    @property
    def square(self) -> bool:
        return self.shape.kernel == self.shape.span == (self.taps, self.taps) and self.taps < 8

    @property
    def vector(self) -> int:
        return 1 if self.shape.size[1] % 4 else 4

    @cached_property
    def tile(self) -> Pair:
        height, width = _patch(self.shape, self.rows * self.bands, self.columns)
        if self.vector == 1:
            return height, width
        aligned = self.columns * self.shape.stride[1] % 4 == 0
        shift = -self.shape.padding[1] % 4 if aligned else 3
        return height, ceil_div(width + shift, 4) * 4

    @cached_property
    def floats(self) -> int:
        """The shared memory for one z. A last chunk of taps reads some rows past the tile."""
        (height, pitch), kernel = self.tile, self.shape.kernel
        chunks = ceil_div(kernel[0], self.taps)
        weights = kernel[1] * chunks * self.filters * ceil_div(self.taps, 4) * 4
        overshoot = (chunks * self.taps - kernel[0]) * pitch
        return 4 * (ceil_div(height * pitch, 4) + ceil_div(max(weights, overshoot), 4))

    @property
    def sets(self) -> int:
        return self.shape.images * self.shape.filters // self.filters

    @cached_property
    def block(self) -> tuple[int, int, int]:
        room = min(256 // (self.columns * self.bands), 8192 // self.floats, 64)
        return self.columns, self.bands, max(1, min(room, self.sets // self.card.multiprocessors))

    def grid(self, rows: int) -> tuple[int, int, int]:
        return (
            ceil_div(self.shape.out[1], self.columns),
            ceil_div(rows, self.rows * self.bands),
            ceil_div(self.sets, self.block[2]),
        )

    def owners(self, image: int, filter: int, y: Indices, x: Indices, rows: int) -> Owners:
        across, down, _ = self.grid(rows)
        layer, z = divmod((image * self.shape.filters + filter) // self.filters, self.block[2])
        band = y // self.rows
        return (
            (layer * down + band // self.bands) * across + x // self.columns,
            (z * self.bands + band % self.bands) * self.columns + x % self.columns,
        )

    def cycles(self) -> tuple[float, float]:
        shape, taps, (height, width) = self.shape, self.taps, self.shape.kernel
        reads = (self.rows - 1) * (shape.stride[0] if taps > 1 else 1) + taps
        steps = width * ceil_div(height, taps) * (reads if self.square else reads + 8)
        copies = math.prod(self.tile) / (self.vector * self.columns * self.bands)
        copies += ceil_div(height, self.bands) * ceil_div(width, self.columns) * self.filters
        channel = height * width * self.rows * self.filters + 3.8 * steps + 28 * copies + 140
        thread = shape.group_channels * channel + 5 * self.rows * self.filters
        warps = ceil_div(math.prod(self.block), 32)
        resident = min(
            32 // warps, self.card.shared_bytes // (4 * self.floats * self.block[2] + 1024)
        )
        waits = self.rounds(resident) * (2 * thread + 600 * shape.group_channels)
        return thread * self.waves * warps / 4, waits

    def load(self, buffers: Buffers) -> Launcher:
        kernel = runtime.kernel(
            self.file,
            "convolve",
            **buffers.types(),
            ROWS=self.rows,
            FILTERS=self.filters,
            TAPS=self.taps,
            SQUARE=int(self.square),
            STRIDE=self.shape.stride[0] if self.taps > 1 else 1,
            VECTOR=self.vector,
        )
        return lambda rows: kernel.launch(
            self.grid(len(rows)),
            self.block,
            *buffers,
            self.shape.argument(rows),
            *self.tile,
            self.floats,
            shared=4 * self.floats * self.block[2],
        )


@dataclass(frozen=True)
class TwoPasses(Plan):
    """A kernel that is a column times a row. Its weights are all the columns, then all the rows."""

    down: RegisterTiles
    across: RegisterTiles

    file = RegisterTiles.file
    needs = RegisterTiles.needs

    @classmethod
    def candidates(cls, shape: Shape, card: Card) -> Iterator[Self]:
        down, across = (RegisterTiles.best(each, card) for each in passes(shape))
        if down and across and down.shape.outputs <= MOST_ELEMENTS:
            yield cls(shape, card, down, across)

    @property
    def block(self) -> tuple[int, int, int]:
        return self.across.block

    def grid(self, rows: int) -> tuple[int, int, int]:
        return self.across.grid(rows)

    def owners(self, image: int, filter: int, y: Indices, x: Indices, rows: int) -> Owners:
        return self.across.owners(image, filter, y, x, rows)

    def cycles(self) -> tuple[float, float]:
        return self.across.cycles()

    def seconds(self) -> float:
        return self.down.seconds() + self.across.seconds()

    def operations(self) -> float:
        return self.down.operations() + self.across.operations()

    def load(self, buffers: Buffers) -> Launcher:
        between = allocate(self.down.shape.output_shape, "float32")
        count = self.shape.filters * self.shape.kernel[0]
        columns, lines = buffers.weights[:count], buffers.weights[count:]
        first = self.down.load(Buffers(buffers.input, columns, None, between))
        second = self.across.load(Buffers(between, lines, buffers.bias, buffers.output))

        def launch(rows: range) -> None:
            first(rows)
            second(rows)

        return launch


def passes(shape: Shape) -> tuple[Shape, Shape]:
    """A separable convolution's pass down the columns, and then its pass along the rows."""
    top, left, bottom, right = shape.padding
    down = replace(
        shape,
        kernel=(shape.kernel[0], 1),
        stride=(shape.stride[0], 1),
        dilation=(shape.dilation[0], 1),
        padding=(top, 0, bottom, 0),
    )
    across = replace(
        shape,
        channels=shape.filters,
        groups=shape.filters,
        size=down.out,
        kernel=(1, shape.kernel[1]),
        stride=(1, shape.stride[1]),
        dilation=(1, shape.dilation[1]),
        padding=(0, left, 0, right),
    )
    return down, across
