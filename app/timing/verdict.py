"""Who wins, in one sentence."""

from collections.abc import Iterable

from app.core.implementation import Device
from app.core.measurement import Measurement
from app.core.wording import time_text
from app.timing.findings import Clock, Comparison
from app.timing.report import Report

TIE_RATIO = 1.2
_SETTING = {
    "call": "here, transfers included",
    "resident": "here, with the data already on the GPU",
    "stream": "per item here, in a stream with overlapped transfers",
}


def times_text(ratio: float) -> str:
    """Such as "1.4×" or "2,300×"."""
    return f"{ratio:.1f}×" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}×"


def best(
    results: Iterable[Measurement], device: Device, reduced: bool = False, clock: Clock = "total_s"
) -> Measurement | None:
    timed = [each for each in results if each.device == device and getattr(each, clock)]
    allowed = [each for each in timed if reduced or not each.reduced]
    return min(allowed, key=lambda each: getattr(each, clock), default=None)


def level(one: Measurement, other: Measurement, clock: Clock = "total_s") -> bool:
    """Whether two timed results tie."""
    fast, slow = sorted((one, other), key=lambda each: getattr(each, clock))
    quartiles = clock.replace("_s", "_quartiles_s")
    ranges = getattr(fast, quartiles), getattr(slow, quartiles)
    overlap = all(ranges) and ranges[0][1] >= ranges[1][0]
    return bool(overlap or getattr(slow, clock) < TIE_RATIO * getattr(fast, clock))


def compare(
    results: Iterable[Measurement], reduced: bool = False, clock: Clock = "total_s"
) -> Comparison:
    results = list(results)
    cpu, gpu = best(results, "cpu", reduced, clock), best(results, "gpu", reduced, clock)
    if not (cpu and gpu):
        return Comparison(cpu=cpu.using if cpu else None, gpu=gpu.using if gpu else None)
    ratio = getattr(cpu, clock) / getattr(gpu, clock)
    comparison = Comparison(cpu=cpu.using, gpu=gpu.using, ratio=ratio)
    if level(cpu, gpu, clock):
        return comparison.but(winner="tie")
    return comparison.but(winner="gpu" if ratio > 1 else "cpu")


def judged(report: Report, reduced: bool) -> Report:
    """`report` with the verdict that its results give."""
    comparison = compare(report.results, reduced)
    if report.own_verdict:
        return report.but(reduced=reduced, comparison=comparison.but(winner=None, ratio=None))
    report = report.but(reduced=reduced, comparison=comparison)
    return report.but(verdict=_sentence(report))


def _sentence(report: Report) -> str:
    comparison = report.comparison
    cpu, gpu = report.result(comparison.cpu), report.result(comparison.gpu)
    if not (cpu and gpu and comparison.ratio):
        return _one_sided(report, cpu or gpu)
    setting = _SETTING[report.case]
    if gpu.reduced:
        setting += f", at {gpu.precision} precision"
    if comparison.winner == "tie":
        return f"The CPU and the GPU are level {setting}."
    about = "about " if cpu.estimated or gpu.estimated else ""
    if comparison.winner == "gpu":
        return f"The GPU is {about}{times_text(comparison.ratio)} faster {setting}."
    return f"The CPU is {about}{times_text(1 / comparison.ratio)} faster {setting}."


def _one_sided(report: Report, fastest: Measurement | None) -> str:
    if not (fastest and fastest.total_s):
        faulty = [each.using for each in report.results if each.correct is False]
        return f"Nothing was timed: {faulty[0]} gave a wrong result." if faulty else ""
    side, other = ("CPU", "GPU") if fastest.device == "cpu" else ("GPU", "CPU")
    about = "about " if fastest.estimated else ""
    took = f"The {side} takes {about}{time_text(fastest.total_s)} ({fastest.using})"
    if other == "GPU" and not report.machine.gpu:
        return f"{took}; there is no GPU here to compare it with."
    return f"{took}; there is no {other} time to compare it with."


def remarks(result: Measurement) -> list[str]:
    """What a reader should know of a row, beside its times."""
    if result.skipped:
        return [result.skipped]
    if result.correct is False:
        return [f"wrong result: {result.detail}"]
    notes = []
    if result.estimated:
        notes.append("estimated from part of the work")
    if result.reduced:
        notes.append(f"{result.precision} precision, error {result.error or 0:.1e}")
    if result.phases_s:
        parts = (f"{name} {time_text(seconds)}" for name, seconds in result.phases_s.items())
        notes.append(f"one step: {', '.join(parts)}")
    return notes
