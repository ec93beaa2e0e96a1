"""Finding the files that the Code page shows. Each is named from the project's root."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any

from app.core.implementation import Implementation
from app.timing.kernels import editable
from gpu import compiler

ROOT = compiler.FOLDER.parent


def read(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8") if name else ""


@cache
def headers_of(name: str) -> tuple[str, ...]:
    """What it includes, and what those include, looked for where the compiler looks."""
    found: list[str] = []
    for included in re.findall(r'^#include "(.+)"', read(name), re.MULTILINE):
        places = (PurePosixPath(name).parent / included, PurePosixPath("gpu", included))
        for header in [str(place) for place in places if (ROOT / place).exists()][:1]:
            found += [header, *headers_of(header)]
    return tuple(dict.fromkeys(found))


def before(
    every: Sequence[Implementation[Any]], shown: Implementation[Any]
) -> Implementation[Any] | None:
    """The nearest plainer implementation on the same device whose source can be compared."""
    alike = [
        each
        for each in takewhile(lambda each: each is not shown, every)
        if each.device == shown.device and each.source != shown.source
        if editable(each) == editable(shown)
    ]
    return alike[-1] if alike else None
