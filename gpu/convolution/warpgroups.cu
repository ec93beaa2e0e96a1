// The split product on Hopper's own instruction, in which four warps multiply 64 pixels by 64
// filters while their threads carry on. It takes the windows from registers, so they are gathered
// straight into place, and only the weights pass through shared memory.
//
// grid: (filter tiles * pixel tiles, groups)    block: 128    shared: 2 steps of split weights
// needs: sm_90a
#include "split_product.cuh"
#include "warpgroup.cuh"
#include "windows.cuh"

#ifndef VECTOR
#define VECTOR 4  // the weights that are read at once: 4 if their rows are aligned
#endif

constexpr int FILTERS = 64, PIXELS = 128;
typedef float Fragments[FILTERS / 8][4];

// Queues c = a b, or c += a b, for 8 terms. Each warp brings 16 pixels in `a`.
__device__ __forceinline__ void queue_product(Fragments& c, const uint32_t (&a)[4], uint64_t b,
                                              bool add) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %37, 0;"
      " wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32"
      " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19,"
      " %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, {%32, %33, %34, %35}, %36,"
      " add, 1, 1; }"
      : FOUR_FRAGMENTS(0), FOUR_FRAGMENTS(4)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(int(add)));
}

// Queues c = 16 terms of the product. A line of `b` is a filter's high parts, and then its low.
__device__ __forceinline__ void queue_step(Fragments& c, const Split<4> (&a)[2], uint64_t b) {
  asm volatile("wgmma.fence.sync.aligned;" : FOUR_FRAGMENTS(0), FOUR_FRAGMENTS(4)::"memory");
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    queue_product(c, a[half].low, b + 2 * half, half > 0);
    queue_product(c, a[half].high, b + 2 * half + 4, true);
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) queue_product(c, a[half].high, b + 2 * half, true);
  commit_products();
}

__device__ __forceinline__ void finish_step(Fragments& c) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : FOUR_FRAGMENTS(0), FOUR_FRAGMENTS(4)::"memory");
}

// Lets the tensor cores see what the block's threads have written to shared memory.
__device__ __forceinline__ void publish() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(PIXELS, 3)
convolve(const float* __restrict__ input, const float* __restrict__ weights,
         const float* __restrict__ bias, OUTPUT* __restrict__ output, Shape s,
         const int* __restrict__ terms) {
  __shared__ union alignas(1024) {
    uint4 lines[2][FILTERS][8];
    float sums[FILTERS][PIXELS + 4];
  } memory;
  const int warp = threadIdx.x / WARP, line = threadIdx.x % WARP / 4, part = threadIdx.x % 4;
  const Tile tile(s, FILTERS, PIXELS);

  // A warp's 32 pixels are its 16 rows of two products. A lane reads two pixels of each.
  const Pixel mine = locate(input, s, tile.group, tile.first_pixel + threadIdx.x);
  Pixel pixels[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) pixels[i] = mine.of_lane(8 * i + line);

  // A thread brings four weights of filters `row` and `row + 32`. Rows that are written together
  // are four apart, and so on different banks.
  const int row = 8 * warp + line % 2 * 4 + line / 2;
  float4 fetched[2];
  auto fetch_weights = [&](int first) {
    const int k = first + 4 * part;
#pragma unroll
    for (int i = 0; i < 2; ++i)
      fetched[i] =
          read_weights<VECTOR>(weights + tile.weights_of(row + 32 * i) + k, tile.length - k);
  };

  Term next[4];
  float values[2][2][4];  // [product][half of the terms][place in the fragment]
  auto fetch_terms = [&](int first) {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      next[i] = reinterpret_cast<const Term*>(terms)[first + part + 4 * i];
  };
  auto gather = [&](int product) {
#pragma unroll
    for (int i = 0; i < 8; ++i)
      values[product][i / 4][i % 4] = pixels[2 * product + i % 2].read(next[i / 2]);
  };

  fetch_terms(0);
  fetch_weights(0);
  gather(0);
  gather(1);
  fetch_terms(DEPTH);
  Fragments sums[2] = {}, fresh = {};
#pragma unroll 1
  for (int first = 0; first < tile.length; first += DEPTH) {
    auto& lines = memory.lines[first / DEPTH % 2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const Split<4> w({fetched[i].x, fetched[i].y, fetched[i].z, fetched[i].w});
      lines[row + 32 * i][part ^ row % 8] = {w.high[0], w.high[1], w.high[2], w.high[3]};
      lines[row + 32 * i][(part + 4) ^ row % 8] = {w.low[0], w.low[1], w.low[2], w.low[3]};
    }
    publish();
    fetch_weights(first + DEPTH);
#pragma unroll
    for (int product = 0; product < 2; ++product) {
      const Split<4> windows[2] = {values[product][0], values[product][1]};
      queue_step(fresh, windows, describe(shared_address(lines)));
      gather(product);  // for the next step, while the tensor cores work
      if (product) fetch_terms(first + 2 * DEPTH);
      finish_step(fresh);
#pragma unroll
      for (int i = 0; i < FILTERS / 2; ++i) sums[product][i / 4][i % 4] += fresh[i / 4][i % 4];
    }
  }

  __syncthreads();
#pragma unroll
  for (int product = 0; product < 2; ++product)
#pragma unroll
    for (int i = 0; i < FILTERS / 2; ++i)
      memory.sums[i / 4 * 8 + 2 * part + i % 2][32 * warp + 16 * product + i % 4 / 2 * 8 + line] =
          sums[product][i / 4][i % 4];
  __syncthreads();
  write_tile(output, bias, s, tile, mine, memory.sums);
}
