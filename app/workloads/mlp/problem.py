"""The arrays that the example, or a user's table, gives."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from app.core.data import Table
from app.core.errors import UserError
from app.core.host import require_memory
from app.core.packing import Array
from app.core.wording import counted
from app.workloads.mlp import encoding
from app.workloads.mlp.encoding import Choice, Input, Scaling
from app.workloads.mlp.settings import Example, Training
from gpu.mlp.task import MEAN_DECAY, SQUARE_DECAY, Task

VALIDATION_SHARE, MOST_VALIDATION_ROWS = 0.15, 10_000
# Early stopping checks once an epoch, but within these numbers of steps.
CHECK_STEPS = 16, 1000
PATIENCE, MOST_CHECKS = 100, 2000
ORDER_LENGTH = 2**17  # whole epochs are shuffled up to about this many rows, and then repeat
TEACHER_UNITS = 4


@dataclass(frozen=True)
class Rows:
    x: Array
    y: Array

    def __getitem__(self, which: slice | Array) -> "Rows":
        return Rows(self.x[which], self.y[which])

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True)
class Problem:
    task: Task
    method: Training
    test: Rows
    validation: Rows  # empty without early stopping
    check_steps: int
    inputs: tuple[Input, ...]  # without the column of ones
    target: Input
    choice: Choice | None = None  # of a user's table, with its rows in the order of the split
    example: Example | None = None  # that made the rows up, if there is no table

    @property
    def training(self) -> Rows:
        return Rows(self.task.x, self.task.y)

    @property
    def patience(self) -> int:
        """The steps with no gain after which early stopping ends a run."""
        return PATIENCE * self.check_steps

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        """Of the rows of w1."""
        return (*(each.name for each in self.inputs), *["bias"] * self.task.biases)

    @property
    def summary(self) -> str:
        """What was made of a user's table."""
        if not self.choice:
            return ""
        features = counted(len(self.choice.features), "feature")
        used = (
            f'Predicting "{self.target.name}" from {features}, with {len(self.test):,} of '
            f"{len(self.choice.rows):,} rows held out for the test."
        )
        return " ".join([used, *self.choice.notes])

    @cached_property
    def linear_r2(self) -> float | None:
        """The test R² of least squares on all the other rows, if this is a user's table."""
        if not self.choice:
            return None
        count = len(self.inputs)

        def with_ones(rows: Rows) -> Array:
            return np.column_stack([rows.x[:, :count], np.ones(len(rows)), rows.y])

        moments = np.zeros((count + 2, count + 2))
        for part in self.training, self.validation:
            for block in map(with_ones, blocks_of(part, count)):
                moments += block.T @ block
        # A trace of ridge settles columns that depend on each other.
        normal = moments[:-1, :-1] + 1e-10 * moments[count, count] * np.eye(count + 1)
        line = np.linalg.solve(normal, moments[:-1, -1])
        guesses = [with_ones(block)[:, :-1] @ line for block in blocks_of(self.test, count)]
        return r_squared(np.concatenate(guesses), self.test.y)


