import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from app.cli.main import main
from gpu import runtime

pytest_plugins = ["tests.ui_driver"]
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (reason := runtime.refusal()):
        pytest.skip(reason)


@pytest.fixture(autouse=True)
def own_home(monkeypatch):
    """No test reads or writes the user's recent files, layout or unsaved work."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("KERNELSCOPE_HOME", folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public files with known answers."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("KERNELSCOPE_TEST_DATA", beside))
    if not (folder / "expected.json").exists():
        pytest.skip("The public test files are absent. KERNELSCOPE_TEST_DATA names their folder.")
    return folder


@pytest.fixture(scope="session")
def expected(public_data):
    return json.loads((public_data / "expected.json").read_text(encoding="utf-8"))


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def kernelscope(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run
