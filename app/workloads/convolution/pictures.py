"""Shading inputs and outputs for the screen."""

import math
from dataclasses import dataclass, replace

import numpy as np

from app.core.packing import Array
from app.core.shading import BLANK, Region, Scale, Shade, limits_of, shade
from app.workloads.convolution.problem import Problem

MOST_THUMBNAILS = 256  # on one sheet
SHEET_CELLS = 16_000
SHEET_ASPECT = 2.5


@dataclass(frozen=True)
class Palette:
    scale: Scale
    limits: tuple[float, float]


@dataclass(frozen=True)
class Thumbnails:
    """A sheet of channels, in rows of `across`, starting with channel `first`."""

    shade: Shade
    first: int
    count: int
    across: int
    pitch: tuple[int, int]  # of a thumbnail and the gap after it

    def region_of(self, channel: int) -> Region:
        row, column = divmod(channel - self.first, self.across)
        top, left = row * self.pitch[0], column * self.pitch[1]
        return Region(top, left, top + self.pitch[0] - 1, left + self.pitch[1] - 1)

    def channel_at(self, row: int, column: int) -> int | None:
        index = row // self.pitch[0] * self.across + column // self.pitch[1]
        return self.first + index if index < self.count else None


def palette_of(planes: Array, picture: bool) -> Palette:
    """From a sample of (..., height, width). No-data values are left out of the range."""
    step = max(1, math.isqrt(planes.size // 2**16)) | 1
    sample = planes[..., ::step, ::step].astype(np.float64).ravel()
    sample = sample[np.isfinite(sample)]
    sizes = abs(sample[sample != 0])
    if sizes.size and sizes.max() > 1e6:
        sample = sample[abs(sample) <= 1e6 * max(1.0, np.percentile(sizes, 5))]
    signed = sample.size and sample.min() < -1e-4 * sample.max()
    scale: Scale = "diverging" if signed else "grey" if picture else "sequential"
    if picture and planes.dtype == np.uint8 and sample.max() > 1:
        return Palette(scale, (0, 255))
    low, high = limits_of(sample, scale)
    return Palette(scale, (0 if abs(low) < high / 50 else low, high))


def shade_planes(
    planes: Array,
    palette: Palette,
    region: Region | None,
    most: tuple[int, int],
    done: int | None = None,
) -> Shade:
    """One plane, or three as a picture in colour."""
    scale = palette.scale if len(planes) == 1 else "grey"
    matrix = planes[0] if len(planes) == 1 else planes.transpose(1, 2, 0)
    made = shade(matrix, scale, limits=palette.limits, region=region, most=most, done=done)
    if len(planes) == 1:
        return made
    opacity = (made.levels[..., :1] != BLANK) * np.uint8(255)
    return replace(made, levels=np.concatenate([made.levels, opacity], axis=-1))


def shade_input(
    problem: Problem, planes: Array, palette: Palette, region: Region | None, most: tuple[int, int]
) -> Shade:
    """With its padding, whose cells have indices under 0 or past the input's size."""
    shape, (top, left, _, _) = problem.shape, problem.shape.padding
    part = _moved(region, top, left) if region else Region(0, 0, *shape.padded)
    part = part.within(*shape.padded)
    rows, columns = part.thinned(most)
    made = shade_planes(problem.gather(planes, rows, columns), palette, None, most)
    whole = (len(rows), len(columns)) == (part.bottom - part.top, part.right - part.left)
    numbers = made.numbers if whole else None
    return replace(made, shape=shape.size, region=_moved(part, -top, -left), numbers=numbers)


def _moved(region: Region, down: int, across: int) -> Region:
    return Region(
        region.top + down, region.left + across, region.bottom + down, region.right + across
    )


def thumbnails(planes: Array, chosen: int, palette: Palette, done: int | None = None) -> Thumbnails:
    """The sheet that holds the chosen channel."""
    first = chosen - chosen % MOST_THUMBNAILS
    count, height, width = planes[first : first + MOST_THUMBNAILS].shape
    step = math.ceil(math.sqrt(count * height * width / SHEET_CELLS))
    small = planes[first : first + count, ::step, ::step].astype(np.float32)
    if done is not None:
        places = np.arange(0, height, step)[:, None] * width + np.arange(0, width, step)
        small[:, places >= done] = np.nan
    pitch = small.shape[1] + 1, small.shape[2] + 1
    down = min(max(round(math.sqrt(count * pitch[1] / pitch[0] / SHEET_ASPECT)), 1), count)
    across = math.ceil(count / down)
    gaps = (0, -count % across), (0, 1), (0, 1)
    sheet = np.pad(small, gaps, constant_values=np.nan).reshape(-1, across, *pitch)
    sheet = sheet.swapaxes(1, 2).reshape(-1, across * pitch[1])[:-1, :-1]
    made = shade(sheet, palette.scale, limits=palette.limits, most=(2048, 2048))
    return Thumbnails(replace(made, numbers=None), first, count, across, pitch)
