import gc

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from app.timing import store
from app.ui import theme
from app.ui.timing.lab import Lab
from app.ui.timing.panel import TimingPanel
from tests.panel.support import until
from tests.timing.conftest import toy_tab  # noqa: F401


@pytest.fixture
def lab(qapp, monkeypatch, tmp_path):
    monkeypatch.setattr(store, "RECORDED", tmp_path)  # each test brings its own recordings
    theme.apply(qapp, theme.LIGHT)
    gc.disable()  # as the program does: Qt's objects must not be collected on a worker thread
    opened = Lab()
    yield opened
    opened.close()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(1)
    gc.enable()


@pytest.fixture
def open_panel(lab):
    """A shown panel on a workload's first preset. `holds` lists what it has asked of playback."""
    panels = []

    def open_it(workload, *, playing=False, active=True, **values):
        panel = TimingPanel(workload, lab)
        panels.append(panel)
        panel.holds = []
        panel.holding.connect(panel.holds.append)
        panel.resize(1080, 400)
        panel.show()
        panel.set_setup(workload.preset().with_values(**values))
        panel.set_playing(playing)
        panel.set_active(active)
        return panel

    yield open_it
    for panel in panels:
        panel.set_active(False)
        panel.close()
        panel.deleteLater()


@pytest.fixture
def tensor():
    """The quickest real workload."""
    from app import workloads

    return workloads.load("tensor")


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")


@pytest.fixture
def measured(open_panel, tensor, no_gpu):
    panel = open_panel(tensor)
    until(lambda: panel.schedule.idle)
    return panel
