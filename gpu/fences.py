"""Catching the writes out of bounds that the card lets through.

The card only faults on an address that no allocation holds. One element past the end of an array
is usually some other array, so a missing bounds check does its damage in silence.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gpu import runtime

FENCE_BYTES = 2**16
PAINT = 255  # NaN as a float, so that a read out of bounds spoils the result too


class Fences:
    def __init__(self) -> None:
        self._blocks: list[tuple[Any, int]] = []

    @contextmanager
    def around_new_arrays(self) -> Iterator[None]:
        with runtime.cupy().cuda.using_allocator(self._allocate):
            yield

    def breach(self) -> str | None:
        """Where a fence was written to, if anywhere."""
        fence = np.empty(FENCE_BYTES, np.uint8)
        for block, size in self._blocks:
            for offset, side in ((FENCE_BYTES + size, "past the end"), (0, "before the start")):
                (block + offset).copy_to_host(fence.ctypes.data, FENCE_BYTES)
                if (touched := np.flatnonzero(fence != PAINT)).size:
                    reach = touched[-1] + 1 if offset else FENCE_BYTES - touched[0]
                    return f"{reach:,} bytes {side} of an array of {size:,} bytes"
        return None

    def _allocate(self, size: int) -> Any:
        block = runtime.cupy().get_default_memory_pool().malloc(size + 2 * FENCE_BYTES)
        block.memset_async(PAINT, FENCE_BYTES)
        (block + FENCE_BYTES + size).memset_async(PAINT, FENCE_BYTES)
        self._blocks.append((block, size))
        return block + FENCE_BYTES
