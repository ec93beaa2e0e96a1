"""From settings and files to a problem. Sizes are checked before anything is allocated."""

import math
from dataclasses import replace

import numpy as np

from app.core.data import Data, Numbers, Picture
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.core.setup import Setup
from app.core.wording import counted
from app.workloads.convolution.examples import WEIGHT_HIGH, made_up_input, uniform
from app.workloads.convolution.named_kernels import named_kernel
from app.workloads.convolution.problem import Problem
from app.workloads.convolution.settings import SAME, Example, Layer, pair
from gpu.convolution.shape import MOST_ELEMENTS, Border, Shape, ceil_div

INPUT, WEIGHTS, BIAS = "input", "weights", "bias"  # the slots


def assemble(setup: Setup) -> Problem:
    example, layer = Example.of(setup.values), Layer.of(setup.values)
    data, weights_file, bias_file = (setup.inputs.get(slot) for slot in (INPUT, WEIGHTS, BIAS))
    values, notes = _input_of(data) if data else (None, ())
    alpha = data.alpha if isinstance(data, Picture) else None
    if values is not None and alpha is not None and _reads_alpha(weights_file, layer, values):
        values, alpha = np.concatenate([values, alpha[None, None]], axis=1), None
        notes = (*notes, "The weights have a channel for alpha, so it is convolved too.")

    made_up = example.batch, example.channels, *pair(example.size)
    sizes = made_up if values is None else values.shape
    weights = _weights_of(weights_file, sizes[1]) if weights_file else None
    named = weights is None and layer.kernel != "random"
    shape = _shape_of(
        sizes, layer, weights, weights_file.origin.name if weights_file else "", named
    )
    _require_room(shape, made=values is None or values.dtype not in (np.uint8, np.uint16, "f4"))

    if values is None:
        values = made_up_input(example.content, made_up, layer.seed)
    if named:
        weights = np.broadcast_to(named_kernel(layer.kernel, *shape.kernel), shape.weights_shape)
    elif weights is None:
        weights = uniform(shape.weights_shape, WEIGHT_HIGH, layer.seed, 1)
    bias = _bias_of(bias_file, shape) if bias_file else _random_bias(layer, shape)
    if bias is not None:
        by_image, by_filter, _, _ = (
            math.prod(bias.shape[axis + 1 :]) * (bias.shape[axis] > 1) for axis in range(4)
        )
        shape = replace(shape, bias_strides=(by_image, by_filter, int(bias[0, 0].size > 1)))
    picture = isinstance(data, Picture) if data else example.content == "picture"
    return Problem(
        shape,
        np.ascontiguousarray(values) if values.dtype in (np.uint8, np.uint16) else _floats(values),
        _floats(weights[..., ::-1, ::-1] if layer.flip else weights),
        bias,
        alpha,
        picture=picture,
        tied=named or (isinstance(weights_file, Numbers) and weights_file.values.ndim <= 2),
        flipped=layer.flip,
        keep_bytes=picture and layer.depth == "auto",
        notes=notes,
    )


def _floats(values: Array) -> Array:
    with np.errstate(over="ignore"):  # a no-data value beyond float32 becomes infinite
        return np.ascontiguousarray(values, np.float32)


def _numbers(data: Data) -> Array:
    if not isinstance(data, Numbers) or not data.values.size:
        raise UserError(f"{data.origin.name} is not an array of numbers. Choose a .npy file.")
    return data.values


def _input_of(data: Data) -> tuple[Array, tuple[str, ...]]:
    """Four axes, and what had to be decided."""
    if isinstance(data, Picture):
        return data.pixels[None], ()
    values, name = _numbers(data), data.origin.name
    if not 1 <= values.ndim <= 4:
        raise UserError(
            f"{name} has shape {values.shape}. An input is (images, channels, height, width), "
            "(channels, height, width) or (height, width)."
        )
    if values.ndim == 3 and values.shape[2] in (1, 3, 4) and min(values.shape[:2]) > 4:
        note = (
            f"{name} has shape {values.shape}, and is read as (height, width, channels). "
            "Give it a leading axis of 1 if the channels come first."
        )
        return values.transpose(2, 0, 1)[None], (note,)
    return values.reshape((1,) * (4 - values.ndim) + values.shape), ()


def _reads_alpha(weights: Data | None, layer: Layer, values: Array) -> bool:
    if not isinstance(weights, Numbers) or weights.values.ndim != 4:
        return False
    return bool(weights.values.shape[1] * (layer.groups or 1) == values.shape[1] + 1)


