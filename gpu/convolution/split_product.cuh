// Sixteen terms of a matrix product on the tensor cores, to float32's accuracy.
#pragma once
#include "mma.cuh"

// Each value as the sum of two TF32 numbers. The tensor cores drop the low one's last bits.
template <int COUNT>
struct Split {
  uint32_t high[COUNT], low[COUNT];

  __device__ Split(const float (&values)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      high[i] = to_tf32(values[i]);
      low[i] = __float_as_uint(values[i] - __uint_as_float(high[i]));
    }
  }
};

// Adds 16 filters times TILES tiles of 8 pixels. With line = lane / 4 and part = lane % 4, a lane
// brings terms 4 * part to 4 * part + 3: of filters `line` (upper) and `line + 8` (lower), and of
// pixel `line` of each tile. In return, its sums[tile][i] belongs to filter `line + i / 2 * 8` and
// pixel `2 * part + i % 2`.
template <int TILES>
__device__ __forceinline__ void add_product(float (&sums)[TILES][4], float4 upper, float4 lower,
                                            const float (&values)[TILES][4]) {
  const Split<4> a[2] = {Split<4>({upper.x, lower.x, upper.y, lower.y}),
                         Split<4>({upper.z, lower.z, upper.w, lower.w})};
  // The tensor cores round their sums towards zero, so long sums are kept outside them.
  float fresh[TILES][4] = {};
#pragma unroll
  for (int half = 0; half < 2; ++half)
#pragma unroll
    for (int tile = 0; tile < TILES; ++tile) {
      const Split<2> b({values[tile][2 * half], values[tile][2 * half + 1]});
      mma_tf32(fresh[tile], a[half].low, b.high);
      mma_tf32(fresh[tile], a[half].high, b.low);
      mma_tf32(fresh[tile], a[half].high, b.high);
    }
#pragma unroll
  for (int tile = 0; tile < TILES; ++tile)
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[tile][i] += fresh[tile][i];
}
