"""The jobs that the peers are given. Their times do not depend on the data's values."""

from collections.abc import Callable
from dataclasses import dataclass

Timer = Callable[[], float]  # the seconds that a job takes, once it has been compiled


@dataclass(frozen=True)
class Search:
    """RANSAC for a quadratic, with every trial scored."""

    points: int
    trials: int = 100_000
    sample: int = 10
    tolerance: float = 0.1


@dataclass(frozen=True)
class Training:
    """One sigmoid hidden layer, on the sum of squared errors."""

    inputs: int
    hidden: int
    batch: int
    adam: bool = False  # with biases; otherwise SGD, with none
    steps: int = 1000


@dataclass(frozen=True)
class Layer:
    """A convolution with a square kernel."""

    channels: int
    filters: int
    height: int
    width: int
    kernel: int
    groups: int = 1
    batch: int = 1
    stride: int = 1
    padding: int = 0
    bias: bool = False  # one for each output element

    def __str__(self) -> str:
        text = f"{self.batch}×{self.channels}×{self.height}×{self.width} to {self.filters}"
        text += f", kernel {self.kernel}, stride {self.stride}, padding {self.padding}"
        return text + f", {self.groups} groups" * (self.groups > 1)

    @property
    def input(self) -> tuple[int, ...]:
        return self.batch, self.channels, self.height, self.width

    @property
    def weights(self) -> tuple[int, ...]:
        return self.filters, self.channels // self.groups, self.kernel, self.kernel

    @property
    def output(self) -> tuple[int, ...]:
        reach = 2 * self.padding - self.kernel
        sides = ((side + reach) // self.stride + 1 for side in (self.height, self.width))
        return self.batch, self.filters, *sides


@dataclass(frozen=True)
class Product:
    """Of two square float32 matrices."""

    size: int


Work = Search | Training | Layer | Product
