"""Trainers that keep the weights on chip, and do many steps in one launch."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gpu import runtime
from gpu.mlp.task import Task
from gpu.mlp.trainer import DeviceTrainer, ceil_div
from gpu.tensor import allocate, clear

# Multiply-adds of one block in one launch: a tenth of a second or so on a slow card.
_LAUNCH_WORK = 2**30


class _Resident(DeviceTrainer):
    def launches(self, first: int, count: int, team: int = 1) -> Iterator[tuple[Any, ...]]:
        """The arguments of launches that are each too short to freeze a display."""
        task = self.task
        work = max(task.size, 1024) * max(ceil_div(task.batch, team), 32)
        most = max(1, _LAUNCH_WORK // work)
        for start in range(first, first + count, most):
            yield (
                self.x, self.y, self.order, task.period, task.batch, task.inputs, task.hidden,
                task.trained, start, min(most, first + count - start), self.rate, self.schedule,
                len(self.schedule), self.state, self.gradient, self.losses,
            )  # fmt: skip


class InSharedMemory(_Resident):
    ROWS = 32

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._kernel = self.kernel("resident", "train")

    @classmethod
    def shared_bytes(cls, task: Task) -> int:
        rows = cls.ROWS * (task.inputs + 2 * task.hidden + 1)
        return 4 * (task.start.size + task.size + 1 + rows)

    def queue(self, first: int, count: int) -> None:
        for arguments in self.launches(first, count):
            self._kernel.launch(1, 32 * self.ROWS, *arguments, shared=self.shared_bytes(self.task))


@dataclass(frozen=True)
class Layout:
    """A class of sizes. resident_tensor.cu explains each field, as a define."""

    team: int
    warps: int
    unit_tiles: int
    slices: int
    tiles: int
    rows: int

    @property
    def shared_bytes(self) -> int:
        """The size of the kernel's `Memory`."""
        units, stages = 16 * self.unit_tiles, 4 if self.rows <= 16 else 3
        table = stages * ((self.slices * self.tiles | 1) * 8 + 1)
        per_row = table + (self.slices + 1) * (units + 4) + units + 8
        return 4 * (self.rows * per_row + units + 4)

    @property
    def mail_floats(self) -> int:
        slots = 32 * self.unit_tiles * self.slices * self.tiles + 128
        return 4 * (self.team + 1) * (slots + 1)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _team_for(batch: int, alone: Layout, card: runtime.Device) -> int:
    """The blocks to share a batch among: one, until that takes longer than their exchange would."""
    # Both are in units of the time that a block takes for 8 rows on one tile of weights.
    eight_rows = alone.warps * alone.tiles + 5 * alone.unit_tiles
    exchange = 150 + 20 * alone.tiles
    least = 8 if alone.tiles < 8 else 16  # so that a block's share of the sum fits its threads
    most = min(_power_of_two(card.multiprocessors + 1) // 2, 64 if batch <= 1024 else 128)
    if (ceil_div(batch, 8) - 1) * eight_rows <= exchange or most < least:
        return 1
    return min(max(_power_of_two(ceil_div(batch, 8)), least), most)


def layout_for(task: Task, card: runtime.Device) -> Layout | None:
    """How to spread `task` over warps and blocks, or None if it does not fit in registers."""
    unit_tiles, input_tiles = _power_of_two(ceil_div(task.hidden, 16)), ceil_div(task.inputs, 8)

    def spread_over(warps: int, team: int) -> Layout:
        slices = min(warps // unit_tiles, _power_of_two(input_tiles))
        most_rows = min(64, 16 * warps // unit_tiles)  # so that a lane activates at most 8 units
        turns = ceil_div(task.batch, team * most_rows)
        rows = 8 * ceil_div(task.batch, 8 * team * turns)
        return Layout(team, warps, unit_tiles, slices, ceil_div(input_tiles, slices), rows)

    layout = spread_over(max(unit_tiles, 8), 1)
    if layout.warps > 16 or layout.warps * layout.tiles > 72:
        return None
    if (team := _team_for(task.batch, layout, card)) > 1:
        layout = spread_over(layout.warps, team)
        # The exchange then dominates, and gains from more threads while their registers last.
        if layout.rows == 8 and 4 <= layout.tiles <= (6 if task.adam else 9):
            layout = spread_over(16, team)
    exchange_bytes = 16 * 32 * layout.warps
    while layout.shared_bytes + exchange_bytes > card.shared_per_block:
        if layout.rows == 8:
            return None
        layout = replace(layout, rows=layout.rows - 8)
    return layout


class InRegisters(_Resident):
    def __init__(self, task: Task, layout: Layout) -> None:
        super().__init__(task)
        self._layout = layout
        defines = {name.upper(): value for name, value in asdict(layout).items()}
        defines["ONE_TURN"] = int(task.batch <= layout.team * layout.rows)
        self._kernel = self.kernel("resident_tensor", "train", **defines)
        self._mail = allocate(layout.mail_floats, np.int32)

    def queue(self, first: int, count: int) -> None:
        layout = self._layout
        for arguments in self.launches(first, count, layout.team):
            if layout.team > 1:
                clear(self._mail)
            self._kernel.launch(
                layout.team, 32 * (layout.warps + 4), *arguments, self._mail,
                shared=layout.shared_bytes, cooperative=layout.team > 1,
            )  # fmt: skip
