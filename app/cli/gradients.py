"""`kernelscope gradients`: reference values to check a hand-written kernel against."""

from pathlib import Path

import click

from app.cli.options import PATH, json_option, print_json, using_option
from app.workloads.mlp import WORKLOAD, folder
from app.workloads.mlp.settings import Training


@click.command()
@click.argument("path", metavar="FOLDER", type=PATH)
@using_option
@json_option
def command(path: Path, using: str | None, as_json: bool) -> None:
    """Give the predictions, the loss and both gradients of the classic network.

    FOLDER holds numbers with whitespace between them: w1.txt (inputs × hidden, row by row), w2.txt
    (hidden), x.txt (rows of inputs), y0.txt (a target for each row) and ind.txt (the batch's rows,
    from 0). The units are sigmoids with no biases, and the loss is the sum of squared errors.
    The results are in float64, unless --using names a float32 implementation.
    """
    given, computed = folder.read(path), None
    if using:
        problem = given.problem()
        Training.of({"hidden": problem.task.hidden, "batch": problem.task.batch})  # within limits
        job = WORKLOAD.choose(problem, using).prepare(problem)
        job.upload()
        job.reset()
        job.compute(0, 1)
        done = job.download()
        computed = float(done.losses[0]), done.gradient
    found = folder.evaluate(given, computed)
    if as_json:
        print_json(found.record())
    else:
        click.echo(found.text())
