"""What the view looks at, and what it asks."""

from dataclasses import dataclass, replace

from app.core.shading import Region
from gpu.convolution.shape import Shape


@dataclass(frozen=True)
class Focus:
    image: int = 0
    channel: int = 0
    filter: int = 0
    colour: bool = True  # a picture's three channels together
    input_region: Region | None = None  # it may reach into the padding
    output_region: Region | None = None
    blocks_of: str = ""  # the GPU implementation whose blocks and threads are drawn
    versus: str = ""  # the implementation whose output is subtracted

    def fitted(self, shape: Shape) -> "Focus":
        """Within `shape`, and on a channel that the filter reads."""
        filter = min(self.filter, shape.filters - 1)
        first = filter // shape.group_filters * shape.group_channels
        channel = first + self.channel % shape.group_channels
        return replace(
            self, image=min(self.image, shape.images - 1), filter=filter, channel=channel
        )

    def on_channel(self, shape: Shape, channel: int) -> "Focus":
        """On `channel`, and on a filter that reads it."""
        first = channel // shape.group_channels * shape.group_filters
        return replace(self, channel=channel, filter=first + self.filter % shape.group_filters)


@dataclass(frozen=True)
class AtOutput:
    """How does this output come about?"""

    focus: Focus
    row: int
    column: int


@dataclass(frozen=True)
class AtInput:
    """Which outputs does this input reach?"""

    focus: Focus
    row: int
    column: int
