"""The flags of the table reader, for every command that takes a table."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from time import monotonic
from typing import Any

import click

from app.cli.options import say
from app.files import progress
from app.files.tables import TableOptions
from app.files.tables.options import DATE_ORDERS, DECIMALS, SEPARATORS

_QUIET_SECONDS = 2.0


class _Mark(click.Choice[str]):
    """A mark, by its name or as itself: semicolon or ";"."""

    def __init__(self, marks: dict[str, str]) -> None:
        super().__init__(list(marks), case_sensitive=False)
        self.names = {mark: name for name, mark in marks.items()} | {"\\t": "tab"}

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(self.names.get(value, value), param, ctx)


_FLAGS = (
    click.option("--sheet", metavar="NAME|N", help="The sheet of a workbook."),
    click.option(
        "--header-row",
        type=click.IntRange(0, 1_000_000),
        metavar="N",
        help="The row of column names, counted from the top of the file. 0 means none.",
    ),
    click.option("--separator", type=_Mark(SEPARATORS), help="What parts the cells of a line."),
    click.option("--decimal", type=_Mark(DECIMALS), help="The decimal mark."),
    click.option(
        "--date-order",
        type=click.Choice(DATE_ORDERS, case_sensitive=False),
        help="The order of day, month and year in dates such as 03/04/2025.",
    ),
    click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1252."),
    click.option(
        "--keep-columns",
        metavar="COL,COL",
        callback=lambda _, __, text: tuple(text.split(",")) if text else None,
        help="Read only these columns.",
    ),
)


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the flags, and gives the command their values as one keyword, `table_options`."""

    @wraps(command)
    def with_options(*arguments: Any, **values: Any) -> Any:
        options = TableOptions(
            **{each.name: values.pop(each.name) for each in fields(TableOptions)}
        )
        with progress.watching(_Teller()):
            return command(*arguments, table_options=options, **values)

    for flag in reversed(_FLAGS):
        with_options = flag(with_options)
    return with_options


class _Teller:
    """Says how far a file has come, every few seconds. Ctrl+C stops the command."""

    def __init__(self) -> None:
        self.share, self.said = 1.0, 0.0

    def __call__(self, share: float) -> None:
        now = monotonic()
        if share < self.share:  # another file has begun
            self.said = now
        self.share = share
        if now - self.said > _QUIET_SECONDS:
            self.said = now
            say(f"Working through the file: {share:.0%}")
