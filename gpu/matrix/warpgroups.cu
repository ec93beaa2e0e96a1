// The split product, on Hopper's own instructions. One thread keeps the copy engine filling a ring
// of slabs. Two groups of four warps multiply straight from shared memory, 64 x 128 elements in
// one instruction: while one group adds up its parts, the other has the tensor cores.
//
// grid: at most one block for each multiprocessor    block: THREADS    shared: the ring
// needs: sm_90a
#include "ring.cuh"
#include "slabs.cuh"
#include "warpgroup.cuh"

constexpr int STAGES = 6;  // pairs of slabs in the ring
constexpr int CHUNK = 2;   // pairs whose products the tensor cores add up by themselves
static_assert(STAGES % CHUNK == 0);
constexpr int GROUP = 4 * WARP, GROUPS = 2, THREADS = (GROUPS + 1) * GROUP;
constexpr int SLAB_BYTES = SLAB * sizeof(uint4);

__device__ __forceinline__ void queue_product(float (&c)[16][4], uint64_t a, uint64_t b, bool add) {
  if constexpr (HALF)
    queue_float16(c, a, b, add);
  else
    queue_tf32(c, a, b, add);
}

// Left to themselves the groups fall into step, and the tensor cores idle while both add up.
__device__ __forceinline__ void wait_for_turn(int group) {
  asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "n"(GROUPS * GROUP));
}

__device__ __forceinline__ void hand_turn_to(int group) {
  asm volatile("bar.arrive %0, %1;" ::"r"(1 + group), "n"(GROUPS * GROUP));
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    product(int m, int n, int slab_count, const uint4* __restrict__ packed, const Line* lines,
            float* c, int c_stride, int* doubts, int room) {
  if (needless(doubts, room)) return;
  extern __shared__ uint4 memory[];
  __shared__ Barrier filled[STAGES], emptied[STAGES];
  const uint32_t ring = (shared_address(memory) + 1023) & ~1023u;
  if (threadIdx.x < STAGES) {
    filled[threadIdx.x].start(1);
    emptied[threadIdx.x].start(GROUPS * GROUP / WARP);
  }
  __syncthreads();

  const int tile_rows = ceil_div(m, TILE), tile_columns = ceil_div(n, TILE);
  const int group = __shfl_sync(ALL_LANES, threadIdx.x / GROUP, 0);
  uint32_t pairs = 0;  // of slabs, so far

  if (group == GROUPS) {
    give_up_registers<40>();
    if (threadIdx.x % GROUP) return;
    for (int index = blockIdx.x; index < tile_rows * tile_columns; index += gridDim.x) {
      const int2 tile = tile_at(index, tile_rows, tile_columns);
      const uint4* a = packed + int64_t(tile.y) * slab_count * SLAB;
      const uint4* b = packed + int64_t(tile_rows + tile.x) * slab_count * SLAB;
      for (int slab = 0; slab < slab_count; ++slab, ++pairs, a += SLAB, b += SLAB) {
        const int stage = pairs % STAGES;
        emptied[stage].wait_for(pairs / STAGES - 1);
        filled[stage].arrive_and_expect(2 * SLAB_BYTES);
        copy_bulk(ring + 2 * stage * SLAB_BYTES, a, SLAB_BYTES, filled[stage]);
        copy_bulk(ring + (2 * stage + 1) * SLAB_BYTES, b, SLAB_BYTES, filled[stage]);
      }
    }
  } else {
    take_registers<232>();
    if (group == 1) hand_turn_to(0);
    const Output output{c, m, n, c_stride, lines, doubts, room};
    for (int index = blockIdx.x; index < tile_rows * tile_columns; index += gridDim.x) {
      float sums[TILE / 8][4] = {}, part[TILE / 8][4] = {};
      for (int slab = 0; slab < slab_count; slab += CHUNK, pairs += CHUNK) {
        const int stage = pairs % STAGES;
        const uint64_t a = describe(ring + 2 * stage * SLAB_BYTES + group * SLAB_BYTES / GROUPS);
        const uint64_t b = describe(ring + (2 * stage + 1) * SLAB_BYTES);
        for (int i = 0; i < CHUNK; ++i) filled[stage + i].wait_for(pairs / STAGES);

        // In pieces, from the start of the chunk: a step's high parts, and then its low parts.
        const auto high = [](int step) { return step / LOW * 2 * SLAB + step % LOW * 2; };
        const auto low = [&](int step) { return high(step) + LOW * 2; };
        wait_for_turn(group);
        begin_products(part);
#pragma unroll
        for (int step = 0; step < CHUNK * LOW; ++step) {
          queue_product(part, a + low(step), b + high(step), step > 0);
          queue_product(part, a + high(step), b + low(step), true);
        }
#pragma unroll
        for (int step = 0; step < CHUNK * LOW; ++step)
          queue_product(part, a + high(step), b + high(step), true);
        hand_turn_to(1 - group);
        commit_products();
        finish_products(part);

        if (threadIdx.x % WARP < CHUNK) emptied[stage + threadIdx.x % WARP].arrive();
#pragma unroll
        for (int i = 0; i < TILE / 2; ++i) sums[i / 4][i % 4] += part[i / 4][i % 4];
      }
      const int2 tile = tile_at(index, tile_rows, tile_columns);
      output.store(sums, tile.y * TILE + threadIdx.x / WARP * 16, tile.x * TILE);
    }
    if (group == 0) wait_for_turn(0);  // takes the last one handed over
  }
}
