// A warp's way through the slabs: from global memory to shared memory, and on to the fragments
// that a tensor core takes.
#pragma once
#include "slabs.cuh"

constexpr int STAGES = 3;  // pairs of slabs in shared memory: one in use, and two on their way
constexpr int WARP_ROWS = 64, WARP_COLUMNS = 64;
constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLUMNS / 8;  // a warp's fragments of C
constexpr int THREADS = WARP * (TILE / WARP_ROWS) * (TILE / WARP_COLUMNS);

__device__ __forceinline__ void mma(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  if constexpr (HALF)
    mma_float16(c, a, b);
  else
    mma_tf32(c, a, b);
}

struct Slabs {
  const uint4 *a, *b;  // the block's first slabs
  uint4* stages;
  const uint4* ready;  // the slab of A that is in use, with B's after it
  int count, y, x;     // y and x: the warp's corner in the tile
  int top, left;       // and in C

  __device__ Slabs(const uint4* packed, int m, int n, int count, uint4* stages)
      : stages(stages), count(count) {
    const int2 tile = tile_at(blockIdx.x, ceil_div(m, TILE), ceil_div(n, TILE));
    a = packed + int64_t(tile.y) * count * SLAB;
    b = packed + int64_t(ceil_div(m, TILE) + tile.x) * count * SLAB;
    y = threadIdx.x / WARP / (TILE / WARP_COLUMNS) * WARP_ROWS;
    x = threadIdx.x / WARP % (TILE / WARP_COLUMNS) * WARP_COLUMNS;
    top = tile.y * TILE + y;
    left = tile.x * TILE + x;
    for (int slab = 0; slab < STAGES - 1; ++slab) request(slab);
  }

  __device__ void request(int slab) const {
    uint4* stage = stages + slab % STAGES * 2 * SLAB + threadIdx.x;
    const int64_t first = int64_t(slab) * SLAB + threadIdx.x;
    if (slab < count) {
#pragma unroll
      for (int i = 0; i < SLAB; i += THREADS) {
        copy_async(stage + i, a + first + i);
        copy_async(stage + SLAB + i, b + first + i);
      }
    }
    commit_copies();
  }

  // Waits for this pair of slabs, and asks for a later pair in place of the last one used.
  __device__ void turn_to(int slab) {
    wait_for_copies<STAGES - 2>();
    __syncthreads();
    request(slab + STAGES - 1);
    ready = stages + slab % STAGES * 2 * SLAB;
  }

  __device__ void read_a(uint32_t (&fragments)[STEPS][4], int down) const {
    const int lane = threadIdx.x % WARP;
#pragma unroll
    for (int step = 0; step < STEPS; ++step)
      load_fragments(fragments[step], ready + (y + 16 * down) * PIECES +
                                          place(lane % 16, 2 * step + lane / 16));
  }

  __device__ void read_b(uint32_t (&fragments)[ACROSS][STEPS][2]) const {
    const int lane = threadIdx.x % WARP;
#pragma unroll
    for (int across = 0; across < ACROSS; ++across)
#pragma unroll
      for (int step = 0; step < STEPS; step += 2) {
        uint32_t words[4];
        load_fragments(words, ready + SLAB + (x + 8 * across) * PIECES +
                                  place(lane % 8, 2 * step + lane / 8));
#pragma unroll
        for (int i = 0; i < 4; ++i) fragments[across][step + i / 2][i % 2] = words[i];
      }
  }
};
