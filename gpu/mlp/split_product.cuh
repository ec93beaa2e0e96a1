// A 128 x 128 tile of a float32 product, from three float16 products on tensor cores.
//
// A value is scaled by a power of two and kept as two float16 numbers, high and low, which hold 22
// of its 24 bits. A row is a run of 128-byte lines, each with 32 high parts and then their 32 low.
#pragma once
#include "mma.cuh"

constexpr int TILE = 128, DEPTH = 32, THREADS = 256, STAGES = 3;
struct Line {
  uint4 chunks[8];
};
struct Stage {
  Line a[TILE], b[TILE];
};

// The power of two that brings `largest` just under 2^15, where float16 keeps the most bits.
__device__ __forceinline__ float scale_for(float largest) {
  return __int_as_float(min(268 - (__float_as_int(largest) >> 23), 227) << 23);
}

__device__ __forceinline__ float warp_max(float value) {
#pragma unroll
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
  return value;
}

// Writes `values` times `scale` into a row, from `column` on, which is a multiple of four.
__device__ __forceinline__ void store_split(Line* row, int column, const float (&values)[4],
                                            float scale) {
  uint32_t high[2], low[2];
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const float a = values[2 * i] * scale, b = values[2 * i + 1] * scale;
    high[i] = to_float16_pair(a, b);
    const float2 kept = from_float16_pair(high[i]);
    low[i] = to_float16_pair(a - kept.x, b - kept.y);
  }
  uint2* to = (uint2*)(row + column / DEPTH) + column % DEPTH / 4;
  to[0] = {high[0], high[1]}, to[8] = {low[0], low[1]};
}

// In shared memory a line's chunks are permuted, so that eight lines never share a bank.
__device__ __forceinline__ uint4* chunk_of(Line* lines, int line, int chunk) {
  return &lines[line].chunks[chunk ^ (line % 8)];
}

// As `load_fragments`, but each block of 8 x 8 is transposed.
__device__ __forceinline__ void load_transposed(uint32_t (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}

// A thread copies one chunk of line `32 quarter + threadIdx.x / 8`.
__device__ __forceinline__ void copy_line(Line* lines, int quarter, const Line* from) {
  const int chunk = threadIdx.x % 8;
  copy_async<16>(chunk_of(lines, 32 * quarter + threadIdx.x / 8, chunk), &from->chunks[chunk]);
}

// A warp has 64 x 32 of the tile. Element i of sums[m][n] is at this row and column of the tile.
__device__ __forceinline__ int row_of(int m, int i) {
  return threadIdx.x / 128 * 64 + 16 * m + i / 2 * 8 + threadIdx.x % WARP / 4;
}
__device__ __forceinline__ int column_of(int n, int i) {
  return threadIdx.x / WARP % 4 * 32 + 8 * n + threadIdx.x % 4 * 2 + i % 2;
}

// Adds `count` slabs of depth 32 to `sums`. `load(stage, slab)` queues a slab's copies, and
// `unscale(slab)` undoes its scaling. Line 32 q + k of b holds quarter q of row k. So does a's if
// it is TRANSPOSED; otherwise line m holds row m.
template <bool TRANSPOSED, typename Load, typename Unscale>
__device__ __forceinline__ void split_product(Stage* stages, int count, Load load, Unscale unscale,
                                              float (&sums)[4][4][4]) {
  const int lane = threadIdx.x % WARP, top = threadIdx.x / 128 * 64, quarter = threadIdx.x / WARP % 4;
#pragma unroll
  for (int slab = 0; slab < STAGES - 1; ++slab) {
    if (slab < count) load(stages[slab], slab);
    commit_copies();
  }
  for (int slab = 0; slab < count; ++slab) {
    const float factor = unscale(slab);
    wait_for_copies<STAGES - 2>();
    __syncthreads();
    Stage& stage = stages[slab % STAGES];
    uint32_t b[2][2][2][4];  // high or low, half of the depth, half of the columns
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int low = i / 4, k = i / 2 % 2, n = i % 2, line = 32 * quarter + 16 * k + lane % 16;
      load_transposed(b[low][k][n], chunk_of(stage.b, line, 4 * low + 2 * n + lane / 16));
    }
#pragma unroll
    for (int m = 0; m < 4; ++m) {
      uint32_t a[2][2][4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int low = i / 2, k = i % 2;
        if constexpr (TRANSPOSED) {
          const int line = top + m / 2 * 32 + 16 * k + lane / 16 * 8 + lane % 8;
          load_transposed(a[low][k], chunk_of(stage.a, line, 4 * low + m % 2 * 2 + lane / 8 % 2));
        } else {
          const int line = top + 16 * m + lane % 16;
          load_fragments(a[low][k], chunk_of(stage.a, line, 4 * low + 2 * k + lane / 16));
        }
      }
      if (m == 1) {  // by now the tensor cores have work to hide this behind
        const int next = slab + STAGES - 1;
        if (next < count) load(stages[next % STAGES], next);
        commit_copies();
      }
      // Tensor cores round their sums towards zero, so each slab's is added outside them.
      float part[4][4] = {};
#pragma unroll
      for (int i = 0; i < 24; ++i) {
        const int term = i / 8, k = i / 4 % 2, n = i % 4;  // low x high, high x low, high x high
        const uint32_t* pair = &b[term == 1][k][n / 2][n % 2 * 2];
        mma_float16(part[n], a[term == 0][k], {pair[0], pair[1]});
      }
#pragma unroll
      for (int i = 0; i < 16; ++i) sums[m][i / 4][i % 4] += factor * part[i / 4][i % 4];
    }
  }
}
