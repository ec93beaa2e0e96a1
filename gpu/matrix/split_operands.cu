// Tensor cores at float32's accuracy. pack.cu has split each number into a high part and a low
// part of 11 bits each. Of the four products of parts, low times low is too small to matter,
// which leaves three.
//
// grid: one block for each tile of C    block: THREADS    shared: STAGES pairs of slabs
// needs: sm_80
#include "fragments.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    product(int m, int n, int slab_count, const uint4* __restrict__ packed, const Line* lines,
            float* c, int c_stride, int* doubts, int room) {
  if (needless(doubts, room)) return;
  extern __shared__ uint4 stages[];
  Slabs slabs(packed, m, n, slab_count, stages);

  float sums[DOWN][ACROSS][4] = {};
  for (int slab = 0; slab < slab_count; ++slab) {
    uint32_t a_own[STEPS][4], b_own[ACROSS][STEPS][2];
    slabs.turn_to(slab);
    slabs.read_b(b_own);
#pragma unroll
    for (int r = 0; r < DOWN; ++r) {
      slabs.read_a(a_own, r);
#pragma unroll
      for (int s = 0; s < ACROSS; ++s) {
        // A tensor core rounds towards zero, and over a long sum that builds up. So it only adds
        // up one slab, small products first, and an ordinary addition does the rest.
        float part[4] = {};
#pragma unroll
        for (int step = 0; step < LOW; ++step) {
          mma(part, a_own[LOW + step], b_own[s][step]);
          mma(part, a_own[step], b_own[s][LOW + step]);
        }
#pragma unroll
        for (int step = 0; step < LOW; ++step) mma(part, a_own[step], b_own[s][step]);
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[r][s][i] += part[i];
      }
    }
  }

  const Output output{c, m, n, c_stride, lines, doubts, room};
#pragma unroll
  for (int r = 0; r < DOWN; ++r) output.store(sums[r], slabs.top + 16 * r, slabs.left);
}
