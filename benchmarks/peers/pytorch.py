"""What the PyTorch peers share. Their float32 is float32: TF32 is off."""

from collections.abc import Callable
from typing import Any

import torch

from app.core.implementation import Device
from benchmarks.peers.clocks import Call, median, wall_seconds

PLACES = {"cpu": "cpu", "gpu": "cuda"}
GRAPH_SECONDS = 5e-3
MOST_IN_GRAPH = 50

torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled whole, for the very shapes that it is given."""
    options = {"compile_threads": 1}  # the peers already compile side by side
    return torch.compile(function, dynamic=False, fullgraph=True, options=options)


def uniform(device: Device, *shape: int) -> torch.Tensor:
    return torch.rand(shape, device=PLACES[device])


def seconds(call: Call, device: Device) -> float:
    """On a GPU, by events round a graph of many calls."""
    if device == "cpu":
        return wall_seconds(call)
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):  # cuDNN tries its algorithms here, with the card to itself
            once = _event_seconds(call)
    repeats = max(1, min(MOST_IN_GRAPH, int(GRAPH_SECONDS / once)))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            call()
    return median(lambda: _event_seconds(graph.replay)) / repeats


def _event_seconds(call: Call) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda.synchronize()
    torch.cuda._sleep(400_000)  # cycles, in which the host queues the call
    start.record()
    call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3
