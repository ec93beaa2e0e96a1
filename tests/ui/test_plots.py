"""What every picture shares: figures, ticks, points and colours."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QSize
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from app.core.numerals import figure
from app.core.shading import BLANK, shade
from app.ui.heatmap import Heatmap
from app.ui.heatmap_overlay import spelled
from app.ui.pictures import image_of
from app.ui.plot import Plot
from app.ui.timing.figure_plot import FigurePlot


@pytest.fixture
def shown(qtbot):
    """Shows a plot, and later deletes it as the window does: pyqtgraph's `close` can crash."""
    plots = []

    def show(plot, size=(220, 200)):
        plots.append(plot)
        plot.resize(*size)
        plot.show()
        for _ in range(3):  # an axis learns its width by drawing
            plot.grab()
            qtbot.wait(1)
        return plot

    yield show
    for plot in plots:
        plot.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (-0.25, 3, "−0.25"),
        (-0.0, 3, "0"),
        (999.7, 3, "1,000"),
        (12345.6, 3, "12,346"),
        (12345.6, 6, "12345.6"),
        (3e-7, 3, "3e−7"),
        (-1.5e30, 2, "−1.5e30"),
    ],
)
def test_figures_are_short(value, digits, text):
    assert figure(value, digits) == text


@pytest.mark.parametrize("log", [False, True])
def test_an_axis_has_from_two_to_thirteen_ticks_whatever_its_range(shown, log):
    random = np.random.default_rng(0)
    for size in (150, 130), (1600, 900):
        plot = shown(Plot("", log_x=log, log_y=log), size)
        for low, width in zip(
            random.normal(0, 3, 200), 10 ** random.uniform(-3, 2, 200), strict=True
        ):
            plot.set_range((low, low + width), (low, low + width))
            for axis in plot.x_axis, plot.y_axis:
                texts = [text for _, text in axis.ticks()]
                assert 2 <= len(set(texts)) == len(texts) <= 13, (low, width, texts)


def test_far_powers_of_ten_are_all_written_alike(shown):
    plot = shown(Plot("", log_y=True))
    plot.set_range((0, 1), (-0.1, 6.4))
    assert [text for _, text in plot.y_axis.ticks()] == ["10⁰", "10²", "10⁴", "10⁶"]


@pytest.mark.parametrize("reach", [1e-30, 1, 1e30])
@pytest.mark.parametrize("kind", ["dots", "line"])
def test_data_of_any_size_is_drawn(shown, kind, reach):
    plot = Plot("")
    getattr(plot, kind)("", "#ff0000", 8).setData([-0.5, 0, 0.5], [-reach / 2, 0, reach / 2])
    plot.set_range((-1, 1), (-reach, reach))
    middle = shown(plot).mapFromScene(plot.box.sceneBoundingRect().center())
    colour = QColor(plot.viewport().grab().toImage().pixel(middle))
    assert colour.red() > colour.green() + 150


def test_axes_and_colour_bar_stand_against_a_wide_picture(shown):
    heatmap = Heatmap("", square=True)
    heatmap.set_shade(shade(np.ones((10, 40))))
    shown(heatmap, (400, 400))
    bottom = heatmap.image.sceneBoundingRect().bottom()
    assert bottom < 300
    assert heatmap.x_axis.mapToScene(0, 0).y() == pytest.approx(bottom, abs=1)


def test_the_cells_of_a_saved_picture_are_all_as_wide(shown):
    heatmap = Heatmap("")
    heatmap.set_shade(shade(np.resize([-1.0, 1.0], (1, 10)), most=(1, 10)))
    image = image_of(shown(heatmap), QSize(1200, 300), 96)
    row = np.array([image.pixel(x, 60) for x in range(1200)])
    widths = np.diff(np.flatnonzero(np.diff(row)))
    cells = widths[widths > 60]
    assert len(cells) == 10 and np.ptp(cells) <= 2


def test_cramped_cells_lose_decimals_but_keep_whole_numbers():
    assert spelled(np.array([7.0, 23, 119, 0.004]), 0)[0] == ["7", "23", "119", "0"]
    assert spelled(np.array([0.0046, 0.51]), 0)[0] == ["0", "0.51"]


def test_log_colours_give_each_power_of_ten_an_equal_step():
    powers = 10.0 ** np.arange(-8, 9)
    made = shade(np.array([powers, -powers]), knee=None)
    steps = np.diff(made.levels[0, 3:].astype(int))
    assert steps.min() >= steps.max() - 1 > 5
    assert made.levels[:, -1].tolist() == [BLANK - 1, 0]
    assert made.share(1e3) * (BLANK - 1) == pytest.approx(made.levels[0, 11], abs=1)
    assert not shade(np.random.default_rng(0).normal(size=(300, 300)), knee=None).knee


def test_a_short_plot_gives_up_its_words_before_its_data(shown):
    plot = Plot("A title that fills its line", "x", "y")
    plot.line("a name in the legend", "#ff0000")
    line, seen = plot.x_axis.line, []
    for height in (200, *range(130, 69, -4), 200):
        shown(plot, (220, height))
        assert plot.box.height() >= 1.5 * line - 1
        assert plot.item.geometry().height() <= height
        seen.append((plot.x_axis.shows_title, plot.header.height() > 2.2 * line))
    assert seen[0] == seen[-1] == (True, True) and seen[-2] == (False, False)
    assert (False, True) in seen


def test_a_long_title_of_a_figure_takes_a_second_line(shown):
    plot = FigurePlot("Error against time (recorded: a card with a long name, 16 CPU cores)")
    narrow = shown(plot, (280, 200)).header.height()
    assert narrow > shown(plot, (900, 200)).header.height() + plot.x_axis.line
