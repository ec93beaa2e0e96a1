// A small output has too few tiles to fill the GPU, so here a tile is small and its sum is split:
// each warp takes its own share of the terms, straight from global memory to the tensor cores.
// The warps' partial sums meet in shared memory.
//
// grid: (filter tiles * pixel tiles, groups)    block: (32, WARPS)    shared: a tile for each warp
// needs: sm_80
#include "split_product.cuh"
#include "windows.cuh"

#ifndef FILTERS
#define FILTERS 16  // a multiple of 16
#define PIXELS 24   // a multiple of 8, up to 32
#define WARPS 16    // that share a sum
#define VECTOR 4    // the weights that are read at once: 4 if their rows are aligned
#endif

constexpr int EIGHTS = PIXELS / 8, PITCH = PIXELS % 16 ? PIXELS : PIXELS + 8;
constexpr int STEP = WARPS * DEPTH;  // the terms that the block takes at a time

extern "C" __global__ void __launch_bounds__(WARP * WARPS)
convolve(const float* __restrict__ input, const float* __restrict__ weights,
         const float* __restrict__ bias, OUTPUT* __restrict__ output, Shape s,
         const int* __restrict__ terms) {
  extern __shared__ float2 memory[];
  const int lane = threadIdx.x, line = lane / 4, part = lane % 4;

  // The table of terms goes on past the end, so reading ahead needs no test.
  int k = threadIdx.y * DEPTH + 4 * part;
  const int4* table = reinterpret_cast<const int4*>(terms) + k / 2;
  int4 front = table[0], back = table[1];

  const Tile tile(s, FILTERS, PIXELS);
  const float* rows[FILTERS / 8];
#pragma unroll
  for (int f = 0; f < FILTERS / 8; ++f) rows[f] = weights + tile.weights_of(8 * f + line) + k;
  float4 next_weights[FILTERS / 8];
  auto fetch_weights = [&]() {
#pragma unroll
    for (int f = 0; f < FILTERS / 8; ++f) {
      next_weights[f] = read_weights<VECTOR>(rows[f], tile.length - k);
      rows[f] += STEP;
    }
    k += STEP;
  };
  fetch_weights();

  // Each lane locates one pixel, and the lanes that read that pixel's window borrow the result.
  const Pixel mine = locate(input, s, tile.group, tile.first_pixel + lane);
  Pixel pixels[EIGHTS];
#pragma unroll
  for (int p = 0; p < EIGHTS; ++p) pixels[p] = mine.of_lane(8 * p + line);

  // This thread will finish its pixel for filters threadIdx.y, threadIdx.y + WARPS, and so on.
  const int count = lane < PIXELS && mine.image < s.images ? tile.filters : 0;
  auto bias_of = [&](int f) {
    return f < count ? bias_at(bias, s, mine.image, tile.first_filter + f, mine.place) : 0;
  };
  float total = bias_of(threadIdx.y);

  float next_values[EIGHTS][4];
  auto fetch_values = [&]() {
    const Term four[4] = {
        {front.x, front.y}, {front.z, front.w}, {back.x, back.y}, {back.z, back.w}};
#pragma unroll
    for (int i = 0; i < 4 * EIGHTS; ++i)
      next_values[i / 4][i % 4] = pixels[i / 4].read(four[i % 4]);
    table += STEP / 2;
    front = table[0], back = table[1];
  };
  fetch_values();

  float sums[FILTERS / 16][EIGHTS][4] = {};
  auto multiply = [&](bool more) {
    float4 now_weights[FILTERS / 8];
    float now_values[EIGHTS][4];
#pragma unroll
    for (int f = 0; f < FILTERS / 8; ++f) now_weights[f] = next_weights[f];
#pragma unroll
    for (int i = 0; i < 4 * EIGHTS; ++i) now_values[i / 4][i % 4] = next_values[i / 4][i % 4];
    if (more) fetch_values(), fetch_weights();  // on their way while this step is multiplied
#pragma unroll
    for (int f = 0; f < FILTERS / 16; ++f)
      add_product(sums[f], now_weights[2 * f], now_weights[2 * f + 1], now_values);
  };
#pragma unroll 1
  for (int first = threadIdx.y * DEPTH + STEP; first < tile.length; first += STEP) multiply(true);
  multiply(false);

#pragma unroll
  for (int f = 0; f < FILTERS / 8; ++f)
#pragma unroll
    for (int p = 0; p < EIGHTS; ++p)
      memory[(threadIdx.y * FILTERS + 8 * f + line) * PITCH / 2 + 4 * p + part] =
          make_float2(sums[f / 2][p][f % 2 * 2], sums[f / 2][p][f % 2 * 2 + 1]);
  __syncthreads();

  const float* partial = reinterpret_cast<const float*>(memory);
#pragma unroll 1
  for (int f = threadIdx.y; f < count; f += WARPS) {
#pragma unroll
    for (int warp = 0; warp < WARPS; ++warp) total += partial[(warp * FILTERS + f) * PITCH + lane];
    write_output(output, nullptr, s, mine.image, tile.first_filter + f, mine.place, total);
    total = bias_of(f + WARPS);
  }
}
