"""The benchmark against the peers must give both sides the same job."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from benchmarks.peers.ours import prepared, setup_of
from benchmarks.peers.rows import all_rows
from benchmarks.peers.work import Layer, Training

ROWS = all_rows(0)


@pytest.mark.parametrize(
    "row", [row for row in ROWS if row.preset and row.device == "gpu"], ids=lambda row: row.name
)
def test_our_settings_describe_the_peers_work(row):
    values, work = dict(setup_of(row).values), asdict(row.work)
    if isinstance(row.work, Training):
        values["adam"] = values["optimiser"] == "adam"
        assert values["biases"] == values["adam"]
    if isinstance(row.work, Layer):
        values["height"], values["width"] = np.broadcast_to(values["size"], 2)
        values["kernel"], values["bias"] = values["kernel_size"], values["random_bias"] == "element"
        values["groups"], values["padding"] = values["groups"] or 1, values["padding"] or 0
    assert {name: values[name] for name in work} == work


def test_a_random_shape_reaches_our_side_whole():
    from app.workloads.convolution import WORKLOAD

    layer = Layer(4, 6, 11, 14, 3, groups=2, batch=2, stride=2, padding=1)
    row = replace(next(row for row in ROWS if not row.preset), work=layer, device="cpu")
    problem = WORKLOAD.problem(setup_of(row))
    assert problem.shape.output_shape == layer.output == (2, 6, 6, 7)
    assert [each.correct for each in prepared(row)()] == [True]
