"""`kernelscope`: the window, or one of the commands."""

import importlib
import os
import sys
from pathlib import Path

import click

from app import __version__

# Each is the module of that name in this package, which offers `command`.
COMMANDS = ("fit", "train", "gradients", "convolve", "bench", "doctor", "serve")


class _Commands(click.Group):
    """Loads only the command that is asked for. Any other word is a file for the window."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = importlib.import_module(f"app.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in COMMANDS:
            return super().resolve_command(ctx, args)
        if not Path(args[0]).exists():
            ctx.fail(f'"{args[0]}" is neither a file nor a command.')
        return "", window, args


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
def window(file: Path | None) -> None:
    places = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, places)):
        click.echo(
            "There is no display for the window. `kernelscope --help` lists the commands that "
            "need none: fit, train, gradients, convolve, bench and doctor.",
            err=True,
        )
        sys.exit(2)
    from app.ui.application import show

    sys.exit(show(file))


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    subcommand_metavar="[FILE | COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="%(version)s")
@click.pass_context
def kernelscope(ctx: click.Context) -> None:
    """See what a GPU job is doing, and measure whether the GPU is worth it.

    With no command, this opens the window. FILE is a table, an image or an experiment.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(window)


def main(arguments: list[str] | None = None) -> None:
    from app.core.errors import SHOWN_ERRORS, explain
    from gpu import runtime

    try:
        with runtime.guarded():
            kernelscope(arguments, prog_name="kernelscope")
    except SHOWN_ERRORS as error:
        click.echo(explain(error), err=True)
        sys.exit(2)
