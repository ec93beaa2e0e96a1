"""The sizes of a convolution, as `shape.cuh` reads them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Border = Literal["zero", "reflect", "repeat"]
BORDERS: tuple[Border, ...] = ("zero", "reflect", "repeat")
Pair = tuple[int, int]  # down, across
MOST_ELEMENTS = 2**31 - 2**24  # in one array: kernels index with ints, and overshoot a little


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def struct_of(*fields: int) -> NDArray[Any]:
    """A C struct of ints, to pass to a kernel by value."""
    return np.array([(fields,)], [("fields", np.int32, len(fields))])


@dataclass(frozen=True)
class Shape:
    images: int
    channels: int
    size: Pair
    filters: int
    kernel: Pair
    groups: int = 1
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)  # top, left, bottom, right
    border: Border = "zero"
    bias_strides: tuple[int, int, int] = (0, 0, 0)  # for an image, a filter and a pixel

    @property
    def group_channels(self) -> int:
        return self.channels // self.groups

    @property
    def group_filters(self) -> int:
        return self.filters // self.groups

    @property
    def span(self) -> Pair:
        """The size of a window, with the gaps that dilation leaves."""
        (rows, columns), (down, across) = self.kernel, self.dilation
        return (rows - 1) * down + 1, (columns - 1) * across + 1

    @property
    def padded(self) -> Pair:
        top, left, bottom, right = self.padding
        return top + self.size[0] + bottom, left + self.size[1] + right

    @property
    def out(self) -> Pair:
        padded, span, stride = self.padded, self.span, self.stride
        return (padded[0] - span[0]) // stride[0] + 1, (padded[1] - span[1]) // stride[1] + 1

    @property
    def input_shape(self) -> tuple[int, int, int, int]:
        return self.images, self.channels, *self.size

    @property
    def weights_shape(self) -> tuple[int, int, int, int]:
        return self.filters, self.group_channels, *self.kernel

    @property
    def output_shape(self) -> tuple[int, int, int, int]:
        return self.images, self.filters, *self.out

    @property
    def terms(self) -> int:
        """The products in one output."""
        return self.group_channels * self.kernel[0] * self.kernel[1]

    @property
    def outputs(self) -> int:
        rows, columns = self.out
        return self.images * self.filters * rows * columns

    @property
    def products(self) -> int:
        return self.outputs * self.terms

    def window_centre(self, axis: int, output: float) -> float:
        """Where an output's window is centred in the input."""
        return output * self.stride[axis] + (self.span[axis] - 1) / 2 - self.padding[axis]

    def output_over(self, axis: int, centre: float) -> float:
        return (centre - self.window_centre(axis, 0)) / self.stride[axis]

    def argument(self, rows: range) -> NDArray[Any]:
        """The kernels' `Shape`, for a launch that fills these rows of the output."""
        fields = (
            *self.input_shape, self.filters, self.groups, self.group_channels, self.group_filters,
            *self.kernel, *self.stride, *self.dilation, *self.padding[:2],
            BORDERS.index(self.border), *self.out, rows.start, rows.stop, *self.bias_strides,
        )  # fmt: skip
        return struct_of(*fields)
