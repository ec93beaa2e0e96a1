"""Plain NumPy: for each tap of the kernel, add the shifted input times that tap's weights."""

import numpy as np

from app.workloads.convolution.cpu_job import CpuJob, bands, windows

BAND_OUTPUTS = 2**17  # keeps the temporary arrays small


class ShiftedSums(CpuJob):
    def compute(self, first: int, count: int) -> None:
        problem, shape = self.problem, self.shape
        weights = problem.weights.reshape(shape.groups, shape.group_filters, -1, *shape.kernel)
        for rows in bands(first, count, BAND_OUTPUTS * shape.out[0] // shape.outputs):
            padded = problem.padded(problem.input, rows).astype(np.float32)
            grouped = padded.reshape(shape.images, shape.groups, -1, *padded.shape[2:])
            shifted = windows(grouped, shape, len(rows))
            sums = np.zeros((shape.images, *weights.shape[:2], *shifted.shape[-2:]), np.float32)
            with np.errstate(all="ignore"):
                for i, j in np.ndindex(shape.kernel):
                    sums += np.einsum(
                        "gfc,ngcyx->ngfyx", weights[..., i, j], shifted[..., i, j, :, :]
                    )
                merged = sums.reshape(shape.images, shape.filters, len(rows), -1)
                self.store(merged, slice(None), slice(None), rows)
