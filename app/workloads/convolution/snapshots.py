"""What one frame of the tab shows."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from app.core.numerals import figure
from app.core.packing import Array
from app.core.run import Viewport
from app.core.shading import Shade, limits_of, shade
from app.workloads.convolution.accounts import Account, account_of_output, size_formula
from app.workloads.convolution.focus import Focus
from app.workloads.convolution.implementations import IMPLEMENTATIONS
from app.workloads.convolution.overlay import Overlay, overlay
from app.workloads.convolution.pictures import (
    Palette,
    Thumbnails,
    palette_of,
    shade_input,
    shade_planes,
    thumbnails,
)
from app.workloads.convolution.results import Results
from gpu.convolution.shape import Shape

Kept = TypeVar("Kept")


@dataclass(frozen=True)
class Difference:
    title: str
    text: str  # how large it is, or why there is none
    shade: Shade | None = None


@dataclass(frozen=True)
class Snapshot:
    shape: Shape
    focus: Focus  # as it was fitted to the shape
    has_colour: bool  # a picture of three channels, in and out
    flipped: bool
    input: Shade
    kernel: Shade
    output: Shade
    sheets: tuple[Thumbnails, Thumbnails] | None  # of the input and the output
    account: Account  # of the window's place
    formula: str
    overlay: Overlay | None
    difference: Difference | None
    pending: bool  # there is more to work out, so another snapshot would show more
    note: str


class Camera:
    """Takes the snapshots of one run, and keeps what has not changed from one to the next."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Hashable, Any]] = {}

    def snapshot(self, results: Results, step: int, viewport: Viewport) -> Snapshot:
        problem, shape = results.problem, results.problem.shape
        focus: Focus = (viewport.focus or Focus()).fitted(shape)
        focus = replace(focus, colour=focus.colour and problem.in_colour and not focus.versus)
        most = max(viewport.height, 64), max(viewport.width // 2, 64)
        channels = slice(None) if focus.colour else slice(focus.channel, focus.channel + 1)
        filters = slice(None) if focus.colour else slice(focus.filter, focus.filter + 1)

        inputs = problem.input[focus.image]
        palette = self._keep("palette", focus.image, lambda: palette_of(inputs, problem.picture))
        input_shade = self._keep(
            "input",
            (focus, most),
            lambda: shade_input(problem, inputs[channels], palette, focus.input_region, most),
        )

        done = results.catch_up(step)
        outputs = results.planes(focus.image)
        output_palette = self._output_palette(results, focus, palette)
        sheets = None
        if shape.group_channels > 1 or (shape.filters > 1 and not problem.in_colour):
            sheets = (
                self._keep("sheet", focus, lambda: thumbnails(inputs, focus.channel, palette)),
                thumbnails(outputs, focus.filter, output_palette, done),
            )
        lines = None
        if focus.blocks_of:
            lines = self._keep("overlay", (focus, problem), lambda: overlay(problem, focus))
        difference, compared = None, done
        if focus.versus:
            difference, compared = self._difference(results, focus, most, done)

        # Once the window has passed everywhere, it rests in the middle.
        y, x = divmod(max(step - 1, 0), shape.out[1])
        if step >= math.prod(shape.out):
            y, x = shape.out[0] // 2, shape.out[1] // 2
        weights = problem.weights[focus.filter]
        kernel = weights[focus.channel % shape.group_channels]
        return Snapshot(
            shape=shape,
            focus=focus,
            has_colour=problem.in_colour,
            flipped=problem.flipped,
            input=input_shade,
            kernel=shade(kernel, limits=limits_of(weights, "diverging")),
            output=shade_planes(outputs[filters], output_palette, focus.output_region, most, done),
            sheets=sheets,
            account=account_of_output(problem, focus, y, x),
            formula=size_formula(shape),
            overlay=lines,
            difference=difference,
            pending=compared < step,
            note=" ".join(problem.notes),
        )

    def _keep(self, name: str, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What `make` gave last time, if `key` is the same."""
        if name not in self._kept or self._kept[name][0] != key:
            self._kept[name] = key, make()
        kept: Kept = self._kept[name][1]
        return kept

    def _output_palette(self, results: Results, focus: Focus, of_input: Palette) -> Palette:
        """A blurred or sharpened picture is shown on the input's own scale."""
        problem, rows = results.problem, results.rows
        if not rows or (problem.picture and problem.keeps_brightness):
            return of_input
        known = results.planes(focus.image)[:, :rows]
        key = focus.image, problem, rows
        return self._keep("output", key, lambda: palette_of(known, problem.picture))

    def _difference(
        self, results: Results, focus: Focus, most: tuple[int, int], done: int
    ) -> tuple[Difference, int]:
        """For the chosen plane. Also how many of the `done` outputs it covers so far."""
        problem, (height, width) = results.problem, results.problem.shape.out
        other = next(each for each in IMPLEMENTATIONS if each.name == focus.versus)
        title = f"{results.implementation.name} − {other.name}"
        if reason := other.refusal(problem):
            return Difference(title, f"{other.name} cannot run. {reason}"), done
        rival = self._keep("rival", (problem, other.name), lambda: Results(problem, other))
        done = rival.catch_up(done)
        rows = min(results.rows, rival.rows)

        def subtract() -> tuple[Array, float, float]:
            ours, theirs = (
                each.planes(focus.image)[focus.filter, :rows] for each in (results, rival)
            )
            plane = np.zeros((height, width), np.float32)
            with np.errstate(all="ignore"):
                np.subtract(ours, theirs, out=plane[:rows], dtype=np.float32)
            reach = limits_of(plane[:rows], "diverging")[1] if plane[:rows].any() else 0.0
            return plane, reach, limits_of(ours, "diverging")[1]

        key = results, rival, focus.image, focus.filter, rows
        plane, reach, size = self._keep("difference", key, subtract)
        text = f"The two differ by at most {figure(reach)}, on outputs of up to {figure(size)}."
        limits = (-reach, reach) if reach else (-1, 1)
        made = shade(plane, limits=limits, region=focus.output_region, most=most, done=done)
        return Difference(
            title, text if reach else "The two agree in every bit." * (rows > 0), made
        ), done
