"""`kernelscope train`: a network on the user's own table."""

import math
from pathlib import Path
from typing import Any

import click

from app.cli.options import (
    PATH,
    check_outputs,
    given,
    json_option,
    outputs_option,
    print_json,
    say,
    setting_options,
    using_option,
)
from app.cli.table_options import table_options
from app.core.run import Driver
from app.core.setup import Setup
from app.files.tables import EXPORT_SUFFIXES, TableOptions, read_table
from app.workloads.mlp import WORKLOAD, exports
from app.workloads.mlp.run import TrainingRun
from app.workloads.mlp.settings import Training

GPU_OPERATIONS = 3e10  # about what a core does in the time that it takes to start a GPU
NUMPY_STEPS, NUMPY_OPERATIONS = 3000, 1e9  # within both, NumPy is done about when Numba has loaded
QUIET_SECONDS = 3.0


@click.command()
@click.argument("file", metavar="TABLE", type=PATH)
@setting_options(Training)
@outputs_option("Save the table with predictions (.csv, .tsv, .xlsx), or the weights (.npz).")
@using_option
@json_option
@table_options
def command(
    file: Path,
    outputs: tuple[Path, ...],
    using: str | None,
    as_json: bool,
    table_options: TableOptions,
    **flags: Any,
) -> None:
    """Train a network to predict one column of TABLE from the others."""
    check_outputs(outputs, file, (*EXPORT_SUFFIXES, exports.WEIGHTS_SUFFIX))
    setup = WORKLOAD.checked(Setup(workload=WORKLOAD.name, values=given(flags)))
    table = read_table(file, table_options)
    problem = WORKLOAD.make_problem(setup.but(inputs={"table": table}))
    for note in (*table.notes, problem.summary):
        say(note)
    operations = WORKLOAD.cost(problem).operations or 0
    if not using and WORKLOAD.steps(problem) <= NUMPY_STEPS and operations <= NUMPY_OPERATIONS:
        using = "numpy"
    implementation = WORKLOAD.choose(problem, using, gpu=operations > GPU_OPERATIONS)
    run = TrainingRun(problem, implementation)
    driver = Driver(run)
    while not run.finished:
        driver.advance_to(math.inf, QUIET_SECONDS)
        if not run.finished:
            say(f"Step {run.step:,} of at least {run.length:,}")
    for output in outputs:
        next(e for e in run.exports() if output.suffix.lower() in e.suffixes).write(output)
    _report(run, implementation.name, as_json)


def _report(run: TrainingRun, using: str, as_json: bool) -> None:
    problem, finding = run.problem, run.finding(run.step)
    assert problem.choice
    if finding.fault:
        say(finding.text)
    if as_json:
        print_json(
            {
                "test_r2": run.test_r2,
                "linear_r2": problem.linear_r2,
                "target": problem.target.name,
                "features": [column.name for column in problem.choice.features],
                "inputs": [each.name for each in problem.inputs],
                "rows_used": len(problem.choice.rows),
                "rows_dropped": problem.choice.table.rows - len(problem.choice.rows),
                "test_rows": len(problem.test),
                "steps": run.step,
                "kept_step": run.kept[0],
                "diverged_at": run.diverged_at,
                "fault": finding.fault,
                "using": using,
            }
        )
        return
    if math.isnan(problem.linear_r2 or 0):
        click.echo("There is no test R², as the target is the same in every test row.")
    else:
        click.echo(f"Test R² {run.test_r2:.4g} (a linear model: {problem.linear_r2:.4g})")
    click.echo(
        f"Trained for {run.step:,} steps on {using}; kept the weights of step {run.kept[0]:,}."
    )
