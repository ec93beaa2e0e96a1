"""Every implementation against ONNX's cases, SciPy, OpenCV and the oracle."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal

from app.workloads.convolution import WORKLOAD
from app.workloads.convolution.named_kernels import named_kernel
from app.workloads.convolution.problem import set_weight


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def judged(problem, implementation, steps=None):
    job = implementation.prepare(problem)
    job.upload()
    return WORKLOAD.oracle(problem)(job, steps or WORKLOAD.steps(problem))


def test_the_onnx_cases_pass(implementation, problem_of, output_of, public_data):
    accepted = 0
    for path in sorted((public_data / "conv").glob("*.npz")):
        case = np.load(path)
        problem = problem_of(
            case["x"],
            case["w"],
            case.get("b"),
            stride=case["strides"].tolist(),
            padding=case["pads"].tolist(),
            dilation=case["dilations"].tolist(),
            groups=int(case["group"]),
        )
        if not implementation.refusal(problem):
            output = output_of(problem, implementation)
            np.testing.assert_allclose(output, case["y"], 1e-6, 1e-5, err_msg=path.name)
            accepted += 1
    assert accepted >= {"fft": 7, "cpu-fft": 7, "vector-sums": 7, "two-passes": 4}.get(
        implementation.name, 11
    )


@st.composite
def layers(draw, separable, strided):
    def pair(low, high):
        return draw(st.tuples(st.integers(low, high), st.integers(low, high)))

    kernel, dilation, groups = pair(1 + separable, 9), pair(1, 2), draw(st.integers(1, 3))
    size = [k * d + draw(st.integers(0, 40)) for k, d in zip(kernel, dilation, strict=True)]
    channels = 1 if separable else draw(st.integers(1, 5))
    filters = groups * draw(st.sampled_from([1, 2, 3, 4, 17]))
    weights = noise(filters, channels, *kernel)
    input = noise(draw(st.integers(1, 2)), groups * channels, *size, seed=1)
    return {
        "input": (abs(input) * 50).astype(draw(st.sampled_from(["f4", "f4", "u1", "u2"]))),
        "weights": weights[..., :1] * weights[..., :1, :] if separable else weights,
        "stride": pair(1, 3 if strided else 1),
        "dilation": dilation,
        "padding": pair(0, 4) + pair(0, 4),
        "border": draw(st.sampled_from(["zero", "reflect", "repeat"])),
        "random_bias": draw(st.sampled_from(["none", "channel", "element"])),
    }


@settings(max_examples=25)
@given(data=st.data())
def test_any_layer_agrees_with_the_oracle(implementation, problem_of, data):
    separable = implementation.name == "two-passes" or data.draw(st.booleans())
    problem = problem_of(
        **data.draw(
            layers(separable, strided=implementation.name not in ("fft", "cpu-fft", "vector-sums"))
        )
    )
    check = judged(problem, implementation)
    assert check.correct, check.detail


@pytest.mark.parametrize(
    ("border", "mode"), [("zero", "constant"), ("reflect", "mirror"), ("repeat", "nearest")]
)
def test_borders_are_scipys_and_rows_can_come_in_parts(implementation, problem_of, border, mode):
    picture, kernel = noise(37, 44), np.outer(noise(5), noise(7, seed=2))
    job = implementation.prepare(problem_of(picture, kernel, padding="same", border=border))
    job.upload()
    job.compute(0, 11)
    job.compute(11, 26)
    wanted = ndimage.correlate(picture.astype(float), kernel, mode=mode)
    np.testing.assert_allclose(job.download()[0, 0], wanted, atol=2e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -3e30, -3.4e38])
@pytest.mark.parametrize(("channels", "dilation"), [(1, 1), (1, 2), (2, 1)])
def test_one_bad_pixel_spoils_only_the_outputs_that_it_reaches(
    implementation, problem_of, output_of, bad, channels, dilation
):
    clean = abs(noise(channels, 70, 90))
    clean[:, :, :45] = 0
    weights = np.broadcast_to(named_kernel("gaussian", 15, 15), (1, channels, 15, 15))
    spoiled = clean.copy()
    spoiled[0, 33, 40] = bad
    problem = problem_of(spoiled, weights, dilation=dilation)
    if implementation.refusal(problem):
        assert implementation.name == "two-passes"
        return
    output = output_of(problem, implementation)[0, 0]
    reached = np.zeros(output.shape, bool)
    reached[33 - 14 * dilation : 34 : dilation, 40 - 14 * dilation : 41 : dilation] = True
    wanted = output_of(problem_of(clean, weights, dilation=dilation))[0, 0]
    np.testing.assert_allclose(output[~reached], wanted[~reached], atol=1e-5)
    assert not np.any(abs(output[reached]) < 1e20)
    assert judged(problem, implementation).correct


@pytest.mark.parametrize(("dtype", "scale", "no_data"), [("f4", 0.01, -9999), ("u2", 9, 65535)])
def test_a_region_of_no_data_does_not_blur_the_digits_beside_it(
    implementation, problem_of, output_of, dtype, scale, no_data
):
    picture = (abs(noise(60, 100)) * scale).astype(dtype)
    picture[:, :50] = no_data
    kernel = named_kernel("gaussian", 15, 15)
    output = output_of(problem_of(picture, kernel), implementation)[0, 0, :, 50:]
    wanted = signal.correlate2d(picture[:, 50:].astype(float), kernel, "valid")
    np.testing.assert_allclose(output, wanted, rtol=1e-5)


@pytest.mark.parametrize("name", ["opencv", "matrix-product", "vector-sums", "cpu-fft"])
@pytest.mark.parametrize("sizes", [(1, 6, 300, 500), (40, 6, 50, 45)])
def test_a_job_that_is_shared_among_threads_is_right(problem_of, name, sizes):
    problem = problem_of(noise(*sizes), noise(4, 3, 5, 5), padding=2, random_bias="element")
    check = judged(problem, WORKLOAD.implementation(name))
    assert check.correct, check.detail


@pytest.mark.parametrize("width", [20, 150])
def test_an_unpadded_input_is_right_when_its_rows_come_in_parts(implementation, problem_of, width):
    picture, kernel = noise(9, width), np.outer(noise(3), noise(4, seed=2))
    job = implementation.prepare(problem_of(picture, kernel))
    job.upload()
    for first, count in ((0, 2), (2, 4), (6, 1)):
        job.compute(first, count)
    wanted = signal.correlate2d(picture, kernel, "valid")
    np.testing.assert_allclose(job.download()[0, 0], wanted, atol=1e-5)


def test_an_8_bit_blur_stays_8_bit(implementation, problem_of, output_of):
    problem = problem_of(size=(40, 52), channels=3, kernel="gaussian", kernel_size=11)
    output = output_of(problem, implementation)
    assert problem.input.dtype == output.dtype == np.uint8
    wanted = [cv2.GaussianBlur(plane.astype(float), (11, 11), 0) for plane in problem.input[0]]
    assert abs(output[0] - wanted).max() < 0.501
    assert WORKLOAD.cost(problem).transfer_bytes == 2 * 3 * 40 * 52 + 4 * 3 * 121


def test_an_edit_that_can_leave_8_bits_gives_floats(problem_of, output_of):
    problem = problem_of(size=8, kernel="identity").edited(set_weight(0, 0, 1, 1, -2.0))
    np.testing.assert_array_equal(output_of(problem), -2.0 * problem.input)


def test_the_flip_makes_a_true_convolution(problem_of, output_of):
    picture, kernel = noise(9, 11), noise(3, 4)
    output = output_of(problem_of(picture, kernel, flip=True))
    np.testing.assert_allclose(output[0, 0], signal.convolve2d(picture, kernel, "valid"), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("identity", [[0, 0, 0], [0, 1, 0], [0, 0, 0]]),
        ("box", np.ones((3, 3)) / 9),
        ("gaussian", np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]]) / 16),
        ("sharpen", [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]),
        ("sobel-x", [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]),
        ("sobel-y", [[-1, -2, -1], [0, 0, 0], [1, 2, 1]]),
        ("laplacian", [[0, 1, 0], [1, -4, 1], [0, 1, 0]]),
        ("emboss", [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]),
    ],
)
def test_named_kernels_are_the_usual_ones_and_keep_their_gain_as_they_grow(name, rows):
    np.testing.assert_allclose(named_kernel(name, 3, 3), rows)
    for size in ((4, 4), (5, 9), (51, 51)):
        assert named_kernel(name, *size).sum() == pytest.approx(np.sum(rows), abs=1e-9)


class Faulty:
    def __init__(self, output):
        self.reset = lambda: None
        self.compute = lambda first, count: None
        self.download = lambda: output


@pytest.mark.parametrize("size", [9, 400])
def test_the_oracle_catches_a_wrong_corner_a_nan_and_low_precision(problem_of, output_of, size):
    problem = problem_of(noise(2, size, size + 1), noise(3, 2, 3, 3))
    right, judge = output_of(problem), WORKLOAD.oracle(problem)
    corner, hole = right.copy(), right.copy()
    corner[0, 2, -1, -1] += 0.01
    hole[0, 1, 3, 4] = np.nan
    assert judge(Faulty(right), size).correct
    assert f"output[0, 2, {size - 3}, {size - 2}]" in judge(Faulty(corner), size).detail
    assert "output[0, 1, 3, 4] is nan" in judge(Faulty(hole), size).detail
    assert not judge(Faulty(right.astype(np.float16)), size).correct


@pytest.mark.parametrize("first", [0, 200])
def test_whole_planes_agree_with_scipy_to_their_last_row_and_column(problem_of, first):
    picture, weights = noise(2, 530, 541), noise(4, 1, 3, 6)
    picture[1, 300, 300] = np.nan
    problem = problem_of(picture, weights, groups=2)
    job = WORKLOAD.implementation("opencv").prepare(problem)
    if first:
        job.compute(0, first)
    job.compute(first, WORKLOAD.steps(problem) - first)
    wanted = [signal.correlate2d(picture[n // 2], weights[n, 0], "valid") for n in range(4)]
    np.testing.assert_allclose(job.download()[0], wanted, atol=2e-5)
