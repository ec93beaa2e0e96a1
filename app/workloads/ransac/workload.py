"""RANSAC's implementations, and how the rest of the program reaches it."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from app.core.check import Oracle
from app.core.data import Table
from app.core.errors import UserError
from app.core.implementation import Cost, Device, Implementation, Job, Precision
from app.core.run import Driver
from app.core.setup import Action, Setup
from app.core.workload import Slot, Workload
from app.workloads.ransac.numpy_job import NumpyJob
from app.workloads.ransac.oracle import Recount
from app.workloads.ransac.points import from_table, made_up
from app.workloads.ransac.problem import MOVE, Problem, posed
from app.workloads.ransac.run import RansacRun
from app.workloads.ransac.settings import Example, Method
from gpu.ransac import launch

TABLE = "table"
TILES_ARE_QUICK = 1e8  # tests of a point against a curve. Under it, doing all beats sorting first.

_stops: WeakKeyDictionary[Problem, int] = WeakKeyDictionary()


def _numba(problem: Problem) -> Job:
    from app.workloads.ransac.numba_job import NumbaJob

    return NumbaJob(problem.search)


def _whole_trials(file: str, trials_per_block: int, problem: Problem) -> Job:
    return launch.WholeTrials(problem.search, file, trials_per_block)


def _skipping_cost(unit: Precision, problem: Problem) -> Cost:
    return replace(Ransac().cost(problem), operations=None, unit=unit)


class Ransac(Workload[Problem]):
    name = "ransac"
    purpose = "Finds the curve that most points agree on, by trying random samples of them."
    step_name = "trials"
    example, method, method_title = Example, Method, "Search"
    slots = (Slot(TABLE, "Table", ("table",)),)
    command = "fit"
    exercise = "thread-per-trial"
    implementations = (
        Implementation(
            "numpy",
            "cpu",
            "Tests every trial against every point, as whole-array operations.",
            lambda problem: NumpyJob(problem.search),
            source="app/workloads/ransac/numpy_job.py",
        ),
        Implementation(
            "numba-skip",
            "cpu",
            "Compiled SIMD loops on every core, which skip work that cannot change the winner.",
            _numba,
            source="app/workloads/ransac/numba_job.py",
            cost=partial(_skipping_cost, "float64"),
        ),
        Implementation(
            "block-per-trial",
            "gpu",
            "A block does one trial, and its threads share the QR and the points.",
            partial(_whole_trials, "block_per_trial.cu", 1),
            source="gpu/ransac/block_per_trial.cu",
        ),
        Implementation(
            "thread-per-trial",
            "gpu",
            "A thread does one trial, with the QR in its registers, and waits for no other.",
            partial(_whole_trials, "thread_per_trial.cu", 128),
            source="gpu/ransac/thread_per_trial.cu",
        ),
        Implementation(
            "shared-tiles",
            "gpu",
            "Tiles of points stream through shared memory, past four curves for each thread.",
            lambda problem: launch.SharedTiles(problem.search),
            source="gpu/ransac/shared_tiles.cu",
        ),
        Implementation(
            "skip-cells",
            "gpu",
            "Bounds each count from a table of cells, drops the trials that cannot win, and "
            "screens the rest in float32.",
            lambda problem: launch.SkipCells(problem.search),
            source="gpu/ransac/skip_cells.cu",
            cost=partial(_skipping_cost, "float32"),
        ),
    )
    awkward = tuple(
        {"early_stop": False, "outliers": 30, "tolerance": 40, **values}
        for values in (
            {"points": 1, "degree": 0, "trials": 1},
            {"points": 3, "degree": 2, "trials": 2},
            {"points": 131, "degree": 2, "sample": 64, "trials": 517, "weights": "1/x"},
            {"points": 3001, "degree": 2, "sample": 7, "trials": 263, "outlier_kind": "leverage"},
            {"points": 257, "degree": 10, "trials": 131, "shuffle": True, "seed": 2**31 - 1},
        )
    )
    sweeps = {  # noqa: RUF012
        "points": (100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 200_000, 1_000_000),
        "trials": (10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000, 1_000_000),
        "degree": (1, 2, 3, 5, 7, 9),
        "sample": (3, 4, 6, 10, 16, 32, 64),
    }

    def make_problem(self, setup: Setup) -> Problem:
        method, table = Method.of(setup.values), setup.inputs.get(TABLE)
        if isinstance(table, Table):
            return posed(from_table(table, method), method)
        if table is not None:
            raise UserError(f"{table.origin.name} is not a table. Open a table of x and y.")
        if method.weights_column:
            raise UserError(
                f'Made-up points have no column "{method.weights}". Choose none, 1/x or 1/x².'
            )
        return posed(made_up(Example.of(setup.values)), method)

    def run(self, problem: Problem, implementation: Implementation[Problem]) -> RansacRun:
        return RansacRun(problem, implementation)

    def steps(self, problem: Problem) -> int:
        """As many as the search really takes, which with an early stop only doing it can tell."""
        if not problem.method.early_stop:
            return problem.method.trials
        if problem not in _stops:
            run = self.run(problem, self.choose(problem))
            Driver(run).finish()
            _stops[problem] = run.step
        return _stops[problem]

    def oracle(self, problem: Problem) -> Oracle:
        return Recount(problem.search)

    def cost(self, problem: Problem) -> Cost:
        search, trials = problem.search, self.steps(problem)
        size = len(search.x) * (16 if search.widths is None else 24) + 4 * trials
        each = search.fit_operations + len(search.x) * (2 * search.degree + 1)
        return Cost(trials * each, size, size)

    def precision(self, problem: Problem) -> Precision:
        return "float64"

    def edited(self, problem: Problem, action: Action) -> Problem:
        return problem.edited(action)

    def outlives(self, action: Action, changed: Collection[str]) -> bool:
        """An edit names its point by position, so it lasts while the points stay the same."""
        renumbering = {TABLE, "x", "y", *Example.model_fields}
        if action.kind != MOVE:
            renumbering.add("weights")  # a row with no weight is skipped
        return renumbering.isdisjoint(changed)

    def hidden(self, setup: Setup) -> set[str]:
        return super().hidden(setup) - {"weights"}

    def preferred(self, problem: Problem, device: Device) -> Implementation[Problem] | None:
        if device == "gpu" and problem.expected_tests < TILES_ARE_QUICK:
            tiles = self.implementation("shared-tiles")
            return None if tiles.refusal(problem) else tiles
        return super().preferred(problem, device)
