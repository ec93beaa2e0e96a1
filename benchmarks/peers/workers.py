"""Processes that compile side by side, and are then timed one at a time.

Each keeps what it has compiled. Libraries that start their own threads, or crash, stay apart.
"""

import multiprocessing
import os
import pkgutil
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cache
from typing import Any

import psutil


@dataclass(frozen=True)
class Entry:
    """One side of a row. Its builder compiles, and returns what measures."""

    builder: str  # "module:function" in this package
    arguments: tuple[Any, ...]


@cache
def _built(entry: Entry) -> Callable[[], Any]:
    warnings.simplefilter("ignore")
    measure: Callable[[], Any] = pkgutil.resolve_name(f"{__package__}.{entry.builder}")(
        *entry.arguments
    )
    return measure


def _serve(entry: Entry, measure: bool) -> Any:
    """The answer, or else the words of the error, as not every exception crosses a pipe."""
    try:
        built = _built(entry)
        return built() if measure else None
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:300]


class Worker:
    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._pid = self._pool.submit(os.getpid)

    def prepare(self, entry: Entry) -> Future[Any]:
        return self._pool.submit(_serve, entry, False)

    def measure(self, entry: Entry, patience: float) -> Any:
        """A string if it failed. After a crash or a hang, the next entry gets a fresh process."""
        try:
            return self._pool.submit(_serve, entry, True).result(patience)
        except (BrokenProcessPool, TimeoutError) as error:
            self.close()
            self._start()
            return "it took too long" if isinstance(error, TimeoutError) else "its process died"

    def close(self) -> None:
        for child in psutil.Process().children():
            if child.pid == self._pid.result():
                child.kill()
        self._pool.shutdown(cancel_futures=True)
