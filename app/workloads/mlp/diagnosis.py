"""One sentence on what is wrong with a run, from measurements, and what to change."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.core.numerals import figure
from app.core.packing import Array
from app.workloads.mlp import network
from app.workloads.mlp.history import Curves
from app.workloads.mlp.settings import Training

Fault = Literal["diverged", "unstable", "dead", "saturated", "overfitting", "stalled", "outdone"]
GROWTH = 10  # of the training loss, for a run to be unstable
FLAT_SLOPE = {"sigmoid": 0.01, "tanh": 0.04}  # a 25th of the steepest
STUCK_SHARE = 0.6  # of units or activations
GOOD_FIT = 0.02  # of the target's variance. A network that fits this well needs no cure.
REBOUND = 1.25  # of the test loss over its lowest
CLEAR_R2 = 0.05  # the least difference that is worth a word
PATIENT_STEPS = 1000  # before a run is called stalled


@dataclass(frozen=True)
class Finding:
    fault: Fault | None
    text: str


def divergence(step: int, rate: float) -> Finding:
    return Finding(
        "diverged",
        f"Training diverged at step {step:,}, and stops at the last finite state: each step "
        f"overshot, so lower the learning rate from {rate:.3g}.",
    )


def outcome(kept_step: int, test_r2: float, linear_r2: float | None) -> Finding:
    """Of a run that stopped early, with no other fault."""
    kept = f"Kept the weights of step {kept_step:,}, the best on validation"
    if linear_r2 is not None and linear_r2 > max(test_r2, 0) + CLEAR_R2:
        return Finding("outdone", f"{kept}, but a linear model does better: use that, or add rows.")
    if test_r2 < CLEAR_R2:
        return Finding(
            "stalled", f"{kept}, but they hardly beat the mean: try other features, or add rows."
        )
    return Finding(None, f"{kept}.")


def diagnose(method: Training, rate: float, curves: Curves, h: Array, variance: float) -> Finding:
    """`h` holds the activations on a sample of the training rows, whose y has `variance`."""
    first, now, step = curves.training[0], curves.training[-1], int(curves.steps[-1])
    if not now < GROWTH * max(first, variance):
        return Finding(
            "unstable",
            f"The training loss has grown from {figure(first)} to {figure(now)}: the steps "
            f"overshoot, so lower the learning rate from {rate:.3g}.",
        )
    if now > GOOD_FIT * variance and (stuck := _stuck_units(method, h)):
        return stuck
    lowest = int(np.argmin(curves.test))
    if curves.test[-1] > REBOUND * max(curves.test[lowest], now) and now < curves.training[lowest]:
        cure = "use fewer hidden units" if method.early_stopping else "turn on early stopping"
        growth, since = curves.test[-1] / curves.test[lowest], int(curves.steps[lowest])
        return Finding(
            "overfitting",
            f"It is overfitting: the test loss has grown {growth:.1f}-fold since step {since:,} "
            f"while the training loss fell, so {cure}.",
        )
    if step >= PATIENT_STEPS and now > (1 - CLEAR_R2) * variance > 0:
        jumpy = now > 1.5 * curves.training.min()
        cure = "lower the learning rate" if jumpy else "raise the learning rate or the weight scale"
        return Finding(
            "stalled",
            f"After {step:,} steps it does no better than guessing the mean, so {cure}, unless the "
            "inputs say nothing of the target.",
        )
    if now >= first:
        return Finding(None, f"The training loss is {figure(now)}.")
    fall = f"from {figure(first)} to {figure(now)}"
    return Finding(None, f"It learns: the training loss has fallen {fall}.")


def _stuck_units(method: Training, h: Array) -> Finding | None:
    if method.activation == "relu":
        dead = int((h.max(axis=0) == 0).sum())
        if dead < STUCK_SHARE * method.hidden:
            return None
        cure = "lower the learning rate" if method.weight_scale != 0 else "raise the weight scale"
        return Finding(
            "dead",
            f"{dead:,} of {method.hidden:,} ReLU units are dead: they give zero on every row "
            f"and get no gradient, so {cure}.",
        )
    flat = float(np.mean(network.slope(h, method.activation) < FLAT_SLOPE[method.activation]))
    if flat < STUCK_SHARE:
        return None
    cure = "the weight scale" if (method.weight_scale or 0) > 1 else "the learning rate"
    return Finding(
        "saturated",
        f"The units are saturated: {flat:.0%} of activations lie where the {method.activation} is "
        f"flat and passes no gradient, so lower {cure}.",
    )
