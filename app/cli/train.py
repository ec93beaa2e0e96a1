"""`kernelscope train`: a network on the user's own table."""

import math
from pathlib import Path
from typing import Any

import click

from app.cli.options import given, json_option, print_json, say, setting_options, using_option
from app.cli.table_options import table_options
from app.core.errors import UserError
from app.core.run import Driver
from app.core.setup import Setup
from app.files.atomic import refuse_to_replace
from app.files.tables import TableOptions, read_table
from app.workloads.mlp import WORKLOAD, exports
from app.workloads.mlp.run import TrainingRun
from app.workloads.mlp.settings import Training

GPU_OPERATIONS = 3e10  # about what a core does in the time that it takes to start a GPU
QUIET_SECONDS = 3.0


@click.command()
@click.argument("file", metavar="TABLE", type=click.Path(path_type=Path))
@setting_options(Training)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Write the table with predictions (.csv, .tsv, .xlsx) or the weights (.npz). May repeat.",
)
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
    for output in outputs:
        refuse_to_replace(output, [file])
        if output.suffix.lower() not in (*exports.TABLE_SUFFIXES, exports.WEIGHTS_SUFFIX):
            raise UserError(f"{output.name}: the name must end in .csv, .tsv, .xlsx or .npz.")
    setup = WORKLOAD.checked(Setup(workload=WORKLOAD.name, values=given(flags)))
    table = read_table(file, table_options)
    problem = WORKLOAD.make_problem(setup.but(inputs={"table": table}))
    for note in (*table.notes, problem.summary):
        say(note)
    worth_a_gpu = (WORKLOAD.cost(problem).operations or 0) > GPU_OPERATIONS
    implementation = WORKLOAD.choose(problem, using, gpu=worth_a_gpu)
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
