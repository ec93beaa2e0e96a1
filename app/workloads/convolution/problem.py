"""The arrays of one convolution."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from app.core.errors import UserError
from app.core.packing import Array
from app.core.setup import Action
from gpu.convolution.shape import Shape

WEIGHT = "weight"  # the action that sets one weight
EPSILON = float(np.finfo(np.float32).eps)
_PAD_MODES: dict[str, Any] = {"reflect": "reflect", "repeat": "edge"}


@dataclass(frozen=True, eq=False)
class Problem:
    shape: Shape
    input: Array  # (images, channels, height, width): uint8, uint16 or float32
    weights: Array  # (filters, channels / groups, height, width), as they are applied
    bias: Array | None = None  # four axes, which broadcast to the output's
    alpha: Array | None = None  # of the input, (height, width)
    picture: bool = False
    tied: bool = False  # every channel has the same kernel
    flipped: bool = False
    keep_bytes: bool = False  # an 8-bit input gives an 8-bit output, if that loses only fractions
    notes: tuple[str, ...] = ()  # what was decided about the user's files

    @cached_property
    def gains(self) -> Array:
        """What each filter makes of a flat input of 1."""
        gains: Array = self.weights.sum(axis=(1, 2, 3), dtype=np.float64)
        return gains

    @property
    def in_colour(self) -> bool:
        return self.picture and self.shape.channels == self.shape.filters == 3

    @property
    def keeps_brightness(self) -> bool:
        return self.bias is None and bool(np.all(abs(self.gains - 1) < 1e-3))

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The output's."""
        narrow = self.keep_bytes and self.input.dtype == np.uint8 and self.keeps_brightness
        return np.dtype(np.uint8 if narrow and self.weights.min() >= 0 else np.float32)

    @cached_property
    def factors(self) -> tuple[Array, Array] | None:
        """Each filter's column and row, if every kernel is a column times a row."""
        if self.shape.group_channels > 1 or min(self.shape.kernel) == 1:
            return None
        kernels, each = self.weights[:, 0].astype(np.float64), np.arange(self.shape.filters)
        largest = abs(kernels).reshape(len(kernels), -1).argmax(axis=1)
        row, column = np.unravel_index(largest, self.shape.kernel)
        columns, pivots = kernels[each, :, column], kernels[each, row, column]
        with np.errstate(invalid="ignore"):
            rows = kernels[each, row] / np.where(pivots, pivots, 1)[:, None]
            errors = abs(columns[:, :, None] * rows[:, None] - kernels)
        if not np.all(errors <= 2 * EPSILON * abs(kernels)):
            return None
        return columns.astype(np.float32), rows.astype(np.float32)

    @cached_property
    def sources(self) -> tuple[Array, Array]:
        """For each row and column of the padded input, the input's own. -1 stands for zeros."""
        mode = _PAD_MODES.get(self.shape.border)
        rows, columns = (
            np.pad(np.arange(size), sides, mode)
            if mode
            else np.pad(np.arange(size), sides, constant_values=-1)
            for size, sides in zip(
                self.shape.size, (self.shape.padding[::2], self.shape.padding[1::2]), strict=True
            )
        )
        return rows, columns

    def padded(self, planes: Array, rows: range) -> Array:
        """The part of the padded input under these rows of the output, for some of its planes."""
        shape = self.shape
        (height, width), (top, left, _, right) = shape.size, shape.padding
        start = rows.start * shape.stride[0]
        stop = start + (len(rows) - 1) * shape.stride[0] + shape.span[0]
        inside = top <= start and stop <= top + height
        from_rows, from_columns = self.sources
        if inside:
            part = planes[..., start - top : stop - top, :]
        else:
            part = planes[..., from_rows[start:stop], :]
            part[..., from_rows[start:stop] < 0, :] = 0
        if not left + right:
            return part
        whole = np.empty((*part.shape[:-1], left + width + right), part.dtype)
        whole[..., left : left + width] = part
        for side in (slice(left), slice(left + width, None)):
            whole[..., side] = 0 if shape.border == "zero" else part[..., from_columns[side]]
        return whole

    def gather(self, planes: Array, rows: Array, columns: Array) -> Array:
        """These rows and columns of the padded input, for some of its planes."""
        from_rows, from_columns = self.sources[0][rows, None], self.sources[1][columns]
        values: Array = planes[..., from_rows, from_columns]
        values[..., (from_rows < 0) | (from_columns < 0)] = 0
        return values

    def edited(self, action: Action) -> "Problem":
        index, value = action.values.get("index"), action.values.get("value")
        sizes = self.weights.shape
        if not (
            isinstance(index, list)
            and len(index) == len(sizes)
            and all(isinstance(at, int) and 0 <= at < n for at, n in zip(index, sizes, strict=True))
        ):
            raise UserError(f"There is no weight {index} among weights of shape {sizes}.")
        if not (isinstance(value, int | float) and abs(value) <= np.finfo(np.float32).max.item()):
            raise UserError(f"A weight cannot be {value}. Give a number within float32's range.")
        weights = self.weights.copy()
        weights[(..., *index[2:]) if self.tied else tuple(index)] = value
        return replace(self, weights=weights)

    @property
    def bytes(self) -> int:
        """Of the inputs and the output."""
        arrays = self.input, self.weights, self.bias
        output = math.prod(self.shape.output_shape) * self.dtype.itemsize
        return output + sum(array.nbytes for array in arrays if array is not None)


def set_weight(filter: int, channel: int, row: int, column: int, value: float) -> Action:
    """`channel` counts within the filter's group."""
    index = [filter, channel, row, column]
    return Action(kind=WEIGHT, values={"index": index, "value": value}, target=str(index))
