"""How a view, such as a block or a transpose, lies in memory."""

from collections.abc import Iterator

from gpu import runtime
from gpu.runtime import DeviceArray

BAND = 128  # launches divide a product at multiples of this many rows
MOST_ROWS = 2**20  # in one launch: a grid has at most 65,535 rows of blocks
MOST_TERMS = 2**17  # one block goes through a whole sum, so a longer one could take seconds


def layout(matrix: DeviceArray) -> tuple[bool, int]:
    """Whether memory holds the transpose, and the elements from one stored row to the next."""
    down, across = strides(matrix)
    if matrix.shape[1] == 1 or (across == 1 and down >= matrix.shape[1]):
        return False, max(down, 1)
    return True, max(across, 1)


def strides(matrix: DeviceArray) -> tuple[int, int]:
    """In elements."""
    return matrix.strides[0] // matrix.itemsize, matrix.strides[1] // matrix.itemsize


def corner(matrix: DeviceArray) -> DeviceArray:
    """The first element, which is what a kernel is given along with the strides."""
    return matrix[:1, :1]


def bands(m: int, n: int, k: int, multiplications: int) -> Iterator[slice]:
    """Rows for each launch, so that a multiprocessor has about `multiplications` to do at most.

    A display's driver resets the GPU if one launch lasts two seconds.
    """
    rows = multiplications * runtime.device().multiprocessors // (n * k)
    rows = min(max(rows // BAND, 1) * BAND, MOST_ROWS)
    return (slice(top, top + rows) for top in range(0, m, rows))
