"""Launching the Tensor tab's kernels."""

from collections.abc import Callable
from functools import partial

from gpu import runtime
from gpu.runtime import DeviceArray

THREADS = 256
CHANGES = ("add-channel", "add-one", "double", "relu")  # in the order of change.cu's `Change`


def _blocks(count: int, per_thread: int = 1) -> int:
    return -(-count // (THREADS * per_thread))


def change(values: DeviceArray, name: str, channels: int, plane: int) -> None:
    """Queue one of `CHANGES` on a flat float32 or int32 array."""
    element = "float" if values.dtype.kind == "f" else "int"
    runtime.kernel("tensors/change.cu", "change", ELEMENT=element).launch(
        _blocks(values.size), THREADS, values, values.size, channels, plane, CHANGES.index(name)
    )


def copier(
    file: str, per_thread: int, target: DeviceArray, source: DeviceArray
) -> Callable[[], None]:
    """What queues the copy kernel of `file`, whose threads take `per_thread` elements each."""
    launch = runtime.kernel(file, "copy_elements").launch
    return partial(launch, _blocks(source.size, per_thread), THREADS, source, target, source.size)
