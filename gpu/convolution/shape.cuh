// The sizes of a convolution, and how every kernel reads an input and writes an output.
#pragma once
#include "common.cuh"

#ifndef INPUT
#define INPUT float  // or uint8_t or uint16_t: a picture travels at its own depth
#endif
#ifndef OUTPUT
#define OUTPUT float  // or uint8_t
#endif

enum Border { ZERO, REFLECT, REPEAT };

// input:   [images][channels][height][width]
// weights: [filters][group_channels][kernel_height][kernel_width]
// output:  [images][filters][out_height][out_width]
struct Shape {
  int images, channels, height, width, filters;
  int groups, group_channels, group_filters;  // a filter reads only the channels of its group
  int kernel_height, kernel_width, stride_y, stride_x, dilation_y, dilation_x;
  int pad_top, pad_left, border;
  int out_height, out_width;
  int first_row, end_row;                   // the output rows that this launch fills
  int bias_image, bias_filter, bias_pixel;  // the bias's strides: 0 where it does not vary
};

// The row or column that stands at `index`, which may be in the padding. -1 stands for a zero.
__device__ __forceinline__ int source_index(int index, int size, int border) {
  if ((unsigned)index < (unsigned)size) return index;
  if (border == ZERO) return -1;
  if (border == REPEAT || size == 1) return index < 0 ? 0 : size - 1;
  const int period = 2 * (size - 1), folded = (index < 0 ? -index : index) % period;
  return folded < size ? folded : period - folded;
}

// One channel's value at (y, x), which may be in the padding.
__device__ __forceinline__ float read_input(const INPUT* plane, const Shape& s, int y, int x) {
  y = source_index(y, s.height, s.border);
  x = source_index(x, s.width, s.border);
  return y < 0 || x < 0 ? 0.f : (float)plane[y * s.width + x];
}

__device__ __forceinline__ void store(float* place, float value) { *place = value; }
__device__ __forceinline__ void store(uint8_t* place, float value) {
  *place = __float2int_rn(fminf(fmaxf(value, 0.f), 255.f));
}

// `pixel` is y * out_width + x.
__device__ __forceinline__ float bias_at(const float* bias, const Shape& s, int image, int filter,
                                         int pixel) {
  return bias ? bias[image * s.bias_image + filter * s.bias_filter + pixel * s.bias_pixel] : 0.f;
}

// Adds the bias, if any, and stores the output.
__device__ __forceinline__ void write_output(OUTPUT* output, const float* bias, const Shape& s,
                                             int image, int filter, int pixel, float sum) {
  if (bias) sum += bias_at(bias, s, image, filter, pixel);
  store(output + ((image * s.filters + filter) * s.out_height * s.out_width + pixel), sum);
}

// The same for outputs `step` rows apart, down from (y, x), as far as `rows` rows go.
template <int COUNT>
__device__ __forceinline__ void write_column(OUTPUT* output, const float* bias, const Shape& s,
                                             int image, int filter, int y, int x,
                                             float (&sums)[COUNT], int rows, int step = 1) {
  const int pixel = y * s.out_width + x;
  if (bias) {
    bias += image * s.bias_image + filter * s.bias_filter + pixel * s.bias_pixel;
#pragma unroll
    for (int i = 0; i < COUNT; ++i)
      if (i * step < rows) sums[i] += bias[i * step * s.out_width * s.bias_pixel];
  }
  output += (image * s.filters + filter) * s.out_height * s.out_width + pixel;
#pragma unroll
  for (int i = 0; i < COUNT && i * step < rows; ++i, output += step * s.out_width)
    store(output, sums[i]);
}
