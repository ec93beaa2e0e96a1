// A small output has too few tiles to fill the GPU, so here a tile is small and its sum is split:
// each warp takes its own share of the terms, straight from global memory to the tensor cores.
// The warps' partial sums meet in shared memory.
//
// grid: (filter tiles * pixel tiles, groups)    block: (32, warps)    shared: a tile for each warp
// needs: sm_80
#include "split_product.cuh"
#include "windows.cuh"

#ifndef FILTERS
#define FILTERS 16  // a multiple of 16
#define PIXELS 24   // a multiple of 8, up to 32
#define VECTOR 4    // the weights that are read at once: 4 if their rows are aligned
#endif

constexpr int DEPTH = 16, TILES = PIXELS / 8, PITCH = PIXELS % 16 ? PIXELS : PIXELS + 8;

// What a lane brings to one step of the product.
struct Operands {
  float4 weights[FILTERS / 8];
  float values[TILES][4];
};

__device__ __forceinline__ float4 read_weights(const float* row, int k, int length) {
  if (VECTOR == 4) return k < length ? *reinterpret_cast<const float4*>(row + k) : float4{};
  return make_float4(k < length ? row[k] : 0, k + 1 < length ? row[k + 1] : 0,
                     k + 2 < length ? row[k + 2] : 0, k + 3 < length ? row[k + 3] : 0);
}

extern "C" __global__ void __launch_bounds__(512)
convolve(const float* __restrict__ input, const float* __restrict__ weights,
         const float* __restrict__ bias, OUTPUT* __restrict__ output, Shape s,
         const int* __restrict__ terms) {
  extern __shared__ float2 memory[];
  const int lane = threadIdx.x, line = lane / 4, part = lane % 4, warps = blockDim.y;
  const int length = s.group_channels * s.kernel_height * s.kernel_width;

  // The table of terms goes on past the end, so reading ahead needs no test.
  int k = threadIdx.y * DEPTH + 4 * part;
  const int4* table = reinterpret_cast<const int4*>(terms);
  int4 front = table[k / 2], back = table[k / 2 + 1];

  const unsigned tiles = ceil_div(s.group_filters, FILTERS);
  const int group = blockIdx.y, skipped = blockIdx.x % tiles * FILTERS;
  const int first_filter = group * s.group_filters + skipped, filters = s.group_filters - skipped;
  const float* rows[FILTERS / 8];
#pragma unroll
  for (int f = 0; f < FILTERS / 8; ++f)
    rows[f] = weights + (first_filter + min(8 * f + line, filters - 1)) * length;

  // Each lane locates one pixel, and the lanes that read that pixel's window borrow the result.
  const Pixel mine = locate(s, group, blockIdx.x / tiles * PIXELS + lane);
  Pixel pixels[TILES];
#pragma unroll
  for (int tile = 0; tile < TILES; ++tile) {
    pixels[tile].corner = __shfl_sync(ALL_LANES, mine.corner, 8 * tile + line);
    pixels[tile].outside = __shfl_sync(ALL_LANES, mine.outside, 8 * tile + line);
  }

  // This thread will finish its pixel for filters threadIdx.y, threadIdx.y + warps, and so on.
  const int count = lane < PIXELS && mine.image < s.images ? min(FILTERS, filters) : 0;
  auto bias_of = [&](int f) {
    return f < count ? bias_at(bias, s, mine.image, first_filter + f, mine.place) : 0;
  };
  float total = bias_of(threadIdx.y);

  auto fetch = [&]() {
    const Term four[4] = {
        {front.x, front.y}, {front.z, front.w}, {back.x, back.y}, {back.z, back.w}};
    Operands next;
#pragma unroll
    for (int f = 0; f < FILTERS / 8; ++f) next.weights[f] = read_weights(rows[f], k, length);
#pragma unroll
    for (int tile = 0; tile < TILES; ++tile)
#pragma unroll
      for (int i = 0; i < 4; ++i)
        next.values[tile][i] =
            pixels[tile].reads(four[i]) ? input[pixels[tile].corner + four[i].offset] : 0;
    k += warps * DEPTH;
    front = table[k / 2], back = table[k / 2 + 1];
    return next;
  };

  float sums[FILTERS / 16][TILES][4] = {};
  Operands next = fetch();
#pragma unroll 2
  for (int first = threadIdx.y * DEPTH; first < length; first += warps * DEPTH) {
    const Operands now = next;
    next = fetch();  // on its way while this step is multiplied
#pragma unroll
    for (int f = 0; f < FILTERS / 16; ++f)
      add_product(sums[f], now.weights[2 * f], now.weights[2 * f + 1], now.values);
  }

#pragma unroll
  for (int f = 0; f < FILTERS / 8; ++f)
#pragma unroll
    for (int tile = 0; tile < TILES; ++tile)
      memory[(threadIdx.y * FILTERS + 8 * f + line) * PITCH / 2 + 4 * tile + part] =
          make_float2(sums[f / 2][tile][f % 2 * 2], sums[f / 2][tile][f % 2 * 2 + 1]);
  __syncthreads();

  const float* partial = reinterpret_cast<const float*>(memory);
  for (int f = threadIdx.y; f < count; f += warps) {
#pragma unroll 4
    for (int warp = 0; warp < warps; ++warp) total += partial[(warp * FILTERS + f) * PITCH + lane];
    write_output(output, nullptr, s, mine.image, first_filter + f, mine.place, total);
    total = bias_of(f + warps);
  }
}
