"""The tensor's copy on the GPU."""

from contextlib import nullcontext

import numpy as np

from app.core.packing import Array
from app.workloads.tensor.layout import Shape
from gpu import tensor
from gpu.tensors import launchers


class DeviceCopy:
    """A real copy on the GPU of the flat array `host`, which it takes over."""

    def __init__(self, host: Array, *, pinned: bool) -> None:
        with tensor.pinning() if pinned else nullcontext():
            self._pair = tensor.Tensor(host)
        self.host = self._pair.host
        self.seen = np.zeros_like(host)  # read back after each change, only to be drawn

    def upload(self, start: int = 0, stop: int | None = None) -> None:
        part = self._pair.part(start, stop)
        part.upload()
        self.seen[start:stop] = part.peek()

    def download(self) -> None:
        self._pair.download()

    def change(self, name: str, shape: Shape) -> None:
        launchers.change(self._pair.device, name, shape.channels, shape.height * shape.width)
        self.seen = self._pair.peek()

    def differences(self) -> Array:
        """By their bits, so that a NaN equals its copy."""
        differing: Array = self.host.view(np.uint32) != self.seen.view(np.uint32)
        return differing
