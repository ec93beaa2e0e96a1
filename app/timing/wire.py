"""What the lab and its measuring process say to each other: JSON lines, and arrays as `.npy`."""

from types import SimpleNamespace
from typing import IO, Any, Literal, TypeVar

import numpy as np
from pydantic import Field

from app.core.implementation import Cost, Device, Precision
from app.core.measurement import Measurement
from app.core.packing import Packable
from app.core.setup import Setup
from app.timing.findings import Ceilings, KernelCheck, KernelUse, Machine
from app.timing.request import Case, UserKernel

# The first line, followed by the version. It stays the same in every release, and whatever a
# login script prints before it is passed over.
GREETING = b"kernelscope measuring process "
PULSE_SECONDS = 1.0  # a busy process sends an empty reply this often
Message = TypeVar("Message", bound=Packable)
Verb = Literal[
    "cancel", "machine", "plan", "warm", "measure", "verdict", "ceilings", "profile", "mislead",
    "compile", "verify",
]  # fmt: skip


class Call(Packable):
    verb: Verb
    setup: Setup | None = None
    same_inputs: bool = False  # `setup` leaves out the user's data, which the process still has
    using: str = ""
    case: Case = "call"
    budget_s: float = 0.0
    kernel: UserKernel | None = None
    results: tuple[Measurement, ...] = ()
    again: tuple[Device, ...] = ()  # whose ceilings to measure once more
    patience_s: float = float("inf")  # this long with no progress is a hang


class Plan(Packable):
    rows: tuple[Measurement, ...]  # every implementation, untimed
    best: tuple[str, ...]  # the preferred one of each device


class Profile(Packable):
    """What one implementation does in a whole job."""

    device: Device
    cost: Cost
    unit: Precision
    kernels: tuple[KernelUse, ...] = ()
    busy_s: float | None = None  # its compute time, if the GPU never waited for the next launch


class Reply(Packable):
    done: bool = True  # else it only shows that the process lives
    error: str | None = None  # for the user
    hung: bool = False
    spoiled: bool = False  # the GPU's context cannot be trusted, so the process must end
    machine: Machine | None = None
    plan: Plan | None = None
    result: Measurement | None = None
    verdict: str | None = None
    ceilings: tuple[Ceilings, ...] = ()
    profile: Profile | None = None
    seconds: dict[str, float] = Field(default_factory=dict)
    check: KernelCheck | None = None


def write(stream: IO[bytes], message: Packable) -> None:
    text, arrays = message.pack()
    stream.write(f"{len(arrays)} {text}\n".encode())
    sink: Any = SimpleNamespace(write=stream.write)  # NumPy would seek in a real file
    for array in arrays:
        np.lib.format.write_array(sink, array, allow_pickle=False)
    stream.flush()


def read(stream: IO[bytes], kind: type[Message]) -> Message | None:
    """The next message, or None at the end. Raises `ValueError` if it is damaged."""
    if not (line := stream.readline()):
        return None
    count, _, text = line.partition(b" ")
    source: Any = SimpleNamespace(read=stream.read)
    arrays = [np.lib.format.read_array(source, allow_pickle=False) for _ in range(int(count))]
    return kind.unpack(text, arrays)
