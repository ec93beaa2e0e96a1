"""A training step in PyTorch, with its gradients written out, which is faster than autograd."""

import torch

from app.core.implementation import Device
from benchmarks.peers.clocks import Call
from benchmarks.peers.pytorch import fused, seconds, uniform
from benchmarks.peers.work import Timer, Training

RATE = 1e-6


def _step(training: Training, device: Device) -> Call:
    """It reuses one batch and keeps no loss, both of which favour it."""
    rows = max(10_000, 4 * training.batch)
    table, targets = uniform(device, rows, training.inputs) - 0.5, uniform(device, rows, 1)
    picked = torch.randint(rows, (training.batch,), device=table.device)
    shapes = [(training.inputs, training.hidden), (training.hidden, 1)]
    shapes += [(1, training.hidden), (1, 1)] * training.adam
    weights = [(uniform(device, *shape) - 0.5) / 5 for shape in shapes]
    means, squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
    count = uniform(device, 1).zero_()

    def step() -> None:
        x, (first, second, *biases) = table[picked], weights
        hidden = torch.sigmoid(torch.addmm(biases[0], x, first) if biases else x @ first)
        output = torch.addmm(biases[1], hidden, second) if biases else hidden @ second
        error = 2 * (output - targets[picked])
        back = error * second.T * hidden * (1 - hidden)
        gradients = [x.T @ back, hidden.T @ error]
        if not training.adam:
            for each, gradient in zip(weights, gradients, strict=True):
                each.sub_(gradient, alpha=RATE)
            return
        count.add_(1)
        gradients += [back.sum(0, keepdim=True), error.sum(0, keepdim=True)]
        for each, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
            mean.lerp_(gradient, 0.1)
            square.lerp_(gradient**2, 0.001)
            spread = (square / (1 - 0.999**count)).sqrt() + 1e-8
            each.sub_(mean / (1 - 0.9**count) / spread, alpha=RATE)

    return step


def eager(training: Training, device: Device) -> Timer:
    """On one thread or on all, whichever is faster."""
    step, cores = _step(training, device), torch.get_num_threads()

    def with_threads(threads: int) -> float:
        torch.set_num_threads(threads)
        return seconds(step, device) * training.steps

    return lambda: min(with_threads(1), with_threads(cores))


def compiled(training: Training, device: Device) -> Timer:
    step = fused(_step(training, device))
    step()
    return lambda: seconds(step, device) * training.steps
