"""The list of workloads. Each is a package of the same name that offers `WORKLOAD`."""

import importlib

from app.core.errors import UserError
from app.core.workload import AnyWorkload

TITLES = {
    "ransac": "RANSAC",
    "mlp": "MLP",
    "convolution": "Convolution",
    "matrix": "Matrix",
    "tensor": "Tensor",
}


def load(name: str) -> AnyWorkload:
    if name not in TITLES:
        raise UserError(f'There is no tab "{name}". Choose from {", ".join(TITLES)}.')
    workload: AnyWorkload = importlib.import_module(f"{__name__}.{name}").WORKLOAD
    return workload
