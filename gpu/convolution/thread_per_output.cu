// Each thread works out one output, straight from the definition.
// Neighbouring windows overlap, so every input is fetched from global memory many times.
//
// grid: (columns / 32, rows / 8, output planes)    block: (32, 8)
#include "shape.cuh"

extern "C" __global__ void convolve(const INPUT* __restrict__ input,
                                    const float* __restrict__ weights,
                                    const float* __restrict__ bias, OUTPUT* __restrict__ output,
                                    Shape s) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y + s.first_row;
  if (x >= s.out_width || y >= s.end_row) return;
  const int top = y * s.stride_y - s.pad_top, left = x * s.stride_x - s.pad_left;
  const int taps = s.kernel_height * s.kernel_width;

  for (int plane = blockIdx.z; plane < s.images * s.filters; plane += gridDim.z) {
    const int image = plane / s.filters, filter = plane % s.filters;
    const int first_channel = image * s.channels + filter / s.group_filters * s.group_channels;
    float sum = 0;
    for (int channel = 0; channel < s.group_channels; ++channel) {
      const INPUT* source = input + (first_channel + channel) * s.height * s.width;
      const float* kernel = weights + (filter * s.group_channels + channel) * taps;
      for (int i = 0; i < s.kernel_height; ++i)
        for (int j = 0; j < s.kernel_width; ++j)
          sum += kernel[i * s.kernel_width + j] *
                 read_input(source, s, top + i * s.dilation_y, left + j * s.dilation_x);
    }
    write_output(output, bias, s, image, filter, y * s.out_width + x, sum);
  }
}
