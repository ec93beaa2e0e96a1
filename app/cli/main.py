"""`kernelscope`: the window, or one of the commands."""

import importlib
import io
import os
import sys
from pathlib import Path

import click

from app import __version__, system
from app.core.errors import SHOWN_ERRORS, UserError, explain
from app.system import COMMANDS


class _Commands(click.Group):
    """Loads only the command asked for, from its module here. Any other word is a file."""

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
    if not system.has_display():
        click.echo(system.NO_DISPLAY, err=True)
        sys.exit(2)
    try:
        from app.ui.application import show
    except ImportError:
        if packages := system.missing_qt_packages():
            raise UserError(f"Qt cannot start. {system.install_advice(packages)}") from None
        raise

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
    # OpenBLAS's threads spin for 2 to this power cycles after a product. By default that is long
    # enough for an oracle's to slow whatever is timed next. It is read when NumPy loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "22")
    from gpu import runtime

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows has no ≈ or α
    try:
        with runtime.guarded():
            kernelscope(arguments, prog_name="kernelscope")
    except SHOWN_ERRORS as error:
        click.echo(explain(error), err=True)
        sys.exit(2)
