// One block does one trial. Its threads share the Householder QR of the sample, in shared memory,
// and then share out the points. The sample is tiny, so most threads spend the QR waiting.
//
// grid: trial_count    block: 128
#include "trial.cuh"

extern "C" __global__ void run_trials(const double* __restrict__ x, const double* __restrict__ y,
                                      const double* __restrict__ widths, int point_count,
                                      const int* __restrict__ spares, int sample_size,
                                      unsigned seed, int first_trial, int trial_count,
                                      double tolerance, int* __restrict__ counts) {
  __shared__ int sample[MOST_SAMPLE];
  __shared__ double rows[MOST_SAMPLE][TERMS + 1];
  __shared__ double reflector[MOST_SAMPLE];
  __shared__ double along[TERMS + 1];  // how much of the reflector each column takes
  __shared__ int total;
  const int trial = blockIdx.x, thread = threadIdx.x;
  if (trial >= trial_count) return;

  if (thread == 0) {
    const Sampler sampler{x, spares, point_count, seed, first_trial + trial};
    double taken[TERMS] = {};
    for (int slot = 0; slot < sample_size; ++slot) sample[slot] = sampler.draw(slot, taken);
    total = 0;
  }
  __syncthreads();
  for (int i = thread; i < sample_size; i += blockDim.x)
    fill_row(rows[i], x[sample[i]], y[sample[i]], 1 / width_of(widths, sample[i]));
  __syncthreads();

  for (int j = 0; j < TERMS; ++j) {
    double squares = 0;
    for (int i = j; i < sample_size; ++i) squares += rows[i][j] * rows[i][j];
    const double diagonal = -copysign(sqrt(squares), rows[j][j]);
    const double head = rows[j][j] - diagonal;
    for (int i = j + thread; i < sample_size; i += blockDim.x)
      reflector[i] = i == j ? head : rows[i][j];
    __syncthreads();
    for (int k = j + thread; k <= TERMS; k += blockDim.x) {  // a thread for each column
      double dot = 0;
      for (int i = j; i < sample_size; ++i) dot += reflector[i] * rows[i][k];
      along[k] = squares < NEGLIGIBLE ? 0 : dot / (diagonal * head);
    }
    __syncthreads();
    for (int i = j + thread; i < sample_size; i += blockDim.x)  // a thread for each row
      for (int k = j; k <= TERMS; ++k) rows[i][k] += along[k] * reflector[i];
    __syncthreads();
  }
  const Curve curve = back_substitute(rows);

  int count = 0;
  for (int point = thread; point < point_count; point += blockDim.x)
    count += is_inlier(curve, x[point], y[point], tolerance * width_of(widths, point));
  count = warp_sum(count);
  if (thread % WARP == 0) atomicAdd(&total, count);
  __syncthreads();
  if (thread == 0) counts[trial] = total;
}
