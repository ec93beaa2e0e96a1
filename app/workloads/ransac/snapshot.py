"""What the view is given, and what it may ask."""

from dataclasses import dataclass

import numpy as np

from app.core.packing import Array
from app.workloads.ransac.reading import Reading

Span = tuple[float, float]
Pairs = tuple[Array, Array]  # x and y
NOTHING: Pairs = (np.empty(0), np.empty(0))
DENSITY_LEVELS = 127  # in an image, 0 is empty, outliers take the next 127 levels, inliers the rest


@dataclass(frozen=True)
class Focus:
    """The main plot's size in device pixels, and what it shows if the user has zoomed."""

    width: int
    height: int
    window: tuple[Span, Span] | None = None
    moving: bool = False  # in the middle of a zoom or a pan


@dataclass(frozen=True)
class Ribbon:
    x: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class InSight:
    """The points in sight: as dots, or if there are many, as an image of their density."""

    window: tuple[Span, Span]
    inliers: Pairs
    outliers: Pairs
    density: Array | None  # uint8, (rows, columns), from the bottom up
    hidden: int  # points out of sight


@dataclass(frozen=True)
class Residuals:
    inliers: Pairs
    outliers: Pairs
    beyond: Pairs  # those off the plot, at its edge, unless they are many
    beyond_count: int
    thinned: bool  # whether only some of the points are among the dots
    reach: float  # the plot runs from minus this to this
    tolerance: float
    edges: Array  # of the histogram
    heights: Array
    inlier_heights: Array
    weighted: bool


@dataclass(frozen=True)
class Picture:
    """All that stays the same until the best curve changes."""

    home: tuple[Span, Span]
    labels: tuple[str, str]
    short_x_label: str
    cloud: InSight
    forced: Pairs
    least_squares: Pairs
    plain_equation: str
    curve: Pairs | None = None
    band: Ribbon | None = None  # the tolerance
    interval: Ribbon | None = None  # 95%, for the final curve
    residuals: Residuals | None = None
    count: int = 0
    equation: str = ""
    figures: str = ""
    coefficients: str = ""
    python: str = ""
    spreadsheet: str = ""


@dataclass(frozen=True)
class Trial:
    number: int  # from 1
    sample: Pairs
    curve: Pairs
    count: int


@dataclass(frozen=True)
class Snapshot:
    picture: Picture
    trial: Trial | None  # the last one done, until the search ends
    step: int
    length: int
    points: int
    best_counts: Pairs  # against trials, as a staircase
    needed_counts: Pairs  # the trials that 99.9% confidence needs, likewise
    still_needed: float
    final: bool
    truth: str  # the true equation, for made-up points
    note: str
    warning: str


@dataclass(frozen=True)
class PointNear:
    x: float
    y: float
    reach: Span  # how far from there a point may be, in x and in y
    select: bool = False


@dataclass(frozen=True)
class PointInRow:
    row: str


@dataclass(frozen=True)
class Point:
    """The answer to `PointNear` and to `PointInRow`."""

    index: int
    row: int
    x: float
    y: float
    forced: bool | None
    movable: bool
    text: str


@dataclass(frozen=True)
class ReadOff:
    given: str  # "x" or "y"
    value: str


@dataclass(frozen=True)
class Readings:
    """The answer to `ReadOff`."""

    found: tuple[Reading, ...]
    text: str
