"""The HTML report, and the arithmetic of its drawings."""

from html.parser import HTMLParser
from itertools import combinations

import pytest

from app.core.measurement import Measurement
from app.core.setup import Setup
from app.timing.chart import LogScale, shares
from app.timing.figures import Figure, Spot
from app.timing.lettering import Box, Canvas
from app.timing.page import render
from tests.panel.support import MARKUP, made_up, timed

SETUP = Setup(workload="matrix", values={"size": 64})


class Parsed(HTMLParser):
    def __init__(self, *reports):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(render(reports))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_every_part_and_needs_no_other_file():
    page = Parsed(made_up(SETUP))
    for words in (
        "The GPU is 10× faster", "≈ 500 ms", "Error against time", "break-even: 1,000",
        "Roofline of the GPU", "occupancy 75%", "No synchronising", "Test processor", "Method",
    ):  # fmt: skip
        assert words in page.text
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.tags)
    # The axis runs from 100 µs to 1 s, and the totals are 500 ms, 10 ms, 4 ms, 1 ms and 500 µs.
    widths = [attributes["width"] for tag, attributes in page.tags if tag == "rect"]
    assert widths[:5] == ["92.47%", "50.00%", "40.05%", "25.00%", "17.47%"]


def test_names_stay_text():
    report = made_up(SETUP, name=MARKUP)
    quoted = timed(f'"><img src=x>{MARKUP}', "gpu", 1e-3, reduced=True)
    report = report.but(
        inputs={"table": MARKUP},
        settings={"x": MARKUP},
        results=(quoted,),
        recorded=True,
        sweep=report.sweep.but(label=f'">{MARKUP}'),
    )
    page = Parsed(report, report)
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert f"Matrix: {MARKUP}" in page.text


def test_a_wrong_result_has_its_words_and_no_bar():
    wrong = Measurement(
        using="bad", device="gpu", precision="float32", correct=False, detail="C[1] is nan"
    )
    page = Parsed(made_up(SETUP).but(results=(wrong,), pitfalls=()))
    assert "wrong result: C[1] is nan" in page.text
    assert "rect" not in {tag for tag, _ in page.tags}


@pytest.mark.parametrize("seconds", [0.0, -1.0, float("nan"), float("inf"), 1e-300])
def test_a_time_that_a_log_axis_cannot_hold_gets_no_bar(seconds):
    page = Parsed(made_up(SETUP).but(results=(timed("odd", "gpu", seconds),), pitfalls=()))
    assert "rect" not in {tag for tag, _ in page.tags}


def test_a_strip_is_the_shares_of_the_total_or_of_overlapping_parts():
    call = timed("a", "gpu", 8.0, 2.0)
    assert shares(call) == {"upload": 0.5, "compute": 0.25, "overhead": 0.125, "download": 0.125}
    stream = call.but(total_s=4.0, upload_s=4.0, compute_s=3.0, download_s=1.0)
    assert shares(stream) == {"upload": 0.5, "compute": 0.375, "download": 0.125}


def test_the_names_of_crowded_points_do_not_overlap():
    spots = tuple(Spot(f"kernel {n}", "green", (10, 10 + n / 10)) for n in range(12))
    figure = Figure("", "", "", LogScale(1, 100), LogScale(1, 100), spots=spots)
    texts = Canvas(figure, 400, 250, 15, lambda text: 7 * len(text)).lettering()
    boxes = [Box(*text.at, 7 * len(text.words), 14) for text in texts]
    assert len(boxes) == 12
    assert not any(one.overlap(other) for one, other in combinations(boxes, 2))
