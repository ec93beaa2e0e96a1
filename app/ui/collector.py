"""Collecting garbage on the GUI thread alone, and briefly.

Python collects on whichever thread allocates, but Qt's objects must die on their own thread.
"""

import atexit
import gc
import sys

import psutil
from PySide6.QtCore import QTimer

YOUNG_MILLISECONDS = 100
GROWTH_BYTES = 300e6  # a full collection stalls the window, so it waits until it may be worth that


class Collector(QTimer):
    def __init__(self) -> None:
        super().__init__(interval=YOUNG_MILLISECONDS)
        self._process = psutil.Process()
        self._least = self._process.memory_info().rss
        gc.disable()
        self._modules = 0
        atexit.register(gc.unfreeze)  # or extensions report leaks
        self.timeout.connect(self._collect)
        self.start()

    def _collect(self) -> None:
        if len(sys.modules) > self._modules:  # what imports make stays for good
            self._modules = len(sys.modules)
            gc.freeze()
        if gc.get_count()[0] < gc.get_threshold()[0]:
            return
        gc.collect(1)
        size = self._process.memory_info().rss
        if size > self._least + GROWTH_BYTES:
            gc.collect()
            self._least = self._process.memory_info().rss
        self._least = min(self._least, size)
