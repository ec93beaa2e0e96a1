// A tensor core multiplies a 16 x 8 fragment of C in one instruction, for a whole warp.
// The price is in the operands: pack.cu has rounded them to TF32 or float16, which keep 11 of
// float32's 24 bits. The sums are still float32.
//
// grid: one block for each tile of C    block: THREADS    shared: STAGES pairs of slabs
// needs: sm_80
#include "fragments.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    product(int m, int n, int slab_count, const uint4* __restrict__ packed, const Line* lines,
            float* c, int c_stride, int* doubts, int room) {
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
      for (int step = 0; step < STEPS; ++step)
#pragma unroll
        for (int s = 0; s < ACROSS; ++s) mma(sums[r][s], a_own[step], b_own[s][step]);
    }
  }

  const Output output{c, m, n, c_stride, lines, doubts, room};
#pragma unroll
  for (int r = 0; r < DOWN; ++r) output.store(sums[r], slabs.top + 16 * r, slabs.left);
}
