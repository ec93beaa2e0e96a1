"""What leaves the window, and how work comes back."""

import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

import resources
from app import workloads
from app.ui.dialogs import PictureDialog
from app.ui.stage import Stage

SAMPLES = resources.FOLDER / "samples"
CRASH = """
import os
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from app.core import host
from app.ui.window import Window

application = QApplication([])
window = Window("tensor", timing=False)
window.tab.draft.set_values({"width": 13})
watch = QTimer(interval=20)
watch.timeout.connect(lambda: any(host.home().glob("working/[!.]*.kscope")) and os._exit(9))
watch.start()
application.exec()
"""


def name_file(hands, path, *, wait=True):
    dialog = next(each for each in hands.window.findChildren(QFileDialog) if each.isVisible())
    dialog.fileSelected.emit(str(path))
    dialog.close()
    if wait:
        hands.until(lambda: hands.error or hands.window.purpose.text() == f"Saved {path}")


def save_picture(hands, path):
    hands.menu("Save picture")
    dialog = next(each for each in hands.window.findChildren(PictureDialog) if each.isVisible())
    dialog.across.setValue(12.7)
    dialog.down.setValue(7.6)
    dialog.accept()
    name_file(hands, path)


@pytest.mark.parametrize("colours", ["light", "dark"])
def test_a_png_has_the_chosen_size_and_is_on_white(open_tab, tmp_path, colours):
    hands = open_tab("tensor", colours=colours)
    hands.finish()
    plot = hands.tab.chosen_picture()
    before = plot.item.geometry()
    save_picture(hands, tmp_path / "figure.png")
    with Image.open(tmp_path / "figure.png") as image:
        assert image.width == 1500 and round(image.info["dpi"][0]) == 300  # five inches
        pixels = np.asarray(image.convert("RGB"))
    assert pixels[0, 0].tolist() == [255, 255, 255]
    assert (pixels.min(axis=2) < 200).mean() > 0.1
    assert plot.item.geometry() == before


def test_the_timing_panels_pictures_are_saved_on_white_too(open_tab, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")  # so that the first bar is the CPU's blue one
    hands = open_tab("matrix", timing=True, colours="dark")
    hands.until(hands.tab.panel.measurements)
    for page, picture in (("Bars", "bars"), ("Sweep", "plot")):
        plot = getattr(hands.tab.panel.open_page(page), picture)
        hands.until(lambda plot=plot: getattr(plot, "figure", True))
        plot.setFocus()
        save_picture(hands, tmp_path / f"{page}.png")
        with Image.open(tmp_path / f"{page}.png") as image:
            pixels = np.asarray(image.convert("RGB"))
        assert pixels[0, 0].tolist() == [255, 255, 255]
        assert (pixels == [0x00, 0x72, 0xB2]).all(axis=2).any()  # the light colours' blue


def test_an_svg_holds_text_as_text(open_tab, tmp_path):
    hands = open_tab("tensor")
    hands.finish()
    next(plot for plot in hands.tab.pictures() if "Host" in plot.title).setFocus()
    save_picture(hands, tmp_path / "figure.svg")
    words = {
        text.strip() for text in ElementTree.parse(tmp_path / "figure.svg").getroot().itertext()
    }
    assert {hands.tab.chosen_picture().title, "119"} <= words


def test_an_svg_clips_no_title_and_scales_no_line(open_tab, tmp_path):
    hands = open_tab("ransac")
    hands.finish()
    save_picture(hands, tmp_path / "fit.svg")
    root = ElementTree.parse(tmp_path / "fit.svg").getroot()
    clips = {f"url(#{each.get('id')})": each[0].get("d") for each in root.findall(".//{*}clipPath")}
    groups = [group for group in root.findall(".//{*}g[@clip-path]") if group.findall(".//{*}text")]
    assert groups and all(clips[group.get("clip-path")].startswith("M0,0 ") for group in groups)
    lines = root.findall(".//{*}g[@stroke!='none']/{*}path")
    assert lines and all(line.get("vector-effect") == "none" for line in lines)


def test_an_animation_goes_through_the_run(open_tab, tmp_path):
    hands = open_tab("tensor")
    hands.menu("Save animation")
    name_file(hands, tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as image:
        assert image.n_frames > 20 and image.size == hands.view.size().toTuple()


def test_a_result_never_replaces_its_input(open_tab, tmp_path):
    table = Path(shutil.copy(SAMPLES / "speeds.csv", tmp_path))
    hands = open_tab("ransac")
    hands.open(table)
    results = hands.window.menus.results
    for path in (tmp_path / "fitted.csv", table):
        results.aboutToShow.emit()
        results.actions()[0].trigger()
        name_file(hands, path)
    assert "is an input" in hands.error
    assert table.read_bytes() == (SAMPLES / "speeds.csv").read_bytes()
    assert "residual" in (tmp_path / "fitted.csv").read_text(encoding="utf-8").splitlines()[0]


def test_a_slow_save_says_so_in_place_of_an_earlier_refusal(open_tab, tmp_path, monkeypatch):
    hands, free, with_run = open_tab("ransac"), threading.Event(), Stage.with_run
    hands.finish()
    monkeypatch.setattr(Stage, "with_run", lambda *given: free.wait(120) and with_run(*given))
    results = hands.window.menus.results
    try:
        for name, refused in (("fitted.nope", True), ("fitted.csv", False)):
            results.aboutToShow.emit()
            results.actions()[0].trigger()
            name_file(hands, tmp_path / name, wait=False)
            assert ("was not saved" in hands.error) == refused
        hands.until(lambda: hands.tab.transport.count.text() == "saving…")
    finally:
        free.set()
    hands.settle()
    assert (tmp_path / "fitted.csv").exists()
    assert " of " in hands.tab.transport.count.text()


@pytest.mark.skipif(sys.platform == "win32", reason="it is split as a POSIX shell would")
def test_the_copied_command_gives_the_same_fit(open_tab, tmp_path, kernelscope):
    table = Path(shutil.copy(SAMPLES / "speeds.csv", tmp_path / "it's $HOME; a table.csv"))
    hands = open_tab("ransac")
    hands.open(table)
    hands.type_into("degree", 3)
    hands.finish()
    hands.menu("Copy as command")
    program, *arguments = shlex.split(QApplication.clipboard().text())
    result = kernelscope(*arguments, "--json").json
    assert (program, len(result["coefficients"])) == ("kernelscope", 4)
    assert result["tolerance"] == pytest.approx(hands.frame.resolved["tolerance"], rel=1e-3)


def test_a_dropped_picture_goes_to_the_convolution_tab_with_the_defaults(open_tab):
    hands, content = open_tab("mlp"), QMimeData()
    content.setUrls([QUrl.fromLocalFile(SAMPLES / "picture.png")])
    keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    hands.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, content, *keys))
    hands.until(lambda: hands.window.name == "convolution")
    setup, workload = hands.window.tab.draft.setup, workloads.load("convolution")
    assert setup.values == workload.checked(setup.but(values={})).values and setup.inputs
    assert hands.window.documents.keeper.recent() == [SAMPLES / "picture.png"]


