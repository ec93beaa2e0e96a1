"""Whatever the numbers, a fit ends in an answer that holds together, or in a message."""

import math

import numpy as np
import pytest

from app.core.errors import UserError
from app.core.run import Viewport
from app.workloads.ransac.snapshot import ReadOff
from tests.ransac.helpers import finished, table_setup


def odd_column(random, size, like):
    values = [
        random.normal(size=size),
        np.arange(size, dtype=float),
        random.integers(0, 3, size).astype(float),
        random.lognormal(0, 6, size),
        np.zeros(size),
        like,
        like**2 + random.normal(0, 0.01, size),
    ][random.integers(7)]
    values = values * random.choice([1, 1, 1, -1e-9, 1e12, 1e-200, 1e70])
    values = values + random.choice([0, 0, 0, 2000, 1.7e9])
    for _ in range(random.integers(3)):
        values[random.integers(size)] = random.choice([0, -9999, 3e38, math.nan, math.inf, 1e-300])
    return values


def check_an_odd_table(seed):
    random = np.random.default_rng(seed)
    size = random.choice([1, 2, 3, 4, 6, 11, 30, 90])
    with np.errstate(all="ignore"):
        x = odd_column(random, size, np.linspace(-1, 1, size))
        y = odd_column(random, size, x)
    values = {
        "degree": random.choice([None, 0, 1, 2, 3, 10]),
        "tolerance": random.choice([None, None, None, math.inf, 1e-300, 0.5]),
        "weights": random.choice([None, None, "1/x", "1/x2"]),
        "refit": bool(random.integers(5)),
        "trials": int(random.choice([1, 300])),
    }
    try:
        run = finished(table_setup(x, y, **values))
    except UserError:
        return
    for step in (0, 1, run.step):
        run.snapshot(step, Viewport())
        assert run.inspect(ReadOff("x", "1")).text
        assert run.inspect(ReadOff("y", "1")).text
    if not run.result.failure:
        result = run.result.summary()
        assert np.isfinite(result["scaled_coefficients"]).all()
        assert result["inliers"] + len(result["outlier_rows"]) + len(result["skipped_rows"]) == size


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_odd_tables_give_an_answer_or_a_message():
    for seed in range(150):
        check_an_odd_table(seed)
