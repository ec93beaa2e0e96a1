// With many channels, a convolution is a matrix product: weights[filter][k] * windows[k][pixel].
// The windows are gathered into shared memory as they are needed, and never stored in full.
// Each thread keeps FILTERS / 4 filters by 4 pixels, so an input serves every filter of the block.
//
// grid: (filter tiles * pixel tiles, groups)    block: 128    shared: 3 stages of 16 terms
#include "stages.cuh"

constexpr int MINE = FILTERS / 4;  // each of the four warps takes a quarter of the filters

extern "C" __global__ void __launch_bounds__(PIXELS)
convolve(const float* __restrict__ input, const float* __restrict__ weights,
         const float* __restrict__ bias, OUTPUT* __restrict__ output, Shape s,
         const int* __restrict__ terms) {
  const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  float4 sums[MINE] = {};

  auto multiply = [&](const Stage& stage) {
#pragma unroll
    for (int k = 0; k < DEPTH; k += 4) {
      float4 values[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        values[i] = reinterpret_cast<const float4*>(stage.windows[row_of(k + i)])[lane];
#pragma unroll
      for (int f = 0; f < MINE; ++f) {
        const float4 four = *reinterpret_cast<const float4*>(&stage.weights[warp * MINE + f][k]);
        const float weight[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          sums[f].x += weight[i] * values[i].x;
          sums[f].y += weight[i] * values[i].y;
          sums[f].z += weight[i] * values[i].z;
          sums[f].w += weight[i] * values[i].w;
        }
      }
    }
  };

  auto hand_over = [&](Sums& tile) {
#pragma unroll
    for (int f = 0; f < MINE; ++f) reinterpret_cast<float4*>(tile[warp * MINE + f])[lane] = sums[f];
  };

  stream_product(input, weights, bias, output, s, reinterpret_cast<const Term*>(terms), multiply,
                 hand_over);
}
