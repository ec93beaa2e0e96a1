"""`kernelscope bench`, and the reports that it saves."""

import csv
import json

import numpy as np
import pytest

from app import workloads
from app.cli import bench
from app.core.setup import Action
from app.timing import kernels, store
from gpu import compiler
from gpu.errors import GpuError

QUICK = ("--budget", "0.001")


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")


@pytest.fixture
def nvrtc():
    try:
        compiler.version()
    except GpuError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("tab", workloads.TITLES)
def test_every_tab_gives_cpu_bars_and_says_once_why_there_are_no_others(kernelscope, no_gpu, tab):
    outcome = kernelscope("bench", tab, "--json", *QUICK)
    assert outcome.err.count("CUDA_VISIBLE_DEVICES") == 1
    assert outcome.json["machine"]["cores"] and outcome.json["settings"] and outcome.json["verdict"]
    results = outcome.json["results"]
    assert {r["skipped"] for r in results if r["device"] == "gpu"} == {"not measured here"}
    timed = [r for r in results if not r["skipped"]]
    assert timed
    assert all(r["correct"] and r["total_s"] >= r["compute_s"] > 0 for r in timed)


def test_a_wrong_result_exits_with_1_and_is_still_json(kernelscope, toy_tab):
    outcome = kernelscope("bench", "toy", "--using", "nan", "--json")
    (result,) = json.loads(outcome.out, parse_constant=pytest.fail)["results"]
    assert (outcome.code, result["correct"], result["total_s"]) == (1, False, None)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nothing"], 'no tab "nothing"'),
        (["tensor", "--preset", "huge"], 'no preset "huge"'),
        (["tensor", "--using", "vector-loads"], "vector-loads cannot run: The GPU is switched off"),
        (["tensor", "--using", "magic"], 'no implementation "magic"'),
        (["tensor", "--height", "0"], "height cannot be 0"),
        (["tensor", "--sweep", "fill"], "cannot be swept"),
        (["tensor", "--report", "out.pdf"], ".html, .json or .csv"),
        (["tensor", "--report", "nowhere/out.csv"], "no folder nowhere"),
        (["tensor", "--watch"], "need --kernel-file"),
        (["tensor", "--grid", "1,2,3,4"], "not a grid or a block"),
        (["tensor", "--print-kernel", "--using", "host-copy"], "no CUDA C to edit"),
        (["tensor", "absent.npy"], "absent.npy"),
    ],
)
def test_bad_input_gets_one_message(kernelscope, no_gpu, arguments, words):
    outcome = kernelscope("bench", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert words in outcome.err
    assert "Traceback" not in outcome.err


def test_the_three_reports_hold_the_same_figures(kernelscope, toy_tab, tmp_path):
    data = tmp_path / "=1+1 [red].npy"
    np.save(data, np.arange(50.0))
    saved = [tmp_path / f"report{suffix}" for suffix in store.SUFFIXES]
    flags = [word for path in saved for word in ("--report", path)]
    flags += ["--using", "right", "--sweep", "pause", "--sweep-values", "1,2", *QUICK]
    outcome = kernelscope("bench", "toy", data, *flags)
    assert outcome.code == 0, outcome.err
    assert data.name in outcome.out

    (report,) = store.load(saved[1])
    assert report.recorded and report.source.startswith("Recorded")
    (point,) = report.roofline.points
    assert point.x == 1 / 16 and point.y < point.ceiling
    assert [each.name for each in report.pitfalls] == ["right", "first-call", "one-thread"]
    rows = list(csv.DictReader(saved[2].read_text(encoding="utf-8-sig").splitlines()))
    by_part = {row["part"]: row for row in rows}
    assert float(by_part["bar"]["total_s"]) == report.result("right").total_s
    assert float(by_part["sweep"]["total_s"]) == report.sweep.series()["right"][-1][1]
    assert by_part["input"]["text"] == f"'{data.name}"
    assert report.machine.cpu in saved[0].read_text(encoding="utf-8")


def test_a_report_is_laid_beside_this_machine_and_a_recorded_one_is_found_by_its_settings(
    kernelscope, toy_tab, tmp_path, monkeypatch
):
    path = tmp_path / "card-toy.json"
    path.write_text(kernelscope("bench", "toy", "--best-only", "--json", *QUICK).out)
    outcome = kernelscope("bench", "toy", "--best-only", "--size", 7, "--beside", path, *QUICK)
    assert "Recorded" in outcome.out and "other settings" in outcome.err

    monkeypatch.setattr(store, "RECORDED", tmp_path)
    setup = toy_tab.preset()
    assert store.recorded(setup).result("right").total_s
    assert store.recorded(setup.with_values(size=7)) is None
    assert store.recorded(setup.with_action(Action(kind="edit"))) is None
    assert store.recorded(setup.with_action(Action(kind="set", values={"pause": 1}))) is None


def test_infinite_and_paired_settings_survive_a_json_report(kernelscope, no_gpu, tmp_path):
    for tab, name, value in (("ransac", "tolerance", "inf"), ("convolution", "size", "9,11")):
        flags = (f"--{name}", value, "--using", "numpy", "--json", *QUICK)
        (tmp_path / "x.json").write_text(kernelscope("bench", tab, *flags).out)
        (report,), workload = store.load(tmp_path / "x.json"), workloads.load(tab)
        assert report.describes(workload.checked(workload.preset().with_values(**{name: value})))
        assert not report.describes(workload.preset())


@pytest.mark.parametrize(
    ("content", "words"),
    [("", "not a timing"), ("[1]", "not a timing"), ("[" * 10**5, "not a timing"),
     ('{"reports": [{}]}', "damaged"), ('{"format": 2}', "newer")],
    ids=range(5),
)  # fmt: skip
def test_a_file_that_is_no_report_is_refused(kernelscope, tmp_path, content, words):
    (tmp_path / "x.json").write_text(content)
    outcome = kernelscope("bench", "tensor", "--beside", tmp_path / "x.json")
    assert outcome.code == 2 and words in outcome.err


def test_a_kernel_is_compiled_with_no_gpu_and_watched(
    kernelscope, no_gpu, nvrtc, tmp_path, own_home, monkeypatch
):
    skeleton = kernelscope("bench", "tensor", "--print-kernel").out
    path = tmp_path / "mine.cu"
    path.write_text(skeleton.removesuffix("}\n") + "  oops = 1;\n}\n")
    outcome = kernelscope("bench", "tensor", "--kernel-file", path)
    line = skeleton.count("\n")
    assert outcome.code == 1
    assert f'{path}:{line}: error: identifier "oops" is undefined' in outcome.err
    assert "oops" in (own_home / "kernels" / "tensor-thread-per-element.cu").read_text()

    saves = [skeleton.replace(", int count)", ")"), skeleton]

    def edit(text):
        if text.startswith("Watching"):
            if not saves:
                raise KeyboardInterrupt
            path.write_text(saves.pop(0))

    monkeypatch.setattr(bench, "say", edit)
    outcome = kernelscope("bench", "tensor", "--kernel-file", path, "--watch")
    assert outcome.code == 0
    first, second, third = outcome.out.splitlines()
    assert f"1 error on line {line}" in first
    assert "3 arguments: source, target, count" in second
    assert "compiles" in third and "not run" in third


@pytest.mark.parametrize("tab", workloads.TITLES)
def test_an_edited_copy_is_matched_with_its_own_launcher(tab):
    workload = workloads.load(tab)
    editable = [each for each in workload.implementations if kernels.editable(each)]
    for origin in (
        kernels.skeleton(workload),
        *(kernels.copy_of(workload, e.name) for e in editable),
    ):
        found = kernels.recognised(workload, f"// mine\n{origin.source}")
        assert kernels.file_of(workload, found.using) == kernels.file_of(workload, origin.using)


@pytest.mark.parametrize("tab", workloads.TITLES)
def test_the_shipped_report_covers_every_preset(tab):
    workload = workloads.load(tab)
    for name in workload.presets:
        report = store.recorded(workload.preset(name))
        assert report, f"{name} has changed: run `python -m benchmarks.record` on a GPU"
        assert report.comparison.cpu and report.comparison.gpu and report.roofline.points


def test_without_a_gpu_the_recorded_bars_follow_and_name_their_machine(kernelscope, no_gpu):
    here, there = kernelscope("bench", "tensor", *QUICK).out.split("Recorded")
    assert "not measured here" in here and "not measured here" not in there
    assert "NVIDIA" in there
