// Each thread keeps four curves in registers, and the block streams tiles of points past them
// through shared memory. One read of a point serves four trials, so arithmetic becomes the limit.
// Blocks split the points as well as the trials, so that a short search still fills the GPU.
//
// grid: (ceil(trial_count / (4 * 128)), parts of the points)    block: 128
#include "trial.cuh"

constexpr int CURVES = 4;
constexpr int TILE = 128;

extern "C" __global__ void count_inliers(const double* __restrict__ x, const double* __restrict__ y,
                                         const double* __restrict__ widths, int point_count,
                                         const Curve* __restrict__ curves, int trial_count,
                                         double tolerance, int* __restrict__ counts) {
  __shared__ double2 points[TILE];
  __shared__ double bands[TILE];
  const int first = blockIdx.x * CURVES * blockDim.x + threadIdx.x;

  Curve mine[CURVES];
  int count[CURVES] = {};
#pragma unroll
  for (int c = 0; c < CURVES; ++c)
    mine[c] = curves[min(first + c * int(blockDim.x), trial_count - 1)];

  for (int start = blockIdx.y * TILE; start < point_count; start += gridDim.y * TILE) {
    const int filled = min(TILE, point_count - start);
    for (int i = threadIdx.x; i < filled; i += blockDim.x) {
      points[i] = make_double2(x[start + i], y[start + i]);
      bands[i] = tolerance * width_of(widths, start + i);
    }
    __syncthreads();
#pragma unroll 8
    for (int i = 0; i < filled; ++i) {
#pragma unroll
      for (int c = 0; c < CURVES; ++c)
        if (is_inlier(mine[c], points[i].x, points[i].y, bands[i])) ++count[c];
    }
    __syncthreads();
  }

#pragma unroll
  for (int c = 0; c < CURVES; ++c) {
    const int trial = first + c * blockDim.x;
    if (trial < trial_count) atomicAdd(&counts[trial], count[c]);
  }
}
