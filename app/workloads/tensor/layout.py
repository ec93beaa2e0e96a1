"""Where each element of an NCHW tensor lies: in memory, and in the picture of it.

The picture is a mosaic of planes, with the samples going down and the channels across.
"""

import math
import re
from typing import NamedTuple

from app.core.errors import UserError
from app.core.packing import Array
from app.core.shading import Region, one_cell
from app.core.wording import counted

ELEMENT_BYTES = 4


class Shape(NamedTuple):
    samples: int
    channels: int
    height: int
    width: int

    def __str__(self) -> str:
        return " × ".join(map(str, self))

    @property
    def size(self) -> int:
        return math.prod(self)

    @property
    def mosaic(self) -> tuple[int, int]:
        return self.samples * self.height, self.channels * self.width

    def position(self, offset: int) -> tuple[int, int, int, int]:
        """The n, c, h and w of an element."""
        rest, w = divmod(offset, self.width)
        rest, h = divmod(rest, self.height)
        n, c = divmod(rest, self.channels)
        return n, c, h, w

    def cell(self, offset: int) -> Region:
        """An element's place in the mosaic."""
        n, c, h, w = self.position(offset)
        return one_cell(n * self.height + h, c * self.width + w)

    def offsets(self, rows: Array, columns: Array) -> Array:
        """The offsets of the mosaic's cells at every one of `rows` and `columns`."""
        (n, h), (c, w) = divmod(rows, self.height), divmod(columns, self.width)
        plane = self.height * self.width
        grid: Array = (n * self.channels * plane + h * self.width)[:, None] + (c * plane + w)
        return grid

    def working(self, offset: int) -> str:
        """The sum that leads from an element's position to its offset."""
        n, c, h, w = self.position(offset)
        total = f"(({n} × {self.channels} + {c}) × {self.height} + {h}) × {self.width} + {w}"
        return f"n={n} c={c} h={h} w={w}:  offset {total} = {offset:,}"

    def reshaped(self, text: str) -> "Shape":
        """The shape that a user typed. Missing leading sizes are 1, and −1 takes what is left."""
        words = re.findall(r"[^\s,×xX*()\[\]]+", text.replace("−", "-"))
        if not 1 <= len(words) <= 4 or not all(re.fullmatch(r"-1|[1-9]\d{0,11}", w) for w in words):
            raise UserError(
                f'"{text[:40]}" is not a shape. Give up to four whole sizes of 1 or more, '
                f"such as {self}."
            )
        sizes = [1] * (4 - len(words)) + [int(word) for word in words]
        wanted, known = Shape(*sizes), abs(math.prod(sizes))
        if sizes.count(-1) > 1:
            raise UserError(f"Cannot reshape to {wanted}: only one size may be left as -1.")
        if -1 in sizes and self.size % known == 0:
            return Shape(*(self.size // known if size == -1 else size for size in sizes))
        if wanted.size != self.size:
            holds = f"a multiple of {known:,}" if -1 in sizes else f"{known:,}"
            raise UserError(
                f"Cannot reshape {self}, which has {counted(self.size, 'element')}, to {wanted}, "
                f"which has {holds}. Choose sizes whose product is {self.size:,}."
            )
        return wanted
