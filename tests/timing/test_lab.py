"""The measuring process, as the window and `bench` use it."""

import io
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import app
from app.core.data import Numbers, Origin
from app.core.errors import UserError
from app.timing import link, tasks, wire
from app.timing.request import Request


def bars(toy_tab, *using, **values):
    return Request(setup=toy_tab.preset().with_values(**values), using=using, budget_s=0.001)


def test_only_right_results_get_a_bar_and_a_crash_costs_only_its_own(toy_tab, lab):
    report = lab.finish(bars(toy_tab))
    assert [each.using for each in report.results if each.total_s] == ["sleepy", "chatty", "right"]
    assert report.result("off-by-one").detail == "square[0] is 5, and should be 4."
    assert report.result("nan").detail == "square[0] is nan, and should be 4."
    assert "ended with status 11" in report.result("crash").skipped
    assert report.result("fussy").skipped == "It wants other numbers."
    assert (report.preset, report.settings) == ("small", {"size": 100, "pause": 0})
    assert "no GPU" in report.verdict


def test_killing_the_process_loses_nothing(toy_tab, lab):
    numbers = Numbers(origin=Origin(name="mine.npy"), values=np.array([7.0, 1.0]))
    setup = toy_tab.preset().but(inputs={"numbers": numbers})
    first = lab.finish(Request(setup=setup, best_only=True, budget_s=0.001))
    killed = lab.pid
    psutil.Process(killed).kill()
    second = lab.finish(Request(setup=setup, using=("off-by-one",)), first)
    assert second.result("right") == first.result("right")
    assert second.result("off-by-one").detail == "square[0] is 50, and should be 49."
    assert lab.pid != killed


def test_other_data_under_the_same_name_is_sent_anew(toy_tab, lab):
    for value in (3.0, 4.0):
        numbers = Numbers(origin=Origin(name="mine.npy"), values=np.full(300_000, value))
        setup = toy_tab.preset().but(inputs={"numbers": numbers})
        report = lab.finish(Request(setup=setup, using=("nan",)))
        assert report.result("nan").detail.endswith(f"should be {value**2:g}.")


def test_a_hang_is_stopped_and_the_rest_is_measured(toy_tab, lab, monkeypatch):
    monkeypatch.setattr(tasks, "PATIENCE_SECONDS", 1.5)
    report = lab.finish(bars(toy_tab, "sleepy", "chatty", pause=100))
    assert "no progress" in report.result("sleepy").skipped
    assert report.result("chatty").total_s


def test_a_frozen_process_is_replaced(toy_tab, lab, monkeypatch):
    lab.machine()
    for update in lab.run(bars(toy_tab, "right")):
        if update.doing:
            monkeypatch.setattr(link, "SILENCE_SECONDS", 0.2)
            psutil.Process(lab.pid).suspend()
    assert "no sign of life" in update.report.result("right").skipped
    assert lab.pid is None


def test_slow_data_is_not_taken_for_a_lost_link(toy_tab, lab, monkeypatch):
    def trickle(stream, call):
        whole = io.BytesIO()
        write(whole, call)
        stream.write(whole.getvalue()[:10])
        stream.flush()
        time.sleep(3.5)
        monkeypatch.setattr(wire, "write", write)
        stream.write(whole.getvalue()[10:])
        stream.flush()

    lab.machine()
    write = wire.write
    monkeypatch.setattr(link, "SILENCE_SECONDS", 2.5)
    monkeypatch.setattr(wire, "write", trickle)
    assert lab.finish(bars(toy_tab, "right")).result("right").total_s


def test_a_cancel_keeps_the_process_and_its_answer_is_not_taken_for_the_next(toy_tab, lab):
    cancel = threading.Event()
    request = bars(toy_tab, "sleepy", pause=0.05).but(budget_s=1000)
    for update in lab.run(request, cancel=cancel):
        assert update.doing == "Measuring sleepy"
        threading.Timer(0.1, cancel.set).start()
    pid = lab.pid
    assert [each.using for each in lab.finish(bars(toy_tab, "right")).results] == ["right"]
    assert lab.pid == pid


def test_closing_in_mid_call_leaves_no_thread_or_process(toy_tab, lab):
    for _ in lab.run(bars(toy_tab, "sleepy", pause=100)):
        pid, closer = lab.pid, threading.Timer(0.1, lab.close)
        closer.start()
    closer.join()
    assert not psutil.pid_exists(pid)
    assert not [each for each in threading.enumerate() if each.name.startswith("timing")]


def test_impossible_settings_raise_and_a_sweep_steps_over_them(toy_tab, lab):
    with pytest.raises(UserError, match="13 is unlucky"):
        lab.finish(bars(toy_tab, size=13))
    request = bars(toy_tab, "right").but(task="sweep", setting="size", values=(100, 13, 5))
    updates = list(lab.run(request))
    assert [len(update.report.sweep.points) for update in updates] == [0, 1, 2, 3]
    sweep = updates[-1].report.sweep
    assert [point.skipped for point in sweep.points] == [None, "13 is unlucky.", None]
    assert [value for value, _ in sweep.series()["right"]] == [5, 100]
    assert lab.finish(request, updates[2].report).sweep.points[0] == sweep.points[0]


def test_it_ignores_a_users_app_py_and_dies_with_its_parent(tmp_path):
    (tmp_path / "app.py").write_text("raise SystemExit('the wrong app')")
    script = (
        f"import os, sys; sys.path.insert(0, {str(Path(app.__file__).parents[1])!r})\n"
        "from app.timing.lab import Lab\n"
        "os.environ['CUDA_VISIBLE_DEVICES'] = '-1'\n"
        "lab = Lab(); lab.machine(); print(lab.pid, flush=True); input()"
    )
    command, pipe = [sys.executable, "-P", "-c", script], subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdin=pipe, stdout=pipe) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        for _ in range(200):
            if child.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([child], 0.05)[1]:
                return
        pytest.fail("the measuring process outlived its parent")
