"""run.py, `doctor`, and what a machine that lacks something is told."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import run
from app import system
from app.cli.spelling import shell_line

RUN = Path(run.__file__)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("start", [[str(RUN)], ["-m", "app"]])
def test_with_no_display_one_line_points_to_the_commands(start):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    bare = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, *start]
    done = subprocess.run(command, env=bare, cwd=RUN.parent, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert "no display" in line and "fit" in line


def test_the_script_needs_only_the_standard_library():
    subprocess.run([sys.executable, "-S", "-E", "-c", "import run"], cwd=RUN.parent, check=True)


@pytest.mark.parametrize(
    ("driver", "extra"),
    [(None, None), ((11, 8), None), ((12, 4), "cuda12"), ((13, 0), "cuda13"), ((14, 1), "cuda13")],
)
def test_cupy_is_chosen_to_fit_the_driver(monkeypatch, driver, extra):
    monkeypatch.setattr(system, "driver_version", lambda: driver)
    assert system.cuda_extra() == extra


def test_the_environment_is_made_once_and_again_when_it_must_change(monkeypatch, tmp_path):
    installs = []
    (tmp_path / "pyproject.toml").write_text((RUN.parent / "pyproject.toml").read_text())
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(run, "STAMP", tmp_path / "stamp")
    monkeypatch.setattr(run, "PYTHON", Path(sys.executable))
    monkeypatch.setattr(run, "succeeds", lambda *command, quiet=False: True)
    monkeypatch.setattr(run, "install", installs.append)
    for driver in (None, None, (12, 6), (12, 8)):
        monkeypatch.setattr(system, "driver_version", lambda driver=driver: driver)
        run.make_environment(testing=False)
    assert installs == [None, "cuda12"]
    project = tmp_path / "pyproject.toml"
    project.write_text(project.read_text().replace('"numpy>=', '"six", "numpy>='))
    run.make_environment(testing=False)
    assert installs == [None, "cuda12", "cuda12"]


def test_doctor_gives_a_cure_for_a_driver_that_is_too_old(monkeypatch, kernelscope):
    monkeypatch.setattr(system, "driver_version", lambda: (11, 4))
    findings = {each["part"]: each for each in kernelscope("doctor", "--json").json["findings"]}
    assert not findings["driver"]["found"]
    assert "CUDA 12" in findings["driver"]["cure"]
    assert findings["CPU"]["found"]


def test_a_cure_can_be_typed_into_either_shell():
    words = [r"C:\Program Files\python.exe", "install", "cupy-cuda13x>=14"]
    assert shell_line(words, windows=True) == (
        r'"C:\Program Files\python.exe" install "cupy-cuda13x>=14"'
    )
    assert shlex.split(shell_line(words, windows=False)) == words
