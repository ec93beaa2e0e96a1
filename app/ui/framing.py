"""The ranges that give heatmaps square cells of one size. Pairs are across, then down."""

from collections.abc import Sequence
from typing import NamedTuple

from app.ui.plot import Span

WIDENING = 1.6  # how much wider than tall a small cell may be, to hold its number
# In lines of type:
NUMBER_WIDTH = 4.5
READABLE_SIDE = 8  # of a picture
STRETCHED_CELL = 2.5  # across a picture that would be thinner than that


class Side(NamedTuple):
    cells: int
    room: float  # in pixels


def ranges(pictures: Sequence[tuple[Side, Side]], line: float) -> list[list[Span]]:
    """If a common size would make a sliver of one, each has its own, and a sliver is stretched."""

    def is_thin(side: Side, pixels: float) -> bool:
        return side.cells * pixels < min(min(side.cells, READABLE_SIDE) * line, side.room / 2)

    def centred(side: Side, pixels: float) -> Span:
        pixels = STRETCHED_CELL * line if is_thin(side, pixels) else pixels
        middle, half = (side.cells - 1) / 2, max(side.room / pixels, side.cells) / 2
        return middle - half, middle + half

    height = min(side.room / side.cells for sides in pictures for side in sides)
    width = min(across.room / across.cells for across, _ in pictures)
    wanted = min(height * WIDENING, NUMBER_WIDTH * line) if height > line / 2 else 0
    cell = max(min(width, wanted), height), height
    if len(pictures) > 1 and any(any(map(is_thin, sides, cell)) for sides in pictures):
        return [ranges([sides], line)[0] for sides in pictures]
    return [list(map(centred, sides, cell)) for sides in pictures]
