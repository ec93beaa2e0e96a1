"""Judging a copy: every element that is looked at must have arrived exactly."""

from typing import cast

import numpy as np

from app.core.check import Check, Oracle, compare
from app.core.implementation import Job
from app.workloads.tensor.copies import FIRST, STEP, CopyJob

SAMPLES = 2**15  # at each end of a large copy, and at random


def copy_oracle(count: int) -> Oracle:
    if count <= 3 * SAMPLES:
        places = np.arange(count, dtype=np.int64)
    else:
        inner = np.sort(np.random.default_rng(0).integers(SAMPLES, count - SAMPLES, SAMPLES))
        places = np.r_[:SAMPLES, inner, count - SAMPLES : count]
    expected = FIRST + STEP * places

    def judge(job: Job, steps: int) -> Check:
        job.compute(0, steps)
        return compare("target", cast(CopyJob, job).arrived()[places], expected, places=places)

    return judge
