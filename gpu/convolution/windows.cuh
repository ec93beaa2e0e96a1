// A convolution is the product of two matrices: weights[filter][k] times windows[k][pixel], where k
// runs over a window's channels, rows and columns. The second is never stored. Its element lies at
// the pixel's `corner` plus the k-th `offset`, unless that is in the padding.
#pragma once
#include "shape.cuh"

// A window's rows are bits 0 to 14 of a mask, and its columns are bits 15 to 29.
constexpr int COLUMN_BITS = 15;
constexpr int PAST_THE_END = 1 << 30;  // the bit of the terms that round k up to whole steps

struct alignas(8) Term {
  int offset;  // from a window's corner
  int bits;    // of its row and its column
};

struct Pixel {
  int image, place;  // of the output; `place` is y * out_width + x
  int corner;        // the index of the window's first input
  int outside;       // the bits of the rows and columns that are padding
  __device__ bool reads(Term term) const { return !(outside & term.bits); }
};

// The launch's pixels are counted through its rows, image after image.
__device__ __forceinline__ Pixel locate(const Shape& s, int group, unsigned index) {
  const unsigned per_image = (s.end_row - s.first_row) * s.out_width;
  const int image = index / per_image, place = index % per_image + s.first_row * s.out_width;
  if (image >= s.images) return {image, place, 0, -1};
  const int top = (unsigned)place / s.out_width * s.stride_y - s.pad_top;
  const int left = (unsigned)place % s.out_width * s.stride_x - s.pad_left;
  int outside = PAST_THE_END;
  if (top < 0 || top + (s.kernel_height - 1) * s.dilation_y >= s.height)
#pragma unroll 1
    for (int i = 0; i < s.kernel_height; ++i)
      outside |= ((unsigned)(top + i * s.dilation_y) >= (unsigned)s.height) << i;
  if (left < 0 || left + (s.kernel_width - 1) * s.dilation_x >= s.width)
#pragma unroll 1
    for (int j = 0; j < s.kernel_width; ++j)
      outside |= ((unsigned)(left + j * s.dilation_x) >= (unsigned)s.width) << (COLUMN_BITS + j);
  const int plane = image * s.channels + group * s.group_channels;
  return {image, place, (plane * s.height + top) * s.width + left, outside};
}
