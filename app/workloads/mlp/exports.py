"""Saving a trained network, and the table with its predictions."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from app.core.packing import Array
from app.core.run import Export
from app.files.atomic import replacing
from app.files.tables import EXPORT_SUFFIXES
from app.workloads.mlp import encoding, network
from app.workloads.mlp.problem import Problem, Rows

WEIGHTS_SUFFIX = ".npz"
PARTS = np.array(["test", "validation", "training", "not used"], object)


def offered(problem: Problem, weights: Callable[[], Array]) -> tuple[Export, ...]:
    return (
        Export(
            "Table with predictions",
            EXPORT_SUFFIXES,
            lambda path: write_predictions(path, problem, weights()),
        ),
        Export("Weights", (WEIGHTS_SUFFIX,), lambda path: write_weights(path, problem, weights())),
    )


def write_weights(path: Path, problem: Problem, weights: Array) -> None:
    w1, w2, b2 = problem.task.layers(weights)
    inputs, target = problem.inputs, problem.target
    with replacing(path) as scratch, scratch.open("wb") as stream:
        np.savez(
            stream,
            w1=w1[: len(inputs)],
            b1=w1[-1] if problem.task.biases else np.zeros_like(w2),
            w2=w2,
            b2=b2[0],
            activation=problem.task.activation,
            inputs=[each.name for each in inputs],
            x_mean=[each.scaling.mean for each in inputs],
            x_scale=[each.scaling.scale for each in inputs],
            target=target.name,
            y_mean=target.scaling.mean,
            y_scale=target.scaling.scale,
        )


def write_predictions(path: Path, problem: Problem, weights: Array) -> None:
    """A row that lacks only its target gets a prediction too."""
    from app.files.table_export import write_table

    task, choice = problem.task, problem.choice
    splits = problem.test, problem.validation, problem.training
    parts = np.repeat([0, 1, 2], [len(split) for split in splits])
    if choice:
        true, rows = choice.target.values, encoding.complete_rows(choice.features)
        x, given = encoding.encode(problem.inputs, rows, task.biases), {}
        parts, used = np.full(len(true), 3), parts
        parts[choice.rows] = used
    else:
        x, true = np.concatenate([s.x for s in splits]), np.concatenate([s.y for s in splits])
        rows = np.arange(len(x))
        given = {each.name: x[:, index] for index, each in enumerate(problem.inputs)} | {"y": true}
    predicted = np.full(len(true), np.nan)
    predicted[rows] = problem.target.scaling.undone(network.predict(task, weights, Rows(x, rows)))
    added = {"prediction": predicted, "residual": true - predicted, "part": PARTS[parts]}
    write_table(path, choice.table if choice else None, given | added)
