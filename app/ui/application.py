"""Starting Qt and the window."""

import gc
import signal
import sys
from pathlib import Path

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

import resources
from app.ui.window import Window

# A worker's Python keeps the GUI thread waiting this long, each time that Qt calls into Python.
SWITCH_SECONDS = 2e-4


def open_window(file: Path | None = None) -> Window:
    sys.setswitchinterval(SWITCH_SECONDS)
    window = Window()
    window.setWindowIcon(QIcon(str(resources.FOLDER / "icons" / "kernelscope.svg")))
    # Python collects on whichever thread allocates, and Qt's objects must die on their own.
    gc.freeze()
    window.collector = GarbageCollector()  # type: ignore[attr-defined]
    window.show()
    if file:
        window.documents.keeper.recover()
        window.documents.open(file)
    else:
        window.documents.recover()
    return window


def show(file: Path | None) -> int:
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Kernelscope")
    window = open_window(file)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    return application.exec()
