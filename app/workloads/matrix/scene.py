"""What passes between a matrix run and its view."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from app.core.packing import Array
from app.core.shading import Region, Shade

Focus = tuple[tuple[str, Region], ...]  # the panels that are zoomed, by name


@dataclass(frozen=True)
class Panel:
    name: str
    title: str
    shade: Shade
    operand: str = ""  # the one that an edit of a cell changes


@dataclass(frozen=True)
class Remark:
    """A sentence, and the cells that it is about, by the name of their panel."""

    text: str
    marks: Mapping[str, Region] = field(default_factory=dict)


@dataclass(frozen=True)
class Scene:
    step: int
    panels: tuple[Panel, ...]
    remark: Remark
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Hover:
    """A query. Its answer is a `Remark`, or None if the cell has gone."""

    panel: str
    row: int
    column: int
    step: int


@dataclass(frozen=True)
class Cells:
    """A matrix that is worked out only where it is looked at. It is indexed by two slices."""

    shape: tuple[int, int]
    within: Callable[[slice, slice], Array]

    def __getitem__(self, index: tuple[slice, slice]) -> Array:
        return self.within(*index)
