"""The command line that does what a tab is set to."""

import os
import shlex
import subprocess
from collections.abc import Iterable

from app.cli.options import flag
from app.core.data import Data
from app.core.errors import UserError
from app.core.settings import spell
from app.core.setup import Setup
from app.core.workload import AnyWorkload


def command_words(workload: AnyWorkload, setup: Setup, using: str | None) -> list[str]:
    """The workload's own command for a user's file, and otherwise `bench`."""
    inputs, values = dict(setup.inputs), setup.current_values()
    first = inputs.pop(workload.slots[0].name, None) if workload.slots else None
    words = [workload.command] if first and workload.command else ["bench", workload.name]
    if first:
        words += [_path(first), *first.origin.flags]
        base = workload.checked(Setup(workload=workload.name)).values
    else:
        nearest, _ = workload.nearest_preset(values)
        words += ["--preset", nearest]
        base = workload.preset(nearest).values
    for slot, data in inputs.items():
        words += [flag(slot), _path(data)]
    hidden = workload.hidden(setup)
    for name, value in values.items():
        if name not in hidden and value != base[name]:
            if isinstance(value, bool):
                words.append(flag(name if value else f"no_{name}"))
            else:
                words += [flag(name), spell(value)]
    return words + (["--using", using] if using else [])


def command_line(workload: AnyWorkload, setup: Setup, using: str | None) -> str:
    return shell_line(["kernelscope", *command_words(workload, setup, using)])


def shell_line(words: Iterable[str], *, windows: bool = os.name == "nt") -> str:
    """The words as they are typed into this system's shell."""
    if not windows:
        return shlex.join(words)
    # list2cmdline quotes for the program, and leaves the likes of < and & open to the shell.
    quoted = (subprocess.list2cmdline([word]) for word in words)
    return " ".join(f'"{w}"' if w[0] != '"' and set(w) & set("<>&|^(),;") else w for w in quoted)


def _path(data: Data) -> str:
    if not data.origin.path:
        raise UserError(
            "A command reads its data from a file, and this data was pasted or came in an "
            "experiment. Open its file, or write one with File ▸ Save result."
        )
    return data.origin.path
