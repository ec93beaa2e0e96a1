"""The largest inputs that are read. docs/files.md states them."""

from app.core.errors import UserError

ROWS = 100_000_000
COLUMNS = 16_384
SHEET_CELLS = 100_000_000  # from a sheet's first cell to its last, empty ones included
PIXELS = 500_000_000
DESCRIPTION_BYTES = 1_000_000_000  # an experiment, apart from its arrays


def require_at_most(limit: int, count: int, things: str, name: str) -> None:
    if count > limit:
        raise UserError(
            f"{name} has {count:,} {things}, and the limit is {limit:,}. Open a part of it."
        )
