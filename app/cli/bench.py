"""`kernelscope bench TAB`: the timing lab, with no window."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from app import workloads
from app.cli import bench_text
from app.cli.bench_options import options_for, setup_from
from app.cli.options import print_json, say
from app.core.errors import UserError
from app.core.setup import Setup
from app.core.workload import AnyWorkload
from app.files.atomic import refuse_to_replace
from app.timing import kernels, store, sweep
from app.timing.lab import Lab
from app.timing.measure import BUDGET_SECONDS, NOT_HERE
from app.timing.report import Report
from app.timing.request import Case, Remote, Request, UserKernel

WATCH_SECONDS = 0.2
MOST_KERNEL_BYTES = 2**20


@dataclass(frozen=True)
class Flags:
    """Those that are the same for every tab."""

    using: tuple[str, ...]
    best_only: bool
    case: Case
    allow_reduced: bool
    budget: float | None
    sweep: str | None
    sweep_values: tuple[float, ...]
    why: bool
    report: tuple[Path, ...]
    beside: Path | None
    on: str | None
    remote_command: str | None
    kernel_file: Path | None
    watch: bool
    grid: tuple[int, ...] | None
    block: tuple[int, ...] | None
    print_kernel: bool
    as_json: bool


class _Tabs(click.Group):
    """Loads only the tab that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(workloads.TITLES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        workload = workloads.load(cmd_name.lower())

        def run(**values: Any) -> None:
            flags = Flags(**{name: values.pop(name) for name in Flags.__dataclass_fields__})
            _refuse_strays(flags)
            if flags.print_kernel:
                click.echo(_starting_kernel(workload, flags).source, nl=False)
            else:
                sys.exit(_bench(workload, setup_from(workload, **values), flags))

        return click.command(workload.name, help=workload.purpose)(options_for(workload)(run))


@click.group(cls=_Tabs, options_metavar="", subcommand_metavar="TAB [FILE] [OPTIONS]")
def command() -> None:
    """Verify and time a tab's implementations, and say whether the GPU is worth it.

    `kernelscope bench TAB --help` lists the options. A wrong result exits with 1.
    """


def _refuse_strays(flags: Flags) -> None:
    if (flags.watch or flags.grid or flags.block) and not flags.kernel_file:
        raise UserError("--watch, --grid and --block need --kernel-file FILE.cu.")
    if flags.sweep_values and flags.sweep is None:
        raise UserError("--sweep-values needs --sweep SETTING.")
    if flags.remote_command and flags.on is None:
        raise UserError("--remote-command needs --on HOST.")
    if (flags.kernel_file or flags.print_kernel) and len(flags.using) > 1:
        raise UserError("A kernel stands in for one implementation. Give --using only one.")


def _starting_kernel(workload: AnyWorkload, flags: Flags) -> UserKernel:
    return kernels.copy_of(workload, flags.using[0]) if flags.using else kernels.skeleton(workload)


def _bench(workload: AnyWorkload, setup: Setup, flags: Flags) -> int:
    inputs = [data.origin.path for data in setup.inputs.values()]
    for path in flags.report:
        store.check_suffix(path)
        refuse_to_replace(path, [*inputs, flags.beside or ""])
        if not path.absolute().parent.is_dir():
            raise UserError(f"{path} cannot be saved: there is no folder {path.parent}.")
    requests = list(_requests(workload, setup, flags))
    beside = _beside(setup, flags.beside) if flags.beside else None
    remote = None
    if flags.on is not None:
        remote = Remote(host=flags.on, command=flags.remote_command or "kernelscope")

    with Lab(remote) as lab:

        def once() -> int:
            report = _measured(lab, requests, _kernel(workload, flags), flags)
            return _deliver(report, beside or _recorded(setup, report), flags)

        return _watch(flags.kernel_file, once) if flags.watch and flags.kernel_file else once()


def _requests(workload: AnyWorkload, setup: Setup, flags: Flags) -> Iterator[Request]:
    """Everything is checked here, before anything is measured."""
    request = Request(
        setup=setup,
        using=tuple(workload.implementation(name).name for name in flags.using),
        best_only=flags.best_only,
        case=flags.case,
        reduced=flags.allow_reduced,
        budget_s=flags.budget,
    )
    bars = request.but(budget_s=flags.budget or BUDGET_SECONDS)
    if flags.kernel_file:
        request = request.but(using=(), best_only=True)
        yield bars.but(task="kernel", using=())
    else:
        yield bars
    usual = [name for name in sweep.sweepable(workload, setup) if name in workload.sweeps]
    if flags.sweep is not None:
        sweep.begin(workload, setup, flags.sweep, flags.sweep_values)
        yield request.but(task="sweep", setting=flags.sweep, values=flags.sweep_values)
    elif flags.report and usual:
        yield request.but(task="sweep", setting=usual[0], best_only=True)
    if flags.why or flags.report:
        yield request.but(task="roofline")
        yield request.but(task="pitfalls")


def _kernel(workload: AnyWorkload, flags: Flags) -> UserKernel | None:
    if not (path := flags.kernel_file):
        return None
    with path.open("rb") as file:
        content = file.read(MOST_KERNEL_BYTES + 1)
    if len(content) > MOST_KERNEL_BYTES or b"\0" in content:
        raise UserError(f"{path} is not a kernel's source. Give a UTF-8 text file under 1 MB.")
    source = content.decode("utf-8-sig", errors="replace")
    origin = (
        _starting_kernel(workload, flags) if flags.using else kernels.recognised(workload, source)
    )
    say(f"{path} takes the place of {origin.using}.")
    return origin.but(source=source, grid=flags.grid, block=flags.block)


def _measured(
    lab: Lab, requests: Sequence[Request], kernel: UserKernel | None, flags: Flags
) -> Report:
    report = None
    with bench_text.progress() as show:
        show(f"Connecting to {flags.on}" if flags.on else "Starting", 0, 1)
        for request in requests:
            for update in lab.run(request.but(kernel=kernel), report):
                report = update.report
                show(update.doing, update.done, update.total)
            assert report
            if report.kernel and report.kernel.outcome != "right":
                break
            for name in request.using:
                if (result := report.result(name)) and (reason := result.skipped):
                    cause = report.machine.no_gpu if reason == NOT_HERE else reason
                    raise UserError(f"{name} cannot run: {cause}")
    assert report
    return report


def _beside(setup: Setup, path: Path) -> Report:
    reports = [each for each in store.load(path) if each.workload == setup.workload]
    if not reports:
        raise UserError(f"{path} holds no report of the {setup.workload} tab.")
    if same := [each for each in reports if each.describes(setup)]:
        return same[0]
    say(f"{path} was measured with other settings, so its bars do not compare with these.")
    return reports[0]


def _recorded(setup: Setup, report: Report) -> Report | None:
    return None if report.machine.gpu or report.kernel else store.recorded(setup)


def _deliver(report: Report, other: Report | None, flags: Flags) -> int:
    """Print and save. Returns the exit status."""
    reports = [report, other] if other else [report]
    if check := report.kernel:
        bench_text.say_diagnostics(check, flags.kernel_file)
    elif report.machine.no_gpu:
        say(report.machine.no_gpu)
    if flags.as_json:
        print_json(report.model_dump())
    else:
        bench_text.print_reports(reports)
    for path in flags.report:
        store.save(path, reports)
        say(f"Saved {path}.")
    if check and check.outcome == "unchecked":
        return 2
    return int(bool(check and check.failed) or any(r.correct is False for r in report.results))


def _watch(path: Path, once: Callable[[], int]) -> int:
    """Measure again after each save, until Ctrl+C. Returns the last exit status."""

    def content() -> bytes | None:
        with suppress(OSError):  # an editor may remove the file for a moment while saving
            return path.read_bytes()
        return None

    status, seen = 0, None
    with suppress(KeyboardInterrupt):
        while True:
            now = content()
            time.sleep(WATCH_SECONDS)
            if now in (None, seen) or now != content():  # the last means a save in progress
                continue
            seen = now
            try:
                status = once()
            except UserError as error:
                say(str(error))
                status = 2
            say(f"Watching {path}. Ctrl+C stops.")
    return status
