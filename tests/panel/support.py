"""Waiting, working the panel, and a made-up report whose figures are easy to check."""

import time

from PySide6.QtCore import QEventLoop, QTimer

from app.core.measurement import Measurement
from app.timing import pitfalls, sweep, verdict
from app.timing.findings import (
    KernelUse,
    Machine,
    Roof,
    Roofline,
    RooflinePoint,
    Sweep,
    SweepPoint,
)
from app.timing.report import Report

MARKUP = "<script>alert(1)</script>"


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        loop = QEventLoop()
        QTimer.singleShot(5, loop.quit)
        loop.exec()


def settle(panel):
    until(lambda: panel.schedule.idle)


def as_soon_as(panel, condition, act):
    """Call `act` before the panel hears any more from the measuring process."""
    done = []

    def look():
        if not done and condition():
            done.append(True)
            act()

    panel.schedule.changed.connect(look)
    until(lambda: done)


def rows(panel, group=0):
    return panel.open_page("Bars").bars.drawing.groups[group].rows


def activate(picker, data):
    index = picker.findData(data)
    assert index >= 0, "there is no such entry"
    picker.setCurrentIndex(index)
    picker.activated.emit(index)


def timed(using, device, total, compute=None, **more):
    moving = {"upload_s": total / 2, "download_s": total / 8} if device == "gpu" else {}
    figures = {"total_s": total, "compute_s": compute or total, "error": 1e-7} | moving | more
    return Measurement(using=using, device=device, precision="float32", correct=True, **figures)


def made_up(setup, *, name="Test card"):
    """The CPU takes 1 µs a unit, and the GPU always takes 1 ms, a quarter of it computing."""
    gpu = timed("tiles", "gpu", 1e-3, 2.5e-4)
    results = (
        timed("plain", "cpu", 0.5, estimated=True),
        timed("tuned", "cpu", 0.01),
        timed("naive", "gpu", 4e-3, 1e-3),
        gpu,
        timed("halves", "gpu", 5e-4, 1e-4, reduced=True, error=3e-4).but(precision="float16"),
    )
    use = KernelUse(
        kernel="tiles", launches=1, grid=(8, 4), block=(256,),
        registers=40, shared_bytes=2048, occupancy=0.75,
    )  # fmt: skip
    spot = RooflinePoint(
        using="tiles", device="gpu", x=10, y=1e12, bound="memory",
        reason=f"Bound by memory on {name}.", kernels=(use,),
    )  # fmt: skip
    roof = Roof(label="GPU memory 200 GB/s", device="gpu", start=(1, 2e11), end=(100, 2e13))
    readings = {"no-sync": 1e-5, "gpu-start": 1.0, "one-thread": 0.08}
    report = Report(
        workload=setup.workload,
        machine=Machine(cpu="Test processor", cores=8, gpu=name),
        date="2025-03-01T12:00:00+00:00",
        settings=setup.values,
        results=results,
        roofline=Roofline(x_label="FLOP a byte", y_label="FLOP/s", roofs=(roof,), points=(spot,)),
        pitfalls=pitfalls.tell((results[1], gpu), readings),
    )
    values = (10, 100, 10_000, 100_000)
    points = [SweepPoint(value=v, results=(timed("tuned", "cpu", v * 1e-6), gpu)) for v in values]
    found = sweep.extended(Sweep(setting="size", label="size", values=values), points, report)
    return verdict.judged(report.but(sweep=found), reduced=False)
