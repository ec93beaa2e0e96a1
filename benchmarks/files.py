"""Times reading and saving, and how both grow with the rows.

    python -m benchmarks.files

Each figure is the best of several runs. pandas is given the options that the file needs.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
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


def frames(rows: int) -> dict[str, tuple[Any, dict[str, str]]]:
    """By the kind of file: its content, and pandas's options for writing and reading it."""
    rng = np.random.default_rng(0)
    full = pd.DataFrame({"x": rng.normal(size=rows), "y": rng.normal(size=rows) * 1000})
    short = full.round(4).assign(count=rng.integers(0, 1000, rows))
    stamps = pd.date_range("2024-01-01", periods=rows, freq="min")
    return {
        "17 digits": (full, {}),
        "4 decimals": (short, {}),
        "decimal commas": (short, {"sep": ";", "decimal": ","}),
        "with gaps": (short.mask(rng.random(short.shape) < 0.01), {}),
        "dates and text": (short.assign(time=stamps, tag=rng.choice(["north", "Köln"], rows)), {}),
    }


def against_pandas(path: Path) -> None:
    print("| a million rows | ours | pandas.read_csv | ratio |\n|---|---|---|---|")
    for kind, (frame, options) in frames(ROWS).items():
        frame.to_csv(path, index=False, **options)
        ours, peer = best(partial(read_table, path)), best(partial(pd.read_csv, path, **options))
        print(f"| {kind} | {time_text(ours)} | {time_text(peer)} | {ours / peer:.2f} |", flush=True)


def growth(path: Path) -> None:
    print("\n| work | rows | time | peak memory |\n|---|---|---|---|")
    workload, saved = workloads.load("ransac"), path.with_suffix(experiment.SUFFIX)
    for rows in (ROWS // 10, ROWS):
        frames(rows)["4 decimals"][0].to_csv(path, index=False)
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
