"""The Convolution tab, worked as a user would."""

import cv2
import numpy as np
import pytest
from PySide6.QtCore import QEvent, QObject, QPoint, Qt

from app.core.run import Driver, Viewport
from app.core.shading import BLANK, Region
from app.files.images import write_picture
from app.workloads.convolution import WORKLOAD

COUNTING = np.arange(25, dtype=np.float32).reshape(5, 5)


@pytest.fixture
def hands(open_tab):
    return open_tab("convolution")


@pytest.fixture
def counting(hands, tmp_path):
    """The numbers 0 to 24, under a box of ones, padded with zeros, as in ONNX's first case."""
    np.save(tmp_path / "x.npy", COUNTING)
    np.save(tmp_path / "w.npy", np.ones((1, 1, 3, 3)))
    hands.open(tmp_path / "x.npy")
    hands.open(tmp_path / "w.npy", "weights")
    hands.type_into("padding", "same")
    hands.finish()
    return hands


def choose(hands, choice, text):
    choice.picker.setCurrentText(text)
    choice.picker.activated.emit(choice.picker.currentIndex())
    hands.settle()


def test_the_window_slides_as_the_output_fills(hands):
    hands.seek(48 * 10 + 6)
    assert np.count_nonzero(hands.view.output.shade.levels != BLANK) == 486
    assert hands.view.output.highlighted() == (Region(10, 5, 11, 6),)
    assert hands.view.input.highlighted() == (Region(9, 4, 12, 7),)


def test_the_sum_and_its_pictures_reach_the_screen_together(hands):
    view, passes = hands.view, [set()]
    together = {
        view.remark,
        view.input.viewport(),
        view.products.viewport(),
        view.output.viewport(),
    }

    class Watcher(QObject):
        def eventFilter(self, widget, event):
            if event.type() == QEvent.Type.UpdateRequest:
                passes.append(set())
            elif event.type() == QEvent.Type.Paint and widget in together:
                passes[-1].add(widget)
            return False

    watcher = Watcher()
    for widget in (*together, hands.window):
        widget.installEventFilter(watcher)
    for step in (700, 900, 1100):
        hands.seek(step)
    with_the_sum = [painted for painted in passes if view.remark in painted]
    assert len(with_the_sum) >= 3
    assert all(painted == together for painted in with_the_sum)


def test_the_sliders_change_the_outputs_size_and_its_formula(hands):
    hands.type_into("size", "20,31")
    hands.type_into("padding", "1,0,2,0")
    hands.type_into("stride", "2")
    assert hands.view.output.title == "Output, 11 × 15"
    assert "⌊(20 + 3 − 3) / 2⌋ + 1 = 11 rows" in hands.view.formula.text()


def test_a_kernel_larger_than_the_input_leaves_the_last_good_picture(hands):
    hands.type_into("padding", "0")
    hands.type_into("kernel_size", "49")
    assert "spans 49×49, and the input is only 48×48" in hands.error
    assert hands.view.output.title == "Output, 46 × 46"


def test_pointing_at_an_output_shows_its_window_and_its_sum(counting):
    view = counting.view
    assert view.output.shade.numbers[0].tolist() == [12, 21, 27, 33, 24]
    counting.hover(view.output, 4, 0)
    assert view.input.highlighted() == (Region(-1, 3, 2, 6),)
    assert view.products.shade.numbers.tolist() == [[0, 0, 0], [3, 4, 0], [8, 9, 0]]
    assert view.remark.text().endswith("0 + 0 + 0 + 3 + 4 + 0 + 8 + 9 + 0 = 24.")


def test_a_dilated_window_lights_only_its_taps(counting):
    counting.type_into("dilation", "2")
    counting.hover(counting.view.output, 2, 2)
    lit = {(region.top, region.left) for region in counting.view.input.highlighted()}
    assert lit == {(row, column) for row in (0, 2, 4) for column in (0, 2, 4)}


def test_pointing_at_an_input_lights_the_outputs_that_it_reaches(counting):
    counting.hover(counting.view.input, 0, 1)
    assert counting.view.output.highlighted() == (Region(0, 0, 3, 2),)
    assert "is 5, and reaches 6 outputs" in counting.view.remark.text()


def test_typing_a_weight_changes_the_output_at_once(counting):
    counting.edit_cell(counting.view.kernel, 1, 1, "11")
    assert counting.view.output.value((2, 2)) == 108 + 10 * 12
    counting.type_into("stride", "2")
    counting.finish()
    assert counting.view.output.value((1, 1)) == 228


