"""A tab's short explanation and guided experiments, from resources/lessons."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import resources
from app.core.measurement import Measurement
from app.core.setup import Setup
from app.core.wording import time_text
from app.core.workload import AnyWorkload

UNMEASURED = "(not measured here)"


class _Times(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return UNMEASURED


@dataclass(frozen=True)
class Lesson:
    question: str
    notice: str  # may hold {compute[NAME]} and {total[NAME]}: an implementation, cpu or gpu
    preset: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    sweep: str | None = None

    def setup(self, workload: AnyWorkload) -> Setup:
        return workload.checked(workload.preset(self.preset).with_values(**self.values))

    def text(self, measurements: Sequence[Measurement]) -> str:
        """What to notice, with the figures of the bars on screen."""
        compute, total = _Times(), _Times()
        for each in sorted(measurements, key=lambda each: -(each.total_s or 0)):
            if each.total_s is not None and each.compute_s is not None:
                for name in (each.using,) if each.reduced else (each.using, each.device):
                    compute[name], total[name] = time_text(each.compute_s), time_text(each.total_s)
        return self.notice.format(compute=compute, total=total).strip()


def lessons(name: str) -> tuple[str, list[Lesson]]:
    """The answer to "What am I looking at?", and the experiments."""
    path = resources.FOLDER / "lessons" / f"{name}.toml"
    document = tomllib.loads(path.read_text(encoding="utf-8"))
    return document["about"].strip(), [Lesson(**each) for each in document["experiments"]]
