"""What a trainer is given, and what it gives back. The CPU's trainers use these too."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Array = NDArray[Any]
Activation = Literal["sigmoid", "tanh", "relu"]
# Adam's constants. network.cuh repeats them.
MEAN_DECAY, SQUARE_DECAY, ADAM_EPSILON = 0.9, 0.999, 1e-8


@dataclass(frozen=True)
class Task:
    """The weights are one float32 vector: w1 (inputs × hidden, row by row), w2, the output's bias.

    The hidden units' biases are the last row of w1, and meet a column of ones in `x`.
    """

    x: Array  # (rows, inputs)
    y: Array  # (rows,)
    order: Array  # int32 rows, taken a batch at a time. Its last `batch` repeat its first.
    start: Array  # the first state: a row of weights and, for Adam, a row for each moment
    schedule: Array  # a factor on the rate for each step. The last one holds from then on.
    hidden: int
    batch: int
    steps: int
    rate: float
    activation: Activation
    biases: bool

    @property
    def inputs(self) -> int:
        return int(self.x.shape[1])

    @property
    def size(self) -> int:
        """The length of the weights' vector."""
        return int(self.start.shape[1])

    @property
    def trained(self) -> int:
        """How many of the weights change. Without biases, the last one stays at zero."""
        return self.size - (not self.biases)

    @property
    def adam(self) -> bool:
        return len(self.start) > 1

    @property
    def period(self) -> int:
        return len(self.order) - self.batch

    def position(self, step: int) -> int:
        """Where in `order` the batch of `step` starts."""
        return step * self.batch % self.period

    def rows(self, step: int) -> Array:
        return self.order[self.position(step) :][: self.batch]

    def layers(self, weights: Array) -> tuple[Array, Array, Array]:
        """Views of w1, w2 and the output's bias, in a vector of weights or of gradients."""
        first = self.inputs * self.hidden
        w1 = weights[:first].reshape(self.inputs, self.hidden)
        return w1, weights[first : first + self.hidden], weights[self.size - 1 : self.size]


@dataclass(frozen=True)
class Progress:
    state: Array  # shaped as `Task.start`
    gradient: Array  # of the last step's loss, before that step's update
    losses: Array  # by step: the sum of the batch's squared errors