def test_a_drop_is_never_a_move_and_no_box_takes_it(open_tab):
    hands, content = open_tab("ransac"), QMimeData()
    content.setUrls([QUrl.fromLocalFile(SAMPLES / "speeds.csv")])
    offered = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    held = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
    event = QDropEvent(QPointF(5, 5), offered, content, *held)
    assert event.proposedAction() == Qt.DropAction.MoveAction
    hands.window.dropEvent(event)
    assert event.isAccepted() and event.dropAction() == Qt.DropAction.CopyAction
    assert not any(box.acceptDrops() for box in hands.tab.findChildren(QLineEdit))


def test_a_tab_that_is_not_built_keeps_its_settings_and_kernel_in_an_experiment(open_tab, tmp_path):
    hands = open_tab("matrix")
    hands.type_into("size", 5)
    hands.tab.panel.open_page("Code").exercise.click()
    kernel = hands.tab.panel.notes.kernel
    window = hands.window
    window.show_tab("tensor")
    window.set_look("dark", 1.0)
    window.documents.keeper.save(tmp_path / "a.kscope", lambda: None)
    hands.until((tmp_path / "a.kscope").exists)
    assert "matrix" not in window.tabs
    other = open_tab("ransac").window
    other.documents.open(tmp_path / "a.kscope")
    hands.until(lambda: other.name == "tensor")
    tab = other.show_tab("matrix")
    assert (tab.form.fields["size"].box.text(), tab.panel.notes.kernel) == ("5", kernel)


def test_an_experiment_opens_as_it_was_saved_and_shelves_what_it_replaces(open_tab, tmp_path):
    hands = open_tab("tensor")
    hands.type_into("width", 7)
    assert hands.window.isWindowModified()
    hands.menu("Save experiment")
    name_file(hands, tmp_path / "mine.kscope")
    assert not hands.window.isWindowModified()
    hands.type_into("width", 9)
    hands.open(tmp_path / "mine.kscope")
    assert hands.frame.setup.values["width"] == 7 and not hands.window.isWindowModified()
    hands.until(hands.window.documents.keeper.shelved)
    hands.open(hands.window.documents.keeper.shelved()[0])
    assert hands.frame.setup.values["width"] == 9


def test_unsaved_work_comes_back_after_a_crash(open_tab):
    crashed = subprocess.run([sys.executable, "-c", CRASH], cwd=resources.FOLDER.parent, timeout=99)
    assert crashed.returncode == 9
    window = open_tab("matrix").window
    window.documents.recover()
    open_tab("matrix").until(lambda: window.name == "tensor")
    assert window.tab.draft.setup.values["width"] == 13


def test_the_work_of_another_open_window_is_left_alone(open_tab, own_home):
    hands = open_tab("tensor")
    hands.type_into("width", 7)
    hands.until(lambda: any(own_home.glob("working/[!.]*.kscope")))
    assert open_tab("tensor").window.documents.keeper.recover() is None
