import sys

import pytest

from app import workloads
from app.timing import link
from app.timing.lab import Lab
from tests.timing import toy


@pytest.fixture
def toy_tab(monkeypatch):
    """The toy workload, known here and to every measuring process. That needs no GPU."""
    monkeypatch.setitem(workloads.TITLES, "toy", "Toy")
    monkeypatch.setitem(sys.modules, toy.PACKAGE.__name__, toy.PACKAGE)
    monkeypatch.setattr(link, "LOCAL_COMMAND", [sys.executable, "-P", toy.__file__, "serve"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    return toy.WORKLOAD


@pytest.fixture
def lab():
    with Lab() as opened:
        yield opened
