"""Seeded experiments, with settings drawn from each field's range and data of every kind."""

import math
import random

import numpy as np

from app import workloads
from app.core.data import Numbers, Origin, Picture
from app.core.errors import UserError
from app.core.setup import Action
from app.files.experiment import Experiment, SavedTab
from app.files.tables import read_table
from app.timing.kept import Kept
from app.timing.request import UserKernel
from tests.files.messy import random_array

TEXTS = ["", "plain", "<b>Köln</b>", '"\\\n\0', "😀"]


def random_experiment(seed):
    rng = random.Random(seed)
    names = rng.sample(sorted(workloads.TITLES), rng.randint(1, len(workloads.TITLES)))
    return Experiment(tabs={name: _tab(rng, name) for name in names}, current=rng.choice(names))


def _tab(rng, name):
    workload = workloads.load(name)
    setup = workload.preset(rng.choice(list(workload.presets)))
    for field, control in workload.controls.items():
        try:
            setup = workload.checked(setup.with_values(**{field: _value(rng, control)}))
        except UserError:
            continue  # it does not go with the other settings
    inputs = {s.name: _data(rng, rng.choice(s.kinds)) for s in workload.slots if rng.random() < 0.6}
    values = {"at": [rng.randrange(9)], "value": rng.choice([rng.random(), math.inf, *TEXTS])}
    actions = [Action(kind="edit", values=values, step=rng.randrange(99))] * rng.randint(0, 2)
    kernel = UserKernel(
        using=workload.exercise, source=rng.choice(TEXTS), grid=(rng.randint(1, 9),)
    )
    return SavedTab(
        setup=setup.but(inputs=inputs, actions=tuple(actions)),
        using=rng.choice([None, *(each.name for each in workload.implementations)]),
        timing=Kept(kernel=rng.choice([None, kernel])),
    )


def _value(rng, control):
    if control.kind == "slider":
        low, high = max(control.low, -1e300), min(control.high, 1e300)
        inside = rng.randint(int(low), int(high)) if control.whole else rng.uniform(low, high)
        return rng.choice([control.low, control.high, inside, control.default])
    if control.kind == "choice":
        return rng.choice(control.options)
    if control.kind == "toggle":
        return rng.random() < 0.5
    return rng.choice(TEXTS) if control.kind == "column" else tuple(rng.sample(TEXTS, 2))


def _data(rng, kind):
    if kind == "table":
        return read_table(
            f"id\ty\tday\ttag\n007\t{rng.random()}\t2025-04-03\tNA\n8\toops\t\tKöln\n"
        )
    origin, shape = Origin(name=rng.choice(TEXTS)), (rng.randint(1, 3), 5, rng.randint(1, 40))
    dtype = rng.choice([np.uint8, np.uint16, np.float32])
    if kind == "numbers":
        return Numbers(origin=origin, values=random_array(rng, shape, dtype).T)
    alpha = rng.choice([None, np.zeros(shape[1:], dtype)])
    return Picture(origin=origin, pixels=random_array(rng, shape, dtype), alpha=alpha)


def essence(experiment):
    """All that an experiment holds, in a form that == can compare."""
    description, arrays = experiment.pack()
    settings = {name: tab.setup.values for name, tab in experiment.tabs.items()}
    return description, settings, [(a.dtype, a.shape, a.tobytes()) for a in arrays]
