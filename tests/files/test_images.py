"""Pictures in and out. Pillow writes the inputs, and is the judge of what they hold."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from app.core.errors import UserError
from app.files import images
from app.files.images import read_picture, write_picture

RGB = np.random.default_rng(0).integers(0, 256, (40, 27, 3), np.uint8)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_a_picture_is_turned_upright(tmp_path, monkeypatch, orientation, suffix):
    monkeypatch.setattr(images, "_BAND_BYTES", 500)
    path, exif = tmp_path / f"p{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(path, exif=exif)
    with Image.open(path) as stored:
        upright = np.asarray(ImageOps.exif_transpose(stored), int)
    assert np.abs(read_picture(path).pixels.transpose(1, 2, 0) - upright).max() <= 2


@pytest.mark.parametrize(
    ("mode", "suffix"), [("P", ".png"), ("P", ".tif"), ("CMYK", ".tif"), ("CMYK", ".jpg")]
)
def test_palettes_and_inks_become_colours(tmp_path, mode, suffix):
    Image.fromarray(RGB).convert(mode).save(path := tmp_path / f"p{suffix}")
    picture = read_picture(path)
    with Image.open(path) as stored:
        colours = np.asarray(stored.convert("RGB"), int)
    assert np.abs(picture.pixels.transpose(1, 2, 0) - colours).max() <= 2
    assert picture.alpha is None


def test_signed_values_are_not_rescaled(tmp_path):
    Image.fromarray(np.array([[-70_000, 5]], np.int32)).save(tmp_path / "p.tif")
    assert read_picture(tmp_path / "p.tif").pixels.tolist() == [[[-70_000, 5]]]


def test_twelve_bits_keep_their_own_values(tmp_path):
    tags = {256: 2, 257: 1, 258: 12, 259: 1, 262: 1, 273: 8, 277: 1, 278: 1, 279: 3}
    directory = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    content = b"II*\0\x0c\0\0\0" + bytes.fromhex("abc12300") + b"\x09\0" + directory + bytes(4)
    (tmp_path / "p.tif").write_bytes(content)
    assert read_picture(tmp_path / "p.tif").pixels.tolist() == [[[0xABC, 0x123]]]


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("suffix", "dtype"), [(".png", "u1"), (".PNG", "u2"), (".tif", "u2"), (".tiff", "f4")]
)
def test_a_written_picture_reads_back_unchanged(tmp_path, suffix, dtype, channels, transparent):
    planes = np.random.default_rng(1).integers(-300, 60_000, (channels + 1, 5, 7)).astype(dtype)
    alpha = planes[-1] if transparent else None
    write_picture(path := tmp_path / f"p{suffix}", planes[:-1], alpha)
    picture = read_picture(path)
    assert picture.pixels.dtype == dtype
    assert np.array_equal(picture.pixels, planes[:-1])
    assert np.array_equal(picture.alpha, alpha)


def test_opaque_stays_opaque_at_another_depth(tmp_path):
    write_picture(tmp_path / "p.tif", np.ones((1, 1, 2), "f4"), np.array([[0, 255]], "u1"))
    assert read_picture(tmp_path / "p.tif").alpha.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("name", "shape", "dtype"), [("p.png", 3, "f4"), ("p.jpg", 3, "u2"), ("p.png", 4, "u1")]
)
def test_a_format_that_would_change_the_values_is_refused(tmp_path, name, shape, dtype):
    with pytest.raises(UserError, match=f"{name} cannot hold"):
        write_picture(tmp_path / name, np.zeros((shape, 2, 2), dtype))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_a_picture_cut_short_gets_one_message(tmp_path, capfd, suffix, share):
    Image.fromarray(RGB).save(path := tmp_path / f"p{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match=f"p{suffix} is cut short"):
        read_picture(path)
    assert capfd.readouterr().err == ""


def test_harmless_padding_in_a_jpeg_is_accepted(tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "p.jpg")
    before = read_picture(path).pixels
    path.write_bytes(path.read_bytes().replace(b"\xff\xdb", b"\0\0\1\xff\xdb", 1))
    assert np.array_equal(read_picture(path).pixels, before)
