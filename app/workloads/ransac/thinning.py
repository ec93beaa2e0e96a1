"""Picking a few points to stand for many."""

from functools import lru_cache

import numpy as np

from app.core.packing import Array


@lru_cache(maxsize=16)
def some_of(size: int, most: int) -> Array | slice:
    """An index of at most `most` points, in order, and always the same ones.

    They are random, as a stride could fall in step with outliers that come at intervals.
    """
    if size <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False, shuffle=False))


def distinct_points(x: Array, most: int) -> Array:
    """The first points that bring a new x, up to `most` of them."""
    for part in (x[:256], x):
        found: list[int] = []
        new = np.ones(len(part), bool)
        while len(found) < most and new.any():
            found.append(int(new.argmax()))
            new &= part != part[found[-1]]
        if len(found) == most:
            break
    return np.array(found, np.int32)


def thinned(x: Array, most: int, degree: int) -> Array:
    """About `most` points, with enough distinct x for a curve of `degree`."""
    some = some_of(len(x), most)
    if isinstance(some, slice):
        return np.arange(len(x))
    distinct = np.sort(distinct_points(x, degree + 1))
    places = np.searchsorted(some, distinct)
    missing = some[np.minimum(places, most - 1)] != distinct
    return np.insert(some, places[missing], distinct[missing])


def bulk(values: Array) -> tuple[float, float]:
    """The range of the middle four fifths."""
    some = np.sort(values[some_of(len(values), 2000)])
    return float(some[len(some) // 10]), float(some[-1 - len(some) // 10])
