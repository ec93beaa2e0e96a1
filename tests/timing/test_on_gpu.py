"""What only a card can show: the three cases, the roofline, and users' kernels that misbehave."""

import pytest

from app import workloads
from app.timing import kernels, tasks
from app.timing.request import YOUR_KERNEL, Request

pytestmark = pytest.mark.gpu
INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
RIGHT = f"{INDEX} if (i < count) target[i] = source[i];"


def try_kernel(lab, body, report=None, **geometry):
    tab = workloads.load("tensor")
    kernel = kernels.skeleton(tab)
    kernel = kernel.but(source=f"{kernel.source.rstrip().removesuffix('}')}{body}}}", **geometry)
    return lab.finish(Request(setup=tab.preset(), task="kernel", kernel=kernel), report)


@pytest.mark.parametrize(
    ("body", "outcome", "words"),
    [
        (f"{INDEX} if (i < count) target[i] = source[i] + (i == 256);", "wrong", "[256]"),
        (f"{INDEX} target[i] = i < count ? source[i] : 0;", "wrong", "1,020 bytes past the end"),
        ("target[(1ll << 40) + count] = 1;", "crashed", "outside every array"),
        ("while (*(volatile unsigned*)source != 7) {}", "hung", "did not finish"),
    ],
    ids=["wrong", "out-of-bounds", "bad-address", "endless"],
)
def test_a_bad_kernel_is_followed_by_a_good_measurement(lab, monkeypatch, body, outcome, words):
    monkeypatch.setattr(tasks, "KERNEL_PATIENCE_SECONDS", 3)
    report = try_kernel(lab, body)
    assert report.kernel.outcome == outcome, report.kernel
    assert words in report.kernel.sentence
    assert not report.result(YOUR_KERNEL)
    monkeypatch.undo()
    report = try_kernel(lab, RIGHT, report)
    assert report.kernel.outcome == "right", report.kernel
    assert report.result(YOUR_KERNEL).compute_s > 0


def test_a_kernels_grid_and_block_can_be_set(lab):
    assert try_kernel(lab, RIGHT, grid=(4,), block=(32,)).kernel.outcome == "right"
    assert "[96]" in try_kernel(lab, RIGHT, grid=(3,), block=(32,)).kernel.sentence
    assert "refused its launch" in try_kernel(lab, RIGHT, block=(2048,)).kernel.sentence


def test_a_kernel_from_a_file_joins_the_bars_the_sweep_and_the_roofline(kernelscope, tmp_path):
    path = tmp_path / "mine.cu"
    path.write_text(kernelscope("bench", "tensor", "--print-kernel", "--using", "vector-loads").out)
    flags = ("--sweep", "copy-size", "--sweep-values", "4,400", "--why", "--budget", "0.01")
    report = kernelscope("bench", "tensor", "--kernel-file", path, *flags, "--json").json
    assert report["kernel"]["sentence"].endswith("vector-loads.")
    swept = [point["results"] for point in report["sweep"]["points"]]
    for rows in (report["results"], report["roofline"]["points"], *swept):
        assert rows[-1]["using"] == YOUR_KERNEL


def test_what_a_kernel_prints_is_shown(lab):
    check = try_kernel(lab, 'if (threadIdx.x == 0) printf("count is %d\\n", count);').kernel
    assert (check.outcome, check.log) == ("wrong", "count is 1")


@pytest.mark.parametrize("name", workloads.TITLES)
def test_an_unchanged_copy_is_right_and_the_empty_skeleton_is_wrong(lab, name):
    tab = workloads.load(name)
    request = Request(setup=tab.preset(), task="kernel", budget_s=0.01)
    for kernel, outcome in (
        (kernels.skeleton(tab), "wrong"),
        (kernels.copy_of(tab, tab.exercise), "right"),
    ):
        check = lab.finish(request.but(kernel=kernel)).kernel
        assert check.outcome == outcome, check


@pytest.mark.parametrize("name", workloads.TITLES)
def test_each_case_is_measured_and_the_roofline_explains_every_bar(lab, name):
    request = Request(setup=workloads.load(name).preset(), budget_s=0.01)
    for case in ("resident", "stream", "call"):
        report = lab.finish(request.but(case=case, best_only=True))
        gpu = report.result(report.comparison.gpu)
        assert gpu, report.results
        assert (gpu.upload_s > 0) == (case != "resident" and not report.own_verdict)
    report = lab.finish(request.but(task="roofline"), report)
    points = report.roofline.points
    assert [point.using for point in points] == [r.using for r in report.results if r.total_s]
    assert any(use.registers and 0 < use.occupancy <= 1 for p in points for use in p.kernels)
    assert len(lab.finish(request.but(task="pitfalls"), report).pitfalls) in (0, 5)
