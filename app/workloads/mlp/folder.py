"""Reference gradients of the classic network, for the numbers in a folder of text files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.core.shading import Region, Shade, shade
from app.core.wording import counted
from app.workloads.mlp import network
from app.workloads.mlp.encoding import Input
from app.workloads.mlp.problem import Problem, Rows
from app.workloads.mlp.settings import Training
from gpu.mlp.task import Task

FILES = "w1.txt", "w2.txt", "x.txt", "y0.txt", "ind.txt"


@dataclass(frozen=True)
class Query:
    path: Path


@dataclass(frozen=True)
class Given:
    """A folder's numbers, in float64."""

    w1: Array
    w2: Array
    batch: Rows

    @property
    def weights(self) -> Array:
        return np.concatenate([self.w1.ravel(), self.w2, [0]])

    def problem(self) -> Problem:
        """One step on this batch, for any implementation."""
        count = len(self.batch)
        with np.errstate(over="ignore"):
            x, y, start = (a.astype(np.float32) for a in (self.batch.x, self.batch.y, self.weights))
        order, schedule = np.tile(np.arange(count, dtype=np.int32), 2), np.ones(1, np.float32)
        task = Task(x, y, order, start[None], schedule, len(self.w2), count, 1, 0, "sigmoid", False)
        return Problem(task, Training(), self.batch, self.batch[:0], 1, (), Input("y"))


@dataclass(frozen=True)
class Gradients:
    prediction: Array
    true: Array
    loss: float
    grad_w1: Array
    grad_w2: Array

    def shades_of(self, region: Region | None) -> tuple[Shade, Shade]:
        return shade(self.grad_w1, region=region), shade(self.grad_w2[None])

    def record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("prediction", "loss", "grad_w1", "grad_w2")}

    def text(self) -> str:
        """Every number, laid out as the input files are."""
        blocks = []
        for name, values in self.record().items():
            lines = (" ".join(f"{v:.9g}" for v in row) for row in np.atleast_2d(values).tolist())
            blocks.append("\n".join([f"# {name}", *lines]))
        return "\n".join(blocks)


def read(folder: Path) -> Given:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give one that holds {', '.join(FILES)}.")
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise UserError(f"{folder} has no {' or '.join(missing)}. It needs {', '.join(FILES)}.")
    w1, w2, x, y, picked = (_numbers(folder / name) for name in FILES)
    if len(w1) % len(w2):
        raise UserError(
            f"w1.txt has {counted(len(w1), 'number')}, which is no multiple of the {len(w2):,} "
            "hidden units in w2.txt. It needs a row of one weight per unit for each input."
        )
    inputs = len(w1) // len(w2)
    if len(x) % inputs:
        raise UserError(
            f"x.txt has {counted(len(x), 'number')}, which is no multiple of the {inputs:,} inputs "
            "that follow from w1.txt and w2.txt. Check the counts of all three."
        )
    rows = len(x) // inputs
    if len(y) != rows:
        raise UserError(
            f"y0.txt has {counted(len(y), 'number')}, and x.txt has {counted(rows, 'row')} of the "
            f"{inputs:,} inputs that follow from w1.txt and w2.txt. It needs one for each row."
        )
    if len(bad := np.flatnonzero((picked < 0) | (picked >= rows) | (picked != picked.round()))):
        raise UserError(
            f"ind.txt: entry {bad[0] + 1:,} is {picked[bad[0]]:.15g}, which is out of range. An "
            f"index is a whole number from 0 to {rows - 1}, as x.txt has {counted(rows, 'row')}."
        )
    require_memory(40 * len(picked) * (inputs + len(w2)), "The batch in ind.txt")
    return Given(w1.reshape(inputs, -1), w2, Rows(x.reshape(rows, inputs), y)[picked.astype(int)])


def _numbers(path: Path) -> Array:
    from charset_normalizer.utils import identify_sig_or_bom

    require_memory(16 * path.stat().st_size, path.name)
    content = path.read_bytes()
    encoding = identify_sig_or_bom(content[:4])[0] or "utf-8"
    words = content.decode(encoding, "replace").lstrip("\ufeff").split()
    if not words:
        raise UserError(f"{path.name} is empty. It needs numbers, with spaces between them.")
    values = np.fromiter(map(_number, words), np.float64, len(words))
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise UserError(
            f'{path.name}: entry {bad[0] + 1:,} is "{words[bad[0]][:30]}", which is no finite '
            "number. It needs numbers, with spaces between them."
        )
    return values


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan


def evaluate(given: Given, computed: tuple[float, Array] | None = None) -> Gradients:
    """In float64, unless an implementation has `computed` the loss and the gradient."""
    task, weights, batch = given.problem().task, given.weights, given.batch
    h, prediction = network.forward(task, weights, batch.x)
    errors = prediction - batch.y
    with np.errstate(all="ignore"):
        exact = float(errors @ errors), network.backward(task, weights, batch.x, h, errors)
    loss, gradient = computed or exact
    w1, w2, _ = task.layers(gradient)
    return Gradients(prediction, batch.y, loss, w1, w2)
