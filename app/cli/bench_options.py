"""The flags of `bench`, and the setup that they describe."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from app.cli.options import PATH, flag, given, json_option, say, setting_options
from app.cli.table_options import table_options
from app.core.setup import Setup
from app.core.workload import AnyWorkload
from app.timing import kernels
from app.timing.request import CASES

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_FILE = click.Path(dir_okay=False, path_type=Path)
_EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)


def _names(_context: object, _option: object, texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for text in texts for name in text.split(","))


def _numbers(_context: object, _option: object, text: str | None) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(","))) if text else ()
    except ValueError:
        raise click.BadParameter("give numbers with commas between, as in 100,1000,1e4") from None


def _geometry(_context: object, _option: object, text: str | None) -> tuple[int, ...] | None:
    return kernels.parse_geometry(text or "")


def _budget(_context: object, _option: object, seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise click.BadParameter("give a number of seconds above 0")
    return seconds


_option = click.option
# fmt: off
_SHARED: tuple[Decorator, ...] = (
    _option("--using", metavar="NAME,NAME", multiple=True, callback=_names,
            help="Only these implementations; or the one that your kernel stands in for."),
    _option("--best-only", is_flag=True, help="Only the preferred CPU and GPU implementations."),
    _option("--case", type=click.Choice(list(CASES)), default="call", show_default=True,
            help="One call, data already on the GPU, or a stream of inputs."),
    _option("--allow-reduced", is_flag=True,
            help="Let less precise implementations into the verdict."),
    _option("--budget", type=float, metavar="SECONDS", callback=_budget,
            help="Time to spend on the repeats of each implementation."),
    _option("--sweep", metavar="SETTING", help="Time against this setting, with the break-even."),
    _option("--sweep-values", metavar="X,X", callback=_numbers, help="The values to sweep."),
    _option("--why", is_flag=True, help="Add the roofline, and how benchmarks mislead."),
    _option("--report", type=_FILE, multiple=True,
            help="Save a whole report, as .html, .json or .csv. It may be repeated."),
    _option("--beside", type=_EXISTING, help="A JSON report to show beside these bars."),
    _option("--on", metavar="HOST", help="Measure on another machine, through ssh."),
    _option("--remote-command", metavar="TEXT",
            help="What starts Kernelscope there. [default: kernelscope]"),
    _option("--print-kernel", is_flag=True,
            help="Print the exercise's skeleton, or the source of --using, and stop."),
    _option("--kernel-file", type=_EXISTING, help="Compile, verify and time your own kernel."),
    _option("--watch", is_flag=True, help="Do that again whenever the file is saved."),
    _option("--grid", metavar="X,Y,Z", callback=_geometry, help="The grid of your kernel."),
    _option("--block", metavar="X,Y,Z", callback=_geometry, help="The block of your kernel."),
    json_option,
)
# fmt: on


def options_for(workload: AnyWorkload) -> Decorator:
    presets = ", ".join(workload.presets)
    decorators: list[Decorator] = [
        _option("--preset", metavar="NAME", help=f"Start from one of: {presets}."),
        setting_options(workload.example, workload.method),
        *(
            _option(flag(slot.name), slot.name, metavar="FILE", help=f"A file for: {slot.label}.")
            for slot in workload.slots[1:]
        ),
        *_SHARED,
    ]
    if workload.slots:
        decorators.insert(0, click.argument("file", required=False, type=PATH))
    if any("table" in slot.kinds for slot in workload.slots):
        decorators.append(table_options)

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def setup_from(
    workload: AnyWorkload,
    preset: str | None,
    file: Path | None = None,
    table_options: Any = None,
    **flags: Any,
) -> Setup:
    """A user's file starts from the defaults, and made-up data from the first preset."""
    values = given(flags)
    paths = {workload.slots[0].name: file} if file else {}
    paths |= {s.name: Path(values.pop(s.name)) for s in workload.slots[1:] if s.name in values}
    base = Setup(workload=workload.name) if file and not preset else workload.preset(preset)
    setup = workload.checked(base.with_values(**values))
    if paths:
        from app.files.reading import read

        kinds = {slot.name: slot.kinds for slot in workload.slots}
        inputs = {name: read(path, kinds[name], table_options) for name, path in paths.items()}
        setup = setup.but(inputs=inputs)
        for data in inputs.values():
            for note in data.notes if data.kind == "table" else ():
                say(note)
    for name in sorted(values.keys() & workload.hidden(setup)):
        say(f"{flag(name)} has no effect with these settings.")
    return setup
