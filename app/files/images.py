"""PNG, JPEG and TIFF pictures, upright and at their own depth."""

import io
import math
import os
import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np

from app.core.data import Picture
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.core.wording import size_text
from app.files import limits, progress
from app.files.arrays import origin_of
from app.files.atomic import replacing

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_SIGNATURES = {
    "png": (b"\x89PNG\r\n\x1a\n",),
    "jpeg": (b"\xff\xd8\xff",),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
}
_PAETH = 128  # libpng's flag for that filter
_DEPTHS = {  # what each kind of file can hold
    ".png": ("uint8", "uint16"),
    **dict.fromkeys((".jpg", ".jpeg"), ("uint8",)),
    **dict.fromkeys((".tif", ".tiff"), ("uint8", "uint16", "float32")),
}
_BAND_BYTES = 2**24
_MOST_PIXELS_PER_BYTE = 8 * 2**11  # a bit each, and better than deflate or LZW can pack them


def picture_format(start: bytes) -> str | None:
    """The format of a file that starts with these bytes, whatever its name says."""
    return next((name for name, signs in _SIGNATURES.items() if start.startswith(signs)), None)


def read_picture(path: Path) -> Picture:
    import OpenImageIO as oiio

    with path.open("rb") as stream:
        format_name = picture_format(stream.read(8))
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(0, size - _BAND_BYTES))
        if format_name == "png" and b"IEND" not in stream.read():
            raise _damaged(path, "its end is missing")
        if format_name == "jpeg":  # OpenImageIO decodes a progressive one as it opens it
            _check_claim(path, *_jpeg_sides(stream, path), size)
    if not format_name:
        raise UserError(f"{path.name} is not a PNG, JPEG or TIFF picture. Save it as one.")
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    source = oiio.ImageInput.open(str(path), config)
    if not source:
        raise _damaged(path, oiio.geterror())
    try:
        spec = source.spec()
        dense = spec.get_string_attribute("compression").startswith(("ccitt", "lzma", "zstd"))
        _check_claim(path, spec.width, spec.height, math.inf if dense else size)
        planes = _read_planes(source, path)
        alpha_index = spec.alpha_channel
    finally:
        source.close()
    if not 0 < alpha_index < len(planes):
        return Picture(origin=origin_of(path), pixels=planes)
    last = alpha_index == len(planes) - 1
    pixels = planes[:-1] if last else np.delete(planes, alpha_index, axis=0)
    return Picture(origin=origin_of(path), pixels=pixels, alpha=planes[alpha_index])


def _jpeg_sides(stream: IO[bytes], path: Path) -> tuple[int, int]:
    from PIL import Image, JpegImagePlugin

    Image.MAX_IMAGE_PIXELS = None  # the caller applies this program's own limit
    stream.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd metadata
            return JpegImagePlugin.JpegImageFile(stream).size
    except (OSError, SyntaxError, ValueError) as error:
        raise _damaged(path, str(error)) from None


def _check_claim(path: Path, width: int, height: int, size: float) -> None:
    limits.require_at_most(limits.PIXELS, width * height, "pixels", path.name)
    if width * height > _MOST_PIXELS_PER_BYTE * size:
        raise _damaged(path, f"{size_text(size)} cannot hold {width} × {height} pixels")


