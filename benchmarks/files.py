"""Times reading and saving, and how both grow with the rows.

    python -m benchmarks.files

Each figure is the best of several runs, ours and pandas's in turn. pandas is given the options that
the file needs; it leaves cells with units or percent signs as text.
"""

import csv
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from app import workloads
from app.core.wording import size_text, time_text
from app.files import experiment
from app.files.table_export import write_table
from app.files.tables import read_table

ROWS = 1_000_000


def best(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


@dataclass(frozen=True)
class Kind:
    """A kind of file, with pandas's options for it."""

    frame: Any
    both: dict[str, Any] = field(default_factory=dict)
    writing: dict[str, Any] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    above: str = ""
    below: str = ""
    between: str = ""  # after every 20,000 rows

    def write(self, path: Path) -> None:
        text = self.frame.to_csv(index=False, **self.both, **self.writing)
        if self.between:
            lines = text.splitlines(keepends=True)
            lines[20_000::20_000] = [self.between + line for line in lines[20_000::20_000]]
            text = "".join(lines)
        path.write_bytes((self.above + text + self.below).encode(self.both.get("encoding", "utf8")))


def kinds(rows: int) -> Iterator[tuple[str, Kind]]:
    rng = np.random.default_rng(0)
    full = pd.DataFrame({"x": rng.normal(size=rows), "y": rng.normal(size=rows) * 1000})
    short = full.round(4).assign(count=rng.integers(0, 1000, rows))
    towns = short.assign(town=rng.choice(["Bonn", "Köln", "Halle, Saale"], rows))
    stamps = pd.date_range("2024-01-01", periods=rows, freq="min")

    def spelled(form: str, scale: float = 1) -> Any:
        return short.assign(y=(full.y * scale).map(form.format))

    yield "4 decimals", Kind(short)
    yield "17 digits", Kind(full)
    yield "20 columns", Kind(pd.DataFrame(rng.normal(size=(rows, 20)).round(3)).add_prefix("x"))
    yield "gaps", Kind(short.mask(rng.random(short.shape) < 0.01))
    yield "a few words among numbers", Kind(short.mask(rng.random(short.shape) < 1e-4, "error"))
    yield "decimal commas", Kind(short, {"sep": ";", "decimal": ","})
    yield "thousands separators", Kind(spelled("{:,.2f}", 1000), reading={"thousands": ","})
    yield "units", Kind(spelled("{:.2f} kg"))
    yield "percent signs", Kind(spelled("{:.1f}%", 0.01))
    yield "spaces", Kind(short, writing={"sep": " "}, reading={"sep": r"\s+"})
    yield "CRLF", Kind(short, writing={"lineterminator": "\r\n"})
    yield "every cell quoted", Kind(towns, writing={"quoting": csv.QUOTE_ALL})
    around = {"above": "Measurements of March\n\n", "below": "\nSource: own measurements\n"}
    yield "a title and a footer", Kind(short, reading={"skiprows": 2, "nrows": rows}, **around)
    yield "50 comments among the rows", Kind(short, reading={"comment": "#"}, between="# pause\n")
    yield "50 rows cut short", Kind(short, between="1.5,2.5\n")
    yield "line breaks in cells", Kind(towns.replace("Bonn", "Bonn\nWest"))
    yield "a few labels", Kind(towns)
    yield "distinct ids", Kind(short.assign(id=[f"{n:08x}-u" for n in rng.permutation(rows)]))
    yield "50,000 ids", Kind(short.assign(id=[f"c{n}" for n in rng.integers(0, 50_000, rows)]))
    yield "codes of 18 digits", Kind(short.assign(code=rng.integers(10**17, 10**18, rows)))
    yield "dates", Kind(short.assign(time=stamps), reading={"parse_dates": ["time"]})
    yield "cp1252", Kind(towns, {"encoding": "cp1252"})
    yield "UTF-16", Kind(towns, {"encoding": "utf-16", "sep": "\t"})


def against_pandas(path: Path) -> None:
    print("| a million rows | ours | pandas.read_csv | ratio |\n|---|---|---|---|")
    for name, kind in kinds(ROWS):
        kind.write(path)
        reads = partial(read_table, path), partial(pd.read_csv, path, **kind.both, **kind.reading)
        ours, peer = np.min([[best(read, 1) for read in reads] for _ in range(7)], axis=0)
        print(f"| {name} | {time_text(ours)} | {time_text(peer)} | {ours / peer:.2f} |", flush=True)


def growth(path: Path) -> None:
    print("\n| work | rows | time | peak memory |\n|---|---|---|---|")
    workload, saved = workloads.load("ransac"), path.with_suffix(experiment.SUFFIX)
    for rows in (ROWS // 10, ROWS):
        next(kinds(rows))[1].write(path)
        table = read_table(path)
        setup = workload.preset().but(inputs={workload.slots[0].name: table})
        tabs = {workload.name: experiment.SavedTab(setup=setup)}
        whole = experiment.Experiment(tabs=tabs, current=workload.name)
        works: dict[str, Callable[[], object]] = {
            "read CSV": partial(read_table, path),
            "export CSV": partial(write_table, path.with_stem("out"), table, {}),
            "save experiment": partial(experiment.save, saved, whole),
            "open experiment": partial(experiment.load, saved),
        }
        for name, work in works.items():
            print(f"| {name} | {rows:,} | {time_text(best(work, 2))} | {size_text(peak(work))} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        against_pandas(Path(folder) / "table.csv")
        growth(Path(folder) / "table.csv")
