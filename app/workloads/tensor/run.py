"""The live tensor: its first upload plays in memory order, and then the user takes over."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from app.core.errors import UserError
from app.core.implementation import Implementation
from app.core.packing import Array
from app.core.run import Export, Run, Viewport
from app.core.settings import Values
from app.core.setup import Action
from app.core.shading import Region
from app.core.wording import counted, size_text
from app.workloads.tensor import picture, text
from app.workloads.tensor.device_copy import DeviceCopy
from app.workloads.tensor.layout import ELEMENT_BYTES
from app.workloads.tensor.picture import Focus, Place, TensorSnapshot
from app.workloads.tensor.problem import TensorProblem, filled, held
from app.workloads.tensor.settings import Fill
from gpu import runtime
from gpu.tensors.launchers import CHANGES

MOST_STEPS = 256
MOST_TEXT_ELEMENTS = 2**16
DEVICE_ACTIONS = ("upload", "download", "kernel")


@dataclass(frozen=True)
class Pointed:
    """A query for the `Place` of a cell of the mosaic, or of the strip."""

    row: int
    column: int
    in_strip: bool = False


@dataclass(frozen=True)
class AsText:
    """A query for one copy's text."""

    side: Literal["host", "device"]


class TensorRun(Run[TensorSnapshot]):
    """Its actions, with their values: edit (row, column, value), fill (name), reshape (shape),
    kernel (name), upload and download."""

    def __init__(
        self, problem: TensorProblem, implementation: Implementation[TensorProblem]
    ) -> None:
        self.shape, self.host = problem.shape, problem.values.copy()
        self.device: DeviceCopy | None = None
        if implementation.device == "gpu":
            self.device = DeviceCopy(self.host, pinned=implementation.name.endswith("pinned"))
            self.host = self.device.host
        self._seed, self._copied_bytes = problem.seed, problem.copied_bytes
        self._host_stale = self._device_stale = False
        self._done = ""  # what the last action did
        self._fills = 0
        self._differing = 0
        self._masks: tuple[Array, Array] | None = None  # as the mosaic, and as the strip

    @property
    def length(self) -> int:
        return min(self.shape.size, MOST_STEPS)

    def _reached(self, step: int) -> int:
        """The elements that so many steps cover."""
        return self.shape.size * step // self.length

    def advance(self, steps: int) -> None:
        stop = min(self.step + steps, self.length)
        if self.device and stop > self.step:
            self.device.upload(self._reached(self.step), self._reached(stop))
        self.step = stop

    def apply(self, action: Action) -> None:
        if action.kind in DEVICE_ACTIONS:
            self._done = self._use_device(action)
        elif action.kind == "reshape":
            shape = self.shape.reshaped(str(action.values.get("shape")))
            self.advance(self.length)
            self.shape, self._done = shape, f"Reshaped to {shape}, which moved nothing in memory."
        elif action.kind in ("edit", "fill"):
            place, values = self._edit(action) if action.kind == "edit" else self._fill(action)
            self.advance(self.length)
            self.host[place], self._device_stale = values, self.device is not None
            self._done = f"{'Edited' if action.kind == 'edit' else 'Filled'} the host's copy."
        else:
            super().apply(action)
        self._compare()

    def _edit(self, action: Action) -> tuple[int, Array]:
        row, column, value = (action.values.get(key) for key in ("row", "column", "value"))
        offset = self._offset(row, column)
        if offset is None or not isinstance(value, int | float):
            raise UserError(f"Cannot put {value} at row {row}, column {column} of {self.shape}.")
        return offset, held(np.array(value, np.float64), self.host.dtype, "The cell's new value")

    def _fill(self, action: Action) -> tuple[slice, Array]:
        fill = _named(action, get_args(Fill))
        self._fills += 1
        return slice(None), filled(fill, self.host.size, self.host.dtype, self._seed, self._fills)

    def _use_device(self, action: Action) -> str:
        name = _named(action, CHANGES) if action.kind == "kernel" else ""
        self.advance(self.length)
        if self.device is None:  # an experiment that was made on a GPU still opens
            return f"The {action.kind} was left out, as there is no device copy."
        if name:
            self.device.change(name, self.shape)
            self._host_stale = True
            return f"Ran {name} on the device."
        if action.kind == "upload":
            self.device.upload()
        else:
            self.device.download()
        self._host_stale = self._device_stale = False
        return f"{action.kind.capitalize()}ed {size_text(self.host.nbytes)}."

    def _compare(self) -> None:
        self._differing, self._masks = 0, None
        if self.device and (self._host_stale or self._device_stale):
            flat = self.device.differences()
            mosaic = flat.reshape(self.shape).swapaxes(1, 2).reshape(self.shape.mosaic)
            self._differing, self._masks = int(np.count_nonzero(flat)), (mosaic, flat[None])

    @property
    def _copies(self) -> list[Array]:
        return [self.host, self.device.seen] if self.device else [self.host]

    def snapshot(self, step: int, viewport: Viewport) -> TensorSnapshot:
        shape, copies, focus = self.shape, self._copies, viewport.focus or Focus()
        mosaic = (focus.mosaic or Region(0, 0, 0, 0)).within(*shape.mosaic)
        strip = (focus.strip or Region(0, 0, 0, 0)).within(len(copies), shape.size)
        strip = Region(0, strip.left, len(copies), strip.right)
        reached = self._reached(step)
        # Once the user has acted, playing again only walks through memory.
        arrived = shape.size if self._done else reached
        most = min(viewport.width // 2, 512)
        line, host, *device = picture.shades(copies, arrived, shape, mosaic, strip, most)
        differing: tuple[Region, ...] = ()
        strip_differing = differing
        if self._masks:
            differing = picture.marks(self._masks[0], mosaic)
            in_line = picture.marks(self._masks[1], Region(0, strip.left, 1, strip.right))
            strip_differing = tuple(Region(0, at.left, 2, at.right) for at in in_line)
        return TensorSnapshot(
            shape,
            self.host.dtype.name,
            host,
            device[0] if device else None,
            line,
            *picture.plane_borders(shape, len(copies)),
            differing,
            strip_differing,
            self._host_stale,
            self._device_stale,
            "" if self.device else _why_no_device(),
            f"{self._done} {self._state(arrived)}".strip(),
            self._place(reached - 1, arrived) if 0 < step < self.length else None,
        )

    def _state(self, arrived: int) -> str:
        size = self.shape.size
        if self.device is None:
            return f"The host holds {counted(size, 'element')}, in {size_text(self.host.nbytes)}."
        if arrived < size:
            return f"Uploading in memory order: {arrived:,} of {counted(size, 'element')}."
        cells = f"{self._differing:,} of {counted(size, 'cell')}"
        differ = f"{cells} {'differs' if self._differing == 1 else 'differ'}"
        if self._host_stale and self._device_stale:
            return f"Both have changed, and {differ}. A transfer overwrites one side's changes."
        if self._host_stale:
            return f"The host is stale until you download: {differ}."
        if self._device_stale:
            return f"The device is stale until you upload: {differ}."
        return "The two copies agree."

    def _offset(self, row: Any, column: Any) -> int | None:
        rows, columns = self.shape.mosaic
        whole = isinstance(row, int) and isinstance(column, int)
        if not (whole and 0 <= row < rows and 0 <= column < columns):
            return None
        return int(self.shape.offsets(np.array([row]), np.array([column]))[0, 0])

    def _place(self, offset: int, arrived: int) -> Place:
        holds = f"host {text.element_text(self.host[offset])}"
        if self.device and offset < arrived:
            holds += f", device {text.element_text(self.device.seen[offset])}"
        words = f"{self.shape.working(offset)}, at byte {offset * ELEMENT_BYTES:,}:  {holds}"
        strip = Region(0, offset, len(self._copies), offset + 1)
        return Place(self.shape.cell(offset), strip, words)

    def inspect(self, query: Pointed | AsText) -> Place | str | None:
        if isinstance(query, AsText):
            return self._text(query.side)
        offset = query.column if query.in_strip else self._offset(query.row, query.column)
        if offset is None or offset >= self.shape.size:  # the tensor has changed since
            return None
        return self._place(offset, self._reached(self.step))

    def _text(self, side: str) -> str:
        if self.shape.size > MOST_TEXT_ELEMENTS:
            raise UserError(
                f"This tensor has {self.shape.size:,} elements, and at most "
                f"{MOST_TEXT_ELEMENTS:,} can be copied as text. Export it instead."
            )
        self.advance(self.length)
        return "".join(text.lines(self._copies[-1 if side == "device" else 0].reshape(self.shape)))

    def resolved(self) -> Values:
        return {"copy_size": self._copied_bytes}

    def exports(self) -> Sequence[Export]:
        def export(side: int, label: str) -> Export:
            def write(path: Path) -> None:
                from app.files.arrays import write_array

                writer = write_array if path.suffix.lower() == ".npy" else text.write_text
                writer(path, self._copies[side].reshape(self.shape))

            return Export(label, (".npy", ".txt"), write)

        labels = ("Host copy", "Device copy")[: len(self._copies)]
        return [export(side, label) for side, label in enumerate(labels)]


def _why_no_device() -> str:
    if not runtime.probed():
        return "Looking for a GPU…"
    return runtime.refusal() or "This run is on the CPU. Run it on the GPU to get a device copy."


def _named(action: Action, names: Sequence[str]) -> Any:
    name = action.values.get("name")
    if name not in names:
        raise UserError(f'There is no {action.kind} "{name}". Choose from {", ".join(names)}.')
    return name
