"""What the tests of several workloads do with an implementation."""

import pytest


def prepared(implementation, problem):
    """A job that is ready to compute. The test is skipped if the implementation refuses."""
    if reason := implementation.refusal(problem):
        pytest.skip(reason)
    job = implementation.prepare(problem)
    job.upload()
    job.reset()
    return job
