"""What one frame of the Tensor tab shows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from app.core.packing import Array
from app.core.shading import Region, Scale, Shade, limits_of, shade, spaced
from app.workloads.tensor.layout import Shape

MOST_BLOCKS = 2048  # with more cells than this in sight, they are marked in blocks
MOST_BORDERS = 64


@dataclass(frozen=True)
class Focus:
    """What the user has zoomed in on."""

    mosaic: Region | None = None
    strip: Region | None = None


@dataclass(frozen=True)
class Place:
    """One element, found in each picture."""

    cell: Region
    strip: Region
    text: str


@dataclass(frozen=True)
class TensorSnapshot:
    shape: Shape
    dtype: str
    host: Shade
    device: Shade | None
    strip: Shade  # a row for each copy
    planes: tuple[Region, ...]  # of the mosaic, unless there are too many to tell apart
    strip_planes: tuple[Region, ...]
    differing: tuple[Region, ...]
    strip_differing: tuple[Region, ...]
    host_stale: bool
    device_stale: bool
    no_device: str  # why the device side is empty, if it is
    status: str
    cursor: Place | None  # how far playback has come


def _cells(copies: list[Array], done: int, offsets: Array) -> Array:
    """Each copy at `offsets`. The device's is blank from `done` on."""
    cells = np.array([copy[offsets] for copy in copies], np.float64)
    cells[1:, offsets >= done] = np.nan
    return cells


def shades(
    copies: list[Array], done: int, shape: Shape, mosaic: Region, strip: Region, most: int
) -> list[Shade]:
    """The strip, then the mosaic of each copy, on one colour scale."""
    planes = _cells(copies, done, shape.offsets(*mosaic.thinned((most, most))))
    line = _cells(copies, done, spaced(strip.left, strip.right, 2 * most))
    seen = np.append(planes, line)
    scale: Scale = "diverging" if (seen < 0).any() else "sequential"
    limits = limits_of(seen, scale)

    def placed(cells: Array, whole: tuple[int, int], region: Region) -> Shade:
        made = shade(cells, scale, limits=limits, most=(len(cells), cells.shape[1]))
        complete = cells.shape == (region.bottom - region.top, region.right - region.left)
        return replace(made, shape=whole, region=region, numbers=made.numbers if complete else None)

    mosaics = [placed(cells, shape.mosaic, mosaic) for cells in planes]
    return [placed(line, (len(copies), shape.size), strip), *mosaics]


def marks(mask: Array, region: Region) -> tuple[Region, ...]:
    """Rectangles over the cells of `region` where `mask` is set."""
    seen = mask[region.top : region.bottom, region.left : region.right]
    height, width = seen.shape
    rows = spaced(0, height, max(math.isqrt(MOST_BLOCKS), MOST_BLOCKS // width))
    columns = spaced(0, width, MOST_BLOCKS // len(rows))
    blocks = np.logical_or.reduceat(np.logical_or.reduceat(seen, columns, axis=1), rows)
    down = [*(rows + region.top).tolist(), region.bottom]
    across = [*(columns + region.left).tolist(), region.right]
    tops: dict[tuple[int, int, int], int] = {}  # of each rectangle, by its left, bottom and right
    edges = np.argwhere(np.diff(blocks, prepend=False, append=False))
    for row, start, _, stop in edges.reshape(-1, 4).tolist():
        left, right = across[start], across[stop]
        tops[left, down[row + 1], right] = tops.pop((left, down[row], right), down[row])
    return tuple(Region(top, *rest) for rest, top in tops.items())


def plane_borders(shape: Shape, copies: int) -> tuple[tuple[Region, ...], tuple[Region, ...]]:
    """Each channel of each sample: in the mosaic, and in the strip."""
    planes, (height, width) = shape.samples * shape.channels, shape[2:]
    if planes > MOST_BORDERS:
        return (), ()
    size = height * width
    corners = (shape.cell(plane * size) for plane in range(planes))
    return (
        tuple(Region(at.top, at.left, at.top + height, at.left + width) for at in corners),
        tuple(Region(0, plane * size, copies, (plane + 1) * size) for plane in range(planes)),
    )
