// Streams a tile of the implicit matrix product through shared memory, DEPTH terms at a time.
// A block of PIXELS threads makes FILTERS x PIXELS outputs. Each thread gathers one pixel's window.
#pragma once
#include "copies.cuh"
#include "windows.cuh"

#ifndef FILTERS
#define FILTERS 64
#define VECTOR 4  // the weights that are copied at once: 4 if their rows are aligned
#endif

constexpr int STAGES = 3;  // one is multiplied while the others are on their way
constexpr int PIXELS = 128;
constexpr int PITCH = PIXELS + 8;

struct alignas(16) Stage {
  float weights[FILTERS][DEPTH];
  float windows[DEPTH][PITCH];  // term k is in row `row_of(k)`
};
typedef float Sums[FILTERS][PIXELS + 4];

// Terms 4 apart become neighbours, so that lanes which read them together hit different banks.
__device__ constexpr int row_of(int k) { return k % 4 * 4 + k / 4; }

// Calls `multiply(stage)` for each stage, then `hand_over(sums)`, and writes the sums out.
template <typename Multiply, typename HandOver>
__device__ __forceinline__ void stream_product(const float* input, const float* weights,
                                               const float* bias, OUTPUT* output, const Shape& s,
                                               const Term* terms, Multiply multiply,
                                               HandOver hand_over) {
  __shared__ union {
    Stage stages[STAGES];
    Sums sums;
  } memory;
  const Tile tile(s, FILTERS, PIXELS);
  const Pixel pixel = locate(input, s, tile.group, tile.first_pixel + threadIdx.x);
  const int length = tile.length;

  constexpr int ACROSS = DEPTH / VECTOR, DOWN = PIXELS / ACROSS;
  const int row = threadIdx.x / ACROSS, column = threadIdx.x % ACROSS * VECTOR;
  const float* weight = weights + ((tile.first_filter + row) * length + column);

  auto fetch = [&](Stage& stage, int first) {
    if (first < length) {
#pragma unroll
      for (int f = 0; f < FILTERS; f += DOWN)
        if (f + DOWN <= FILTERS || f + row < FILTERS)
          start_copy<VECTOR>(&stage.weights[f + row][column], weight + (f * length + first),
                             f + row < tile.filters && first + column < length);
#pragma unroll
      for (int k = 0; k < DEPTH; k += 2) {
        const int4 two = reinterpret_cast<const int4*>(terms + first)[k / 2];
        start_copy<1>(&stage.windows[row_of(k)][threadIdx.x], pixel.corner + two.x,
                      pixel.reads({two.x, two.y}));
        start_copy<1>(&stage.windows[row_of(k + 1)][threadIdx.x], pixel.corner + two.z,
                      pixel.reads({two.z, two.w}));
      }
    }
    end_batch();
  };

#pragma unroll
  for (int ahead = 0; ahead < STAGES - 1; ++ahead) fetch(memory.stages[ahead], ahead * DEPTH);
  int current = 0, spare = STAGES - 1;
#pragma unroll 1
  for (int first = 0; first < length; first += DEPTH) {
    await_batches<STAGES - 2>();
    multiply(memory.stages[current]);
    fetch(memory.stages[spare], first + (STAGES - 1) * DEPTH);
    spare = current;
    current = current == STAGES - 1 ? 0 : current + 1;
  }

  // The sums change hands in shared memory, so that a warp writes neighbouring pixels.
  __syncthreads();
  hand_over(memory.sums);
  __syncthreads();
  write_tile(output, bias, s, tile, pixel, memory.sums);
}
