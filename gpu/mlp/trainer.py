"""What every GPU trainer does alike: holding the arrays, and moving them."""

from abc import ABC, abstractmethod

import numpy as np

from gpu import runtime
from gpu.mlp.task import Array, Progress, Task
from gpu.tensor import Tensor, copy


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


class DeviceTrainer(ABC):
    def __init__(self, task: Task) -> None:
        self.task, self.rate = task, task.rate
        self._inputs = [Tensor(a) for a in (task.x, task.y, task.order, task.schedule, task.start)]
        self.x, self.y, self.order, self.schedule, self._start = (t.device for t in self._inputs)
        self._state = Tensor.output(task.start.shape, np.float32)
        self._gradient = Tensor.output(task.size, np.float32)
        self._losses = Tensor.output(task.steps + 1, np.float32)
        self.state, self.gradient = self._state.device, self._gradient.device
        self.losses = self._losses.device
        self._new_losses = range(0)

    def kernel(self, file: str, name: str, **defines: int) -> runtime.Kernel:
        activation, adam = self.task.activation.upper(), int(self.task.adam)
        return runtime.kernel(f"mlp/{file}.cu", name, ACTIVATION=activation, ADAM=adam, **defines)

    def upload(self) -> None:
        for tensor in self._inputs:
            tensor.upload()

    def reset(self) -> None:
        copy(self.state, self._start)

    def restore(self, state: Array) -> None:
        self._state.host[:] = state
        self._state.upload()

    def compute(self, first: int, count: int) -> None:
        new = self._new_losses or range(first, first)
        self._new_losses = range(min(new.start, first), max(new.stop, first + count))
        self.queue(first, count)

    @abstractmethod
    def queue(self, first: int, count: int) -> None:
        """Queue `count` steps from `first`."""

    def download(self) -> Progress:
        new, self._new_losses = self._new_losses, range(0)
        losses = self._losses.download(new.start, new.stop)
        return Progress(self._state.download(), self._gradient.download(), losses)
