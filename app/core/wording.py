"""Figures as users read them."""

from collections.abc import Sequence


def _scaled(value: float, units: Sequence[str]) -> str:
    """`value`, given in the first of `units`, each of which is a thousand times the last."""
    index = 0
    while abs(value) >= 999.5 and index < len(units) - 1:
        value, index = value / 1000, index + 1
    return f"{value:,.0f} {units[index]}" if value >= 999.5 else f"{value:.3g} {units[index]}"


def time_text(seconds: float) -> str:
    return _scaled(seconds * 1e9, ("ns", "µs", "ms", "s"))


def size_text(size: float) -> str:
    return _scaled(size, ("bytes", "kB", "MB", "GB", "TB", "PB"))


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