def _read_planes(source: Any, path: Path) -> Array:
    """(channels, height, width), read in bands so that only one copy is ever whole."""
    spec = source.spec()
    height, width, channels = spec.height, spec.width, spec.nchannels
    stored = str(spec.format)
    dtype = np.dtype(stored if stored in ("uint8", "uint16") else np.float32)
    require_memory(height * width * channels * dtype.itemsize, path.name)

    # EXIF orientations 5 to 8 swap the axes, and all but 1 and 5 mirror one or both.
    orientation = spec.get_int_attribute("Orientation", 1)
    swapped = orientation in (5, 6, 7, 8)
    planes = np.empty((channels, width, height) if swapped else (channels, height, width), dtype)
    as_stored = planes.swapaxes(1, 2) if swapped else planes
    down, across = (
        -1 if orientation in mirrored else 1 for mirrored in ((3, 4, 6, 7), (2, 3, 7, 8))
    )
    as_stored = as_stored[:, ::down, ::across]

    unit = spec.tile_height or spec.get_int_attribute("tiff:RowsPerStrip", 1)
    unit = max(1, min(unit, height))
    rows = max(1, _BAND_BYTES // (spec.scanline_bytes() * unit)) * unit
    bits = spec.get_int_attribute("oiio:BitsPerSample", 16)
    for top in range(0, height, rows):
        progress.report(top / height)
        span = (spec.y + top, spec.y + min(top + rows, height))
        if spec.tile_width:
            sides = (spec.x, spec.x + width, *span, spec.z, spec.z + 1)
            band = source.read_tiles(0, 0, *sides, 0, channels, spec.format)
        else:
            band = source.read_scanlines(0, 0, *span, spec.z, 0, channels, spec.format)
        complaint = source.geterror()
        # Some cameras pad a JPEG's sections, which does the picture no harm.
        if band is None or any("extraneous" not in line for line in complaint.splitlines()):
            raise _damaged(path, complaint)
        if stored == "uint16" and 8 < bits < 16:
            band >>= 16 - bits  # the library stretches a camera's 12 bits over 16
        with np.errstate(over="ignore", invalid="ignore"):
            as_stored[:, top : top + rows] = band.reshape(-1, width, channels).transpose(2, 0, 1)
    return planes


def _damaged(path: Path, cause: str) -> UserError:
    first = cause.strip().partition("\n")[0].replace(str(path), path.name).rstrip(".")
    return UserError(f"{path.name} is cut short or damaged ({first}). Copy or save it again.")


def write_picture(path: Path, pixels: Array, alpha: Array | None = None) -> None:
    """`pixels` is (channels, height, width). Values are written as given, never scaled."""
    import OpenImageIO as oiio

    suffix = path.suffix.lower()
    if suffix not in _DEPTHS:
        raise UserError(f"{path.name}: a picture's name must end in .png, .tif or .jpg.")
    if pixels.dtype.name not in _DEPTHS[suffix]:
        raise UserError(f"{path.name} cannot hold {pixels.dtype} values. Save as .tif or .npy.")
    colours, height, width = pixels.shape
    if colours not in (1, 3) and (alpha is not None or suffix not in (".tif", ".tiff")):
        raise UserError(f"{path.name} cannot hold {colours} channels. Save as .npy.")
    if suffix in (".jpg", ".jpeg") and (alpha is not None or max(height, width) > 65_500):
        what = "so long a side" if alpha is None else "transparency"
        raise UserError(f"{path.name} cannot hold {what}. Save as .png or .tif.")

    planes = [*pixels] if alpha is None else [*pixels, _at_depth(alpha, pixels.dtype)]
    if suffix in (".jpg", ".jpeg"):
        from PIL import Image  # on a full disk, OpenImageIO's JPEG writer ends the process

        picture = Image.fromarray(np.stack(planes, axis=-1) if colours == 3 else planes[0])
        picture.save(encoded := io.BytesIO(), "jpeg", quality=95)
        with replacing(path) as scratch:
            scratch.write_bytes(encoded.getbuffer())
        return
    spec = oiio.ImageSpec(width, height, len(planes), pixels.dtype.name.replace("float32", "float"))
    names = {1: ["Y"], 3: ["R", "G", "B"]}.get(colours, [f"channel{n}" for n in range(colours)])
    spec.channelnames = names if alpha is None else [*names, "A"]
    spec.alpha_channel = -1 if alpha is None else colours
    spec.attribute("oiio:UnassociatedAlpha", 1)
    if suffix == ".png":  # on a photograph, three times as fast as deflate's search, and as small
        spec.attribute("png:filter", _PAETH)
        spec.attribute("compression", "rle")
    with replacing(path) as scratch:
        output = oiio.ImageOutput.create(scratch.name)
        written = output.open(str(scratch), spec) and output.write_image(np.stack(planes, axis=-1))
        if not (output.close() and written and _is_whole(scratch)):
            raise OSError("it could not be written whole, so the disk may be full")


def _is_whole(path: Path) -> bool:
    """The library reports success for a PNG that a full disk has cut short."""
    try:
        read_picture(path)
    except UserError:
        return False
    return True


def _at_depth(alpha: Array, dtype: np.dtype[Any]) -> Array:
    """Opaque is the largest whole number of a depth, or 1.0."""
    if alpha.dtype == dtype:
        return alpha
    old, new = (np.iinfo(each).max if each.kind == "u" else 1 for each in (alpha.dtype, dtype))
    scaled = alpha.astype(np.float32) / old * new
    return scaled if dtype.kind == "f" else np.rint(scaled.clip(0, new)).astype(dtype)
