"""Writing an output to a file, and fitting its values into a picture's depth."""

import math
from pathlib import Path

import numpy as np

from app.core.errors import UserError
from app.core.packing import Array
from app.core.shading import limits_of
from app.files.arrays import write_array
from app.files.images import write_picture
from app.workloads.convolution.problem import Problem

EXACT_SUFFIXES = (".npy", ".tif", ".tiff")  # float32, in the input's own units
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
_EXACT_CURE = "A .npy or .tif file keeps every value."


def refuse_to_hold(path: Path, problem: Problem) -> None:
    """Say, before any work is done, if such a file cannot hold the output."""
    suffix, shape = path.suffix.lower(), problem.shape
    if suffix not in EXACT_SUFFIXES + PICTURE_SUFFIXES:
        raise UserError(f"{path.name}: the output's name must end in .npy, .tif, .png or .jpg.")
    if suffix != ".npy" and shape.images > 1:
        raise UserError(f"{path.name} cannot hold a batch of {shape.images} images. Save as .npy.")
    if suffix in PICTURE_SUFFIXES and shape.filters not in (1, 3):
        raise UserError(f"{path.name} cannot hold {shape.filters} channels. Save as .npy or .tif.")


def save(path: Path, problem: Problem, output: Array) -> str:
    """Returns what was done to the values to make them fit, if anything."""
    refuse_to_hold(path, problem)
    suffix, alpha = path.suffix.lower(), _alpha(problem)
    if suffix == ".npy":
        # Alpha follows channels that still are the picture's own.
        if alpha is not None and problem.shape.filters == problem.shape.channels:
            output = np.concatenate([output, alpha[None, None]], axis=1, dtype=np.float32)
        write_array(path, output)
        return ""
    if suffix in EXACT_SUFFIXES:
        write_picture(path, output[0], alpha)
        return ""
    deep = suffix == ".png" and problem.input.dtype != np.uint8
    pixels, note = _at_depth(output[0], problem, np.uint16 if deep else np.uint8)
    write_picture(path, pixels, alpha)
    return f"{path.name}: {note} {_EXACT_CURE}" if note else ""


def save_weights(problem: Problem, path: Path) -> None:
    """As they are applied, with the user's edits."""
    write_array(path, problem.weights)


def _alpha(problem: Problem) -> Array | None:
    """The input's alpha at the centre of each window."""
    if problem.alpha is None:
        return None
    shape = problem.shape
    rows, columns = (
        np.arange(shape.out[axis]) * shape.stride[axis] + math.floor(shape.window_centre(axis, 0))
        for axis in (0, 1)
    )
    return problem.alpha.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")


def _at_depth(
    values: Array, problem: Problem, dtype: type[np.uint8] | type[np.uint16]
) -> tuple[Array, str]:
    if values.dtype == dtype:
        return values, ""
    white = np.iinfo(dtype).max
    low, high = limits_of(values, "sequential")
    same_units = problem.input.dtype == dtype
    per_level, offset, note = 1.0, 0.0, ""
    if same_units and low >= -0.5 and high <= white + 0.5:
        pass
    elif same_units and problem.keeps_brightness:  # stretching would wash the picture out
        beyond = int(np.count_nonzero(values < -0.5) + np.count_nonzero(values > white + 0.5))
        note = (
            f"the values run from {low:.6g} to {high:.6g}. Those beyond 0 to {white} are "
            f"clipped: {beyond:,} of {values.size:,}."
        )
    elif low < 0:
        reach, offset = max(-low, high), (white + 1) / 2
        per_level = reach / (offset - 1)
        note = f"zero is mid-grey ({offset:.0f}), black is {-reach:.6g} and white is {reach:.6g}."
    else:
        per_level, note = high / white, f"the values are scaled, so that white is {high:.6g}."

    pixels, missing = np.empty(values.shape, dtype), 0
    for plane, levels in zip(pixels, values, strict=True):
        levels = levels / np.float64(per_level) + offset
        missing += levels.size - int(np.count_nonzero(np.isfinite(levels)))
        plane[:] = np.rint(np.nan_to_num(levels, copy=False).clip(0, white, out=levels), out=levels)
    if missing:
        note += f" NaN and infinity are written as black or white: {missing:,} of them."
    return pixels, note.strip()
