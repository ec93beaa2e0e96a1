import numpy as np
import pytest

from app.core.data import Numbers, Origin
from app.core.setup import Setup
from app.workloads.convolution import WORKLOAD
from gpu import runtime


@pytest.fixture(scope="session")
def problem_of():
    """A problem from arrays, as if they were files, and settings."""

    def make(input=None, weights=None, bias=None, **values):
        arrays = {"input": input, "weights": weights, "bias": bias}
        inputs = {
            slot: Numbers(origin=Origin(name=f"{slot}.npy"), values=np.asarray(array))
            for slot, array in arrays.items()
            if array is not None
        }
        setup = Setup(workload=WORKLOAD.name, values=values, inputs=inputs)
        return WORKLOAD.problem(WORKLOAD.checked(setup))

    return make


@pytest.fixture(scope="session")
def output_of():
    def compute(problem, implementation=None):
        implementation = implementation or WORKLOAD.choose(problem, gpu=False)
        return WORKLOAD.run(problem, implementation).output()

    return compute


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(each, id=each.name, marks=[pytest.mark.gpu] * (each.device == "gpu"))
        for each in WORKLOAD.implementations
    ],
)
def implementation(request):
    source = request.param.source
    if source.endswith(".cu") and (reason := runtime.refusal(source.removeprefix("gpu/"))):
        pytest.skip(reason)
    return request.param
