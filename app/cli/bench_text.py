"""A timing report in the terminal. Nothing is read as markup, so users' names stay text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

from app import workloads
from app.cli.options import say
from app.core.measurement import Measurement
from app.core.settings import spell
from app.core.wording import size_text, time_text
from app.timing import chart, verdict
from app.timing.findings import KernelCheck, KernelUse, Pitfall, Roofline, Sweep, SweepPoint
from app.timing.measure import NOT_HERE
from app.timing.report import Report
from app.timing.request import CASES

Cell = str | Text
BAR_CELLS = 10
SWEEP_COLUMNS = 3  # implementations side by side, in 80 characters
PIPED_WIDTH = 140


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    return console


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Drawn only when told to, so that no thread competes with the timing."""
    console = _console(stderr=True)
    with Progress(
        BarColumn(20),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        auto_refresh=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("")
        yield lambda doing, done, total: bar.update(
            task, description=doing, completed=done, total=total, refresh=True
        )


def say_diagnostics(check: KernelCheck, path: Path | None) -> None:
    """In the form that editors turn into links."""
    for each in check.diagnostics:
        place = f"{path}:{each.line}" if each.line else str(path)
        say(f"{place}: {each.severity}: {each.message}")
    if check.log and not check.diagnostics:
        say(check.log)


def print_reports(reports: Sequence[Report]) -> None:
    console = _console()
    for index, report in enumerate(reports):
        if index:
            console.print()
        for part in _parts(report, whole=index == 0):
            console.print(part, soft_wrap=isinstance(part, str | Text) or None)


def _parts(report: Report, whole: bool) -> Iterator[RenderableType]:
    if report.results:
        title = workloads.TITLES.get(report.workload, report.workload)
        names = filter(None, (title, report.preset, *report.inputs.values()))
        yield Text(f"{', '.join(names)}. {report.source}.", "bold")
        if report.case != "call" and not report.own_verdict:
            yield f"{CASES[report.case]}."
        yield _bars(report)
        yield ""
        for result in report.results:
            if result.skipped != NOT_HERE:
                yield from (f"{result.using}: {note}" for note in verdict.remarks(result))
        yield Text(report.verdict, "bold")
    if whole and report.sweep:
        yield from _sweep(report, report.sweep)
    if whole and report.roofline:
        yield from _roofline(report.roofline)
    if whole and report.pitfalls:
        yield from _pitfalls(report.pitfalls)
    if report.kernel:
        yield Text(report.kernel.sentence, "bold red" if report.kernel.failed else "bold")


def _table(headers: Sequence[str], rows: Sequence[Sequence[Cell]], figures: range) -> Padding:
    """The columns in `figures` are aligned to the right. One with nothing in it is left out."""
    rows = [[*row, *[""] * (len(headers) - len(row))] for row in rows]
    shown = [index for index in range(len(headers)) if any(row[index] for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index in shown:
        right = index in figures
        table.add_column(headers[index], justify="right" if right else "left", no_wrap=right)
    for row in rows:
        table.add_row(*(row[index] for index in shown))
    return Padding(table, (1, 0, 0, 0), expand=False)


def _time(seconds: float | None) -> str:
    return time_text(seconds) if seconds else ""


def _total(result: Measurement | None) -> str:
    return chart.total_text(result) if result and result.total_s else ""


def _bars(report: Report) -> Padding:
    scale = chart.LogScale.decades(result.total_s for result in report.results)
    cell = "=" if _console().options.ascii_only else "━"

    def row(result: Measurement) -> Sequence[Cell]:
        best = result.using in (report.comparison.cpu, report.comparison.gpu)
        names = Text(result.using, "bold" if best else ""), result.device.upper()
        if not (result.total_s and chart.drawable(result.total_s)):
            state = "wrong" if result.correct is False else "skipped"
            return *names, Text(NOT_HERE if result.skipped == NOT_HERE else state, "dim")
        times = map(_time, (result.compute_s, result.upload_s, result.download_s, result.compile_s))
        cells = max(1, round(BAR_CELLS * scale.place(result.total_s)))
        bar = Text(cell * cells, "blue" if result.device == "cpu" else "green")
        return *names, _total(result), *times, bar

    headers = ("using", "on", "total", "compute", "upload", "download", "one-off", "log scale")
    return _table(headers, [row(result) for result in report.results], range(2, 7))


def _sweep(report: Report, sweep: Sweep) -> Iterator[RenderableType]:
    def every(point: SweepPoint, names: Sequence[str]) -> list[str]:
        by_name = {result.using: result for result in point.results}
        return [spell(point.value), *(_total(by_name.get(name)) for name in names)]

    def best(point: SweepPoint) -> list[str]:
        cpu, gpu = (verdict.best(point.results, side, report.reduced) for side in chart.DEVICES)
        times = _total(cpu), _total(gpu), _time(gpu.compute_s if gpu else None)
        return [spell(point.value), *times, *(each.using if each else "" for each in (cpu, gpu))]

    names = list(sweep.series())
    yield Text(f"\nTime against {sweep.label}", "bold")
    if not report.own_verdict:
        headers = (sweep.label, "CPU", "GPU", "GPU compute", "best CPU", "best GPU")
        yield _table(headers, [best(point) for point in sweep.points], range(4))
    if report.own_verdict or len(names) > 2:
        for start in range(0, len(names), SWEEP_COLUMNS):
            some = names[start : start + SWEEP_COLUMNS]
            rows = [every(point, some) for point in sweep.points]
            yield _table((sweep.label, *some), rows, range(len(some) + 1))
    yield ""
    for point in sweep.points:
        faults = [r for r in point.results if r.skipped or r.correct is False]
        notes = [f"{each.using}: {verdict.remarks(each)[0]}" for each in faults]
        yield from (f"At {spell(point.value)}: {n}" for n in (point.skipped, *notes) if n)
    yield from filter(None, (sweep.with_transfers.sentence, sweep.without_transfers.sentence))


def _launch_text(use: KernelUse) -> str:
    grid, block = ("×".join(map(str, sizes)) for sizes in (use.grid, use.block))
    return (
        f"{use.kernel}: grid {grid}, block {block}, {use.registers} registers, "
        f"{size_text(use.shared_bytes)} shared, occupancy {use.occupancy:.0%}"
    )


def _roofline(roofline: Roofline) -> Iterator[RenderableType]:
    yield Text("\nWhy", "bold")
    yield _table(("ceiling", "measured"), roofline.figures, range(1, 2))
    yield ""
    for point in roofline.points:
        yield Text.assemble((point.using, "bold"), f": {point.reason}")
        yield from (Text(f"    {_launch_text(use)}", "dim") for use in point.kernels)


def _pitfalls(pitfalls: Sequence[Pitfall]) -> Iterator[RenderableType]:
    yield Text("\nHow benchmarks mislead", "bold")
    rows = [(each.title, _time(each.cpu_s), _time(each.gpu_s), each.claim) for each in pitfalls]
    yield _table(("way", "CPU", "GPU", "seems to say"), rows, range(1, 3))
    yield ""
    yield from (f"{each.title}: {each.why}" for each in pitfalls)