def blocks_of(rows: Rows, width: int) -> list[Rows]:
    """Slices that are small enough to be worked on `width` columns wide."""
    length = max(2**20 // width, 1024)
    return [rows[start : start + length] for start in range(0, len(rows), length)]


def r_squared(predicted: Array, true: Array) -> float:
    """NaN where `true` does not vary."""
    spread = float(np.var(true, dtype=np.float64))
    return 1 - mean_square(predicted, true) / spread if spread else math.nan


def mean_square(predicted: Array, true: Array) -> float:
    return float(np.mean(np.square(predicted.astype(np.float64) - true)))


def from_table(table: Table, method: Training) -> Problem:
    choice = encoding.choose(table, method.target, method.features)
    count = len(choice.rows)
    shuffled = choice.rows[np.random.RandomState(method.seed).permutation(count)]
    held_out = math.ceil(count * method.test_share / 100)
    if count - held_out < 4:
        raise UserError(
            f"{table.origin.name}: a test share of {method.test_share:g}% leaves "
            f"{count - held_out} rows to train on, and that needs 4. Lower the test share."
        )
    inputs = choice.inputs(shuffled[held_out:])
    scaling = Scaling.of(choice.target.values[shuffled[held_out:]])
    target = Input(choice.target.name, scaling, choice.target)
    y = encoding.encode((target,), shuffled, biases=False)[:, 0]
    rows = Rows(encoding.encode(inputs, shuffled, method.biases), y)
    return _problem(rows, held_out, method, inputs, target, replace(choice, rows=shuffled))


def from_example(example: Example, method: Training) -> Problem:
    held_out = math.ceil(example.rows * method.test_share / (100 - method.test_share))
    rows = _made_up(example, example.rows + held_out, method.biases, method.seed)
    inputs = tuple(Input(f"x{index}") for index in range(example.inputs))
    return replace(_problem(rows, held_out, method, inputs, Input("y")), example=example)


@lru_cache(maxsize=1)  # so that dragging a setting of the method does not make the data again
def _made_up(example: Example, count: int, biases: bool, seed: int) -> Rows:
    require_memory(4 * count * (example.inputs + 1), "This example")
    random = np.random.default_rng([seed, 0])
    teacher = random.normal(0, 2 / math.sqrt(example.inputs), (example.inputs, TEACHER_UNITS))
    x = random.random((count, example.inputs + biases), np.float32)
    x *= 2
    x -= 1
    if example.function == "network":
        outgoing = np.resize([0.75, -0.75], TEACHER_UNITS)
        y = np.tanh(x[:, : example.inputs] @ teacher.astype(np.float32)) @ outgoing
    elif example.inputs == 1:
        y = np.sin(7 * x[:, 0]) * (1 - 0.5 * x[:, 0])
    else:
        y = 1.5 * np.sin(3.5 * x[:, 0]) * np.cos(2.5 * x[:, 1])
    x[:, example.inputs :] = 1
    return Rows(x, (y + example.noise * random.normal(size=count)).astype(np.float32))


def _problem(
    rows: Rows,
    held_out: int,
    method: Training,
    inputs: tuple[Input, ...],
    target: Input,
    choice: Choice | None = None,
) -> Problem:
    """`rows` are in random order: the test's come first, then the validation's."""
    checked = min(math.ceil((len(rows) - held_out) * VALIDATION_SHARE), MOST_VALIDATION_ROWS)
    validation = rows[held_out : held_out + checked * method.early_stopping]
    training = rows[held_out + len(validation) :]
    check_steps = int(np.clip(math.ceil(len(training) / method.batch), *CHECK_STEPS))
    steps = method.steps or check_steps * (MOST_CHECKS if method.early_stopping else PATIENCE * 3)
    width = training.x.shape[1]
    require_memory(16 * method.batch * (width + method.hidden), "This batch")
    task = Task(
        training.x,
        training.y,
        _order(len(training), method),
        _first_state(width, method),
        _adam_schedule() if method.optimiser == "adam" else np.ones(1, np.float32),
        method.hidden,
        method.batch,
        steps,
        method.learning_rate,
        method.activation,
        method.biases,
    )
    return Problem(task, method, rows[:held_out], validation, check_steps, inputs, target, choice)


def _order(count: int, method: Training) -> Array:
    epochs = np.tile(np.arange(count, dtype=np.int32), (math.ceil(ORDER_LENGTH / count), 1))
    order = np.random.default_rng([method.seed, 1]).permuted(epochs, axis=1).ravel()
    return np.concatenate([order, order[: method.batch]])


def first_reaches(width: int, method: Training) -> tuple[float, float]:
    """How far from zero the first weights lie, in the hidden layer and in the output layer."""
    if method.weight_scale is not None:
        return method.weight_scale, method.weight_scale
    # Glorot's rule. With very few inputs it would start every unit as nearly a straight line, and
    # early stopping would end the run before any had bent.
    bending, hidden = min(32 / width**2, 3), method.hidden
    return max(math.sqrt(6 / (width + hidden)), bending), math.sqrt(6 / (hidden + 1))


def _first_state(width: int, method: Training) -> Array:
    random, hidden = np.random.default_rng([method.seed, 2]), method.hidden
    reaches = first_reaches(width, method)
    w1 = reaches[0] * random.uniform(-1, 1, width * hidden)
    w2 = reaches[1] * random.uniform(-1, 1, hidden)
    state = np.zeros((3 if method.optimiser == "adam" else 1, len(w1) + hidden + 1), np.float32)
    state[0, :-1] = np.concatenate([w1, w2])
    return state


@lru_cache
def _adam_schedule() -> Array:
    """Corrects for moments that start at zero. By its end, that no longer shows in float32."""
    done = np.arange(1, 18_001)
    return np.asarray(np.sqrt(1 - SQUARE_DECAY**done) / (1 - MEAN_DECAY**done), np.float32)
