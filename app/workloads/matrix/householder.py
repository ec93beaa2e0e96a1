"""Householder QR, built from the algebra's operations.

With p = min(rows, columns), stage j < p reflects column j onto the diagonal. The next p stages
apply the same reflectors, last first, to the identity. That gives the thin Q: rows × p.
"""

import math

import numpy as np

from app.core.packing import Array
from app.workloads.matrix.jobs import Algebra, Held, Memory
from app.workloads.matrix.problem import Problem


def stage_count(problem: Problem) -> int:
    return 2 * min(problem.shape)


class QrJob:
    def __init__(self, problem: Problem, memory: Memory, algebra: Algebra) -> None:
        (m, n), self._dtype = problem.shape, np.dtype(problem.method.precision)
        p = self._count = min(m, n)
        self._memory, self._algebra = memory, algebra
        self._a = memory.hold(problem.operands["a"])
        # Row j of `_v` is reflector j. Its stages take v wᵀ off R, and v zᵀ off Q.
        self._r, self._q, self._v, self._w, self._z, self._length = (
            memory.hold(np.empty(shape, self._dtype))
            for shape in ((m, n), (m, p), (p, m), (p, n), (p, p), (1,))
        )
        self._taus = [0.0] * p  # reflector j is I − τ v vᵀ
        self._done = 0

        # Stages differ in size. Timing scales a part of a slow job up to the whole, so the steps
        # that it counts are equal shares of the work.
        j = np.arange(p)
        work = np.r_[(m - j) * (n - j), ((m - j) * (p - j))[::-1]] + memory.call_entries
        self._step_of_stage = (np.cumsum(work) - work) * (2 * p / work.sum())

    def upload(self) -> None:
        self._a.upload()

    def reset(self) -> None:
        self._memory.restore(self._r.device, self._a.device)
        for each in (self._q, self._v, self._w, self._z):
            self._memory.clear(each.device, 0)
        self._done = 0

    def compute(self, first: int, count: int) -> None:
        self.go_to(int(np.searchsorted(self._step_of_stage, first + count)))

    def download(self) -> tuple[Array, Array]:
        """Q and R. Once R is triangular, its rows of zeros are left off."""
        rows = self._count if self._done >= self._count else None
        return self._q.download(), self._r.download(0, rows)[:rows]

    @np.errstate(all="ignore")
    def go_to(self, stage: int) -> None:
        for each in range(self._done, stage):
            if each < self._count:
                self._reflect(each)
            else:
                self._build_q(2 * self._count - 1 - each)
            self._done = each + 1

    def history(self, since: int) -> tuple[Array, Array, Array]:
        """The rows v, w and z, with those of the stages from `since` brought up to date."""
        p, done = self._count, self._done
        z = self._z.download(2 * p - done, 2 * p - since)
        return self._v.download(since, done), self._w.download(since, done), z

    @np.errstate(all="ignore")
    def residuals(self) -> tuple[float, float, float]:
        """‖A‖, ‖QR − A‖ and ‖QᵀQ − I‖, once it has finished."""
        algebra, q, p = self._algebra, self._q.device, self._count
        identity = self._memory.hold(np.eye(p, dtype=self._dtype))
        identity.upload()
        norms = []
        for left, right, wanted in ((q, self._r.device[:p], self._a), (q.T, q, identity)):
            difference = self._memory.hold(np.empty_like(wanted.host)).device
            algebra.product(left, right, difference)
            algebra.add(difference, wanted.device, subtract=True)
            norms.append(self._norm(difference))
        return self._norm(self._a.device), norms[0], norms[1]

    def _reflect(self, j: int) -> None:
        column, v = self._r.device[j:, j : j + 1], self._v.device[j, j:]
        info = np.finfo(self._dtype)
        safe, scale = float(info.tiny / info.eps), 1.0
        first, below = self._take(column, v, scale)
        if not safe < math.hypot(first, below) < 1 / safe:
            # Near either end of the range, the division that follows would lose digits.
            scale = safe if math.hypot(first, below) > 1 else 1 / safe
            first, below = self._take(column, v, scale)
        if not below:  # there is nothing to reflect
            self._taus[j], v[:], column[1:] = 0.0, 0, 0
            return
        # The sign is the one that adds to `first`, as the other one would cancel it.
        diagonal = -math.copysign(math.hypot(first, below), first)
        self._taus[j] = (diagonal - first) / diagonal
        self._algebra.copy(v[:, None], v[:, None], 1 / (first - diagonal))
        v[:1] = 1
        self._apply(j, self._r.device[j:, j:], self._w.device[j, j:])
        column[1:] = 0  # in place of rounding errors

    def _take(self, column: Held, v: Held, scale: float) -> tuple[float, float]:
        """Copy a column into v. Gives its first entry, and the norm of those below."""
        self._algebra.copy(v[:, None], column, scale)
        return float(v[0]), self._norm(v[1:]) if len(v) > 1 else 0.0

    def _build_q(self, j: int) -> None:
        self._q.device[j, j : j + 1] = 1
        self._apply(j, self._q.device[j:, j:], self._z.device[j, j:])

    def _apply(self, j: int, block: Held, w: Held) -> None:
        """block −= v (τ blockᵀ v)ᵀ"""
        if self._taus[j]:
            v = self._v.device[j, j:]
            self._algebra.matrix_vector(self._taus[j], block.T, v, 0.0, w)
            self._algebra.rank_one(block, -1.0, v, w)

    def _norm(self, values: Held) -> float:
        self._algebra.norm(values, self._length.device)
        return float(self._length.download()[0])
