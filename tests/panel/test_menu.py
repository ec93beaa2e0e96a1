"""The Timing menu: reports in and out, and another machine."""

import json
import shlex
import sys

import pytest
from PySide6.QtWidgets import QFileDialog, QMessageBox

import resources
from app.timing import store
from app.ui.timing.remote_dialog import RemoteDialog
from tests.panel.support import made_up, settle, until
from tests.timing import test_remote
from tests.timing.test_remote import server, unplug  # noqa: F401


@pytest.fixture
def hands(open_tab, no_gpu):
    return open_tab("tensor", timing=True)


def choose(window, text):
    actions = [action for menu in window.menuBar().actions() for action in menu.menu().actions()]
    next(action for action in actions if action.text().replace("&", "") == text).trigger()


def answer(monkeypatch, dialog, path, kind=""):
    monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), kind))


def message(window):
    until(lambda: window.findChild(QMessageBox))
    return window.findChild(QMessageBox).text()


def test_a_report_is_saved_in_the_format_chosen(hands, monkeypatch, tmp_path):
    panel = hands.tab.panel
    settle(panel)
    for name, kind in (("a.html", ""), ("a", "JSON (*.json)"), ("a.csv", "JSON (*.json)")):
        answer(monkeypatch, "getSaveFileName", tmp_path / name, kind)
        choose(hands.window, "Save report…")
    until(lambda: all((tmp_path / f"a{suffix}").exists() for suffix in store.SUFFIXES))
    assert panel.verdict.text() in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert store.load(tmp_path / "a.json")[0].results == panel.measurements()
    assert "host-copy" in (tmp_path / "a.csv").read_text(encoding="utf-8")

    answer(monkeypatch, "getSaveFileName", tmp_path / "absent" / "a.html")
    choose(hands.window, "Save report…")
    assert "was not saved" in message(hands.window)


def test_an_opened_report_sets_the_sliders_and_lies_beside_the_bars(hands, monkeypatch, tmp_path):
    store.save(tmp_path / "a.json", [made_up(hands.tab.draft.setup.with_values(width=11))])
    answer(monkeypatch, "getOpenFileName", tmp_path / "a.json")
    choose(hands.window, "Open report…")
    drawing = hands.tab.panel.open_page("Bars").bars.drawing
    until(lambda: any(group.machine.startswith("Test card") for group in drawing.groups))
    assert hands.field("width").box.text() == "11"
    assert drawing.groups[1].title == "Recorded 2025-03-01"
    assert drawing.groups[1].machine == "Test card, 8 CPU cores"
    choose(hands.window, "Close report")
    assert all(group.machine != "Test card, 8 CPU cores" for group in drawing.groups)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"results": 3}, "not a timing report"),
        ({"workload": "matrix"}, "of the Matrix tab"),
        ({"inputs": {"numbers": "<b>mine.npy"}}, "This report is of <b>mine.npy."),
    ],
)
def test_a_report_that_cannot_be_shown_says_why(open_tab, monkeypatch, tmp_path, change, words):
    hands = open_tab("tensor")
    content = made_up(hands.tab.draft.setup).model_dump(mode="json") | change
    (tmp_path / "a.json").write_text(json.dumps(content))
    answer(monkeypatch, "getOpenFileName", tmp_path / "a.json")
    choose(hands.window, "Open report…")
    assert words in message(hands.window)


def test_new_colours_keep_the_bars_and_the_kernel(hands):
    panel = hands.tab.panel
    settle(panel)
    panel.open_page("Code").exercise.click()
    bars, kernel = panel.measurements(), panel.notes.kernel
    hands.window.set_look("dark", 1.0)
    settle(hands.tab.panel)
    assert hands.tab.panel is not panel
    assert hands.tab.panel.tabs.tabText(hands.tab.panel.tabs.currentIndex()) == "Code"
    assert (hands.tab.panel.measurements(), hands.tab.panel.notes.kernel) == (bars, kernel)


@test_remote.pytestmark
def test_measuring_on_another_machine_and_coming_back(measured, lab, server):  # noqa: F811
    def connect(host):
        dialog.host.setText(host)
        dialog.button.click()
        until(lambda: lab.remote or dialog.problem.text())

    dialog = RemoteDialog(lab, measured)
    root = shlex.quote(str(resources.FOLDER.parent))
    dialog.command.setText(f"PYTHONPATH={root} {shlex.quote(sys.executable)} -P -m app")
    dialog.open()
    connect("password")
    assert "asks for a password" in dialog.problem.text()
    assert measured.measurements()

    connect("lab3")
    until(lambda: "best" in measured.notes.finished)
    assert measured.notes.report.machine.host == "lab3"
    settle(measured)
    assert measured.footer.status.text().startswith("lab3: ")

    unplug(server)
    measured.schedule.measure_again()
    settle(measured)
    assert "lab3" in measured.verdict.text()
    assert not measured.measurements()

    lab.come_home()
    settle(measured)
    assert measured.notes.report.machine.host == ""
    assert RemoteDialog(lab, measured).host.text() == "lab3"


def test_the_bars_can_fill_the_window_and_come_back(open_tab):
    tab = open_tab("tensor").tab
    bars = tab.panel.open_page("Bars").bars
    height = bars.height()
    tab.enlarge(bars)
    until(lambda: bars.height() > 3 * height)
    tab.enlarge(None)
    until(lambda: bars.height() == height)
    assert tab.panel.isAncestorOf(bars)
