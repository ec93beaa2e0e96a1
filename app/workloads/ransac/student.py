"""Student's t. SciPy has it, but takes longer to import than a whole fit takes to run."""

import math
from functools import lru_cache

import numpy as np

from app.core.packing import Array

_STEPS = np.linspace(0, 1, 2049)


@lru_cache(maxsize=1024)
def two_sided(share: float, freedom: float) -> float:
    """The t within ± which `share` of the distribution lies, for `freedom` of 1 or more."""
    # With t = √freedom · tan(angle), the angle's density is cos(angle) ** (freedom - 1).
    angles: Array = _STEPS * min(math.pi / 2, 8 / math.sqrt(freedom))
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)
    angle = np.interp(share * density.sum(), np.cumsum(density), angles[1:])
    return math.sqrt(freedom) * math.tan(angle)
