"""Convolution's peers."""

from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor

from app.core.implementation import Device
from benchmarks.peers.clocks import wall_seconds
from benchmarks.peers.pytorch import fused, seconds, uniform
from benchmarks.peers.work import Layer, Timer


def _timer(layer: Layer, device: Device, convolve: Callable[[Tensor, Tensor], Tensor]) -> Timer:
    x, weights = uniform(device, *layer.input), uniform(device, *layer.weights)
    bias = uniform(device, *layer.output) if layer.bias else None

    def call() -> Tensor:
        return convolve(x, weights) if bias is None else convolve(x, weights).add_(bias)

    def timer() -> float:
        _verify(layer, x, weights, convolve(x, weights))
        return seconds(call, device)

    return timer


def _verify(layer: Layer, x: Tensor, weights: Tensor, result: Tensor) -> None:
    """The shape, and the last element against its own sum."""
    top, left = ((side - 1) * layer.stride for side in layer.output[2:])
    padded = torch.nn.functional.pad(x[-1, -weights.shape[1] :], (layer.padding,) * 4)
    window = padded[:, top : top + layer.kernel, left : left + layer.kernel]
    expected = (window * weights[-1]).sum()
    if result.shape != layer.output or not result[-1, -1, -1, -1].isclose(expected, 1e-3):
        raise ValueError("its result is wrong")


def direct(layer: Layer, device: Device) -> Timer:
    """cuDNN's best algorithm, or PyTorch's own kernel where PyTorch knows that to be faster."""

    def convolve(x: Tensor, weights: Tensor) -> Tensor:
        return torch.conv2d(x, weights, None, layer.stride, layer.padding, 1, layer.groups)

    torch.conv2d(uniform(device, 1, 2, 3, 3), uniform(device, 2, 2, 2, 2))  # loads the library
    return _timer(layer, device, convolve)


def fft(layer: Layer, device: Device) -> Timer:
    """For one sample with no padding or stride, whose channels all mix or are all apart."""
    size, (*_, height, width) = (layer.height, layer.width), layer.output

    def convolve(x: Tensor, weights: Tensor) -> Tensor:
        picture, taps = torch.fft.rfft2(x), torch.fft.rfft2(weights, size).conj()
        mixed = (picture * taps).sum(1)[None] if layer.groups == 1 else picture * taps[:, 0]
        return torch.fft.irfft2(mixed, size)[..., :height, :width]

    return _timer(layer, device, convolve)


def stencil(layer: Layer, device: Device) -> Timer:
    """A sum of shifted pictures, fused into one kernel. Each channel has its own weights."""
    *_, height, width = layer.output

    @fused
    def convolve(x: Tensor, weights: Tensor) -> Tensor:
        return sum(
            x[..., top : top + height, left : left + width] * weights[:, :, top, left, None]
            for top, left in product(range(layer.kernel), repeat=2)
        )

    convolve(uniform(device, *layer.input), uniform(device, *layer.weights))
    return _timer(layer, device, convolve)


def copy(layer: Layer, device: Device) -> Timer:
    """No convolution, but the least that one can take: the input read, and as much written."""
    source, target = (uniform(device, *layer.input) for _ in range(2))
    return lambda: seconds(lambda: target.copy_(source), device)


def opencv(layer: Layer, device: Device) -> Timer:
    """Each channel with its own weights, into arrays that already exist."""
    import cv2

    planes, targets = (uniform("cpu", *layer.input)[0].numpy() for _ in range(2))
    channels = list(zip(planes, uniform("cpu", *layer.weights).numpy(), targets, strict=True))
    return lambda: wall_seconds(
        lambda: [cv2.filter2D(plane, -1, taps[0], target) for plane, taps, target in channels]
    )
