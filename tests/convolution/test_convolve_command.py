"""`kernelscope convolve`, on files."""

import hashlib

import cv2
import numpy as np
import pytest

from app.files.images import read_picture, write_picture


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def commas(values):
    return ",".join(map(str, values))


def test_the_onnx_cases_pass(kernelscope, public_data):
    paths = sorted((public_data / "conv").glob("*.npz"))
    assert len(paths) == 11
    for path in paths:
        case = np.load(path)
        for name in {"x", "w", "b"} & set(case):
            np.save(name, case[name])
        outcome = kernelscope(
            "convolve", "x.npy", "--kernel", "w.npy", *["--bias", "b.npy"] * ("b" in case),
            "--stride", commas(case["strides"]), "--padding", commas(case["pads"]),
            "--dilation", commas(case["dilations"]), "--groups", case["group"], "-o", "y.npy",
        )  # fmt: skip
        assert (outcome.code, outcome.err) == (0, "")
        np.testing.assert_allclose(np.load("y.npy"), case["y"], atol=1e-5, strict=True)


def test_identity_gives_back_every_public_image(kernelscope, public_data, expected):
    for image in expected["images"]:
        outcome = kernelscope(
            "convolve", public_data / image["file"], "--kernel", "identity", "-o", "y.npy"
        )
        assert outcome.code == 0, outcome.err
        values = np.load("y.npy")[0].transpose(1, 2, 0).astype("<f8", order="C")
        values /= 255 if "1-bit" in image["description"] else 1
        assert list(values.shape) == image["shape_hwc"], image["file"]
        np.testing.assert_allclose(values.mean((0, 1)), image["channel_means"], atol=1)
        if image["pixels_sha256"]:
            assert hashlib.sha256(values).hexdigest() == image["pixels_sha256"], image["file"]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_blur_keeps_depth_size_and_alpha_and_has_no_dark_rim(kernelscope, tmp_path, dtype):
    level, alpha = np.iinfo(dtype).max - 7, np.arange(120, dtype=dtype).reshape(10, 12)
    write_picture(tmp_path / "flat.png", np.full((3, 10, 12), level, dtype), alpha)
    outcome = kernelscope(
        "convolve", "flat.png", "--kernel", "box", "--kernel-size", 5, "-o", "y.png"
    )
    assert (outcome.code, outcome.err) == (0, "")
    written = cv2.imread("y.png", cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(written[..., :3], np.full((10, 12, 3), level, dtype), strict=True)
    np.testing.assert_array_equal(written[..., 3], alpha)


def test_alpha_follows_a_stride(kernelscope, tmp_path):
    alpha = np.arange(81, dtype=np.uint8).reshape(9, 9)
    write_picture(tmp_path / "x.png", alpha[None], alpha)
    kernelscope("convolve", "x.png", "--kernel", "identity", "--stride", 2, "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy")[0], [alpha[::2, ::2]] * 2)


@pytest.fixture
def stripe(tmp_path):
    pixels = np.full((1, 6, 9), 20, np.uint8)
    pixels[..., 3:6] = 220
    write_picture(tmp_path / "stripe.png", pixels)
    return "stripe.png"


def test_an_edge_filters_negative_values_survive(kernelscope, stripe, tmp_path):
    outcome = kernelscope("convolve", stripe, "--kernel", "sobel-x", "-o", "y.png")
    assert "zero is mid-grey (128), black is -800 and white is 800" in outcome.err
    row = cv2.imread("y.png", cv2.IMREAD_UNCHANGED)[0]
    assert row.tolist() == [128, 128, 255, 255, 128, 1, 1, 128, 128]
    kernelscope("convolve", stripe, "--kernel", "sobel-x", "-o", "y.tif")
    row = read_picture(tmp_path / "y.tif").pixels[0, 0]
    assert row.tolist() == [0, 0, 800, 800, 0, -800, -800, 0, 0]


def test_a_sharpened_picture_keeps_its_tones_and_says_what_was_clipped(kernelscope, stripe):
    outcome = kernelscope("convolve", stripe, "--kernel", "sharpen", "-o", "y.png")
    assert "from -180 to 420" in outcome.err
    assert "clipped: 24 of 54" in outcome.err
    row = cv2.imread("y.png", cv2.IMREAD_UNCHANGED)[0]
    assert row.tolist() == [20, 20, 0, 255, 220, 255, 0, 20, 20]


