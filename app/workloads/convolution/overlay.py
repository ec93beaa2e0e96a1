"""Which blocks and threads write which outputs, from the plan that launches them."""

from dataclasses import dataclass

import numpy as np

from app.core.packing import Array
from app.core.shading import Region
from app.workloads.convolution.focus import Focus
from app.workloads.convolution.implementations import plan
from app.workloads.convolution.problem import Problem
from gpu import runtime
from gpu.convolution.plan import Plan

SAMPLES = 400  # along each side of the part in sight
MOST_THREAD_CELLS = 48  # along a side: past this, threads are too small to draw
MOST_LINES = 3000
NO_LINES = np.empty((0, 2))


@dataclass(frozen=True)
class Overlay:
    """Lines are rows of (x, y) among the output's cells: two ends, and then NaN."""

    text: str
    blocks: Array
    threads: Array


NO_OVERLAY = Overlay("", NO_LINES, NO_LINES)


def overlay(problem: Problem, focus: Focus) -> Overlay:
    found = plan(focus.blocks_of, problem)
    if isinstance(found, str):
        return Overlay(f"{focus.blocks_of} cannot run this. {found}", NO_LINES, NO_LINES)
    height, width = problem.shape.out
    seen = (focus.output_region or Region(0, 0, height, width)).within(height, width)
    rows, columns = seen.thinned((SAMPLES, SAMPLES))
    blocks, threads = _owners(found, focus, rows[:, None], columns)
    edges = np.r_[rows, seen.bottom] - 0.5, np.r_[columns, seen.right] - 0.5
    block_lines = _boundaries(blocks, *edges)
    close = max(seen.bottom - seen.top, seen.right - seen.left) <= MOST_THREAD_CELLS
    thread_lines = _boundaries(blocks * 1024 + threads, *edges) if close else NO_LINES

    grid = " × ".join(f"{side:,}" for side in found.grid(found.rows_per_launch))
    block = " × ".join(map(str, found.block))
    absent = f"would launch, on a GPU of {found.card.multiprocessors} multiprocessors,"
    launches = "launches" if runtime.available() else absent
    text = f"{focus.blocks_of} {launches} {grid} blocks of {block} threads."
    if len(block_lines) > 3 * MOST_LINES:
        return Overlay(f"{text} Zoom in to see them.", NO_LINES, NO_LINES)
    return Overlay(text + " Zoom in to see the threads." * (not close), block_lines, thread_lines)


def owner_text(problem: Problem, focus: Focus, y: int, x: int) -> str:
    found = plan(focus.blocks_of, problem)
    if isinstance(found, str):
        return ""
    block, thread = _owners(found, focus, np.array(y), np.array(x))
    block_index, thread_index = (
        ", ".join(map(str, np.unravel_index(index, sizes, order="F")))
        for index, sizes in ((block, found.grid(found.rows_per_launch)), (thread, found.block))
    )
    return f"Thread ({thread_index}) of block ({block_index}) writes that output."


def _owners(found: Plan, focus: Focus, y: Array, x: Array) -> tuple[Array, ...]:
    """A long job takes several launches, each of which counts its blocks afresh."""
    rows = found.rows_per_launch
    return tuple(np.broadcast_arrays(*found.owners(focus.image, focus.filter, y % rows, x, rows)))


def _boundaries(owners: Array, row_edges: Array, column_edges: Array) -> Array:
    framed = np.pad(owners, 1, constant_values=-1)
    level = _lines(framed[1:, 1:-1] != framed[:-1, 1:-1], row_edges, column_edges)
    upright = _lines((framed[1:-1, 1:] != framed[1:-1, :-1]).T, column_edges, row_edges)
    ends = np.concatenate([level, upright[:, ::-1]]).reshape(-1, 4)
    return np.pad(ends, ((0, 0), (0, 2)), constant_values=np.nan).reshape(-1, 2)


def _lines(differs: Array, levels: Array, edges: Array) -> Array:
    """The two ends of each unbroken run in the rows of `differs`."""
    row, end = np.nonzero(np.diff(differs, axis=1, prepend=False, append=False))
    return np.column_stack([edges[end], levels[row]])
