"""The made-up points, and the search."""

import math
from typing import Literal, Self

from pydantic import model_validator

from app.core.settings import Settings, choice, column, slider, toggle

MOST_POINTS = 10_000_000
MOST_SAMPLE = 64
MOST_SEED = 2**31 - 1
NO_WEIGHTS = "none"
WEIGHT_POWERS = {"1/x": 1, "1/x²": 2, "1/x2": 2, "1/x^2": 2, "1/x**2": 2}


class Example(Settings):
    points: int = slider(2000, low=1, high=MOST_POINTS, log=True, help="Points to make up.")
    noise: float = slider(
        30.0,
        low=0.0,
        high=1000.0,
        span=(0.01, 1000.0),
        log=True,
        help="Standard deviation of the inliers about the true curve.",
    )
    outliers: float = slider(
        80.0, low=0.0, high=90.0, unit="%", help="Share of the points that are off the curve."
    )
    outlier_kind: Literal["scattered", "block", "second-curve", "leverage"] = choice(
        "scattered",
        label="kind",
        help="Outliers lie anywhere, raised in a block, on another curve, or far off in x.",
    )
    growing_noise: bool = toggle(
        False, more=True, help="Make the noise proportional to y, and as given at x = 10."
    )
    shuffle: bool = toggle(False, more=True, help="Put the points in random order.")
    data_seed: int = slider(
        0, low=0, high=MOST_SEED, span=(0, 100), more=True, help="Picks the made-up points."
    )


class Method(Settings):
    x: str | None = column(help="The column for x. Dates become days since the first row.")
    y: str | None = column(help="The column for y.")
    degree: int | None = slider(
        None,
        low=0,
        high=10,
        help="Highest power of x in the curve. Auto takes the lowest from 1 to 5 that fits well.",
    )
    sample: int | None = slider(
        None, low=1, high=MOST_SAMPLE, help="Points drawn for each trial. Auto is degree + 1."
    )
    tolerance: float | None = slider(
        None,
        low=0.0,
        high=math.inf,
        span=(0.001, 10_000.0),
        log=True,
        help="How far from the curve an inlier may lie, in y's units. Auto estimates it from the "
        "data, and inf is plain least squares.",
    )
    trials: int = slider(100_000, low=1, high=10_000_000, log=True, help="Most samples to try.")
    weights: str | None = column(
        options=(NO_WEIGHTS, "1/x", "1/x²"),
        more=True,
        help="Weights for scatter that grows with x, or a column of them (1 / variance). Auto "
        "weights the fit when the tolerance is auto too, and the scatter plainly grows.",
    )
    early_stop: bool = toggle(
        True, more=True, help="Stop once it is 99.9% sure that a sample held only inliers."
    )
    refit: bool = toggle(True, more=True, help="Finish with least squares on the inliers.")
    seed: int = slider(
        0, low=0, high=MOST_SEED, span=(0, 100), more=True, help="Picks the samples."
    )

    @property
    def weights_column(self) -> str | None:
        """`weights`, unless it is one of the choices."""
        chosen = not self.weights or self.weights.lower() in (NO_WEIGHTS, *WEIGHT_POWERS)
        return None if chosen else self.weights

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tolerance == 0:
            raise ValueError(
                "No point lies within a tolerance of 0. Raise it, or leave it on auto."
            )
        if self.sample is not None and self.degree is not None and self.sample <= self.degree:
            raise ValueError(
                f"A sample of {self.sample} cannot fix a curve of degree {self.degree}. Raise the "
                f"sample to {self.degree + 1} or more, or leave it on auto."
            )
        return self
