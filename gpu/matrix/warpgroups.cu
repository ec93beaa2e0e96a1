// The split product, on Hopper's own instructions. One thread keeps the copy engine filling a ring
// of slabs. Two groups of four warps multiply straight from shared memory, 64 x 128 elements in
// one instruction: while one group adds up its parts, the other has the tensor cores.
//
// grid: at most one block for each multiprocessor    block: THREADS    shared: STAGES pairs of slabs
// needs: sm_90a
#include "hopper.cuh"

#ifndef CHUNK
#define CHUNK 2
#define CLUSTER 1
#define WIDE 1
#define TURNS 0
#define STAGES 6
#endif
constexpr int GROUP = 4 * WARP, GROUPS = 2, THREADS = (GROUPS + 1) * GROUP;
constexpr int SLAB_BYTES = SLAB * sizeof(uint4), STAGE_BYTES = (1 + WIDE) * SLAB_BYTES;

extern "C" __global__ void __launch_bounds__(THREADS, 1)
#if CLUSTER == 2
__cluster_dims__(2, 1, 1)
#endif
    product(int m, int n, int slab_count, const uint4* __restrict__ a, const Line* a_lines,
            const uint4* __restrict__ b, const Line* b_lines, float* c, int c_stride, int* doubts,
            int room) {
  if (needless(doubts, room)) return;
  extern __shared__ uint4 memory[];
  __shared__ Barrier filled[STAGES], emptied[STAGES];
  const uint32_t ring = (shared_address(memory) + 1023) & ~1023u;
  if (threadIdx.x < STAGES) {
    filled[threadIdx.x].start(1);
    emptied[threadIdx.x].start(GROUPS * CLUSTER * 4);
  }
  if (CLUSTER == 2) sync_cluster(); else __syncthreads();

  const int tile_rows = ceil_div(m, TILE * CLUSTER), tile_columns = ceil_div(n, TILE * WIDE);
  const int group = __shfl_sync(ALL_LANES, threadIdx.x / GROUP, 0), rank = blockIdx.x % CLUSTER;
  uint32_t turn = 0;  // pairs of slabs so far

  if (group == GROUPS) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x % GROUP == 0)
      for (int index = blockIdx.x / CLUSTER; index < tile_rows * tile_columns; index += gridDim.x / CLUSTER) {
        const int2 tile = tile_at(index, tile_rows, tile_columns, 8 * WIDE / CLUSTER);
        for (int slab = 0; slab < slab_count; ++slab, ++turn) {
          const int stage = turn % STAGES;
          const uint32_t target = ring + stage * STAGE_BYTES;
          emptied[stage].wait_for(turn / STAGES - 1);
          filled[stage].arrive_and_expect(STAGE_BYTES);
          copy_bulk(target, a + (int64_t(tile.y * CLUSTER + rank) * slab_count + slab) * SLAB, SLAB_BYTES, filled[stage]);
          for (int w = 0; w < WIDE; ++w) {
            const uint4* source = b + (int64_t(tile.x * WIDE + w) * slab_count + slab) * SLAB;
            if (CLUSTER == 2)
              copy_bulk_to_both(target + (1 + w) * SLAB_BYTES + rank * SLAB_BYTES / 2, source + rank * SLAB / 2, SLAB_BYTES / 2, filled[stage]);
            else
              copy_bulk(target + (1 + w) * SLAB_BYTES, source, SLAB_BYTES, filled[stage]);
          }
        }
      }
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    const Output output{c, m, n, c_stride, a_lines, b_lines, doubts, room};
    if (TURNS && group == 1) asm volatile("bar.arrive 1, 256;");
    for (int index = blockIdx.x / CLUSTER; index < tile_rows * tile_columns; index += gridDim.x / CLUSTER) {
      float sums[WIDE][16][4] = {}, part[16][4];
      for (int slab = 0; slab < slab_count; slab += CHUNK, turn += CHUNK) {
        uint64_t a_own[CHUNK], b_own[CHUNK];
#pragma unroll
        for (int i = 0; i < CHUNK; ++i) {
          const int stage = (turn + i) % STAGES;
          a_own[i] = describe(ring + stage * STAGE_BYTES + group * SLAB_BYTES / GROUPS);
          b_own[i] = describe(ring + stage * STAGE_BYTES + SLAB_BYTES);
          filled[stage].wait_for((turn + i) / STAGES);
        }
#pragma unroll
        for (int w = 0; w < WIDE; ++w) {
          if (TURNS) asm volatile("bar.sync %0, 256;" ::"r"(1 + group));
          begin_products(part);
#pragma unroll
          for (int i = 0; i < CHUNK * LOW; ++i) {
            const uint64_t a_high = a_own[i / LOW] + i % LOW * 2, b_high = b_own[i / LOW] + i % LOW * 2 + w * SLAB;
            queue_product(part, a_high + 2 * LOW, b_high, i > 0);
            queue_product(part, a_high, b_high + 2 * LOW, true);
          }
#pragma unroll
          for (int i = 0; i < CHUNK * LOW; ++i)
            queue_product(part, a_own[i / LOW] + i % LOW * 2, b_own[i / LOW] + i % LOW * 2 + w * SLAB, true);
          if (TURNS) asm volatile("bar.arrive %0, 256;" ::"r"(2 - group));
          finish_products(part);
          if (w == WIDE - 1 && threadIdx.x % WARP < CLUSTER)
#pragma unroll
            for (int i = 0; i < CHUNK; ++i)
              if (CLUSTER == 2) emptied[(turn + i) % STAGES].arrive_in(threadIdx.x % WARP);
              else emptied[(turn + i) % STAGES].arrive();
#pragma unroll
          for (int i = 0; i < 64; ++i) sums[w][i / 4][i % 4] += part[i / 4][i % 4];
        }
      }
      const int2 tile = tile_at(index, tile_rows, tile_columns, 8 * WIDE / CLUSTER);
#pragma unroll
      for (int w = 0; w < WIDE; ++w)
        output.store(sums[w], (tile.y * CLUSTER + rank) * TILE + threadIdx.x / WARP * 16, (tile.x * WIDE + w) * TILE);
    }
  }
  if (CLUSTER == 2) sync_cluster();
}
