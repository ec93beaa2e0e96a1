"""The verdict, the break-even and the roofline, from figures that can be worked out by hand."""

import pytest

from app.core.errors import UserError
from app.core.implementation import Cost
from app.core.measurement import Measurement
from app.timing import pitfalls, roofline, sweep, verdict
from app.timing.findings import Ceilings, KernelUse, Machine, Sweep, SweepPoint
from app.timing.report import Report
from app.timing.wire import Profile

MACHINE = Machine(cpu="A CPU", cores=8, gpu="A card")
REPORT = Report(workload="toy", machine=MACHINE, date="2027-01-01", settings={})
CARD = Ceilings(
    device="gpu",
    memory_bytes_per_s=1e12,
    cache_bytes_per_s=4e12,
    cache_bytes=1e7,
    operations_per_s={"float32": 32e12, "float64": 0.5e12},
    pinned_bytes_per_s=25e9,
    launch_s=1e-6,
    multiprocessors=80,
)


def timed(device, total, spread=0.01, **more):
    quartiles = (total * (1 - spread), total * (1 + spread))
    fields = {"using": device, "compute_s": total, "precision": "float32"} | more
    return Measurement(device=device, total_s=total, total_quartiles_s=quartiles, **fields)


@pytest.mark.parametrize(
    ("cpu", "gpu", "sentence"),
    [
        (timed("cpu", 14), timed("gpu", 1), "The GPU is 14× faster here, transfers included."),
        (timed("cpu", 1), timed("gpu", 1.25), "The CPU is 1.2× faster here"),
        (timed("cpu", 1.19), timed("gpu", 1), "The CPU and the GPU are level"),
        (timed("cpu", 2, 0.4), timed("gpu", 1, 0.3), "The CPU and the GPU are level"),
        (timed("cpu", 2345, estimated=True), timed("gpu", 1), "The GPU is about 2,300× faster"),
    ],
)
def test_the_verdict(cpu, gpu, sentence):
    assert verdict.judged(REPORT.but(results=(cpu, gpu)), False).verdict.startswith(sentence)


def test_each_side_gets_its_best_and_less_precision_counts_only_on_request():
    half = timed("gpu", 1, using="half", reduced=True, precision="float16")
    results = (timed("cpu", 900, using="numpy"), timed("cpu", 30), timed("gpu", 10), half)
    report = REPORT.but(results=results)
    assert verdict.judged(report, False).comparison.ratio == 3
    assert verdict.judged(report, True).verdict == (
        "The GPU is 30× faster here, transfers included, at float16 precision."
    )


def break_even(cpu_times, gpu_times):
    values = (10, 100, 1000, 10_000, 100_000)[: len(cpu_times)]
    points = [
        SweepPoint(value=value, results=(timed("cpu", cpu), timed("gpu", gpu, compute_s=gpu / 10)))
        for value, cpu, gpu in zip(values, cpu_times, gpu_times, strict=True)
    ]
    return sweep.extended(Sweep(setting="size", label="size", values=values), points, REPORT)


def test_the_break_even_is_where_the_lines_cross():
    found = break_even([10, 100, 1000, 10_000], [400] * 4)
    assert (found.with_transfers.value, found.with_transfers.seconds) == pytest.approx((400, 400))
    assert found.with_transfers.sentence == "With transfers, the GPU wins above about size = 400."
    assert found.without_transfers.value == pytest.approx(40)
    falling = break_even([400] * 4, [10, 100, 1000, 10_000]).with_transfers
    assert (falling.value, falling.gpu_above) == (pytest.approx(400), False)


def test_noise_around_a_tie_is_no_break_even_and_the_last_real_crossing_counts():
    noisy = break_even([1, 1.1, 0.9, 1.1], [5, 1, 1, 1]).with_transfers
    assert noisy.value is None
    assert noisy.sentence.endswith("no break-even from 10 to 10,000: the CPU is faster or level.")
    assert 1000 < break_even([1, 4, 1, 4, 8], [2] * 5).with_transfers.value < 10_000


