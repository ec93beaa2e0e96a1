"""One tab's job: its settings, problem, run, implementations and oracle."""

import tomllib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal

import resources
from app.core.check import Oracle
from app.core.errors import UserError
from app.core.implementation import Cost, Device, Implementation, Precision, Problem
from app.core.measurement import Measurement
from app.core.run import Driver, Run
from app.core.settings import Control, Settings, Values, controls
from app.core.setup import SET, Action, Setup
from gpu import runtime


@dataclass(frozen=True)
class Slot:
    """A place for a user's file. A workload's first slot replaces its example."""

    name: str  # also the flag, for every slot but the first
    label: str
    kinds: tuple[Literal["table", "picture", "numbers"], ...]


@dataclass(frozen=True)
class Preset:
    about: str
    values: Values


class Workload(ABC, Generic[Problem]):
    """A workload's package loads quickly: Numba, SciPy and the like are imported when needed."""

    name: str
    purpose: str  # one plain line on what the tab is for
    step_name: str  # what a step is, in the plural
    example: type[Settings]
    method: type[Settings]
    method_title: str
    implementations: Sequence[Implementation[Problem]]  # for each device, plainest to fastest
    slots: tuple[Slot, ...] = ()
    command: str | None = None  # the command that does this job on a user's file
    exercise: str  # the implementation whose launcher runs gpu/<name>/skeleton.cu
    awkward: Sequence[Values]  # small settings that catch wrong kernels: 1, primes, ragged blocks
    sweeps: Mapping[str, Sequence[float]]  # the settings worth sweeping, with their usual values
    # If false, the bars are different jobs, not rivals. Each is timed on `compute` alone, they have
    # no winner or break-even, and `verdict` speaks for them.
    race: bool = True

    @abstractmethod
    def make_problem(self, setup: Setup) -> Problem:
        """The host arrays, before any action. Raises `UserError` before a hopeless allocation."""

    @abstractmethod
    def run(self, problem: Problem, implementation: Implementation[Problem]) -> Run[Any]: ...

    @abstractmethod
    def steps(self, problem: Problem) -> int:
        """The steps that a timed job does."""

    @abstractmethod
    def oracle(self, problem: Problem) -> Oracle:
        """A float64 judge that shares no code with any implementation."""

    @abstractmethod
    def cost(self, problem: Problem) -> Cost: ...

    def precision(self, problem: Problem) -> Precision:
        return "float32"

    def edited(self, problem: Problem, action: Action) -> Problem:
        """The problem after `action`, which may leave it as it was."""
        return problem

    def outlives(self, action: Action, changed: Collection[str]) -> bool:
        """Whether `action` still makes sense once these settings or slots have changed."""
        return False

    def hidden(self, setup: Setup) -> set[str]:
        """The settings that have no effect in `setup`."""
        if self.slots and self.slots[0].name in setup.inputs:
            return set(self.example.model_fields)
        return {name for name, each in self.controls.items() if each.kind in ("column", "columns")}

    def verdict(
        self, problem: Problem, timed: Callable[[Problem, Implementation[Problem]], Measurement]
    ) -> str:
        """The sentence over bars that are no race. `timed` briefly measures whatever it needs."""
        return ""

    def preferred(self, problem: Problem, device: Device) -> Implementation[Problem] | None:
        """The implementation expected to be fastest on `device`, at full precision."""
        for each in reversed(self.implementations):
            if each.device == device and not each.reduced and not each.refusal(problem):
                return each
        return None

    # What follows serves every workload as it is.

    @cached_property
    def controls(self) -> dict[str, Control]:
        return controls(self.example) | controls(self.method)

    @cached_property
    def presets(self) -> dict[str, Preset]:
        """By name. The first one opens the tab."""
        text = (resources.FOLDER / "presets" / f"{self.name}.toml").read_text(encoding="utf-8")
        return {name: Preset(row.pop("about"), row) for name, row in tomllib.loads(text).items()}

    def preset(self, name: str | None = None) -> Setup:
        name = name or next(iter(self.presets))
        if name not in self.presets:
            raise UserError(f'There is no preset "{name}". Choose from {", ".join(self.presets)}.')
        return self.checked(Setup(workload=self.name, values=dict(self.presets[name].values)))

    @cached_property
    def _preset_values(self) -> dict[str, Values]:
        return {name: self.preset(name).values for name in self.presets}

    def nearest_preset(self, values: Values) -> tuple[str, int]:
        """The preset that differs from `values` in the fewest settings, and in how many."""
        differences = {
            name: sum(values[key] != each for key, each in preset.items())
            for name, preset in self._preset_values.items()
        }
        return min(differences.items(), key=lambda item: item[1])

    def checked(self, setup: Setup) -> Setup:
        """`setup` with every setting present, of the right type and in range."""
        if unknown := sorted(setup.values.keys() - self.controls.keys()):
            raise UserError(f'The {self.name} tab has no setting "{unknown[0]}".')
        values = dict(self.example.of(setup.values)) | dict(self.method.of(setup.values))
        return setup.but(values=values)

    def restarted(self, setup: Setup, changed: Collection[str] = ()) -> Setup:
        """`setup` for a new run, with the actions that still hold moved to its start."""
        kept = [a for a in setup.actions if a.kind != SET and self.outlives(a, changed)]
        actions = tuple(action.but(step=0) for action in kept)
        return setup.but(values=setup.current_values(), actions=actions)

    def problem(self, setup: Setup) -> Problem:
        """The problem as it stands after the user's edits."""
        problem = self.make_problem(setup)
        for action in setup.actions:
            problem = self.edited(problem, action)
        return problem

    def implementation(self, name: str) -> Implementation[Problem]:
        for each in self.implementations:
            if each.name == name.lower():
                return each
        names = ", ".join(each.name for each in self.implementations)
        raise UserError(f'There is no implementation "{name}". Choose from {names}.')

    def choose(
        self, problem: Problem, using: str | None = None, *, gpu: bool = True
    ) -> Implementation[Problem]:
        """The named implementation, or else the preferred one: on the GPU, if allowed and there."""
        if using:
            named = self.implementation(using)
            if reason := named.refusal(problem):
                raise UserError(f"{named.name} cannot run: {reason}")
            return named
        on_gpu = self.preferred(problem, "gpu") if gpu and runtime.available() else None
        if chosen := on_gpu or self.preferred(problem, "cpu"):
            return chosen
        raise UserError("No implementation can run these settings on this machine.")

    def start(
        self, setup: Setup, using: str | None = None, *, gpu: bool = True
    ) -> tuple[Driver, Implementation[Problem]]:
        """A run of `setup` at its first step, and the implementation that it runs on."""
        problem = self.make_problem(setup)
        implementation = self.choose(problem, using, gpu=gpu)
        return Driver(self.run(problem, implementation), setup.actions), implementation


AnyWorkload = Workload[Any]
