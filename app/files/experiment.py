"""An experiment: every tab's settings, data, edits, kernels and measurements, in one zip file.

    format.json       {"format": "kernelscope experiment", "version": 1}
    experiment.json   the Experiment below; an array is given by its number
    arrays/N.npy      the arrays

Nothing in it is pickled, and opening it runs nothing.
"""

import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
from pydantic import Field, ValidationError

from app import workloads
from app.core.data import Column, Data, Numbers, Picture
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array, Packable
from app.core.setup import Setup
from app.core.wording import size_text
from app.files import arrays, limits, progress
from app.files.atomic import replacing
from app.timing.kept import Kept

SUFFIX = ".kscope"
VERSION = 1
_FORMAT = "kernelscope experiment"
_MEMORY_PER_JSON_BYTE = 40  # for a list of tiny objects, the worst case
_SAMPLE_BYTES = 2**16


class SavedTab(Packable):
    setup: Setup
    using: str | None = None
    timing: Kept = Field(default_factory=Kept)


class Experiment(Packable):
    tabs: dict[str, SavedTab]
    current: str


def save(path: Path, experiment: Experiment) -> None:
    tabs = {name: tab.but(setup=_without_paths(tab.setup)) for name, tab in experiment.tabs.items()}
    description, held = experiment.but(tabs=tabs).pack()
    encoded = description.encode()
    if len(encoded) > limits.DESCRIPTION_BYTES:
        raise UserError(
            f"{path.name} was not saved: its text cells and edits take {size_text(len(encoded))}, "
            f"and the limit is {size_text(limits.DESCRIPTION_BYTES)}. Open the table again "
            "without its columns of names."
        )
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("format.json", json.dumps({"format": _FORMAT, "version": VERSION}))
        archive.writestr("experiment.json", encoded, zipfile.ZIP_DEFLATED, compresslevel=1)
        archive.compresslevel = 1
        for number, array in enumerate(held):
            progress.report(number / len(held))
            archive.compression = zipfile.ZIP_DEFLATED if _shrinks(array) else zipfile.ZIP_STORED
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _without_paths(setup: Setup) -> Setup:
    inputs = {
        slot: data.but(origin=data.origin.but(path="")) for slot, data in setup.inputs.items()
    }
    return setup.but(inputs=inputs)


def _shrinks(array: Array) -> bool:
    """Compressing is slow, and gains little on measured values or a photograph."""
    middle = array.size // 2
    sample = array.flat[middle : middle + _SAMPLE_BYTES // array.itemsize].tobytes()
    return 3 * len(zlib.compress(sample, 1)) < len(sample)


def load(path: Path) -> Experiment:
    with path.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                _check_version(archive, path.name)
                experiment = _unpacked(archive, path.name)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))[:100]
            raise _damaged(path.name, f"{place}: {first['msg']}".removeprefix(": ")) from None
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            OSError,
            RuntimeError,
            ValueError,
        ):
            raise _damaged(path.name, "it is cut short, or is not an experiment") from None
    try:
        tabs = {name: _checked(name, tab) for name, tab in experiment.tabs.items()}
        if experiment.current not in workloads.TITLES:
            raise UserError(f'There is no tab "{experiment.current}".')
    except UserError as error:
        raise UserError(f"{path.name} cannot be opened. {error}") from None
    return experiment.but(tabs=tabs)


def _damaged(name: str, cause: str) -> UserError:
    return UserError(f"{name} is damaged: {cause}. Open another copy of it.")


def _content(archive: zipfile.ZipFile, member: str, limit: int, name: str) -> bytes:
    size = archive.getinfo(member).file_size
    if size > limit:
        raise _damaged(name, f"{member} claims {size_text(size)}; the limit is {size_text(limit)}")
    require_memory(size * _MEMORY_PER_JSON_BYTE, f"Opening {name}")
    with archive.open(member) as stream:
        return stream.read(size)


def _check_version(archive: zipfile.ZipFile, name: str) -> None:
    # Other methods cannot be unpacked a little at a time.
    if {m.compress_type for m in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise _damaged(name, "it was packed with an unknown method")
    match json.loads(_content(archive, "format.json", 2**16, name)):
        case {"format": kind, "version": int(version)} if kind == _FORMAT and version >= 1:
            if version > VERSION:
                raise UserError(
                    f"{name} was saved by a newer Kernelscope (format {version}; this one reads "
                    f"up to {VERSION}). Update Kernelscope to open it."
                )
        case _:
            raise _damaged(name, "it states no format version")


def _unpacked(archive: zipfile.ZipFile, name: str) -> Experiment:
    count = sum(member.startswith("arrays/") for member in archive.namelist())
    members = [archive.getinfo(f"arrays/{number}.npy") for number in range(count)]
    require_memory(sum(member.file_size for member in members), f"Opening {name}")
    description = _content(archive, "experiment.json", limits.DESCRIPTION_BYTES, name)
    held = []
    for member in members:
        with archive.open(member) as stream:
            held.append(arrays.read_stream(stream, member.file_size, f"An array in {name}"))
    return Experiment.unpack(description, held)


def _checked(name: str, tab: SavedTab) -> SavedTab:
    """The tab, with settings in range and data that its workload can take."""
    if name not in workloads.TITLES or tab.setup.workload != name:
        raise UserError(f'There is no tab "{name}" with these settings.')
    workload = workloads.load(name)
    setup = workload.checked(_without_paths(tab.setup))
    workload.checked(setup.but(values=setup.current_values()))
    slots = {slot.name: slot.kinds for slot in workload.slots}
    for slot, data in setup.inputs.items():
        if data.kind not in slots.get(slot, ()) or not _is_sound(data):
            raise UserError(f'Its data for "{slot}" in the {name} tab is damaged.')
    if tab.using:
        workload.implementation(tab.using)
    return tab.but(setup=setup)


def _is_sound(data: Data) -> bool:
    """Whether the arrays are such as a reader could have made."""
    if isinstance(data, Numbers):
        return data.values.dtype.kind in "iuf" and data.values.size > 0
    if isinstance(data, Picture):
        planes = [data.pixels] if data.alpha is None else [data.pixels, data.alpha[None]]
        return data.pixels.size > 0 and all(
            each.ndim == 3
            and each.shape[1:] == data.pixels.shape[1:]
            and each.dtype.name in ("uint8", "uint16", "float32")
            for each in planes
        )
    rows = data.columns[0].values.size if data.columns else 0
    return rows > 0 and all(_is_sound_column(column, rows) for column in data.columns)


def _is_sound_column(column: Column, rows: int) -> bool:
    values, written = column.values, column.written
    if values.shape != (rows,) or values.dtype != np.float64:
        return False
    if written is not None and (written.shape != (rows,) or written.dtype.kind != "S"):
        return False
    if column.kind == "text" and ((values < 0) | (values >= len(column.labels))).any():
        return False
    return all(0 <= row < rows for row in column.strays)
