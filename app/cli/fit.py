"""`kernelscope fit`: a curve through a table's points, and the rows that are off it."""

import math
from dataclasses import asdict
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
from app.core.data import Table
from app.core.errors import UserError
from app.core.run import Driver
from app.core.setup import Setup
from app.core.wording import counted
from app.files.reading import read
from app.files.tables import EXPORT_SUFFIXES, TableOptions
from app.workloads.ransac import WORKLOAD, formula, reading
from app.workloads.ransac.drawing import figures
from app.workloads.ransac.results import FORMULA_SUFFIXES, Result, listed, notes
from app.workloads.ransac.settings import Method
from app.workloads.ransac.workload import TABLE

GPU_PAYS = 2e11  # tests of a point against a curve. With fewer, it is over before a GPU starts.
NUMPY_IS_QUICK = 5e8  # with fewer, NumPy is done before Numba could be loaded


@click.command("fit")
@click.argument("file", metavar="TABLE", type=PATH)
@setting_options(Method)
@click.option("--at-x", multiple=True, metavar="X", help="Read y off the curve. May be repeated.")
@click.option("--at-y", multiple=True, metavar="Y", help="Read x off the curve. May be repeated.")
@outputs_option(
    "Save the table with fitted value, residual and inlier flag (.csv, .tsv, .xlsx), or the curve "
    "as Python (.py) or as a spreadsheet formula (.txt)."
)
@table_options
@using_option
@json_option
def command(
    file: Path,
    at_x: tuple[str, ...],
    at_y: tuple[str, ...],
    outputs: tuple[Path, ...],
    table_options: TableOptions,
    using: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Fit a polynomial to two columns of TABLE, and find the outliers."""
    setup = WORKLOAD.checked(Setup(workload=WORKLOAD.name, values=given(flags)))
    check_outputs(outputs, file, EXPORT_SUFFIXES + FORMULA_SUFFIXES)
    table = read(file, ("table",), table_options)
    problem = WORKLOAD.make_problem(setup.but(inputs={TABLE: table}))
    for note in [*(table.notes if isinstance(table, Table) else ()), *notes(problem)]:
        say(note)

    using = using or ("numpy" if problem.expected_tests < NUMPY_IS_QUICK else None)
    implementation = WORKLOAD.choose(problem, using, gpu=problem.expected_tests > GPU_PAYS)
    run = WORKLOAD.run(problem, implementation)
    Driver(run).finish()
    result = run.result
    if result.failure:
        raise UserError(f"{file.name}: {result.failure}")
    if result.doubt:
        say(result.doubt)

    asked = [*(("x", each) for each in at_x), *(("y", each) for each in at_y)]
    readings = [each for pair in asked for each in reading.read(result.fit, *pair)]
    for output in outputs:
        is_table = output.suffix.lower() in EXPORT_SUFFIXES
        (result.write_table if is_table else result.write_formula)(output)
    if as_json:
        extras = {"using": implementation.name, "readings": [asdict(each) for each in readings]}
        print_json(result.summary() | extras)
    else:
        click.echo("\n".join([*_report(result, implementation.name), *map(str, readings)]))


def _report(result: Result, using: str) -> list[str]:
    fit, problem, rows = result.fit, result.fit.problem, result.outlier_rows
    points, noise = problem.points, 0 if math.isnan(fit.deviation) else fit.deviation
    chosen = " (chosen from the data)" if problem.method.degree is None else ""
    across = f'"{points.x_name}"' + ("" if points.epoch is None else f", in {points.x_label}")
    lines = [
        f'Degree {problem.degree}{chosen}, with "{points.y_name}" against {across}:',
        "",
        f"  y = {formula.python(problem, fit.curve, max(noise / 1e4, 1e-300))}",
        "",
        f"  {'term':<10}{'coefficient':>18}{'standard error':>18}",
    ]
    pairs = zip(
        formula.without_dust(problem, fit.curve), fit.standard_errors(raw=True), strict=True
    )
    for power, (value, error) in enumerate(pairs):
        doubt = "unknown" if math.isnan(error) else f"{error:.3g}"
        term = {0: "constant", 1: "x"}.get(power, f"x**{power}")
        lines.append(f"  {term:<10}{value:>18.10g}{doubt:>18}")
    return [
        *lines,
        "",
        f"{fit.count:,} of {counted(len(points.x), 'row')} are inliers.",
        f"Outlier rows: {listed(rows)}." if len(rows) else "There are no outliers.",
        f"{figures(fit)}.",
        f"{counted(result.progress.done, 'trial')} on {using}.",
    ]
