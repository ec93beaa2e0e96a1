// Kernels that do one thing as fast as the card can. Their rates are the roofline's ceilings.
#include "common.cuh"

#ifndef REAL
#define REAL float
#endif

constexpr int CHAINS = 16;  // independent sums per thread, to cover the latency of each operation
constexpr int UNROLL = 32;

// Arithmetic alone: 2 * CHAINS * UNROLL * rounds operations per thread, all in registers.
//
// grid: a few blocks for each multiprocessor
extern "C" __global__ void multiply_add(int rounds, REAL factor, REAL term, REAL* sink) {
  REAL chain[CHAINS];
#pragma unroll
  for (int c = 0; c < CHAINS; ++c) chain[c] = threadIdx.x + c;
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
#pragma unroll
      for (int c = 0; c < CHAINS; ++c) chain[c] = chain[c] * factor + term;
    }
  }
  REAL sum = 0;
#pragma unroll
  for (int c = 0; c < CHAINS; ++c) sum += chain[c];
  if (sum < 0) *sink = sum;  // never true, but the compiler cannot know, so it keeps the work
}

// Loads alone: each block reads its 4 * blockDim.x vectors once. They bypass L1, so a small array
// shows the rate of L2, and a large one that of memory.
//
// grid: (vectors / (4 * blockDim.x), passes over the array)
extern "C" __global__ void read_all(const float4* __restrict__ data, float* sink) {
  const float4* mine = data + 4ull * blockDim.x * blockIdx.x + threadIdx.x;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float4 vector = __ldcg(mine + i * blockDim.x);
    sum += vector.x + vector.y + vector.z + vector.w;
  }
  if (sum < 0) *sink = sum;
}

// Nothing at all: what a launch costs.
extern "C" __global__ void idle() {}
