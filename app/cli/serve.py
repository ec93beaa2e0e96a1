"""`kernelscope serve`: the measuring process, which the window and `bench` start by themselves."""

import click


@click.command(hidden=True)
def command() -> None:
    """Measure for another Kernelscope, over stdin and stdout."""
    from app.timing.server import serve

    serve()
