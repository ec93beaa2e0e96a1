"""Everything that decides a tab's result."""

from typing import Any

from pydantic import Field

from app.core.data import Data
from app.core.packing import Packable

SET = "set"  # the action that carries new values of live settings


class Action(Packable):
    """A change to a run in progress, such as an edited cell. `values` must suit JSON."""

    kind: str
    values: dict[str, Any] = Field(default_factory=dict)
    step: int = 0  # how far the run had come
    # What a drag moves. It replaces the last action logged, if that has its target and step.
    target: str = ""


class Setup(Packable):
    """Undo, experiment files and the measuring process all work on this one value."""

    workload: str
    values: dict[str, Any] = Field(default_factory=dict)  # example and method settings
    inputs: dict[str, Data] = Field(default_factory=dict)  # by the name of the slot
    actions: tuple[Action, ...] = ()

    def with_values(self, **changes: Any) -> "Setup":
        return self.but(values={**self.values, **changes})

    def with_action(self, action: Action) -> "Setup":
        earlier = self.actions
        if earlier and action.target and action.target == earlier[-1].target:
            earlier = earlier[:-1] if earlier[-1].step == action.step else earlier
        return self.but(actions=(*earlier, action))

    def current_values(self) -> dict[str, Any]:
        """The settings, with the live ones as they were last dragged."""
        values = dict(self.values)
        for action in self.actions:
            if action.kind == SET:
                values.update(action.values)
        return values
