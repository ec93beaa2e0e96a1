"""The bars: each way to move bytes within and between the host and the device."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.core import host
from app.core.implementation import Cost, Implementation
from app.core.packing import Array
from app.workloads.tensor.problem import TensorProblem
from gpu import tensor
from gpu.runtime import DeviceArray
from gpu.tensors import launchers

Copier = Callable[[DeviceArray, DeviceArray], Callable[[], object]]  # given target and source
FIRST, STEP = 10, 3  # of the payload: 10, 13, 16 and so on
THREAD_ELEMENTS = 2**18  # for less, waking a thread costs more than it saves


@dataclass(frozen=True)
class CopyJob:
    """The copy is the whole job. Its source is in place from the start, and its target stays."""

    copy: Callable[[], object]
    arrived: Callable[[], Array]  # what the target holds, for the oracle

    def upload(self) -> None:
        pass

    def reset(self) -> None:
        pass

    def compute(self, first: int, count: int) -> None:
        self.copy()

    def download(self) -> None:
        pass


def _payload(problem: TensorProblem) -> Array:
    """Not the tensor's own values: with equal elements, a misplaced one would pass."""
    host.require_memory(2 * problem.copied_bytes, "This copy")
    return np.arange(FIRST, FIRST + STEP * problem.copied, STEP, dtype=np.uint32)


def _on_host(problem: TensorProblem, *, threads: bool) -> CopyJob:
    source = _payload(problem)
    target = np.full_like(source, 0)  # written now, so that the system has mapped its pages

    def copy_part(start: int, stop: int) -> None:
        np.copyto(target[start:stop], source[start:stop])

    if threads:
        return CopyJob(partial(host.spread, copy_part, len(source), THREAD_ELEMENTS), target.view)
    return CopyJob(partial(np.copyto, target, source), target.view)


def _transfer(problem: TensorProblem, *, upload: bool, pinned: bool) -> CopyJob:
    with tensor.pinning() if pinned else nullcontext():
        pair = tensor.Tensor(_payload(problem))
    if upload:
        tensor.clear(pair.device)
        return CopyJob(pair.upload, pair.peek)
    pair.upload()
    pair.download()  # waits, as an upload from pinned memory reads it after the call returns
    pair.host.fill(0)
    return CopyJob(pair.download, pair.host.view)


def _on_device(problem: TensorProblem, copier: Copier) -> CopyJob:
    source = tensor.Tensor(_payload(problem))
    source.upload()
    target = tensor.Tensor.output(problem.copied, np.uint32)
    return CopyJob(copier(target.device, source.device), target.download)


def _link_cost(problem: TensorProblem) -> Cost:
    return Cost(0, problem.copied_bytes, problem.copied_bytes)


def _link(name: str, idea: str) -> Implementation[TensorProblem]:
    prepare = partial(_transfer, upload=name.startswith("upload"), pinned=name.endswith("pinned"))
    return Implementation(
        name, "gpu", idea, prepare, source="gpu/tensor.py", capturable=False, cost=_link_cost
    )


def _kernel(name: str, idea: str, per_thread: int) -> Implementation[TensorProblem]:
    file = f"tensors/{name.replace('-', '_')}.cu"
    prepare = partial(_on_device, copier=partial(launchers.copier, file, per_thread))
    return Implementation(name, "gpu", idea, prepare, source=f"gpu/{file}")


HOST_COPY = Implementation(
    "host-copy",
    "cpu",
    "One core copies from one NumPy array to another.",
    partial(_on_host, threads=False),
    source="app/workloads/tensor/copies.py",
)
UPLOAD = _link(
    "upload-pageable",
    "From an ordinary array to the device. The driver first copies it into pinned memory.",
)
PINNED_UPLOAD = _link(
    "upload-pinned", "From memory that is locked in place, so that the card can read it directly."
)
IMPLEMENTATIONS = (
    HOST_COPY,
    Implementation(
        "host-threads",
        "cpu",
        "Each core copies a slice of 1 MB or more, as one core cannot keep the memory busy.",
        partial(_on_host, threads=True),
        source=HOST_COPY.source,
    ),
    UPLOAD,
    PINNED_UPLOAD,
    _link("download-pageable", "From the device to an ordinary array, by way of pinned memory."),
    _link("download-pinned", "From the device straight into memory that is locked in place."),
    _kernel("thread-per-element", "A kernel copies on the device, 4 bytes for each thread.", 1),
    _kernel("vector-loads", "Each thread moves 16 bytes with one load and one store.", 4),
    Implementation(
        "device-copy",
        "gpu",
        "The driver's own copy from one device array to another.",
        partial(_on_device, copier=lambda target, source: partial(tensor.copy, target, source)),
        source="gpu/tensor.py",
        capturable=False,  # in a graph, a large copy runs slower than the call that is shown
    ),
)
