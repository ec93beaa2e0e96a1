"""Where the names in a figure go, so that none covers another or a point. All is in pixels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from app.timing.figures import Figure, Point, Spot

CLEARANCE = 9  # between a point and its name


@dataclass(frozen=True)
class Text:
    """`at` is the middle of its left edge, and it is turned clockwise about that by `angle`."""

    words: str
    hue: str
    at: Point
    angle: float = 0.0  # degrees
    leader: tuple[Point, Point] | None = None  # joins a name that had to move away to its point


@dataclass(frozen=True)
class Box:
    x: float
    y: float  # of its middle
    width: float
    height: float

    def overlap(self, other: "Box") -> float:
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height / 2, other.y + other.height / 2) - max(
            self.y - self.height / 2, other.y - other.height / 2
        )
        return max(across, 0) * max(down, 0)


@dataclass(frozen=True)
class Canvas:
    """The area inside a figure's axes, with y downwards."""

    figure: Figure
    width: float
    height: float
    line: float  # the height of text
    measure: Callable[[str], float]  # the width of text

    def pixel(self, point: Point) -> Point:
        x, y = self.figure.x.place(point[0]), self.figure.y.place(point[1])
        return x * self.width, (1 - y) * self.height

    def lines(self) -> list[tuple[Point, Point]]:
        """The limits. The level ones run on to a column at the right, which holds their names."""
        names = (limit.name for limit in self.figure.limits if limit.level)
        edge = self.width - max(map(self.measure, names), default=0) - 2 * CLEARANCE
        found = []
        for limit in self.figure.limits:
            start, end = sorted((self.pixel(limit.start), self.pixel(limit.end)))
            found.append((start, (max(edge, start[0]), end[1]) if limit.level else end))
        return found

    def lettering(self) -> list[Text]:
        figure, limits = self.figure, list(zip(self.figure.limits, self.lines(), strict=True))
        taken = [
            Box(x - CLEARANCE + 1, y, 2 * CLEARANCE - 2, 12)
            for x, y in (self.pixel(spot.at) for spot in figure.spots)
        ]
        paths = [line for _, line in limits]
        paths += [pair for c in figure.curves for pair in pairwise(map(self.pixel, c.points))]
        for start, end in paths:
            taken += _dots(start, end, 2)
        ends = sorted((end[1], end[0], limit.name) for limit, (_, end) in limits if limit.level)
        texts = []
        for (y, x, name), place in zip(ends, self._spread([end[0] for end in ends]), strict=True):
            leader = (x, y), (x + CLEARANCE, place)
            texts.append(Text(name, "muted", (x + CLEARANCE + 3, place), leader=leader))
            taken.append(Box(x, place, self.width - x, self.line))
        texts += [self._along(each.name, *line, taken) for each, line in limits if not each.level]
        # Those that have room right beside them go first, so that none is driven from it.
        spots = [(spot, self._places(spot)) for spot in figure.spots if spot.named]
        spots.sort(
            key=lambda each: (min(self._clash(p, taken) for p in each[1][:2]) > 0, each[0].at[0])
        )
        return texts + [self._beside(spot, places, taken) for spot, places in spots]

    def _spread(self, heights: Sequence[float]) -> list[float]:
        """The ascending `heights`, pushed apart until a line of text fits on each."""
        places = list(heights)
        for _ in range(5 * len(places)):
            for index in range(len(places) - 1):
                push = max(self.line - (places[index + 1] - places[index]), 0) / 2
                places[index] = max(places[index] - push, self.line / 2)
                places[index + 1] += push
        return places

    def _along(self, words: str, start: Point, end: Point, taken: list[Box]) -> Text:
        """Above or below a slope, near its left end."""
        width, length = self.measure(words), math.dist(start, end)
        angle = math.atan2(end[1] - start[1], end[0] - start[0])
        cos, sin = math.cos(angle), math.sin(angle)
        places = [
            (start[0] + along * cos + lift * sin, start[1] + along * sin - lift * cos)
            for along in (6 + step * max(length - width - 8, 0) / 5 for step in range(6))
            for lift in (0.7 * self.line, -0.7 * self.line)
        ]
        options = [
            _dots(at, (at[0] + width * cos, at[1] + width * sin), self.line / 2) for at in places
        ]
        boxes = self._clearest(options, taken)
        taken += boxes
        return Text(words, "muted", places[options.index(boxes)], math.degrees(angle))

    def _beside(self, spot: Spot, places: list[list[Box]], taken: list[Box]) -> Text:
        point, (box, *path) = self.pixel(spot.at), self._clearest(places, taken)
        taken += [Box(box.x - 6, box.y, box.width + 12, box.height), *path]
        edge = box.x - 2 if box.x > point[0] else box.x + box.width + 2
        leader = (point, (edge, box.y)) if path else None
        return Text(spot.name, spot.hue, (box.x, box.y), leader=leader)

    def _places(self, spot: Spot) -> list[list[Box]]:
        """Nearest first: the box of its name, and then those of the line that leads there."""
        (x, y), width, places = self.pixel(spot.at), self.measure(spot.name), []
        for step in sorted(range(-12, 13), key=abs):
            for side in (1, -1):
                gap = CLEARANCE + (8 + 3 * abs(step) if step else 0)
                end = x + side * gap, y + step * self.line / 2
                path = _dots(((x + end[0]) / 2, (y + end[1]) / 2), end, 2) if step else []
                box = Box(end[0] - width * (side < 0), end[1], width, self.line * 0.95)
                places.append([box, *path])
        return places

    def _clearest(self, options: Sequence[list[Box]], taken: Sequence[Box]) -> list[Box]:
        """The first that is clear of everything, or else the one that covers least."""
        clashes = []
        for boxes in options:
            clashes.append(self._clash(boxes, taken))
            if not clashes[-1]:
                break
        return options[clashes.index(min(clashes))]

    def _clash(self, boxes: Sequence[Box], taken: Sequence[Box]) -> float:
        """The area of `boxes` that is outside the canvas, or on something else."""
        canvas = Box(0, self.height / 2, self.width, self.height)
        outside = sum(box.width * box.height - box.overlap(canvas) for box in boxes)
        top = min(box.y for box in boxes) - 2 * self.line
        bottom = max(box.y for box in boxes) + 2 * self.line
        near = [other for other in taken if top < other.y < bottom]
        return round(4 * outside + sum(box.overlap(other) for box in boxes for other in near), 3)


def _dots(start: Point, end: Point, thickness: float) -> list[Box]:
    """Small boxes that stand for a line, which may slope."""
    if abs(start[1] - end[1]) < 1:
        return [Box(min(start[0], end[0]), start[1], abs(end[0] - start[0]), thickness)]
    count = math.ceil(math.dist(start, end) / 16)
    across, down = (end[0] - start[0]) / count, (end[1] - start[1]) / count
    return [
        Box(start[0] + across * index, start[1] + down * (index + 0.5), abs(across), thickness)
        for index in range(count)
    ]
