"""NumPy's .npy files. Pickled objects are never loaded."""

import math
import tokenize
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from app.core.data import Numbers, Origin
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.core.wording import size_text
from app.files import progress
from app.files.atomic import replacing

SUFFIX = ".npy"
_STEP_BYTES = 2**24


def origin_of(path: Path) -> Origin:
    # A name that is not valid Unicode could be neither shown nor saved.
    name, whole = (
        text.encode(errors="replace").decode() for text in (path.name, str(path.absolute()))
    )
    return Origin(name=name, path=whole)


def read_stream(stream: IO[bytes], size: int, name: str) -> Array:
    """The array in a stream of `size` bytes. Its header's claim is checked before allocating."""
    try:
        major, _ = npy.read_magic(stream)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):
            shape, fortran_order, dtype = read_header(stream)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError):
        raise UserError(f"{name} is not a NumPy array file. Write it with numpy.save.") from None
    if dtype.hasobject:
        raise UserError(
            f"{name} holds pickled Python objects, which are never loaded. "
            "Convert them with astype(float), and save the array again."
        )
    needed, held = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if needed > held or not dtype.itemsize or not all(0 <= side < 2**31 for side in shape):
        raise UserError(
            f"{name} is cut short or damaged: its shape {shape} needs {size_text(needed)}, "
            f"and it holds {size_text(held)}. Copy or save it again."
        )
    require_memory(needed, name)
    content = np.empty(needed, np.uint8)
    for start in range(0, needed, _STEP_BYTES):
        progress.report(start / needed)
        part = content[start : start + _STEP_BYTES]
        if len(read := stream.read(len(part))) < len(part):
            raise UserError(f"{name} is cut short. Copy or save it again.")
        part[:] = np.frombuffer(read, np.uint8)
    try:
        array = content.view(dtype).reshape(shape, order="F" if fortran_order else "C")
    except ValueError:
        raise UserError(f"{name} is damaged: no array has the shape {shape}.") from None
    return array.astype(dtype.newbyteorder("="), copy=False)


def read_array(path: Path) -> Array:
    with path.open("rb") as stream:
        array = read_stream(stream, path.stat().st_size, path.name)
    if array.size == 0:
        raise UserError(f"{path.name} is empty: its shape is {array.shape}.")
    return array


def read_numbers(path: Path) -> Numbers:
    """An array of real numbers, with its own shape and type."""
    array = read_array(path)
    if array.dtype.kind not in "biuf":
        raise UserError(
            f"{path.name} holds values of type {array.dtype}. Save an array of real numbers."
        )
    values = array.astype(np.uint8 if array.dtype == bool else array.dtype, order="C", copy=False)
    return Numbers(origin=origin_of(path), values=values)


def write_array(path: Path, array: Array) -> None:
    with replacing(path) as scratch, scratch.open("wb") as stream:
        # Given a real file, NumPy writes it in C, and misses a full disk in the last few kilobytes.
        sink: Any = SimpleNamespace(write=stream.write)
        np.save(sink, array, allow_pickle=False)
