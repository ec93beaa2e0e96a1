import numpy as np
import pytest

from app.core.setup import Setup
from app.files.tables import read_table
from app.workloads.mlp import WORKLOAD


@pytest.fixture
def example():
    """`example("wide", batch=8)` gives a preset's setup, with some settings changed."""
    return lambda preset="classic", **values: WORKLOAD.checked(
        WORKLOAD.preset(preset).with_values(**values)
    )


@pytest.fixture
def on_table():
    """The default setup for a table, given as a path or as text."""

    def setup(source, **values):
        inputs = {"table": read_table(source)}
        return WORKLOAD.checked(Setup(workload="mlp", values=values, inputs=inputs))

    return setup


@pytest.fixture
def finished():
    def run(setup, using="compiled"):
        driver, _ = WORKLOAD.start(setup, using)
        driver.finish()
        return driver.run

    return run


@pytest.fixture
def write_csv(tmp_path):
    def write(**columns):
        path = tmp_path / "made.csv"
        rows = np.array([list(map(str, column)) for column in columns.values()]).T
        path.write_text("\n".join(",".join(row) for row in [columns, *rows]), encoding="utf-8")
        return path

    return write
