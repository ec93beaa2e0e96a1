import numpy as np

from app.core.data import Column, Origin, Table
from app.core.run import Driver
from app.core.setup import Setup
from app.workloads.ransac import WORKLOAD


def table_setup(x, y, **values):
    columns = tuple(
        Column(name=name, kind="number", values=np.asarray(cells, float))
        for name, cells in (("x", x), ("y", y))
    )
    table = Table(origin=Origin(name="points.csv"), columns=columns)
    return WORKLOAD.checked(Setup(workload="ransac", values=values, inputs={"table": table}))


def preset_setup(name=None, **values):
    return WORKLOAD.checked(WORKLOAD.preset(name).with_values(**values))


def finished(setup, using="numpy"):
    problem = WORKLOAD.make_problem(setup)
    run = WORKLOAD.run(problem, WORKLOAD.implementation(using))
    Driver(run, setup.actions).finish()
    return run


def fitted(x, y, **values):
    return finished(table_setup(x, y, **values)).result.fit
