// The same implicit product, on the tensor cores. They round their operands to TF32, so each float
// is split into a high and a low part, and three products keep float32's accuracy.
// Each warp takes every filter of the block, for 32 of its pixels.
//
// grid: (filter tiles * pixel tiles, groups)    block: 128    shared: 3 stages of 16 terms
// needs: sm_80
#include "split_product.cuh"
#include "stages.cuh"

extern "C" __global__ void __launch_bounds__(PIXELS, 3)
convolve(const float* __restrict__ input, const float* __restrict__ weights,
         const float* __restrict__ bias, OUTPUT* __restrict__ output, Shape s,
         const int* __restrict__ terms) {
  const int warp = threadIdx.x / WARP, line = threadIdx.x % WARP / 4, part = threadIdx.x % 4;
  float sums[FILTERS / 16][4][4] = {};

  auto multiply = [&](const Stage& stage) {
    float values[4][4];  // [pixel][term]: a lane's four pixels lie side by side, for wide reads
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float4 four =
          reinterpret_cast<const float4*>(stage.windows[4 * i + part])[8 * warp + line];
      values[0][i] = four.x, values[1][i] = four.y, values[2][i] = four.z, values[3][i] = four.w;
    }
#pragma unroll
    for (int f = 0; f < FILTERS / 16; ++f)
      add_product(sums[f], reinterpret_cast<const float4*>(stage.weights[16 * f + line])[part],
                  reinterpret_cast<const float4*>(stage.weights[16 * f + line + 8])[part], values);
  };

  auto hand_over = [&](Sums& tile) {
#pragma unroll
    for (int f = 0; f < FILTERS / 16; ++f)
#pragma unroll
      for (int i = 0; i < 4; ++i)
        reinterpret_cast<float4*>(tile[16 * f + line + i / 2 * 8])[8 * warp + 2 * part + i % 2] =
            make_float4(sums[f][0][i], sums[f][1][i], sums[f][2][i], sums[f][3][i]);
  };

  stream_product(input, weights, bias, output, s, reinterpret_cast<const Term*>(terms), multiply,
                 hand_over);
}
