// Both passes for a 128 x 128 tile, around a `Product` of split operands.
//
// A value is scaled by a power of two and kept as two float16 numbers, high and low, which hold 22
// of its 24 bits. A row is a run of 128-byte lines, each with 32 high parts and then their 32 low.
// Every matrix is padded to whole tiles, so the products check no bounds.
#pragma once
#include "mma.cuh"
#include "network.cuh"

constexpr int TILE = 128, DEPTH = 32, THREADS = 256;
struct Line {
  uint4 chunks[8];
};

// A slab of each operand, 32 deep. One that lies ALONG the depth has a line for each of its rows.
// One that lies ACROSS it has four blocks, with a line of 64 parts for each k: two blocks of high
// parts, then two of low. Chunks are permuted, so that eight lines never share a bank.
enum Lie { ALONG, ACROSS };
struct Stage {
  Line a[TILE], b[TILE];
};
extern __shared__ __align__(1024) Stage stages[];

__device__ __forceinline__ uint4* chunk_of(Line* lines, int line, int chunk) {
  return &lines[line].chunks[chunk ^ (line % 8)];
}

// Eight threads copy a line. Thread t has row 32 q + t / 8, and `rows[q]` points to it.
__device__ __forceinline__ void copy_along(Line* lines, const Line* (&rows)[4], int slab) {
  const int line = threadIdx.x / 8, chunk = threadIdx.x % 8;
#pragma unroll
  for (int q = 0; q < 4; ++q)
    copy_async(chunk_of(lines, 32 * q + line, chunk), &rows[q][slab].chunks[chunk]);
}

// Thread t has k = t / 8, and `row` points to its four lines.
__device__ __forceinline__ void copy_across(Line* lines, const Line* row) {
  const int line = threadIdx.x / 8, chunk = threadIdx.x % 8;
#pragma unroll
  for (int block = 0; block < 4; ++block) {
    const uint4* from = &row[block % 2 * 2 + chunk / 4].chunks[block / 2 * 4 + chunk % 4];
    copy_async(chunk_of(lines, 32 * block + line, chunk), from);
  }
}

// A warp's share of the tile: M x N fragments of 16 x 8.
template <int M, int N>
struct Share {
  static constexpr int DOWN = M, ALONGSIDE = N, WARPS_ALONGSIDE = TILE / (8 * N);
  float sums[M][N][4] = {};
  int top = threadIdx.x / WARP / WARPS_ALONGSIDE * 16 * M;
  int left = threadIdx.x / WARP % WARPS_ALONGSIDE * 8 * N;

  // Of sums[m][n][2 half] and the element after it.
  __device__ int row(int m, int half) const {
    return top + 16 * m + 8 * half + threadIdx.x % WARP / 4;
  }
  __device__ int column(int n) const { return left + 8 * n + threadIdx.x % 4 * 2; }

  // Tensor cores round their sums towards zero, so each slab's is added outside them.
  __device__ __forceinline__ void add(int m, const float (&part)[N][4], float factor) {
#pragma unroll
    for (int i = 0; i < 4 * N; ++i) sums[m][i / 4][i % 4] += factor * part[i / 4][i % 4];
  }
};

// Adds up `count` slabs. `load(stage, slab)` queues a slab's copies, and `unscale(slab)` undoes
// its scaling. The product calls `meanwhile` once its tensor cores are busy.
template <Lie A, typename Product, typename Load, typename Unscale>
__device__ __forceinline__ void add_slabs(Product& product, int count, Load load, Unscale unscale) {
  constexpr int STAGES = Product::STAGES;
  const auto fetch = [&](int slab) {
    if (slab < count) load(stages[slab % STAGES], slab);
    commit_copies();
  };
#pragma unroll
  for (int slab = 0; slab < STAGES - 1; ++slab) fetch(slab);
  for (int slab = 0; slab < count; ++slab) {
    const float factor = unscale(slab);
    wait_for_copies<STAGES - 2>();
    product.template multiply<A>(stages[slab % STAGES], factor, [&] { fetch(slab + STAGES - 1); });
  }
}

