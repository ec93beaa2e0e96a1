"""What every implementation of the search is given, on either device."""

import math
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

# A job's result is one count for each trial. This stands for the count of a trial that was proved
# to hold no more points than an earlier one, so that every new best count is still exact.
DROPPED = -1
ATTEMPTS = 64  # at drawing a new x for one slot of a sample, before a spare is taken

# The table by which work is skipped. skip_cells.cu explains it.
MOST_SLABS = 256
SCOUTS = 4096  # trials of the smallest sample, tried for leader when the search draws larger ones
LEVEL_BITS = 4
OCTAVES = 16
LEVELS = 2 * OCTAVES << LEVEL_BITS


@dataclass(frozen=True)
class Search:
    x: NDArray[Any]  # float64, centred and scaled: all but far-off points lie in [-1, 1]
    y: NDArray[Any]
    widths: NDArray[Any] | None  # each point's factor on the tolerance; its weight is 1 / width²
    spares: NDArray[Any]  # int32: degree + 1 points with distinct x
    degree: int
    sample: int
    seed: int
    tolerance: float
    trials: int

    @property
    def slabs(self) -> int:
        """More slabs cost every trial a longer look at the table, and save it reading points."""
        return int(min(max(2 ** round(math.log2(len(self.x)) / 2 - 3), 16), MOST_SLABS))

    @property
    def fit_operations(self) -> float:
        """The floating-point operations in one trial's QR."""
        terms = self.degree + 1
        return 2 * terms * (terms + 1) * (self.sample - terms / 3) + self.sample * terms