def _weights_of(data: Data, channels: int) -> Array:
    values, name = _numbers(data), data.origin.name
    if not np.isfinite(_floats(values)).all():
        raise UserError(f"{name} holds a weight that is NaN, infinite or beyond float32. Mend it.")
    if values.ndim in (1, 2):
        return np.broadcast_to(values, (channels, 1, *np.atleast_2d(values).shape))
    if values.ndim != 4:
        raise UserError(
            f"{name} has shape {values.shape}. Weights are (out, in / groups, height, width), "
            "or (height, width) for one kernel that works on each channel."
        )
    return values


def _shape_of(
    sizes: tuple[int, ...], layer: Layer, weights: Array | None, name: str, named: bool
) -> Shape:
    images, channels, height, width = sizes
    kernel = pair(layer.kernel_size)
    if named:
        filters = groups = channels
    elif weights is None:
        filters, groups = layer.filters or channels, layer.groups or 1
    else:
        filters, each = weights.shape[:2]
        kernel, groups = weights.shape[2:], layer.groups or max(channels // each, 1)
        if each * groups != channels:
            raise UserError(
                f"{name} has shape {weights.shape}, so in {counted(groups, 'group')} it reads "
                f"{counted(each * groups, 'channel')}, and the input has {channels}. "
                "Weights are (out, in / groups, height, width)."
            )
    if channels % groups or filters % groups:
        raise UserError(
            f"{counted(channels, 'input channel')} and {counted(filters, 'filter')} cannot be "
            f"shared among {groups} groups. The number of groups must divide both."
        )
    automatic: Border = "reflect" if named else "zero"
    shape = Shape(
        images, channels, (height, width), filters, kernel, groups, pair(layer.stride),
        pair(layer.dilation), border=automatic if layer.border == "auto" else layer.border,
    )  # fmt: skip
    padding = (SAME if named else 0) if layer.padding is None else layer.padding
    shape = replace(shape, padding=_sides(padding, shape))
    if min(shape.out) < 1:
        dilated = " with its dilation" * (shape.span != shape.kernel)
        raise UserError(
            f"The kernel spans {shape.span[0]}×{shape.span[1]}{dilated}, and the input is only "
            f"{shape.padded[0]}×{shape.padded[1]}{' with its padding' * any(shape.padding)}. "
            "Choose a smaller kernel, or add padding."
        )
    return shape


def _sides(padding: int | tuple[int, ...] | str, shape: Shape) -> tuple[int, int, int, int]:
    """`same` gives one output for each stride, and puts an odd row or column at the end."""
    if isinstance(padding, str):
        down, across = (
            max((ceil_div(size, stride) - 1) * stride + span - size, 0)
            for size, stride, span in zip(shape.size, shape.stride, shape.span, strict=True)
        )
        return down // 2, across // 2, down - down // 2, across - across // 2
    top, left, bottom, right = ((padding,) * 4 if isinstance(padding, int) else padding * 2)[:4]
    return top, left, bottom, right


def _require_room(shape: Shape, made: bool) -> None:
    counts = {
        "padded input": shape.images * shape.channels * math.prod(shape.padded),
        "weights": math.prod(shape.weights_shape),
        "output": shape.outputs,
    }
    for what, count in counts.items():
        if count > MOST_ELEMENTS:
            raise UserError(
                f"The {what} would hold {count:,} values, and the limit is {MOST_ELEMENTS:,}. "
                "Choose a smaller size, or fewer channels."
            )
    floats = math.prod(shape.input_shape) * made + counts["weights"] + counts["output"]
    require_memory(4 * floats, "This convolution")


def _random_bias(layer: Layer, shape: Shape) -> Array | None:
    if layer.random_bias == "none":
        return None
    plane = shape.out if layer.random_bias == "element" else (1, 1)
    require_memory(4 * (shape.filters * math.prod(plane) + shape.outputs), "This convolution")
    return uniform((1, shape.filters, *plane), WEIGHT_HIGH, layer.seed, 2)


def _bias_of(data: Data, shape: Shape) -> Array:
    values, whole = _numbers(data), shape.output_shape
    axes = (1, values.size, 1, 1) if values.ndim <= 1 else (1,) * (4 - values.ndim) + values.shape
    if (
        len(axes) > 4
        or axes[0] not in (1, shape.images)
        or axes[1] not in (1, shape.filters)
        or axes[2:] not in ((1, 1), shape.out)
    ):
        raise UserError(
            f"{data.origin.name} has shape {values.shape}. The bias must be ({shape.filters},), "
            f"for each output channel, or {whole[1:]}, for each element."
        )
    return _floats(values.reshape(axes))
