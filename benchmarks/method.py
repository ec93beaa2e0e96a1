"""Checks the timing method itself, on a GPU. It exits with 1 if a check fails.

    python -m benchmarks.method [CHECK ...] [--tabs ransac,mlp]

ceilings: no point of a roofline lies above its ceiling. winners: five fresh measurements name the
same winner wherever the ratio is over 1.5. break-even: the winner differs at a quarter of it and
at four times it. nsight: compute times are within 10% of Nsight Compute's, which needs `ncu`.
"""

import csv
import importlib
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby

import click
import numpy as np

from app import workloads
from app.core.errors import UserError
from app.core.setup import Setup
from app.core.wording import time_text
from app.core.workload import AnyWorkload
from app.timing import verdict
from app.timing.findings import Clock
from app.timing.lab import Lab
from app.timing.request import Request
from gpu import runtime
from gpu.ceilings import idle

Finding = tuple[bool, str]
BUDGET_SECONDS = 0.04
LARGE = {  # a preset of each tab that keeps the card busy
    "ransac": "classic",
    "mlp": "wide",
    "convolution": "layer",
    "matrix": "square",
    "tensor": "bandwidth",
}
PROFILED_REPEATS = 3
PROFILED = (  # tab, preset, implementation: each takes longer than 50 µs
    ("tensor", "bandwidth", "thread-per-element"),
    ("matrix", "square", "shared-tiles"),
    ("convolution", "layer", "implicit-product"),
    ("ransac", "classic", "thread-per-trial"),
)


def setups(workload: AnyWorkload) -> Iterator[tuple[str, Setup]]:
    for name in dict.fromkeys([next(iter(workload.presets)), LARGE[workload.name]]):
        yield f"{workload.name} {name}", workload.preset(name)


def ceilings(labs: list[Lab], workload: AnyWorkload) -> Iterator[Finding]:
    for title, setup in setups(workload):
        request = Request(setup=setup, task="roofline", budget_s=BUDGET_SECONDS)
        roofline = labs[0].finish(request).roofline
        assert roofline
        shares = {p.using: p.y / p.ceiling for p in roofline.points if p.y and p.ceiling}
        top = max(shares, key=shares.__getitem__)
        yield (
            shares[top] <= 1,
            f"{title}: of {len(shares)}, {top} is highest, at {shares[top]:.1%}",
        )


def winners(labs: list[Lab], workload: AnyWorkload) -> Iterator[Finding]:
    for title, setup in setups(workload) if workload.race else ():
        request = Request(setup=setup, best_only=True, budget_s=BUDGET_SECONDS)
        races = [lab.finish(request).comparison for lab in labs]
        ratios = sorted(race.ratio or 1 for race in races)
        named = {race.winner for race in races}
        close = 1 / 1.5 <= ratios[len(ratios) // 2] <= 1.5
        yield close or len(named) == 1, f"{title}: {named}, {ratios[0]:.3g} to {ratios[-1]:.3g}"


def break_even(labs: list[Lab], workload: AnyWorkload) -> Iterator[Finding]:
    request = Request(setup=workload.preset(), best_only=True, budget_s=BUDGET_SECONDS)
    sweep = labs[0].finish(request.but(task="sweep")).sweep
    assert sweep
    yield len(sweep.series()) >= 2, f"{workload.name}: swept {sweep.label}"
    control = workload.controls[sweep.setting]
    clocks: tuple[Clock, ...] = ("total_s", "compute_s")
    for clock, even in zip(clocks, (sweep.with_transfers, sweep.without_transfers), strict=True):
        if even.value is None:
            yield from [(True, f"{workload.name}: {even.sentence}")] if even.sentence else []
            continue
        for factor in (1 / 4, 4):
            value = min(max(even.value * factor, control.low), control.high)
            value = round(value) if control.whole else value
            setup = request.setup.with_values(**{sweep.setting: value})
            race = verdict.compare(labs[0].finish(request.but(setup=setup)).results, clock=clock)
            right = ((race.ratio or 1) > 1) == (even.gpu_above == (factor > 1))
            yield (
                right,
                f"{workload.name}: {even.sentence} At {value:g}, CPU/GPU is {race.ratio:.3g}",
            )


def nsight(labs: list[Lab], workload: AnyWorkload) -> Iterator[Finding]:
    for tab, preset, using in (each for each in PROFILED if each[0] == workload.name):
        theirs = profiler_seconds()[tab, preset, using]
        request = Request(setup=workload.preset(preset), using=(using,), budget_s=0.1)
        ours = labs[0].finish(request).result(using)
        assert ours and ours.compute_s
        figures = f"{time_text(ours.compute_s)}, and Nsight Compute {time_text(theirs)}"
        yield theirs > 50e-6 and abs(ours.compute_s / theirs - 1) < 0.1, f"{tab} {using}: {figures}"


@cache
def profiler_seconds() -> dict[tuple[str, str, str], float]:
    """The median time of each job's kernels, with caches and clocks left alone."""
    command = ["ncu", "--csv", "--print-units=base", "--metrics=gpu__time_duration.sum"]
    command += ["--cache-control=none", "--clock-control=none", "--profile-from-start=off"]
    command += [sys.executable, "-m", "benchmarks.method", "--profiled"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = csv.DictReader(line for line in lines.splitlines() if line.startswith('"'))
    repeats = [
        sum(float(row["Metric Value"].replace(",", "")) / 1e9 for row in kernels)
        for idle, kernels in groupby(rows, lambda row: row["Kernel Name"].startswith("idle"))
        if not idle
    ]
    medians = np.median(np.reshape(repeats, (len(PROFILED), PROFILED_REPEATS)), axis=1)
    return dict(zip(PROFILED, medians.tolist(), strict=True))


def run_for_profiler() -> None:
    """An idle kernel marks the end of each repeat."""
    profiler = importlib.import_module("cupy.cuda.profiler")
    for tab, preset, using in PROFILED:
        workload = workloads.load(tab)
        problem = workload.problem(workload.preset(preset))
        job = workload.implementation(using).prepare(problem)
        job.upload()
        for repeat in range(-2, PROFILED_REPEATS):
            job.reset()
            if repeat == 0:
                profiler.start()
            job.compute(0, workload.steps(problem))
            idle()
            runtime.synchronize()
        profiler.stop()


CHECKS = {"ceilings": ceilings, "winners": winners, "break-even": break_even, "nsight": nsight}


@click.command(help=__doc__)
@click.argument("checks", nargs=-1, type=click.Choice(list(CHECKS)))
@click.option("--tabs", default=",".join(workloads.TITLES))
@click.option("--profiled", is_flag=True, hidden=True)
def main(checks: tuple[str, ...], tabs: str, profiled: bool) -> None:
    if profiled:
        return run_for_profiler()
    checks = checks or tuple(CHECKS)
    labs, failures = [Lab() for _ in range(5 if "winners" in checks else 1)], 0
    try:
        with ThreadPoolExecutor() as pool:
            machine, *_ = pool.map(Lab.machine, labs)
        if not machine.gpu:
            raise UserError(str(machine.no_gpu))
        for check in checks:
            for tab in tabs.split(","):
                for holds, text in CHECKS[check](labs, workloads.load(tab)):
                    failures += not holds
                    click.echo(f"{'ok  ' if holds else 'FAIL'} {check}: {text}")
    except UserError as error:
        raise click.ClickException(str(error)) from None
    finally:
        for lab in labs:
            lab.close()
    sys.exit(int(failures > 0))


if __name__ == "__main__":
    main()