// Gives the activations, and what each tile of units adds to each row's prediction.
// grid: (tiles of units, tiles of rows)
template <typename Product>
__device__ __forceinline__ void forward_tile(const Line* split_x, const float* x_unscale,
                                             const int* rows, const Line* split_w,
                                             const float* w_unscale, const float* w2, int batch,
                                             int inputs, int hidden, float* h, float* predictions) {
  __shared__ float row_unscale[TILE], tile_w2[TILE], shares[Product::WARPS_ALONGSIDE][TILE];
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE, slabs = ceil_div(inputs, DEPTH);
  const auto picked = [&](int row) { return rows[min(top + row, batch - 1)]; };
  const Line* x_rows[4];
#pragma unroll
  for (int q = 0; q < 4; ++q)
    x_rows[q] = split_x + (int64_t)picked(32 * q + threadIdx.x / 8) * ceil_div(inputs, TILE) * 4;
  const int own = threadIdx.x % TILE;
  const float own_unscale = x_unscale[picked(own)];
  const float own_w2 = left + own < hidden ? w2[left + own] : 0;
  const auto load = [&](Stage& stage, int slab) {
    copy_along(stage.a, x_rows, slab);
    copy_across(stage.b, split_w + ((slab * DEPTH + threadIdx.x / 8) * gridDim.x + blockIdx.x) * 4);
  };
  Product z;
  add_slabs<ALONG>(z, slabs, load, [&](int slab) { return w_unscale[blockIdx.x * slabs + slab]; });

  if (threadIdx.x < TILE) row_unscale[own] = own_unscale, tile_w2[own] = own_w2;
  __syncthreads();
#pragma unroll
  for (int r = 0; r < 2 * Product::DOWN; ++r) {
    const int row = z.row(r / 2, r % 2);
    const float unscale = row_unscale[row];
    float prediction = 0;
#pragma unroll
    for (int n = 0; n < Product::ALONGSIDE; ++n) {
      const float* pair = &z.sums[r / 2][n][r % 2 * 2];
      const float2 value = {activate(pair[0] * unscale), activate(pair[1] * unscale)};
      *(float2*)&h[(top + row) * gridDim.x * TILE + left + z.column(n)] = value;
      prediction += value.x * tile_w2[z.column(n)] + value.y * tile_w2[z.column(n) + 1];
    }
    prediction = warp_sum<4>(prediction);
    if (threadIdx.x % 4 == 0)
      shares[threadIdx.x / WARP % Product::WARPS_ALONGSIDE][row] = prediction;
  }
  __syncthreads();
  float sum = 0;
#pragma unroll
  for (const auto& share : shares) sum += share[own];
  if (threadIdx.x < TILE && top + own < batch) predictions[blockIdx.x * batch + top + own] = sum;
}

// Gives the part of w1's gradient that comes from `slabs_per_part` slabs of rows.
// grid: (tiles of units, tiles of inputs, parts)
template <typename Product>
__device__ __forceinline__ void backward_tile(const Line* split_x, const int* rows,
                                              const Line* factors, const float* factor_unscale,
                                              const float* w2, int batch, int slabs_per_part,
                                              int inputs, int hidden, float* parts) {
  const int first = blockIdx.z * slabs_per_part;
  const auto slot = [&](int slab) { return (first + slab) * DEPTH + (int)threadIdx.x / 8; };
  int picked = rows[min(slot(0), batch - 1)];  // read a slab ahead, so that no copy waits for it
  const auto load = [&](Stage& stage, int slab) {
    copy_across(stage.a, split_x + ((int64_t)picked * gridDim.y + blockIdx.y) * 4);
    copy_across(stage.b, factors + (slot(slab) * gridDim.x + blockIdx.x) * 4);
    picked = rows[min(slot(slab + 1), batch - 1)];
  };
  const auto unscale = [&](int slab) { return factor_unscale[(first + slab) * DEPTH / TILE]; };
  Product g;
  add_slabs<ACROSS>(g, min(slabs_per_part, ceil_div(batch, DEPTH) - first), load, unscale);

  float* gradient = parts + (int64_t)blockIdx.z * (inputs * hidden + hidden + 2);
#pragma unroll
  for (int n = 0; n < Product::ALONGSIDE; ++n) {
    const int unit = blockIdx.x * TILE + g.column(n);
    const float2 outgoing = {w2[min(unit, hidden)], w2[min(unit + 1, hidden)]};
#pragma unroll
    for (int r = 0; r < 2 * Product::DOWN; ++r) {
      const int input = blockIdx.y * TILE + g.row(r / 2, r % 2);
      if (input >= inputs || unit >= hidden) continue;
      const float* pair = &g.sums[r / 2][n][r % 2 * 2];
      const float2 value = {outgoing.x * pair[0], outgoing.y * pair[1]};
      float* to = gradient + input * hidden + unit;
      if (hidden % 2 == 0)
        *(float2*)to = value;
      else if (to[0] = value.x; unit + 1 < hidden)
        to[1] = value.y;
    }
  }
}
