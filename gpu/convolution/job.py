"""A plan, loaded on the GPU with its arrays."""

from typing import Any

from numpy.typing import DTypeLike, NDArray

from gpu.convolution.plan import Buffers, Plan
from gpu.tensor import Tensor


class GpuJob:
    """A step is one row of every output plane. Rows are computed in order, from the first."""

    def __init__(
        self,
        plan: Plan,
        input: NDArray[Any],
        weights: NDArray[Any],
        bias: NDArray[Any] | None,
        dtype: DTypeLike,
    ) -> None:
        self._input, self._weights = Tensor(input), Tensor(weights)
        self._bias = None if bias is None else Tensor(bias)
        self._output = Tensor.output(plan.shape.output_shape, dtype)
        bias_there = self._bias.device if self._bias else None
        buffers = Buffers(self._input.device, self._weights.device, bias_there, self._output.device)
        self._launch, self._rows_per_launch = plan.load(buffers), plan.rows_per_launch

    def upload(self) -> None:
        for tensor in filter(None, (self._input, self._weights, self._bias)):
            tensor.upload()

    def reset(self) -> None:
        """Each row is written whole, so there is nothing to undo."""

    def compute(self, first: int, count: int) -> None:
        end = first + count
        for start in range(first, end, self._rows_per_launch):
            self._launch(range(start, min(start + self._rows_per_launch, end)))

    def download(self) -> NDArray[Any]:
        return self._output.download()
