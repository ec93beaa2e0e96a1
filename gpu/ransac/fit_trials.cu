// Each thread fits one trial and stores its curve, for a counting kernel to read. Apart from the
// QR, which needs many registers, that kernel can keep more threads in flight.
//
// grid: ceil(trial_count / 128)    block: 128
#include "trial.cuh"

extern "C" __global__ void fit_trials(const double* __restrict__ x, const double* __restrict__ y,
                                      const double* __restrict__ widths, int point_count,
                                      const int* __restrict__ spares, int sample_size,
                                      unsigned seed, int first_trial, int trial_count,
                                      Curve* __restrict__ curves, int* __restrict__ counts) {
  const int trial = blockIdx.x * blockDim.x + threadIdx.x;
  if (trial >= trial_count) return;
  const Sampler sampler{x, spares, point_count, seed, first_trial + trial};
  curves[trial] = fit_trial(sampler, sample_size, y, widths);
  counts[trial] = 0;
}