def test_what_can_be_swept(toy_tab):
    setup = toy_tab.preset()
    assert sweep.begin(toy_tab, setup, "", ()).values == (10, 100, 1000)
    assert sweep.begin(toy_tab, setup, "Pause", ()).values[::4] == (1, 10, 100)
    for setting, values, words in (
        ("colour", (), "Choose from size, pause"),
        ("size", (2.5,), "size cannot be 2.5"),
        ("pause", (0,), "logarithmic"),
    ):
        with pytest.raises(UserError, match=words):
            sweep.begin(toy_tab, setup, setting, values)


def placed(
    seconds, operations, size, unit="float32", blocks=1000, launches=1, busy_s=None, **times
):
    use = KernelUse(
        kernel="k", launches=launches, grid=(blocks,), block=(256,), registers=32, shared_bytes=0,
        occupancy=1,
    )  # fmt: skip
    profile = Profile(device="gpu", cost=Cost(operations, size, size), unit=unit, kernels=(use,))
    result = timed("gpu", seconds, **times)
    return roofline.build([CARD], [(result, profile.but(busy_s=busy_s))]).points[0]


@pytest.mark.parametrize(
    ("point", "bound", "words"),
    [
        (placed(1e-3, 1e8, 9e8), "memory", "900 GB/s, 90% of the memory ceiling"),
        (placed(1e-3, 24e9, 1e6), "arithmetic", "24 TFLOP/s, 75% of the float32 ceiling"),
        (placed(1e-3, 4e8, 1e6, "float64"), "float64", "64× lower than float32's"),
        (placed(1e-3, 1e6, 1e6, launches=800), "launches", "800 launches take 1 ms"),
        (placed(1e-3, 1e6, 1e6, blocks=2), "blocks", "2 blocks for 80 multiprocessors"),
        (placed(1e-3, 1e8, 9e8, upload_s=9e-3), "transfers", "900 MB takes 90% of the time"),
        (placed(1e-3, 1e7, 9e7, compute_s=1e-4), "launches", "waiting take 90% of the time"),
        (placed(1e-3, 1e6, 1e6, busy_s=2e-4), "launches", "next one 80% of the time"),
        (placed(1e-3, 12.8e9, 1e6), "arithmetic", "mostly by arithmetic"),
        (placed(1e-3, 3.2e9, 1e6), "latency", "10% of the float32 ceiling"),
        (placed(1e-3, None, 1e6), "unknown", "skips work"),
    ],
)
def test_the_reason_follows_from_the_figures(point, bound, words):
    assert point.bound == bound
    assert words in point.reason


def test_a_point_stands_under_its_own_roof_and_skipped_work_earns_no_point():
    large, cached = placed(1e-3, 2e8, 1e8), placed(1e-3, 2e6, 1e6)
    assert (large.x, large.y, large.ceiling) == pytest.approx((2, 2e11, 2e12))
    assert cached.ceiling == 8e12
    assert placed(1e-3, None, 1e6).y is None
    upload = placed(1e-3, 0, 2e7)
    assert (upload.x, upload.y, upload.ceiling) == pytest.approx((2e7, 2e10, 25e9))


def test_each_wrong_way_tells_its_own_story():
    sides = [timed("cpu", 1, compile_s=1), timed("gpu", 2, compute_s=0.1, compile_s=8)]
    told = pitfalls.tell(sides, {"no-sync": 0.001, "one-thread": 8, "gpu-start": 10})
    assert {each.name: each.claim for each in told} == {
        "right": "The CPU is 2.0× faster.",
        "no-sync": "The GPU is 1,000× faster.",
        "no-transfers": "The GPU is 10× faster.",
        "first-call": "The CPU is 10× faster.",
        "one-thread": "The GPU is 4.0× faster.",
    }
