"""RANSAC's peers. On the CPU they do some of the trials, and their time is scaled up."""

import numpy as np
import torch

from app.core.implementation import Device
from app.core.packing import Array
from benchmarks.peers.clocks import wall_seconds
from benchmarks.peers.pytorch import PLACES, fused
from benchmarks.peers.work import Search, Timer

CPU_TRIALS = 256


def _points(count: int) -> tuple[Array, Array]:
    x = np.linspace(5, 15, count, endpoint=False)
    raised = 1000 * (np.arange(count) < 0.3 * count)
    return x, 20 * x**2 + 5 + raised + np.random.default_rng(0).normal(0, 0.01, count)


def compiled(search: Search, device: Device) -> Timer:
    """Batched normal equations, then one fused kernel that scores every curve, in float64."""
    x, y = (torch.from_numpy(axis).to(PLACES[device]) for axis in _points(search.points))
    powers = torch.linalg.vander(x, N=3)
    trials = search.trials if device == "gpu" else CPU_TRIALS

    @fused
    def inliers(curves: torch.Tensor) -> torch.Tensor:
        constant, slope, bend = curves.unbind(1)
        return ((constant + x * (slope + x * bend) - y).abs() < search.tolerance).sum(1)

    def best_count() -> int:
        picked = torch.randint(search.points, (trials, search.sample), device=x.device)
        design = powers[picked]
        curves, _ = torch.linalg.solve_ex(design.mT @ design, design.mT @ y[picked, None])
        return int(inliers(curves.contiguous()).max())

    if (found := best_count()) < 0.69 * search.points:
        raise ValueError(f"it finds {found:,} inliers among {search.points:,} points")
    return lambda: wall_seconds(best_count) * search.trials / trials


def scikit_learn(search: Search, device: Device) -> Timer:
    from sklearn.linear_model import RANSACRegressor

    x, y = _points(search.points)
    features = np.column_stack([x, x**2])
    model = RANSACRegressor(
        min_samples=search.sample,
        residual_threshold=search.tolerance,
        max_trials=CPU_TRIALS,
        stop_probability=1.0,
    )
    return lambda: wall_seconds(lambda: model.fit(features, y)) * search.trials / model.n_trials_
