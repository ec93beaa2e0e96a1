// Exercise: give each thread one trial, and count the points that lie near that trial's curve.
//
//   x, y          the points, point_count of each
//   widths        each point's factor on the tolerance, or null: read it with width_of(widths, i)
//   spares, seed  what the sampler needs
//   sample_size   the points in one sample
//   first_trial   the number, in the whole search, of this launch's first trial
//   trial_count   the trials of this launch; the last block may have threads to spare
//   tolerance     a point is an inlier if |y - curve(x)| < tolerance * its width
//   counts        the result: counts[trial], for trial from 0 to trial_count - 1
//
// trial.cuh draws the sample and fits it:
//
//   const Sampler sampler{x, spares, point_count, seed, first_trial + trial};
//   const Curve curve = fit_trial(sampler, sample_size, y, widths);
//
// curve.terms[k] is then the coefficient of x to the power k, for k from 0 to DEGREE.
//
// grid: ceil(trial_count / 128)    block: 128
#include "trial.cuh"

extern "C" __global__ void run_trials(const double* __restrict__ x, const double* __restrict__ y,
                                      const double* __restrict__ widths, int point_count,
                                      const int* __restrict__ spares, int sample_size,
                                      unsigned seed, int first_trial, int trial_count,
                                      double tolerance, int* __restrict__ counts) {
}
