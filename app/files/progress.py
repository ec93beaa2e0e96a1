"""How far a long read or write has come. Whoever starts it may watch it, and stop it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[float], None]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class Cancelled(Exception):
    """A watcher raises this to stop the work."""


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Within the block, this thread's file work calls `watcher` with its share done, 0 to 1."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(share: float) -> None:
    if watcher := _watcher.get():
        watcher(share)
