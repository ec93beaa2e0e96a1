"""The matrix product's peers."""

import numpy as np
import torch

from app.core.implementation import Device
from benchmarks.peers.clocks import wall_seconds
from benchmarks.peers.pytorch import seconds, uniform
from benchmarks.peers.work import Product, Timer


def pytorch(product: Product, device: Device) -> Timer:
    a, b, c = uniform(device, 3, product.size, product.size) - 0.5
    return lambda: seconds(lambda: torch.mm(a, b, out=c), device)


def numpy(product: Product, device: Device) -> Timer:
    a, b, c = (uniform("cpu", 3, product.size, product.size) - 0.5).numpy()
    return lambda: wall_seconds(lambda: np.matmul(a, b, out=c))
