// One thread does one trial, with the QR in its registers (fit_trial, in trial.cuh). No thread
// waits for another, and the threads of a warp all read the same point at the same time.
//
// grid: ceil(trial_count / 128)    block: 128
#include "trial.cuh"

extern "C" __global__ void run_trials(const double* __restrict__ x, const double* __restrict__ y,
                                      const double* __restrict__ widths, int point_count,
                                      const int* __restrict__ spares, int sample_size,
                                      unsigned seed, int first_trial, int trial_count,
                                      double tolerance, int* __restrict__ counts) {
  const int trial = blockIdx.x * blockDim.x + threadIdx.x;
  if (trial >= trial_count) return;

  const Sampler sampler{x, spares, point_count, seed, first_trial + trial};
  const Curve curve = fit_trial(sampler, sample_size, y, widths);

  int count = 0;
  for (int point = 0; point < point_count; ++point)
    count += is_inlier(curve, x[point], y[point], tolerance * width_of(widths, point));
  counts[trial] = count;
}