def test_dragging_a_weight_changes_the_output(counting, qtbot):
    kernel = counting.view.kernel
    kernel.grab()
    start = kernel.area_of((1, 1)).center().toPoint()
    qtbot.mousePress(kernel.viewport(), Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseMove(kernel.viewport(), start - QPoint(0, 50))
    qtbot.mouseRelease(kernel.viewport(), Qt.MouseButton.LeftButton, pos=start - QPoint(0, 50))
    counting.settle()
    assert kernel.value((1, 1)) == 1.5
    assert counting.view.output.value((2, 2)) == 108 + 0.5 * 12


def test_zoom_is_linked_and_brings_numbers_into_the_cells(hands, qtbot):
    hands.type_into("stride", "2")
    hands.finish()
    view = hands.view
    assert view.input.shade.numbers is None
    for _ in range(3):
        qtbot.keyClick(view.output, Qt.Key.Key_Plus)
    hands.settle()
    seen, made = view.input.box.viewRect(), view.output.box.viewRect()
    assert seen.center().x() == pytest.approx(2 * made.center().x() + 1)
    assert seen.width() == pytest.approx(2 * made.width(), rel=0.2)
    assert view.input.shade.numbers is not None
    qtbot.keyClick(view.input, Qt.Key.Key_Home)
    assert view.output.region() is None


def test_many_channels_show_as_thumbnails_with_a_sum_for_each(hands):
    hands.preset("small")
    hands.finish()
    view, problem = hands.view, WORKLOAD.problem(WORKLOAD.preset("small"))
    thumbnail = hands.snapshot.sheets[1].region_of(17)
    hands.click(view.sheets[1], thumbnail.left + 5, thumbnail.top + 5)
    assert view.output.title == "Output, 15 × 15, channel 17"
    hands.hover(view.output, 3, 2)
    sums = (problem.input[0, :, 2:8, 3:9] * problem.weights[17]).sum(axis=(1, 2))
    np.testing.assert_allclose(view.sums.shade.numbers.ravel()[:30], sums, rtol=1e-5)
    bias = problem.bias[0, 17, 2, 3]
    assert f"plus a bias of {bias:.6g}" in view.remark.text()
    assert view.output.value((2, 3)) == pytest.approx(sums.sum() + bias, rel=1e-5)


def test_blocks_are_drawn_over_the_output(hands):
    choose(hands, hands.view.pickers.blocks_of, "thread-per-output")
    assert "2 × 6 × 1 blocks of 32 × 8 threads" in hands.view.note.text()
    x, y = (each[np.isfinite(each)] for each in hands.view.block_lines.getData())
    assert (set(x), set(y)) == ({-0.5, 31.5, 47.5}, set(np.arange(-0.5, 48, 8)))
    hands.hover(hands.view.output, 35, 10)
    assert "Thread (3, 2) of block (1, 1, 0)" in hands.view.note.text()


def test_the_difference_between_two_implementations_is_a_picture(hands, output_of):
    hands.preset("small")
    hands.run_on("matrix-product")
    hands.finish()
    choose(hands, hands.view.pickers.versus, "numpy")
    problem = WORKLOAD.problem(WORKLOAD.preset("small"))
    ours, theirs = (
        output_of(problem, WORKLOAD.implementation(name)) for name in ("matrix-product", "numpy")
    )
    assert hands.view.output.title == "matrix-product − numpy"
    assert hands.view.output.shade.numbers.any()
    np.testing.assert_array_equal(hands.view.output.shade.numbers, (ours - theirs)[0, 0])


def test_an_opened_picture_shows_in_colour_and_by_channel(hands, tmp_path):
    pixels = np.zeros((3, 6, 8), np.uint8)
    pixels[1] = 200
    write_picture(tmp_path / "green.png", pixels)
    hands.preset("medium")
    hands.open(tmp_path / "green.png")
    hands.pick("kernel", "gaussian")
    hands.finish()
    drawn = hands.view.output.grab().toImage()
    for cell in ((1, 1), (1, 2), (4, 6)):
        colour = drawn.pixelColor(hands.view.output.area_of(cell).center().toPoint())
        assert colour.getRgb() == (0, 199, 0, 255)
    choose(hands, hands.view.pickers.channel, "green")
    assert hands.view.output.title == "Output, 6 × 8, green"
    assert hands.view.output.value((0, 0)) == 200


def test_an_exported_array_has_the_fractions_that_8_bits_drop(tmp_path):
    driver, _ = WORKLOAD.start(WORKLOAD.preset().with_values(kernel="box"), gpu=False)
    driver.finish()
    for export in driver.run.exports():
        export.write(tmp_path / f"{export.label}{export.suffixes[0]}")
    wanted = cv2.blur(driver.run.problem.input[0, 0].astype(float), (3, 3))
    np.testing.assert_allclose(np.load(tmp_path / "Output array.npy")[0, 0], wanted, rtol=1e-6)
    picture = cv2.imread(str(tmp_path / "Output picture.png"), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(picture, wanted.round())


def test_a_snapshot_is_no_larger_than_the_screen():
    problem = WORKLOAD.problem(WORKLOAD.preset("blur").with_values(kernel_size=3))
    driver = Driver(WORKLOAD.run(problem, WORKLOAD.choose(problem, gpu=False)))
    driver.finish()
    snapshot = driver.run.snapshot(driver.run.step, Viewport(800, 300))
    for shade in (snapshot.input, snapshot.output):
        assert np.all(np.array(shade.levels.shape) <= (300, 400, 4))
