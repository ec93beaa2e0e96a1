// A convolution is the product of two matrices: weights[filter][k] times windows[k][pixel], where k
// runs over a window's channels, rows and columns. The second is never stored. Its element lies at
// the pixel's `corner` plus the k-th `offset`, unless that is in the padding.
#pragma once
#include "shape.cuh"

#ifndef PADDED
#define PADDED 1  // whether a window may reach into the padding
#endif

constexpr int DEPTH = 16;  // the terms in one step of the product

// A window's rows are bits 0 to 14 of a mask, and its columns are bits 15 to 29.
constexpr int COLUMN_BITS = 15;
constexpr int PAST_THE_END = 1 << 30;  // the bit of the terms that round k up to whole steps

struct alignas(8) Term {
  int offset;  // from a window's corner
  int bits;    // of its row and its column
};

struct Pixel {
  int image, place;     // of the output; `place` is y * out_width + x
  const float* corner;  // the window's first input
  int outside;          // the bits of the rows and columns that are padding

  __device__ bool reads(Term term) const { return !(outside & term.bits); }
  // With no padding, a term past the end reads the corner, and meets a weight of zero.
  __device__ float read(Term term) const {
    return !PADDED || reads(term) ? __ldg(corner + term.offset) : 0;
  }
  // Another lane's window, to read from.
  __device__ Pixel of_lane(int lane) const {
    const uint64_t address = __shfl_sync(ALL_LANES, reinterpret_cast<uint64_t>(corner), lane);
    return {0, 0, reinterpret_cast<const float*>(address), __shfl_sync(ALL_LANES, outside, lane)};
  }
};

// A block's part of the product. Blocks that follow each other share their pixels, which they then
// find in the cache.
struct Tile {
  int group, first_filter, filters;  // the last tile of a group may have fewer filters
  int length;                        // the terms in a sum
  unsigned first_pixel;

  __device__ Tile(const Shape& s, int most_filters, int pixels) : group(blockIdx.y) {
    const unsigned tiles = ceil_div(s.group_filters, most_filters);
    const int skipped = blockIdx.x % tiles * most_filters;
    first_filter = group * s.group_filters + skipped;
    filters = min(most_filters, s.group_filters - skipped);
    length = s.group_channels * s.kernel_height * s.kernel_width;
    first_pixel = blockIdx.x / tiles * pixels;
  }

  // Where a filter's weights start. A row past the last repeats it, and its sums are dropped.
  __device__ int weights_of(int row) const {
    return (first_filter + min(row, filters - 1)) * length;
  }
};

// Four of a filter's weights, of which only `left` may remain. The others are zeros.
template <int AT_ONCE>
__device__ __forceinline__ float4 read_weights(const float* from, int left) {
  if (AT_ONCE == 4) return left > 0 ? __ldg(reinterpret_cast<const float4*>(from)) : float4{};
  return make_float4(left > 0 ? from[0] : 0, left > 1 ? from[1] : 0, left > 2 ? from[2] : 0,
                     left > 3 ? from[3] : 0);
}

// The launch's pixels are counted through its rows, image after image.
__device__ __forceinline__ Pixel locate(const float* input, const Shape& s, int group,
                                        unsigned index) {
  const unsigned per_image = (s.end_row - s.first_row) * s.out_width;
  const int image = index / per_image, place = index % per_image + s.first_row * s.out_width;
  if (image >= s.images) return {image, place, input, -1};
  const int top = (unsigned)place / s.out_width * s.stride_y - s.pad_top;
  const int left = (unsigned)place % s.out_width * s.stride_x - s.pad_left;
  int outside = PAST_THE_END;
  if (PADDED && (top < 0 || top + (s.kernel_height - 1) * s.dilation_y >= s.height))
#pragma unroll 1
    for (int i = 0; i < s.kernel_height; ++i)
      outside |= ((unsigned)(top + i * s.dilation_y) >= (unsigned)s.height) << i;
  if (PADDED && (left < 0 || left + (s.kernel_width - 1) * s.dilation_x >= s.width))
#pragma unroll 1
    for (int j = 0; j < s.kernel_width; ++j)
      outside |= ((unsigned)(left + j * s.dilation_x) >= (unsigned)s.width) << (COLUMN_BITS + j);
  const int plane = image * s.channels + group * s.group_channels;
  return {image, place, input + ((plane * s.height + top) * s.width + left), outside};
}

// Each thread writes its own pixel for every filter, from sums[filter][thread] in shared memory.
template <int PITCH>
__device__ __forceinline__ void write_tile(OUTPUT* output, const float* bias, const Shape& s,
                                           const Tile& tile, const Pixel& pixel,
                                           float (*sums)[PITCH]) {
  if (pixel.image >= s.images) return;
  if (bias)
#pragma unroll 8
    for (int f = 0; f < tile.filters; ++f)
      sums[f][threadIdx.x] += bias_at(bias, s, pixel.image, tile.first_filter + f, pixel.place);
#pragma unroll 8
  for (int f = 0; f < tile.filters; ++f)
    write_output(output, nullptr, s, pixel.image, tile.first_filter + f, pixel.place,
                 sums[f][threadIdx.x]);
}
