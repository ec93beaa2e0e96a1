"""A ceiling that was read at a bad moment is read again, and never fitted to a point."""

import pytest

from app.timing import ceilings, station, tasks
from app.timing.clock import nothing
from app.timing.findings import Ceilings
from app.timing.request import Request

SLOW, FAST = 1e-3, 1e15


@pytest.mark.parametrize(
    ("readings", "ceiling", "taken"),
    [
        ((FAST,), FAST, 1),
        ((SLOW, SLOW, FAST), FAST, 3),
        ((SLOW, 2 * SLOW, SLOW, SLOW), 2 * SLOW, 4),
    ],
)
def test_the_best_reading_of_a_ceiling_counts(toy_tab, monkeypatch, readings, ceiling, taken):
    read = []

    def measured(device, checkpoint):
        read.append(readings[len(read)])
        return Ceilings(
            device=device,
            memory_bytes_per_s=1e20,
            cache_bytes_per_s=1e20,
            cache_bytes=1,
            operations_per_s={"float32": read[-1], "float64": read[-1]},
        )

    monkeypatch.setattr(ceilings, "measured", measured)
    monkeypatch.setattr(station.runtime, "available", lambda: False)
    request = Request(setup=toy_tab.preset(), task="roofline", using=("right",), budget_s=0.001)
    task = tasks.Task(request, station.this_machine(), None, station.Station(nothing).answer)
    *_, last = task.run()
    (point,) = last.report.roofline.points
    assert (point.ceiling, len(read)) == (ceiling, taken)
    assert point.above_ceiling == (ceiling < FAST)
