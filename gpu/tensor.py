"""A host array paired with its device copy. Data moves only when told to."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpu import runtime
from gpu.errors import GpuError

Shape = int | tuple[int, ...]
_pinning = ContextVar("pinning", default=False)


def allocate(shape: Shape, dtype: DTypeLike) -> runtime.DeviceArray:
    """Uninitialised device memory, or a refusal that gives the size needed."""
    cp = runtime.cupy()
    size = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    if size > 2**24:
        free = cp.cuda.runtime.memGetInfo()[0] + cp.get_default_memory_pool().free_bytes()
        if size > free:
            raise GpuError(
                f"This needs {size / 1e9:,.2f} GB more of the GPU's memory, and {free / 1e9:,.2f} "
                "GB is free. Choose a smaller size, or run it on the CPU."
            )
    return cp.empty(shape, dtype)


def clear(array: runtime.DeviceArray, byte: int = 0) -> None:
    """Queue a fill of every byte, with no kernel to compile. 255 makes floats NaN."""
    array.data.memset_async(byte, array.nbytes)


def copy(target: runtime.DeviceArray, source: runtime.DeviceArray) -> None:
    """Queue a copy between contiguous device arrays of one size."""
    if target.nbytes != source.nbytes:
        raise GpuError(f"Cannot copy {source.nbytes} bytes into {target.nbytes}.")
    target.data.copy_from_device_async(source.data, source.nbytes)


@contextmanager
def pinning() -> Iterator[None]:
    """Tensors made inside the block get a page-locked copy of their host array."""
    token = _pinning.set(True)
    try:
        yield
    finally:
        _pinning.reset(token)


def _pinned(array: NDArray[Any]) -> NDArray[Any]:
    memory = runtime.cupy().cuda.alloc_pinned_memory(max(array.nbytes, 1))
    copied = np.frombuffer(memory, array.dtype, array.size).reshape(array.shape)
    copied[...] = array
    return copied


class Tensor:
    def __init__(self, host: NDArray[Any]) -> None:
        self.host = np.ascontiguousarray(host)
        if _pinning.get():
            self.host = _pinned(self.host)
        self.device = allocate(self.host.shape, self.host.dtype)

    @classmethod
    def output(cls, shape: Shape, dtype: DTypeLike) -> "Tensor":
        """A tensor for results. It starts as NaN, so that an unwritten element cannot pass."""
        tensor = cls(np.empty(shape, dtype))
        clear(tensor.device, 255)
        return tensor

    def part(self, start: int, stop: int | None) -> "Tensor":
        """`[start:stop]` of the first axis, in the same memory."""
        part = object.__new__(Tensor)
        part.host, part.device = self.host[start:stop], self.device[start:stop]
        return part

    def peek(self) -> NDArray[Any]:
        """What the device holds, as a new array. `host` stays as it is."""
        values: NDArray[Any] = self.device.get()
        return values

    def upload(self) -> None:
        self.device.set(self.host)

    def download(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Wait for queued work, and copy back `[start:stop]` of the first axis. Returns `host`."""
        if (part := self.host[start:stop]).size:
            self.device[start:stop].get(out=part)
        return self.host
