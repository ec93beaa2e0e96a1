"""Saving that leaves the old file or the new one, whole."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from app.core.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path with the same suffix, which becomes `path` if the block succeeds."""
    target = path.resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise UserError(f"{path} is read-only. Choose another name.")
        scratch.touch(exist_ok=False)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        cause = error.strerror or str(error)
        raise UserError(f"{path} was not saved: {cause}. Choose another place.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def refuse_to_replace(output: Path, inputs: Iterable[str | Path]) -> None:
    for source in map(Path, filter(None, inputs)):
        if output.exists() and source.exists() and output.samefile(source):
            raise UserError(f"{output} is an input, and would be lost. Choose another name.")
