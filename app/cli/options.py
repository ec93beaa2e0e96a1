"""What the commands share: flags made from settings, and their way of printing."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from app.core.errors import UserError
from app.core.settings import Control, Settings, Values, controls, spell
from app.files.atomic import refuse_to_replace

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
using_option = click.option("--using", metavar="NAME", help="The implementation to run on.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def outputs_option(text: str) -> Callable[[Command], Command]:
    return click.option(
        "-o", "--output", "outputs", multiple=True, type=PATH, metavar="FILE",
        help=f"{text} May be repeated.",
    )  # fmt: skip


def check_outputs(outputs: Iterable[Path], source: Path, suffixes: Sequence[str]) -> None:
    """Refuse, before the work, what could not be saved after it."""
    for output in outputs:
        refuse_to_replace(output, [source])
        if output.suffix.lower() not in suffixes:
            raise UserError(f"{output} cannot be written. End its name with {', '.join(suffixes)}.")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def setting_options(
    *models: type[Settings], without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """A flag for each field. Its value arrives as typed, or as None if it was not given."""

    def decorate(command: Command) -> Command:
        every = [item for model in models for item in controls(model).items()]
        for name, control in reversed(every):
            if name not in without:
                command = _option(name, control)(command)
        return command

    return decorate


def _option(name: str, control: Control) -> Callable[[Command], Command]:
    if control.kind == "toggle":
        both = f"{flag(name)}/{flag('no_' + name)}"
        text = f"{control.help} [default: {'on' if control.default else 'off'}]"
        return click.option(both, name, default=None, help=text)
    metavar = {
        "slider": "N" if control.whole else "X",
        "choice": "|".join(control.options),
        "column": "|".join((*control.options, "COL")),
        "columns": "COL,COL",
    }[control.kind]
    default = f"{spell(control.default)} {control.unit}".strip()
    text = f"{control.help} [default: {default}]"
    return click.option(flag(name), name, metavar=metavar, help=text)


def given(flags: Values) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def say(text: str) -> None:
    """Progress and warnings go to stderr, so that stdout holds the result alone."""
    click.echo(text, err=True)


def print_json(result: Values) -> None:
    click.echo(json.dumps(_plain(result), allow_nan=False))


def _plain(value: Any) -> Any:
    """`value` in JSON's own types. A number that is not finite becomes null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
