"""How one kernel would do one convolution. A plan is made without a GPU, and then loaded on one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from numpy.typing import NDArray

from gpu import runtime
from gpu.convolution.shape import Shape, ceil_div

Indices = NDArray[Any]
Owners = tuple[Indices, Indices]  # blocks and threads, each counted with x fastest
MOST_BLOCKS = 65_535  # along a grid's y or z
LAUNCH_SECONDS = 1.5e-6
LONGEST_LAUNCH_SECONDS = 0.2
VALUES_PER_CYCLE = 4  # to or from memory, for each multiprocessor
C_TYPES = {"float32": "float", "uint8": "uint8_t", "uint16": "uint16_t"}


@dataclass(frozen=True)
class Card:
    """What a plan needs to know of the GPU. The defaults are those of a modest one."""

    multiprocessors: int = 40
    shared_bytes: int = 64 * 1024
    clock_hz: float = 1.7e9
    # Data-centre cards multiply TF32 eight times as fast as float32. On the others three products
    # on the tensor cores cost more than one on the ordinary cores.
    fast_tensor_cores: bool = False

    @classmethod
    def present(cls) -> "Card":
        found = runtime.device()
        fast = found.capability in (80, 90, 100, 103)
        return cls(found.multiprocessors, found.shared_per_block, found.clock_hz, fast)


class Buffers(NamedTuple):
    """Device arrays, in the order of the kernels' first arguments."""

    input: runtime.DeviceArray
    weights: runtime.DeviceArray
    bias: runtime.DeviceArray | None
    output: runtime.DeviceArray

    def types(self) -> dict[str, str]:
        return {"INPUT": C_TYPES[self.input.dtype.name], "OUTPUT": C_TYPES[self.output.dtype.name]}


Launcher = Callable[[range], None]  # queues the work for these rows of the output


@dataclass(frozen=True)
class Plan(ABC):
    shape: Shape
    card: Card

    file: ClassVar[str]
    needs: ClassVar[str] = ""  # what a shape must be like, for there to be a plan

    @classmethod
    def candidates(cls, shape: Shape, card: Card) -> Iterator[Self]:
        """The ways in which this kernel can do `shape`."""
        yield cls(shape, card)

    @classmethod
    def best(cls, shape: Shape, card: Card) -> Self | None:
        return min(cls.candidates(shape, card), key=lambda plan: plan.seconds(), default=None)

    @property
    @abstractmethod
    def block(self) -> tuple[int, ...]: ...

    @abstractmethod
    def grid(self, rows: int) -> tuple[int, ...]:
        """The blocks that write `rows` rows of the output."""

    @abstractmethod
    def owners(self, image: int, filter: int, y: Indices, x: Indices, rows: int) -> Owners:
        """Who writes these outputs, in a launch that fills the first `rows` rows."""

    @abstractmethod
    def cycles(self) -> tuple[float, float]:
        """Rough costs on the busiest multiprocessor: of its work, and of its waits in a row.

        The constants were fitted to timings of some 1,700 plans on an H200.
        """

    @abstractmethod
    def load(self, buffers: Buffers) -> Launcher:
        """Compile the kernels, and allocate what they need besides `buffers`."""

    def seconds(self) -> float:
        """It ranks plans, and is never shown. Work, waits and memory traffic partly overlap."""
        values = self.shape.outputs + math.prod(self.shape.input_shape)
        traffic = values / self.card.multiprocessors / VALUES_PER_CYCLE
        return LAUNCH_SECONDS + math.hypot(*self.cycles(), traffic) / self.card.clock_hz

    def worst_seconds(self) -> float:
        return self.seconds()

    def operations(self) -> float:
        return 2.0 * self.shape.products

    @property
    def blocks(self) -> int:
        return math.prod(self.grid(self.shape.out[0]))

    @property
    def waves(self) -> int:
        """The blocks that the busiest multiprocessor gets."""
        return ceil_div(self.blocks, self.card.multiprocessors)

    def rounds(self, resident: int) -> int:
        """How often the busiest multiprocessor is refilled, if it holds so many blocks."""
        return ceil_div(self.waves, max(resident, 1))

    @property
    def rows_per_launch(self) -> int:
        """Few enough for the grid's limit, and for a display's driver not to reset the GPU."""
        height = self.shape.out[0]
        return min(
            max(1, int(height * LONGEST_LAUNCH_SECONDS / self.worst_seconds())), height, MOST_BLOCKS
        )
