"""`kernelscope convolve`: filter a picture, or apply one layer of a network."""

from pathlib import Path
from typing import Any

import click

from app.cli.options import (
    PATH,
    flag,
    given,
    json_option,
    print_json,
    say,
    setting_options,
    using_option,
)
from app.core.errors import UserError
from app.core.settings import controls
from app.core.setup import Setup
from app.files.atomic import refuse_to_replace
from app.files.reading import read
from app.workloads.convolution import WORKLOAD, saving
from app.workloads.convolution.assembly import BIAS, INPUT, WEIGHTS
from app.workloads.convolution.implementations import rough_seconds
from app.workloads.convolution.settings import Layer

GPU_START_SECONDS = 1.0  # about what it takes to load CuPy and wake a GPU
NAMES = controls(Layer)["kernel"].options


@click.command("convolve")
@click.argument("input", type=PATH)
@click.option(
    "--kernel",
    "--weights",
    metavar="NAME|FILE.npy",
    default=controls(Layer)["kernel"].default,
    show_default=True,
    help=f"One of {', '.join(NAMES)}; or weights as (out, in / groups, height, width).",
)
@click.option("--bias", type=PATH, metavar="FILE.npy", help="(out,) or (out, height, width).")
@setting_options(Layer, without=["kernel"])
@click.option("-o", "--output", type=PATH, help="A .npy, .tif, .png or .jpg file.")
@using_option
@json_option
def command(
    input: Path,
    kernel: str,
    bias: Path | None,
    output: Path | None,
    using: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Filter a picture, or convolve an array.

    INPUT is a PNG, JPEG or TIFF picture, or a .npy array of (images, channels, height, width).
    """
    values, files = given(flags), {INPUT: input, BIAS: bias}
    if kernel.lower() in NAMES:
        values["kernel"] = kernel
    elif Path(kernel).suffix or Path(kernel).exists():
        files[WEIGHTS] = Path(kernel)
    else:
        raise UserError(
            f'There is no kernel "{kernel}". Choose from {", ".join(NAMES)}, or give a .npy file.'
        )
    if not output or output.suffix.lower() in saving.EXACT_SUFFIXES:
        values["depth"] = "float32"
    setup = WORKLOAD.checked(Setup(workload=WORKLOAD.name, values=values))
    inputs = {
        slot.name: read(path, slot.kinds)
        for slot in WORKLOAD.slots
        if (path := files.get(slot.name))
    }
    setup = setup.but(inputs=inputs)
    for name in sorted(WORKLOAD.hidden(setup) & values.keys()):
        say(f"{flag(name)} has no effect here, as the kernel or a file settles it.")

    problem = WORKLOAD.problem(setup)
    if output:
        refuse_to_replace(output, filter(None, files.values()))
        saving.refuse_to_hold(output, problem)
    slow = rough_seconds(WORKLOAD.choose(problem, gpu=False), problem) > GPU_START_SECONDS
    implementation = WORKLOAD.choose(problem, using, gpu=slow)
    job = implementation.prepare(problem)
    job.upload()
    job.compute(0, WORKLOAD.steps(problem))
    result = job.download()
    saved = saving.save(output, problem, result) if output else "Nothing is saved without -o FILE."
    notes = [*problem.notes, *filter(None, [saved])]
    for note in notes:
        say(note)

    shape = problem.shape
    if as_json:
        print_json(
            {
                "output": str(output) if output else None,
                "shape": shape.output_shape,
                "padding": shape.padding,
                "border": shape.border,
                "groups": shape.groups,
                "using": implementation.name,
                "notes": notes,
            }
        )
    else:
        sizes = "×".join(map(str, shape.output_shape))
        click.echo(f"{output or 'The output'} is {sizes}, made by {implementation.name}.")