def test_an_array_keeps_the_fractions_of_an_8_bit_blur(kernelscope, stripe):
    result = kernelscope("convolve", stripe, "--kernel", "box", "-o", "y.npy", "--json").json
    assert (result["shape"], result["border"]) == ([1, 1, 6, 9], "reflect")
    assert np.load("y.npy")[0, 0, 0, 2] == pytest.approx(260 / 3)


def test_a_copied_command_runs_as_it_is_and_saves_nothing(kernelscope, stripe, tmp_path):
    np.save("w.npy", np.ones((2, 2)))
    assert kernelscope("convolve", stripe, "--weights", "w.npy", "--json").json["shape"][2:] == [
        5,
        8,
    ]
    assert "Nothing is saved" in kernelscope("convolve", stripe).err
    assert {path.name for path in tmp_path.iterdir()} == {stripe, "w.npy"}


def test_weights_from_a_file_pad_with_zeros(kernelscope, stripe):
    np.save("w.npy", np.ones((3, 3)))
    kernelscope("convolve", stripe, "--kernel", "w.npy", "--padding", "same", "-o", "y.npy")
    assert np.load("y.npy")[0, 0, :2, 0].tolist() == [80, 120]


def test_an_array_with_its_channels_last_is_read_so_and_says_it(kernelscope):
    np.save("x.npy", values := np.arange(8 * 9 * 3.0).reshape(8, 9, 3))
    outcome = kernelscope("convolve", "x.npy", "--kernel", "identity", "-o", "y.npy")
    assert "(height, width, channels)" in outcome.err
    np.testing.assert_array_equal(np.load("y.npy")[0], values.transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--kernel blurry", 'no kernel "blurry"'),
        ("--kernel absent.npy", "absent.npy"),
        ("--kernel two.npy", "it reads 2 channels, and the input has 1"),
        ("--kernel three.npy", "three.npy has shape (2, 3, 3)"),
        ("--kernel nan.npy", "NaN"),
        ("--kernel box --bias two.npy", "The bias must be (1,)"),
        ("--kernel box --kernel-size 7 --padding 0", "spans 7×7, and the input is only 6×9"),
        ("--kernel sobel-x --kernel-size 1", "finds no edge"),
        ("--kernel box --stride 0", "stride cannot be 0"),
        ("--kernel box --stride 1,2,3", "one whole number, or 2"),
        ("--kernel box --padding valid", 'or "same"'),
        ("--kernel box --padding -1", "padding cannot be -1"),
        ("--kernel random --groups 2", "must divide both"),
        ("--kernel random --filters 8192 --padding 4096", "the limit is"),
        ("--kernel random --filters 2 -o y.png", "cannot hold 2 channels"),
        ("--kernel box -o y.bmp", "must end in"),
        ("--kernel box -o stripe.png", "is an input"),
        ("--kernel box --using magic", 'no implementation "magic"'),
    ],
)
def test_bad_input_gets_one_message_that_names_the_cause(kernelscope, stripe, arguments, words):
    np.save("two.npy", np.ones((1, 2, 3, 3)))
    np.save("three.npy", np.ones((2, 3, 3)))
    np.save("nan.npy", np.full((3, 3), np.nan))
    outcome = kernelscope("convolve", stripe, "-o", "y.npy", *arguments.split())
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert words in outcome.err


@pytest.mark.gpu
def test_a_photograph_is_filtered_on_the_gpu(kernelscope, public_data):
    photo = public_data / "images" / "Landscape_6.jpg"
    flags = "--kernel", "sobel-y", "--using", "register-tiles", "-o", "y.npy", "--json"
    assert kernelscope("convolve", photo, *flags).json["shape"] == [1, 3, 450, 600]
    wanted = [cv2.Sobel(plane, cv2.CV_32F, 0, 1) for plane in read_picture(photo).pixels]
    np.testing.assert_array_equal(np.load("y.npy")[0], wanted)
