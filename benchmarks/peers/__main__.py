"""`python -m benchmarks.peers` prints ours, the best peer and their ratio, as a Markdown table."""

import json
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import wait
from importlib import metadata
from pathlib import Path
from typing import Any

import click

from app.core import host
from app.core.wording import time_text
from app.files.atomic import replacing
from benchmarks.peers.rows import Row, all_rows
from benchmarks.peers.workers import Entry, Worker
from gpu import runtime

PACKAGES = ("torch", "jax", "scikit-learn", "opencv-python-headless", "numpy", "numba")
ROWS_IN_A_PROCESS = 7
REST_SECONDS = 0.05  # for the last library's threads to stop spinning
HEADINGS = ("work", "on", "ours", "time", "best peer", "time", "ratio", "floor", "goal")


class Contest:
    """The rows' entries, dealt out to processes."""

    def __init__(self, rows: list[Row], patience: float) -> None:
        self._patience = patience
        self._workers: dict[str, Worker] = defaultdict(Worker)
        self._homes: dict[Entry, Worker] = {}
        self._outcomes: dict[tuple[Entry, int], Any] = {}
        dealt: Counter[str] = Counter()
        for row in rows:
            ours = f"{row.tab} {row.device}"
            self._homes[_ours(row)] = self._workers[f"{ours} {dealt[ours] // ROWS_IN_A_PROCESS}"]
            dealt[ours] += 1
            for peer, entry in zip(row.peers, _peers(row), strict=True):
                if entry not in self._homes:
                    dealt[peer.builder] += 1
                    own = (
                        peer.processes and f"{peer.builder} {dealt[peer.builder] % peer.processes}"
                    )
                    self._homes[entry] = self._workers[own or row.device]

    def prepare(self) -> None:
        wait([worker.prepare(entry) for entry, worker in self._homes.items()], 10 * self._patience)

    def result(self, row: Row) -> dict[str, Any]:
        rounds = [self._round(row, turn) for turn in range(row.rounds)]
        ours, peers = (_medians(each[side] for each in rounds) for side in ("ours_s", "peers_s"))
        failures = {name: cause for each in rounds for name, cause in each["failures"].items()}
        ours = {name: seconds for name, seconds in ours.items() if name not in failures}
        return rounds[0] | {
            "ours_s": ours,
            "peers_s": peers,
            "failures": failures,
            "ratio": min(peers.values()) / min(ours.values()) if ours and peers else None,
        }

    def _round(self, row: Row, turn: int) -> dict[str, Any]:
        ours, peers, failures = {}, {}, {}
        if isinstance(measurements := self._outcome(_ours(row), turn), str):
            failures["ours"], measurements = measurements, []
        for each in measurements:
            if each.correct:
                ours[each.using] = each.compute_s
            else:
                failures[each.using] = each.skipped or each.detail
        for peer, entry in zip(row.peers, _peers(row), strict=True):
            outcome = self._outcome(entry, turn)
            (failures if isinstance(outcome, str) else peers)[peer.name] = outcome
        return {
            "work": row.name,
            "device": row.device,
            "ours_s": ours,
            "errors": {each.using: each.error for each in measurements},
            "estimated": [each.using for each in measurements if each.estimated],
            "peers_s": peers,
            "failures": failures,
            "floor": row.floor,
            "goal": row.goal,
        }

    def _outcome(self, entry: Entry, turn: int) -> Any:
        if (entry, turn) not in self._outcomes:
            time.sleep(REST_SECONDS)
            self._outcomes[entry, turn] = self._homes[entry].measure(entry, self._patience)
        return self._outcomes[entry, turn]

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()


def _medians(rounds: Iterable[dict[str, float]]) -> dict[str, float]:
    readings = defaultdict(list)
    for times in rounds:
        for name, seconds in times.items():
            readings[name].append(seconds)
    return {name: statistics.median(seconds) for name, seconds in readings.items()}


def _ours(row: Row) -> Entry:
    return Entry("ours:prepared", (row,))


def _peers(row: Row) -> list[Entry]:
    return [Entry(peer.builder, (row.work, row.device)) for peer in row.peers]


def _holds(result: dict[str, Any]) -> bool:
    return bool(result["ratio"] and result["ratio"] >= result["floor"])


def _print_cells(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")


def _print_result(result: dict[str, Any]) -> None:
    cells = [result["work"], result["device"].upper()]
    for times in (result["ours_s"], result["peers_s"]):
        best = min(times, key=times.get, default=None)
        about = "about " * (best in result["estimated"])
        cells += [best, about + time_text(times[best])] if best else ["failed", ""]
    ratio = f"{result['ratio']:,.2f}" if result["ratio"] else ""
    cells.append(ratio if _holds(result) else f"{ratio} (under its floor)".strip())
    _print_cells(*cells, f"{result['floor']:g}", f"{result['goal']:g}" if result["goal"] else "")
    for name, cause in result["failures"].items():
        click.echo(f"{result['work']}: {name}: {cause}", err=True)


def _machine() -> dict[str, Any]:
    installed = {each.name: each for each in metadata.distributions()}
    return {
        "gpu": runtime.device().name if runtime.available() else None,
        "cores": host.cores(),
        "versions": {name: installed[name].version for name in PACKAGES if name in installed},
    }


@click.command()
@click.argument("words", nargs=-1)
@click.option("--device", type=click.Choice(["gpu", "cpu"]), help="Only this device's rows.")
@click.option("--json", "path", type=Path, help="Write every figure here, after each row.")
@click.option("--seed", default=0, help="Draws the random convolution shapes.")
@click.option("--patience", default=30.0, help="Seconds to wait for one side of one row.")
def main(
    words: tuple[str, ...], device: str | None, path: Path | None, seed: int, patience: float
) -> None:
    """Time the rows whose names hold any of WORDS, or all. Exit with 1 if one misses its floor.

    Needs PyTorch, JAX and scikit-learn. A ratio is the peer's time over ours.
    """
    rows = [row for row in all_rows(seed) if not words or any(w in row.name for w in words)]
    if device != "cpu" and (reason := runtime.refusal()):
        raise click.UsageError(f"{reason} `--device cpu` times the other rows.")
    if not (rows := [row for row in rows if device in (None, row.device)]):
        raise click.UsageError("No row matches. Try ransac, mlp, convolution, random or matrix.")

    started, contest, results = time.perf_counter(), Contest(rows, patience), []
    report = {"machine": _machine(), "seed": seed, "rows": results}
    try:
        contest.prepare()
        click.echo(f"Compiled in {time.perf_counter() - started:.0f} s.", err=True)
        _print_cells(*HEADINGS)
        _print_cells(*["---"] * len(HEADINGS))
        for row in rows:
            results.append(contest.result(row))
            _print_result(results[-1])
            if path:
                with replacing(path) as scratch:
                    scratch.write_text(json.dumps(report, indent=1), encoding="utf-8")
    finally:
        contest.close()

    pairs = zip(rows, results, strict=True)
    if drawn := [result["ratio"] for row, result in pairs if not row.preset and result["ratio"]]:
        mean, worst = statistics.geometric_mean(drawn), min(drawn)
        click.echo(f"\n{len(drawn)} random shapes: geometric mean {mean:.2f}, worst {worst:.2f}.")
    click.echo(
        f"\n{json.dumps(report['machine'])}, {time.perf_counter() - started:.0f} s", err=True
    )
    raise SystemExit(not all(map(_holds, results)))


if __name__ == "__main__":
    main()
