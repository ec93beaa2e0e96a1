"""The tensor that the tab starts with, made up or read from a user's file."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from app.core.data import Data
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.core.setup import Setup
from app.workloads.tensor.layout import ELEMENT_BYTES, Shape
from app.workloads.tensor.settings import Copying, Example, Fill

SLOT = "tensor"
MOST_ELEMENTS = 2**25  # a 4K picture fits


@dataclass(frozen=True)
class TensorProblem:
    shape: Shape
    values: Array  # flat; float32 or int32
    seed: int
    copied: int  # the elements that each bar copies

    @property
    def copied_bytes(self) -> int:
        return self.copied * ELEMENT_BYTES


def make_problem(setup: Setup) -> TensorProblem:
    example, copying = Example.of(setup.values), Copying.of(setup.values)
    if SLOT in setup.inputs:
        shape, values = _from_file(setup.inputs[SLOT])
    else:
        shape = _fitting(Shape(example.samples, example.channels, example.height, example.width))
        values = filled(example.fill, shape.size, example.dtype, example.seed)
    copied = -(-(copying.copy_size or values.nbytes) // ELEMENT_BYTES)
    return TensorProblem(shape, values, example.seed, copied)


def filled(fill: Fill, count: int, dtype: DTypeLike, *seed: int) -> Array:
    """Random values have two digits, so that they fit in a cell: ±9.9, or ±99 for integers."""
    if fill == "zeros":
        return np.zeros(count, dtype)
    if fill == "count":
        return np.arange(count, dtype=np.int32).astype(dtype, copy=False)
    whole = np.random.default_rng(seed).integers(-99, 100, count, np.int32)
    return whole if whole.dtype == dtype else np.divide(whole, 10, dtype=np.float32)


def held(values: Array, dtype: DTypeLike, what: str) -> Array:
    """`values` as `dtype`. Floats may be rounded, but nothing may wrap round or overflow."""
    with np.errstate(all="ignore"):
        result = values.astype(dtype, order="C")
    whole = result.dtype.kind == "i"
    lost = result != values if whole else np.isinf(result) & np.isfinite(values)
    if lost.any():
        fits = "whole numbers within ±2,147,483,647" if whole else "numbers within ±3.4e38"
        value = values.flat[lost.argmax()]
        raise UserError(f"{what}: {value} does not fit in {result.dtype}. Use {fits}.")
    return result


def _fitting(shape: Shape) -> Shape:
    if not 0 < shape.size <= MOST_ELEMENTS:
        raise UserError(
            f"A tensor of {shape} has {shape.size:,} elements, and this tab shows 1 to "
            f"{MOST_ELEMENTS:,}. Choose another shape. To time a larger copy, set the copy size."
        )
    require_memory(4 * shape.size * ELEMENT_BYTES, f"A tensor of {shape}")
    return shape


def _from_file(data: Data) -> tuple[Shape, Array]:
    name = data.origin.name
    if data.kind == "table":
        raise UserError(f"{name} is a table. Open a .npy file or a picture.")
    values = data.pixels if data.kind == "picture" else data.values
    if values.ndim > 4:
        raise UserError(f"{name} has {values.ndim} axes, and a tensor has 4. Save it with fewer.")
    shape = _fitting(Shape(*(1,) * (4 - values.ndim), *values.shape))
    return shape, held(values, np.float32 if values.dtype.kind == "f" else np.int32, name).ravel()
