"""Starting Qt and the window."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

import resources
from app.ui.collector import Collector

if TYPE_CHECKING:
    from app.ui.window import Window

# A worker's Python keeps the GUI thread waiting this long, each time that Qt calls into Python.
SWITCH_SECONDS = 2e-4


def open_window(file: Path | None = None) -> "Window":
    sys.setswitchinterval(SWITCH_SECONDS)
    collector = Collector()  # first, or Python would search the growing heap as it imports
    from app.ui.window import Window

    window = Window()
    collector.setParent(window)
    window.setWindowIcon(QIcon(str(resources.FOLDER / "icons" / "kernelscope.svg")))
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
