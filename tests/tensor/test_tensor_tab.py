"""The Tensor tab, worked as a user would."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app.core.shading import Region
from gpu import runtime, tensor
from gpu.tensors.launchers import CHANGES


@pytest.fixture
def tab(open_tab):
    hands = open_tab("tensor")
    hands.finish()
    return hands


@pytest.fixture
def mock_card(monkeypatch):
    """Device arrays in host memory, so that stale marks are tested where there is no GPU."""
    if runtime.available():
        return

    class Memory(np.ndarray):
        def set(self, values):
            self[...] = values

        def get(self, out=None):
            return np.positive(np.asarray(self), out=out)

    monkeypatch.setattr(tensor, "allocate", Memory)
    card = runtime.Device("a mock", 90, 1, *[2**16] * 5, 1e9, "13.0")
    monkeypatch.setattr(runtime, "_found", lambda: card)
    monkeypatch.setattr(runtime, "release_memory", lambda: None)


def press(tab, button):
    tab.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    tab.settle()


def choose(tab, button, words):
    next(entry for entry in button.menu().actions() if words in entry.text()).trigger()
    tab.settle()


def reshape(tab, text):
    tab.view.shape_box.selectAll()
    tab.qtbot.keyClicks(tab.view.shape_box, text)
    press(tab, tab.view.reshape)


def test_an_edit_marks_the_device_stale_until_an_upload(mock_card, tab):
    view = tab.view
    tab.edit_cell(view.host, 5, 7, "-40")
    assert (view.host.value((5, 7)), view.device.value((5, 7))) == (-40, 87)
    assert "stale" in view.device.title
    assert "stale" not in view.host.title
    assert "1 of 120 cells differs" in view.status.text()
    assert view.device.highlighted("differing") == (Region(5, 7, 6, 8),)
    assert view.strip.highlighted("differing") == (Region(0, 87, 2, 88),)

    press(tab, view.upload)
    assert view.device.value((5, 7)) == -40
    assert "stale" not in view.device.title
    assert view.device.highlighted("differing") == ()


def test_a_download_brings_back_what_a_fill_wiped_out(mock_card, tab):
    choose(tab, tab.view.fill, "Zeros")
    assert not tab.view.host.shade.numbers.any()
    press(tab, tab.view.download)
    assert tab.view.host.value((7, 14)) == 119


@pytest.mark.gpu
def test_a_kernel_marks_the_host_stale_until_a_download(tab):
    assert len(tab.view.kernel.menu().actions()) == len(CHANGES)
    choose(tab, tab.view.kernel, "channel")
    assert "stale" in tab.view.host.title
    assert (tab.view.host.value((7, 14)), tab.view.device.value((7, 14))) == (119, 121)
    press(tab, tab.view.download)
    assert tab.view.host.value((7, 14)) == 121


def test_a_reshape_to_another_count_is_refused_with_both_counts(tab):
    reshape(tab, "2 x 3 x 4 x 6")
    assert "120" in tab.error
    assert "144" in tab.error
    assert tab.view.host.shade.shape == (8, 15)

    reshape(tab, "10, 12")
    assert not tab.error
    assert tab.view.shape_box.text() == "1 × 1 × 10 × 12"
    np.testing.assert_array_equal(tab.view.host.shade.numbers, np.arange(120).reshape(10, 12))


def test_pointing_works_out_the_offset_and_lights_the_strip(tab):
    tab.hover(tab.view.host, 13, 4)
    assert "((1 × 3 + 2) × 4 + 0) × 5 + 3 = 103" in tab.view.working.text()
    assert tab.view.strip.highlighted()[0].left == 103
    tab.hover(tab.view.strip, 21, 0)
    assert tab.view.host.highlighted() == (Region(0, 6, 1, 7),)


def test_the_text_reaches_the_clipboard(tab):
    press(tab, tab.view.copy_host)
    assert "# sample 1, channel 2\n100\t101\t102\t103\t104\n" in QApplication.clipboard().text()


def test_an_edit_outlives_the_copy_size_but_not_a_new_shape(tab):
    tab.edit_cell(tab.view.host, 0, 0, "9")
    tab.type_into("copy_size", "1e6")
    assert tab.view.host.value((0, 0)) == 9
    tab.type_into("width", 2)
    assert (tab.view.host.shade.shape, tab.view.host.value((0, 0))) == ((8, 6), 0)


def test_on_the_cpu_the_device_side_says_why_it_is_empty(tab):
    tab.run_on("host-copy")
    tab.edit_cell(tab.view.host, 0, 0, "9")
    assert tab.view.host.value((0, 0)) == 9
    assert tab.view.device.title == "Device: empty"
    assert (runtime.refusal() or "on the CPU") in tab.snapshot.no_device
    assert not tab.view.upload.isEnabled()
