"""Keeps a fault in drawing from ending the program."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

Arguments = ParamSpec("Arguments")


def contained(paint: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """For what a scene calls as it paints. PySide can crash on an exception from there."""

    @wraps(paint)
    def reporting(*arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        try:
            paint(*arguments, **named)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)

    return reporting
