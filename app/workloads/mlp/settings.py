"""The MLP tab's settings. The method's defaults are those that suit a user's table."""

from typing import Literal

from app.core.settings import Settings, choice, column, columns, slider, toggle
from gpu.mlp.task import Activation

MOST_INPUTS = 4096
MOST_STEPS = 10_000_000


class Example(Settings):
    inputs: int = slider(128, low=1, high=MOST_INPUTS, log=True, help="Numbers in each row.")
    function: Literal["network", "waves"] = choice(
        "network",
        more=True,
        help="What gives y: a hidden network, or waves along the first inputs.",
    )
    rows: int = slider(
        10_000, low=10, high=1_000_000, log=True, more=True, help="Rows that are not for the test."
    )
    noise: float = slider(
        0.0, low=0.0, high=2.0, more=True, help="Deviation of the noise that is added to y."
    )


class Training(Settings):
    target: str | None = column(help="The column to predict. Auto takes the last numeric one.")
    features: tuple[str, ...] | None = columns(
        help="The columns to predict it from. Auto takes all others but names and row ids."
    )
    hidden: int = slider(
        32, low=1, high=1024, log=True, label="hidden units", help="Units in the hidden layer."
    )
    batch: int = slider(32, low=1, high=16_384, log=True, help="Rows in each step.")
    learning_rate: float = slider(
        0.003, low=0.0, high=1000.0, span=(1e-5, 10.0), log=True, live=True,
        help="The size of a step. It can be dragged while the network trains.",
    )  # fmt: skip
    activation: Activation = choice("sigmoid", help="What each hidden unit does to its sum.")
    optimiser: Literal["sgd", "adam"] = choice(
        "adam", help="Plain steps down the gradient, or steps that adapt to each weight."
    )
    weight_scale: float | None = slider(
        None, low=0.0, high=1000.0, span=(1e-3, 30.0), log=True,
        help="The first weights are uniform within this of zero. Auto suits each layer's size.",
    )  # fmt: skip
    biases: bool = toggle(True, more=True, help="Give each unit, and the output, a constant term.")
    steps: int | None = slider(
        None, low=1, high=MOST_STEPS, log=True, more=True,
        help="Most steps to take. Auto follows from the number of rows.",
    )  # fmt: skip
    early_stopping: bool = toggle(
        True, more=True,
        help="Stop when a validation part no longer improves, and keep the best weights.",
    )  # fmt: skip
    test_share: float = slider(
        20.0, low=1.0, high=80.0, unit="%", more=True,
        help="Rows held out for the test. They never stop or tune the training.",
    )  # fmt: skip
    seed: int = slider(
        0, low=0, high=2**32 - 1, span=(0, 100), more=True,
        help="Decides the split, the first weights, the batches and any made-up data.",
    )  # fmt: skip
