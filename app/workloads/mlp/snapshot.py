"""What one frame of the MLP tab needs, and the making of its pictures."""

from dataclasses import dataclass

import numpy as np

from app.core.packing import Array
from app.core.run import Viewport
from app.core.shading import Region, Shade, shade
from app.workloads.mlp import network
from app.workloads.mlp.diagnosis import Finding
from app.workloads.mlp.history import Curves
from app.workloads.mlp.problem import Problem, Rows
from app.workloads.mlp.settings import Example, Training
from app.workloads.mlp.terms import Cell, Terms
from app.workloads.mlp.timeline import Moment

CURVE_POINTS, SURFACE_SIDE = 256, 56
SHOWN_ROWS = 48  # of activations


@dataclass(frozen=True)
class Focus:
    steady: bool = False  # colour scales span the whole run so far
    cell: Cell | None = None
    weights: Region | None = None  # what is zoomed into
    gradient: Region | None = None


@dataclass(frozen=True)
class Function:
    """What a network with one or two inputs has learned, in the data's own units."""

    titles: tuple[str, ...]  # of the inputs' axes
    points: Array  # (rows, 2): input and target, or both inputs
    bounds: Array  # (inputs, 2)
    curve: Array | None = None  # (points, 2), for one input
    surface: Shade | None = None  # for two. Its first row is the second input's lowest.
    levels: Array | None = None  # of each point's target, on the surface's scale


@dataclass(frozen=True)
class Layers:
    w1: Shade
    w2: Shade
    w1_gradient: Shade
    w2_gradient: Shade


@dataclass(frozen=True)
class Recipe:
    """What a run was set to. Runs that differ only in their implementation have the same."""

    target: str
    example: Example | None
    method: Training

    def compares_with(self, other: "Recipe") -> bool:
        """Whether the losses can be set side by side: the data or the method is the same."""
        alike = self.example == other.example or self.method == other.method
        return alike and self.target == other.target and type(self.example) is type(other.example)


@dataclass(frozen=True)
class Snapshot:
    run: object  # the same for all of a run's snapshots
    recipe: Recipe
    step: int  # of the weights that are shown
    length: int
    kept_step: int | None  # the best so far, with early stopping
    curves: Curves
    finding: Finding
    layers: Layers
    activations: Shade
    true: Array  # test rows, in the target's units
    predicted: Array
    test_r2: float
    linear_r2: float | None
    function: Function | None
    terms: Terms | None
    input_names: tuple[str, ...]
    target_name: str
    summary: str  # of a user's table


def shade_layers(problem: Problem, moment: Moment, peaks: Array, viewport: Viewport) -> Layers:
    focus, task = viewport.focus or Focus(), problem.task
    parts = *task.layers(moment.weights)[:2], *task.layers(moment.gradient)[:2]
    regions = focus.weights, None, focus.gradient, None
    most = max(viewport.height, 128), max(viewport.width // 2, 128)
    shades = []
    for part, peak, region in zip(parts, peaks.tolist(), regions, strict=True):
        limits = (-peak, peak) if focus.steady and peak else None
        shades.append(shade(np.atleast_2d(part), limits=limits, region=region, most=most))
    return Layers(*shades)


def shade_activations(problem: Problem, h: Array) -> Shade:
    """On the activation's whole range, so that saturation shows as the extreme colours."""
    if problem.task.activation == "tanh":
        return shade(h[:SHOWN_ROWS], limits=(-1, 1))
    limits = (0, 1) if problem.task.activation == "sigmoid" else None
    return shade(h[:SHOWN_ROWS], "sequential", limits=limits)


def learned_function(problem: Problem, weights: Array, sample: Rows) -> Function | None:
    count, drawable = len(problem.inputs), problem.target.scaling.drawable
    if count > 2:
        return None
    spans = [(float(x.min()), float(x.max())) for x in sample.x.T[:count]]
    spans = [(low, high) if low < high else (low - 1, high + 1) for low, high in spans]
    side = CURVE_POINTS if count == 1 else SURFACE_SIDE
    axes = [low + (high - low) * (np.arange(side) + 0.5) / side for low, high in spans]
    grid = np.ones((side**count, problem.task.inputs), np.float32)
    grid[:, :count] = np.column_stack([each.ravel() for each in np.meshgrid(*axes)])
    learned = drawable(network.forward(problem.task, weights, grid)[1])

    def raw(x: Array) -> list[Array]:
        return [each.drawn(x[:, index])[1] for index, each in enumerate(problem.inputs)]

    titles = tuple(each.drawn(np.empty(0))[0] for each in problem.inputs)
    bounds, y = np.array(raw(np.transpose(spans))), drawable(sample.y)
    if count == 1:
        points, curve = np.c_[raw(sample.x)[0], y], np.c_[raw(grid)[0], learned]
        return Function(titles, points, bounds, curve=curve)
    truth = shade(y[None], "sequential", most=(1, len(y)))
    surface = shade(learned.reshape(side, side), "sequential", limits=(truth.low, truth.high))
    points = np.column_stack(raw(sample.x))
    return Function(titles, points, bounds, surface=surface, levels=truth.levels[0])
