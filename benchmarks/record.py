"""Records the report that ships in resources/recorded: every preset and lesson, on this GPU.

    python -m benchmarks.record [--tabs ransac,mlp] [--folder FOLDER]

It first compiles everything, on all cores; `--only warm` and `--only record` do one half each.
"""

import re
import time
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import click

from app import workloads
from app.core import host
from app.core.errors import SHOWN_ERRORS
from app.core.lessons import Lesson, lessons
from app.core.workload import AnyWorkload
from app.timing import store, sweep
from app.timing.chart import DEVICES
from app.timing.lab import Lab
from app.timing.measure import Subject, Trial
from app.timing.report import Report
from app.timing.request import Request

BEST_SECONDS, BRIEF_SECONDS = 0.08, 0.02  # budgets: for the two bars of the verdict, and the rest
LARGEST_SWEPT = 1e8  # copies of a gigabyte would take a third of the whole recording


def _swept(workload: AnyWorkload, request: Request, setting: str, best_only: bool) -> Request:
    usual = sweep.begin(workload, request.setup, setting, ())
    values = tuple(value for value in usual.values if value <= LARGEST_SWEPT)
    return request.but(task="sweep", setting=usual.setting, values=values, best_only=best_only)


def preset_requests(workload: AnyWorkload, name: str) -> list[Request]:
    """Bars, roofline and pitfalls. A tab's first preset, and its classic one, get a sweep too."""
    brief = Request(setup=workload.preset(name), budget_s=BRIEF_SECONDS)
    found = [brief.but(best_only=True, budget_s=BEST_SECONDS), brief]
    found += [brief.but(task="roofline", budget_s=0.005), brief.but(task="pitfalls")]
    if name in (next(iter(workload.presets)), "classic"):
        found.append(_swept(workload, brief, "", best_only=workload.race))
    return found


def lesson_requests(workload: AnyWorkload, lesson: Lesson) -> list[Request]:
    """Bars, and any sweep: of the best of each side, and of the implementations that it quotes."""
    bars = Request(setup=lesson.setup(workload), budget_s=BRIEF_SECONDS)
    if not lesson.sweep:
        return [bars]
    best = _swept(workload, bars.but(budget_s=BRIEF_SECONDS / 2), lesson.sweep, best_only=True)
    names = (each.name for each in workload.implementations)
    quoted = tuple(name for name in names if f"[{name}]" in lesson.notice)
    return [bars, best, best.but(using=quoted)] if quoted else [bars, best]


def plans(workload: AnyWorkload) -> dict[str, list[Request]]:
    """The requests of each report, by its preset's name or its lesson's number."""
    found = {name: preset_requests(workload, name) for name in workload.presets}
    for number, lesson in enumerate(lessons(workload.name)[1], 1):
        if all(lesson.setup(workload) != plan[0].setup for plan in found.values()):
            found[f"lesson {number}"] = lesson_requests(workload, lesson)
    return found


def warm(tab: str, using: str | None) -> None:
    """Fill the caches of NVRTC and Numba: for one implementation, or for the preferred ones."""
    workload = workloads.load(tab)
    setups = [plan[0].setup for plan in plans(workload).values()] if using else []
    for plan in plans(workload).values():
        for request in plan:
            if using in (request.using or [None]):
                setups += [
                    request.setup.with_values(**{request.setting: v}) for v in request.values
                ]
    for setup in setups:
        with suppress(*SHOWN_ERRORS):  # the recording will meet it again, and report it
            subject = Subject.of(workload, workload.problem(workload.checked(setup)))
            preferred = (workload.preferred(subject.problem, device) for device in DEVICES)
            for each in [workload.implementation(using)] if using else filter(None, preferred):
                if not each.refusal(subject.problem):
                    Trial(subject, each, BRIEF_SECONDS)


def _slow_on_the_cpu(report: Report) -> bool:
    """Then even a few steps on one thread take seconds."""
    best = report.result(report.comparison.cpu)
    return bool(best and best.total_s and best.total_s > 2)


def record(lab: Lab, title: str, requests: list[Request]) -> Report:
    report, took = None, []
    for request in requests:
        if request.task == "pitfalls" and report and _slow_on_the_cpu(report):
            continue
        started = time.perf_counter()
        report = lab.finish(request, report)
        took.append(f"{request.task} {time.perf_counter() - started:.1f} s")
    assert report
    click.echo(f"{title} ({', '.join(took)}): {report.verdict}")
    for point in report.roofline.points if report.roofline else ():
        if point.y and point.ceiling and point.y > point.ceiling:
            click.echo(f"  {point.using} is at {point.y / point.ceiling:.1%} of its ceiling")
    return report


@click.command(help=__doc__)
@click.option("--tabs", default=",".join(workloads.TITLES))
@click.option("--folder", type=click.Path(path_type=Path), default=store.RECORDED)
@click.option("--only", type=click.Choice(["warm", "record"]))
def main(tabs: str, folder: Path, only: str | None) -> None:
    chosen = [workloads.load(tab) for tab in tabs.split(",")]
    if only != "record":
        jobs: list[tuple[str, str | None]] = [(workload.name, None) for workload in chosen]
        jobs += [(tab.name, each.name) for tab in chosen for each in tab.implementations]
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
        faults = []
        for workload in chosen:
            titled = {f"{workload.name} {name}": plan for name, plan in plans(workload).items()}
            reports = {title: record(lab, title, plan) for title, plan in titled.items()}
            store.save(folder / f"{card}-{workload.name}.json", list(reports.values()))
            for title, report in reports.items():
                wrong = (each for each in report.results if each.correct is False)
                faults += [f"{title}: {each.using} is wrong: {each.detail}" for each in wrong]
    if faults:
        raise click.ClickException("\n".join(faults))


if __name__ == "__main__":
    main()
