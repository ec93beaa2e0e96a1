"""Every number explained: where an output comes from, and where an input goes."""

import math
from dataclasses import dataclass

import numpy as np

from app.core.numerals import figure
from app.core.packing import Array
from app.core.shading import Region, Shade, one_cell, shade
from app.core.wording import counted
from app.workloads.convolution.focus import Focus
from app.workloads.convolution.problem import Problem
from gpu.convolution.shape import Shape

COLOURS = ("red", "green", "blue")
MOST_REGIONS = 1024  # more cells than this are outlined as one
DIGITS = 6
MOST_LISTED = 9  # terms of a sum that are written out


@dataclass(frozen=True)
class Working:
    title: str
    products: Shade  # of the chosen channel
    channel_sums: Shade  # folded into rows
    chosen: Region  # among those
    total: float


@dataclass(frozen=True)
class Account:
    inputs: tuple[Region, ...]  # to light up; they may lie in the padding
    outputs: tuple[Region, ...]
    text: str
    working: Working | None = None  # of an output
    writer: str = ""  # the block and thread of an output


def size_formula(shape: Shape) -> str:
    """The output's size, with today's numbers."""
    dilated = shape.span != shape.kernel

    def worked(axis: int) -> str:
        kernel, padding = shape.kernel[axis], sum(shape.padding[axis::2])
        window = f"{shape.dilation[axis]}·({kernel} − 1) − 1" if dilated else kernel
        quotient = f"({shape.size[axis]} + {padding} − {window}) / {shape.stride[axis]}"
        return f"⌊{quotient}⌋ + 1 = {shape.out[axis]}"

    window = "dilation·(kernel − 1) − 1" if dilated else "kernel"
    rule = f"Output size = ⌊(input + padding − {window}) / stride⌋ + 1"
    if worked(0) == worked(1):
        return f"{rule} = {worked(0)}"
    return f"{rule}: {worked(0)} rows, {worked(1)} columns"


def account_of_output(problem: Problem, focus: Focus, y: int, x: int) -> Account:
    shape = problem.shape
    rows, columns = (
        at * shape.stride[axis] + np.arange(shape.kernel[axis]) * shape.dilation[axis]
        for axis, at in enumerate((y, x))
    )
    within = focus.channel % shape.group_channels
    first = focus.channel - within
    planes = problem.input[focus.image, first : first + shape.group_channels]
    with np.errstate(all="ignore"):
        values = problem.gather(planes, rows, columns).astype(np.float64)
        products = values * problem.weights[focus.filter]
        sums = products.sum(axis=(1, 2))
        total = float(sums.sum())

    if len(sums) > 1:
        working = f"{counted(len(sums), 'channel')}: {_written_out(sums)}"
    else:
        working = f"{counted(products.size, 'product')}: {_written_out(products.ravel())}"
    if problem.bias is not None:
        bias = float(
            np.broadcast_to(problem.bias, shape.output_shape)[focus.image, focus.filter, y, x]
        )
        working += f" = {figure(total, DIGITS)}, plus a bias of {figure(bias, DIGITS)}"
        total += bias
    rounded = f", which rounds to {round(total)}" if problem.dtype == np.uint8 else ""
    name = _name(problem, "output", focus.filter, shape.filters)
    folded = _folded(sums)
    row, column = divmod(within, folded.shape[1])
    return Account(
        _regions(rows - shape.padding[0], columns - shape.padding[1]),
        (one_cell(y, x),),
        f"{name} at row {y}, column {x} sums {working} = {figure(total, DIGITS)}{rounded}.",
        Working(
            f"Products, sum {figure(sums[within], DIGITS)}",
            shade(products[within]),
            shade(folded),
            one_cell(row, column),
            total,
        ),
    )


def account_of_input(problem: Problem, focus: Focus, y: int, x: int) -> Account:
    """A reflected or repeated border lets an input reach outputs from several places."""
    shape, reached, places = problem.shape, [], []
    for axis, at in enumerate((y, x)):
        copies = np.flatnonzero(problem.sources[axis] == at)
        corners = np.unique(copies[:, None] - np.arange(shape.kernel[axis]) * shape.dilation[axis])
        outputs = corners[corners % shape.stride[axis] == 0] // shape.stride[axis]
        reached.append(outputs[(outputs >= 0) & (outputs < shape.out[axis])])
        places.append(copies - shape.padding[axis])
    value = float(problem.input[focus.image, focus.channel, y, x])
    name = _name(problem, "input", focus.channel, shape.channels)
    count = counted(len(reached[0]) * len(reached[1]), "output")
    each = f" in each of {shape.group_filters} channels" if shape.group_filters > 1 else ""
    text = f"{name} at row {y}, column {x} is {figure(value, DIGITS)}, and reaches {count}{each}."
    return Account(_regions(*places), _regions(*reached), text)


def _name(problem: Problem, side: str, channel: int, channels: int) -> str:
    if problem.in_colour:
        return f"The {COLOURS[channel]} {side}"
    return f"{side.capitalize()} channel {channel}" if channels > 1 else f"The {side}"


def _written_out(terms: Array) -> str:
    shown = terms if len(terms) <= MOST_LISTED else terms[: MOST_LISTED // 2]
    text = " + ".join(figure(term, 5) for term in shown).replace("+ −", "− ")
    return text + " + …" * (len(shown) < len(terms))


def _folded(sums: Array) -> Array:
    """In rows of eight, or of a power of two that keeps them few."""
    width = min(len(sums), 2 ** max(3, math.ceil(math.log2(len(sums)) / 2)))
    return np.pad(sums, (0, -len(sums) % width), constant_values=np.nan).reshape(-1, width)


def _regions(rows: Array, columns: Array) -> tuple[Region, ...]:
    """Every one of `rows` crossed with every one of `columns`."""
    down, across = _runs(rows), _runs(columns)
    if len(down) * len(across) > MOST_REGIONS:
        down, across = ([(runs[0][0], runs[-1][1])] for runs in (down, across))
    return tuple(Region(top, left, bottom, right) for top, bottom in down for left, right in across)


def _runs(indices: Array) -> list[tuple[int, int]]:
    parts = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
    return [(int(part[0]), int(part[-1]) + 1) for part in parts if part.size]
