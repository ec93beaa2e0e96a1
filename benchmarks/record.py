"""Records the report that ships in resources/recorded: every preset, on this machine's GPU.

    python -m benchmarks.record [--tabs ransac,mlp] [--folder FOLDER]

It first compiles everything, on all cores; `--only warm` and `--only record` do one half each.
"""

import re
import time
from multiprocessing import get_context
from pathlib import Path

import click

from app import workloads
from app.core import host
from app.timing import store, sweep
from app.timing.chart import DEVICES
from app.timing.lab import Lab
from app.timing.measure import Subject, Trial
from app.timing.report import Report
from app.timing.request import Request

BEST_SECONDS, BRIEF_SECONDS = 0.08, 0.02  # budgets: for the two bars of the verdict, and the rest
LARGEST_SWEPT = 1e8  # copies of a gigabyte would take a third of the whole recording


def requests(tab: str, preset: str) -> list[Request]:
    """Bars, roofline and pitfalls. A tab's first preset, and its classic one, get a sweep too."""
    workload = workloads.load(tab)
    brief = Request(setup=workload.preset(preset), budget_s=BRIEF_SECONDS)
    found = [brief.but(best_only=True, budget_s=BEST_SECONDS), brief]
    found += [brief.but(task="roofline", budget_s=0.005), brief.but(task="pitfalls")]
    if preset in (next(iter(workload.presets)), "classic", "square"):
        setting = sweep.sweepable(workload, brief.setup)[0]
        values = tuple(value for value in workload.sweeps[setting] if value <= LARGEST_SWEPT)
        found.append(
            brief.but(task="sweep", setting=setting, values=values, best_only=workload.race)
        )
    return found


def warm(tab: str, using: str | None) -> None:
    """Fill the caches of NVRTC and Numba: for one implementation, or for the tab's sweeps."""
    workload = workloads.load(tab)
    setups = [workload.preset(name) for name in workload.presets]
    if using is None:
        sweeps = (each for name in workload.presets for each in requests(tab, name) if each.values)
        setups = [s.setup.with_values(**{s.setting: value}) for s in sweeps for value in s.values]
    for setup in setups:
        subject = Subject.of(workload, workload.problem(workload.checked(setup)))
        preferred = (workload.preferred(subject.problem, device) for device in DEVICES)
        for each in [workload.implementation(using)] if using else filter(None, preferred):
            if not each.refusal(subject.problem):
                Trial(subject, each, BRIEF_SECONDS)


def _slow_on_the_cpu(report: Report) -> bool:
    """Then even a few steps on one thread take seconds."""
    best = report.result(report.comparison.cpu)
    return bool(best and best.total_s and best.total_s > 2)


def record(lab: Lab, tab: str, preset: str) -> Report:
    report, took = None, []
    for request in requests(tab, preset):
        if request.task == "pitfalls" and report and _slow_on_the_cpu(report):
            continue
        started = time.perf_counter()
        report = lab.finish(request, report)
        took.append(f"{request.task} {time.perf_counter() - started:.1f} s")
    assert report
    click.echo(f"{tab} {preset} ({', '.join(took)}): {report.verdict}")
    for point in report.roofline.points if report.roofline else ():
        if point.y and point.ceiling and point.y > point.ceiling:
            click.echo(f"  {point.using} is at {point.y / point.ceiling:.1%} of its ceiling")
    for result in report.results:
        if result.correct is False:
            raise click.ClickException(f"{result.using} is wrong: {result.detail}")
    return report.but(preset=preset)


@click.command(help=__doc__)
@click.option("--tabs", default=",".join(workloads.TITLES))
@click.option("--folder", type=click.Path(path_type=Path), default=store.RECORDED)
@click.option("--only", type=click.Choice(["warm", "record"]))
def main(tabs: str, folder: Path, only: str | None) -> None:
    presets = {tab: list(workloads.load(tab).presets) for tab in tabs.split(",")}
    if only != "record":
        names = {
            tab: [each.name for each in workloads.load(tab).implementations] for tab in presets
        }
        jobs = [(tab, using) for tab in presets for using in (*names[tab], None)]
        with get_context("spawn").Pool(host.cores()) as pool:
            pool.starmap(warm, jobs, chunksize=1)
    if only == "warm":
        return
    with Lab() as lab:
        machine = lab.machine()
        if not machine.gpu:
            raise click.ClickException(f"There is nothing to record. {machine.no_gpu}")
        card = "-".join(re.findall(r"\w+", machine.gpu.lower().removeprefix("nvidia")))
        folder.mkdir(parents=True, exist_ok=True)
        for tab, listed in presets.items():
            store.save(folder / f"{card}-{tab}.json", [record(lab, tab, name) for name in listed])


if __name__ == "__main__":
    main()
