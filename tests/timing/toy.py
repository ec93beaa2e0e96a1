"""A tab whose implementations misbehave in every way. As a script, it is Kernelscope with it."""

import os
import sys
import time
from dataclasses import dataclass
from types import MappingProxyType, ModuleType

import numpy as np

from app import workloads
from app.core.check import compare
from app.core.errors import UserError
from app.core.implementation import Cost, Implementation
from app.core.settings import Settings, slider
from app.core.workload import Preset, Slot, Workload


class Example(Settings):
    size: int = slider(100, low=1, high=10**6, log=True, help="Numbers to square.")


class Method(Settings):
    pause: float = slider(0.0, low=0.0, high=100.0, help="Seconds that `sleepy` takes.")


@dataclass(frozen=True)
class Problem:
    numbers: np.ndarray
    pause: float


class Squares:
    def __init__(self, problem, after=None):
        self.problem, self.after = problem, after
        self.squares = np.zeros_like(problem.numbers)

    def upload(self):
        pass

    def reset(self):
        self.squares[:] = 0

    def compute(self, first, count):
        part = slice(first, first + count)
        self.squares[part] = self.problem.numbers[part] ** 2
        if self.after:
            self.after(self)

    def download(self):
        return self.squares


def squaring(name, after=None, **more):
    return Implementation(name, "cpu", name, lambda problem: Squares(problem, after), **more)


class Toy(Workload):
    name, purpose, step_name, method_title = "toy", "Squares.", "numbers", "Method"
    example, method = Example, Method
    slots = (Slot("numbers", "Numbers", ("numbers",)),)
    sweeps = MappingProxyType({"size": (10, 100, 1000)})
    presets = MappingProxyType({"small": Preset("Few.", {})})
    implementations = (
        squaring("off-by-one", lambda job: job.squares.put(0, job.squares[0] + 1)),
        squaring("nan", lambda job: job.squares.put(0, np.nan)),
        squaring("crash", lambda job: os._exit(11)),
        squaring("sleepy", lambda job: time.sleep(job.problem.pause)),
        squaring("chatty", lambda job: os.write(1, b"not JSON\n")),
        squaring("fussy", refuses=lambda problem: "It wants other numbers."),
        squaring("right"),
    )

    def make_problem(self, setup):
        if setup.values["size"] == 13:
            raise UserError("13 is unlucky.")
        made_up = np.arange(2.0, setup.values["size"] + 2)
        given = setup.inputs.get("numbers")
        return Problem(given.values.ravel() if given else made_up, setup.values["pause"])

    def run(self, problem, implementation):
        raise NotImplementedError

    def steps(self, problem):
        return len(problem.numbers)

    def cost(self, problem):
        return Cost(problem.numbers.size, 2 * problem.numbers.nbytes, 2 * problem.numbers.nbytes)

    def oracle(self, problem):
        def judge(job, count):
            job.reset()
            job.compute(0, count)
            wanted = np.multiply(problem.numbers[:count], problem.numbers[:count])
            return compare("square", job.download()[:count], wanted)

        return judge


PACKAGE = ModuleType("app.workloads.toy")
PACKAGE.WORKLOAD = WORKLOAD = Toy()

if __name__ == "__main__":
    from app.cli.main import main

    workloads.TITLES["toy"] = "Toy"
    sys.modules[PACKAGE.__name__] = PACKAGE
    main()
