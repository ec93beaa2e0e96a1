"""Recounts the winner and 200 other trials, with its own sampling and an SVD in place of QR."""

from dataclasses import dataclass, field

import numpy as np

from app.core.check import Check
from app.core.implementation import Job
from app.core.packing import Array
from gpu.ransac.search import DROPPED, Search

OTHERS = 200
ALLOWED = 64 * np.finfo(float).eps  # times the sum of a residual's terms' sizes
WORD = 2**64


def splitmix(seed: int, position: int) -> int:
    """Output number `position`, from 0, of the SplitMix64 generator."""
    z = (seed + (position + 1) * 0x9E3779B97F4A7C15) % WORD
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        z = (z ^ z >> shift) * factor % WORD
    return z


def sample_of(search: Search, trial: int) -> list[int]:
    points: list[int] = []
    for slot in range(search.sample):
        taken = set(search.x[points]) if slot <= search.degree else set()
        for attempt in range(64):
            point = splitmix(search.seed, trial << 12 | slot << 6 | attempt) // 2**32
            point = point * len(search.x) // 2**32
            if search.x[point] not in taken:
                break
        else:
            point = next(int(spare) for spare in search.spares if search.x[spare] not in taken)
        points.append(point)
    return points


@dataclass
class Recount:
    search: Search
    _known: dict[int, int] = field(default_factory=dict)

    def __call__(self, job: Job, steps: int) -> Check:
        job.reset()
        job.compute(0, steps)
        counts = np.array(job.download(), np.int64)
        if counts.shape != (steps,):
            return Check(False, np.inf, f"There are {counts.size} counts for {steps} trials.")
        best_before = np.maximum.accumulate(np.r_[DROPPED, counts[:-1]])
        others = np.linspace(0, steps - 1, OTHERS).astype(int)
        trials = sorted({int(counts.argmax()), *others.tolist()})
        self._count([trial for trial in trials if trial not in self._known])
        for trial in trials:
            count, wanted = int(counts[trial]), self._known[trial]
            dropped = count == DROPPED and best_before[trial] != DROPPED
            if count == wanted or (dropped and wanted <= best_before[trial]):
                continue
            fewest, most = self._within_rounding(trial)
            if fewest <= best_before[trial] if dropped else fewest <= count <= most:
                continue
            got = "unwritten or dropped" if count == DROPPED else count
            error = abs(count - wanted) / len(self.search.x)
            return Check(False, error, f"counts[{trial}] is {got}, and should be {wanted}.")
        return Check(True, 0.0)

    def _rows(self, points: list[int] | slice) -> tuple[Array, Array]:
        """The weighted least-squares system of these points."""
        search = self.search
        system = np.c_[np.vander(search.x[points], search.degree + 1), search.y[points]]
        if search.widths is not None:
            system /= search.widths[points, None]
        return system[:, :-1], system[:, -1]

    def _solve(self, trial: int) -> tuple[Array, Array, Array]:
        """The sample's system, and its pseudo-inverse."""
        matrix, right = self._rows(sample_of(self.search, trial))
        lengths = np.abs(matrix).max(axis=0)
        return matrix, right, np.linalg.pinv(matrix / lengths, rcond=0) / lengths[:, None]

    @np.errstate(all="ignore")
    def _count(self, trials: list[int]) -> None:
        if not trials:
            return
        curves = np.array(
            [[*inverse @ right, -1] for _, right, inverse in map(self._solve, trials)]
        )
        totals = np.zeros(len(trials), int)
        for start in range(0, len(self.search.x), 1024):
            residuals = curves @ np.c_[self._rows(slice(start, start + 1024))].T
            inside = np.abs(residuals, out=residuals) < self.search.tolerance
            totals += inside.sum(axis=1, dtype=np.int16)
        self._known.update(zip(trials, totals.tolist(), strict=True))

    @np.errstate(all="ignore")
    def _within_rounding(self, trial: int) -> tuple[int, int]:
        """The fewest and most inliers that a backward-stable solver could find."""
        matrix, right, inverse = self._solve(trial)
        curve, lengths = inverse @ right, np.linalg.norm(matrix, axis=0)
        size = lengths @ np.abs(curve) + np.linalg.norm(right)
        misfit = np.linalg.norm(matrix @ curve - right)
        fewest = most = 0
        for start in range(0, len(self.search.x), 2**16):
            rows, y = self._rows(slice(start, start + 2**16))
            influence = rows @ inverse
            slack = np.linalg.norm(influence, axis=1) * size + np.abs(rows) @ np.abs(curve)
            slack += np.abs(influence @ inverse.T) @ lengths * misfit
            slack += np.abs(rows) @ (np.abs(inverse) @ np.abs(right))  # this oracle's own rounding
            beyond = np.abs(rows @ curve - y) - self.search.tolerance
            fewest += int(np.count_nonzero(beyond < -ALLOWED * slack))
            most += int(np.count_nonzero(~(beyond >= ALLOWED * slack)))
        return fewest, most
