"""This machine's cores and memory."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import platformdirs
import psutil

from app.core.errors import UserError
from app.core.wording import size_text

Result = TypeVar("Result")
_thread_limit: int | None = None


@cache
def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cores() -> int:
    """The threads that a CPU implementation may use."""
    return _thread_limit or _usable_cores()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold the pool and BLAS to one thread, as an unfair benchmark would."""
    from threadpoolctl import threadpool_limits

    global _thread_limit
    _thread_limit = 1
    try:
        with threadpool_limits(1):
            yield
    finally:
        _thread_limit = None


@cache
def _pool() -> ThreadPoolExecutor:
    # Numba's own `parallel=True` can abort when two threads call it. Functions compiled with
    # `nogil=True` over this pool cannot.
    return ThreadPoolExecutor(_usable_cores(), thread_name_prefix="cpu")


def spread(work: Callable[[int, int], Result], count: int, least: int = 1) -> list[Result]:
    """Call `work(start, stop)` on a slice of `range(count)` per core, none under `least` long."""
    parts = max(1, min(cores(), count // max(least, 1)))
    first, *rest = pairwise(count * part // parts for part in range(parts + 1))
    others = [_pool().submit(work, *bounds) for bounds in rest]
    return [work(*first), *(other.result() for other in others)]


def require_memory(size: float, what: str) -> None:
    """Refuse, before allocating, what would not fit."""
    if size < 2**24:
        return
    free = psutil.virtual_memory().available
    if size > free:
        raise UserError(
            f"{what} needs {size_text(size)} of memory, and {size_text(free)} is free. "
            "Choose a smaller size, or close other programs."
        )


def home() -> Path:
    """Where the program keeps its layout, recent files and unsaved work. It may not exist yet."""
    return Path(os.environ.get("KERNELSCOPE_HOME") or platformdirs.user_data_path("kernelscope"))
