"""A training run: readings, early stopping and divergence, around any trainer."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from app.core.implementation import Implementation
from app.core.packing import Array
from app.core.run import Export, Run, Viewport
from app.core.settings import Values
from app.core.setup import SET, Action
from app.workloads.mlp import diagnosis, exports, folder, network, snapshot, terms
from app.workloads.mlp.diagnosis import Finding
from app.workloads.mlp.history import History
from app.workloads.mlp.implementations import Trainer
from app.workloads.mlp.problem import Problem, first_reaches, r_squared
from app.workloads.mlp.settings import Training
from app.workloads.mlp.snapshot import Focus, Recipe, Snapshot
from app.workloads.mlp.timeline import Timeline

JUDGED_READINGS, PIXELS_PER_READING = 1000, 4  # of the whole view, of which a curve has a quarter
# A few validation rows can favour a step by luck: one of the first swings, or an overfitted one.
# So nothing is kept from the first steps, and the lead of the training loss counts against a step.
SETTLING_STEPS, GAP_WEIGHT = 256, 0.1


class TrainingRun(Run[Snapshot]):
    def __init__(self, problem: Problem, implementation: Implementation[Problem]) -> None:
        self.problem = problem
        self._identity = object()
        self._timeline = Timeline(problem.task, cast(Trainer, implementation.prepare(problem)))
        self._history = History(problem)
        self._best = math.inf, 0, problem.task.start  # score, step and state
        self._read()

    @property
    def length(self) -> int:
        if self.diverged_at:
            return self.step
        if not self.problem.method.early_stopping:
            return self.problem.task.steps
        return min(self._best[1] + self.problem.patience, self.problem.task.steps)

    @property
    def diverged_at(self) -> int | None:
        return self._timeline.diverged_at

    def advance(self, steps: int) -> None:
        goal, timeline = self.step + steps, self._timeline
        while self.step < goal and not self.finished:
            due = self._history.due_after(self.step)
            timeline.advance(min(goal, due, self.length))
            self.step = timeline.step
            if self.diverged_at:
                self._history.forget_from(self.step)
                last = timeline.moment(self.step)
                self._history.read(self.step, last.weights, last.gradient)
            elif self.step == due or self.finished:
                self._read()

    def _read(self) -> None:
        state = self._timeline.state
        training, validation = self._history.read(self.step, state[0], self._timeline.gradient)
        score = validation + GAP_WEIGHT * max(validation - training, 0)
        if score < (self._best[0] if self.step > SETTLING_STEPS else math.inf):
            self._best = score, self.step, state

    def apply(self, action: Action) -> None:
        if action.kind != SET:
            super().apply(action)
        elif "learning_rate" in action.values:
            self._timeline.set_rate(Training.of(action.values).learning_rate)

    def inspect(self, query: Any) -> Any:
        return folder.evaluate(folder.read(query.path)) if isinstance(query, folder.Query) else None

    @property
    def kept(self) -> tuple[int, Array]:
        """The step and state that are the run's result: the best, with early stopping."""
        if self.problem.method.early_stopping and not self.diverged_at:
            return self._best[1:]
        return self.step, self._timeline.state

    @cached_property
    def test_r2(self) -> float:
        """On every test row, once the run has finished."""
        task, test = self.problem.task, self.problem.test
        return r_squared(network.predict(task, self.kept[1][0], test), test.y)

    def finding(self, step: int, h: Array | None = None) -> Finding:
        """`h` saves working out the sample's activations again, at the run's end."""
        method, sample = self.problem.method, self._history.training
        rate, at_end = self._timeline.rate_at(step), self.finished and step == self.step
        if at_end and self.diverged_at:
            return diagnosis.divergence(self.diverged_at, rate)
        if h is None:
            h = network.forward(self.problem.task, self.kept[1][0], sample.x)[0]
        step = self.kept[0] if at_end and self.kept[0] else step
        curves = self._history.curves(step, JUDGED_READINGS)
        found = diagnosis.diagnose(method, rate, curves, h, float(sample.y.var()))
        if found.fault or not (at_end and method.early_stopping):
            return found
        return diagnosis.outcome(self.kept[0], self.test_r2, self.problem.linear_r2)

    def snapshot(self, step: int, viewport: Viewport) -> Snapshot:
        problem, history, focus = self.problem, self._history, viewport.focus or Focus()
        step = min(step, self.step)
        at_end = self.finished and step == self.step
        moment = self._timeline.moment(*self.kept) if at_end else self._timeline.moment(step)
        # The last finite state may overflow on other rows.
        with np.errstate(all="ignore"), network.sparing_threads(problem.task):
            h = network.forward(problem.task, moment.weights, history.training.x)[0]
            predicted = network.predict(problem.task, moment.weights, history.test)
            return Snapshot(
                run=self._identity,
                recipe=Recipe(problem.target.name, problem.example, problem.method),
                step=moment.step,
                length=self.length,
                kept_step=self._best[1] if 0 < self._best[1] <= step else None,
                curves=history.curves(step, max(viewport.width // PIXELS_PER_READING, 128)),
                finding=self.finding(step, h),
                layers=snapshot.shade_layers(problem, moment, history.peaks, viewport),
                activations=snapshot.shade_activations(problem, h),
                true=problem.target.scaling.drawable(history.test.y),
                predicted=problem.target.scaling.drawable(predicted),
                test_r2=self.test_r2 if at_end else r_squared(predicted, history.test.y),
                linear_r2=problem.linear_r2,
                function=snapshot.learned_function(problem, moment.weights, history.training),
                terms=terms.explain(problem, moment, focus.cell) if focus.cell else None,
                input_names=problem.input_names,
                target_name=problem.target.name,
                summary=problem.summary,
            )

    def resolved(self) -> Values:
        task = self.problem.task
        reach = first_reaches(task.inputs, self.problem.method)[0]
        found: dict[str, Any] = {"steps": task.steps, "weight_scale": float(f"{reach:.2g}")}
        if choice := self.problem.choice:
            found["target"] = choice.target.name
            found["features"] = tuple(column.name for column in choice.features)
        return found

    def exports(self) -> Sequence[Export]:
        return exports.offered(self.problem, lambda: self.kept[1][0])
