"""Which kernel is chosen for a shape, and whether a plan tells the truth about its launch."""

import numpy as np
import pytest

from app.core import host
from app.workloads.convolution import WORKLOAD
from app.workloads.convolution.implementations import PLANS, plan
from gpu import compiler, runtime
from gpu.convolution.job import GpuJob
from gpu.convolution.plan import Card

H100 = Card(132, 227 * 1024, 1.98e9, fast_tensor_cores=True)
TUNED = ("register-tiles", "implicit-product", "tensor-cores", "split-sums", "fft")
# In place of each sum, a kernel then writes who it is.
SIGNED = """
#include "shape.cuh"
__device__ float writer() {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  return block * 1024 + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
template <int COUNT>
__device__ auto& signed_column(float (&sums)[COUNT]) {
  for (float& sum : sums) sum = writer();
  return sums;
}
#define write_output(out, bias, s, n, f, pixel, sum) write_output(out, 0, s, n, f, pixel, writer())
#define write_column(out, bias, s, n, f, y, x, sums, ...) \\
  write_column(out, 0, s, n, f, y, x, signed_column(sums), __VA_ARGS__)
"""


def preset(name, **values):
    return WORKLOAD.problem(WORKLOAD.checked(WORKLOAD.preset(name).with_values(**values)))


@pytest.mark.parametrize(
    ("name", "values", "card", "wanted"),
    [
        ("small", {}, H100, "split-sums"),
        ("big", {}, H100, "fft"),
        ("layer", {}, H100, "tensor-cores"),
        ("layer", {}, Card(), "implicit-product"),
        ("4k", {"size": 1500, "kernel_size": 5}, H100, "register-tiles"),
        ("4k", {"size": 1500, "kernel_size": 25}, H100, "fft"),
    ],
)
def test_the_technique_follows_the_shape_and_the_card(name, values, card, wanted):
    shape = preset(name, **values).shape
    plans = {each: best for each in TUNED if (best := PLANS[each].best(shape, card))}
    assert min(plans, key=lambda each: plans[each].seconds()) == wanted


@pytest.mark.parametrize(
    ("name", "fastest", "for_one_run"),
    [
        ("edges", "matrix-product", "matrix-product"),
        ("small", "vector-sums", "matrix-product"),
        ("layer", "vector-sums", "matrix-product"),
        ("big", "cpu-fft", "opencv"),
    ],
)
@pytest.mark.parametrize("cores", [2, 16, 64])
def test_the_cpu_compiles_for_its_bar_but_not_for_one_short_run(
    monkeypatch, cores, name, fastest, for_one_run
):
    monkeypatch.setattr(host, "_thread_limit", cores)
    assert WORKLOAD.preferred(preset(name), "cpu").name == fastest
    assert WORKLOAD.choose(preset(name), gpu=False).name == for_one_run


def test_a_long_job_is_cut_into_short_launches():
    shape = preset("big", size=2000, kernel_size=101).shape
    assert PLANS["thread-per-output"].best(shape, Card()).rows_per_launch < shape.out[0] / 4


@pytest.mark.gpu
@pytest.mark.parametrize("name", list(PLANS))
def test_every_plan_of_a_kernel_gives_the_same_output(name, output_of):
    values = {"kernel": "box", "depth": "float32"} if name == "two-passes" else {"filters": 52}
    problem = preset("small", size=(21, 140), channels=2, kernel_size=3, padding=1, **values)
    if reason := WORKLOAD.implementation(name).refusal(problem):
        pytest.skip(reason)
    weights = np.concatenate(problem.factors, axis=None) if problem.factors else problem.weights
    for each in PLANS[name].candidates(problem.shape, Card.present()):
        job = GpuJob(each, problem.input, weights, problem.bias, np.float32)
        job.upload()
        job.compute(0, 21)
        np.testing.assert_allclose(job.download(), output_of(problem), 1e-5, err_msg=str(each))


@pytest.mark.gpu
@pytest.mark.parametrize("name", list(PLANS))
def test_the_overlay_names_the_block_and_thread_that_really_write(name):
    values = {"kernel": "box"} if name == "two-passes" else {"filters": 36, "groups": 2}
    problem = preset("small", size=(70, 75), channels=2, batch=2, kernel_size=3, **values)
    if reason := WORKLOAD.implementation(name).refusal(problem):
        pytest.skip(reason)
    chosen, (height, width) = plan(name, problem), problem.shape.out
    replacement = runtime.Replacement(chosen.file, SIGNED + compiler.read(chosen.file))
    with runtime.replacing(replacement), runtime.recording() as launches:
        job = WORKLOAD.implementation(name).prepare(problem)
        job.upload()
        job.compute(0, height)
    assert (launches[-1].grid, launches[-1].block) == (chosen.grid(height), chosen.block)
    output = job.download()
    for image, filter in np.ndindex(output.shape[:2]):
        blocks, threads = chosen.owners(image, filter, *np.indices((height, width)), height)
        np.testing.assert_array_equal(output[image, filter], blocks * 1024 + threads)
