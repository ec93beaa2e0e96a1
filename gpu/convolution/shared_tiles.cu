// A block first copies the patch of input under its outputs into shared memory.
// An input is then fetched, and its padding worked out, once per block and not once per window.
//
// grid: (columns / 32, rows / 8, output planes)    block: (32, 8)    shared: one channel's patch
#include "shape.cuh"

extern "C" __global__ void convolve(const INPUT* __restrict__ input,
                                    const float* __restrict__ weights,
                                    const float* __restrict__ bias, OUTPUT* __restrict__ output,
                                    Shape s, int tile_height, int tile_width) {
  extern __shared__ float tile[];
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y + s.first_row;
  const int top = (y - (int)threadIdx.y) * s.stride_y - s.pad_top;
  const int left = (x - (int)threadIdx.x) * s.stride_x - s.pad_left;
  const float* window = tile + threadIdx.y * s.stride_y * tile_width + threadIdx.x * s.stride_x;
  const int taps = s.kernel_height * s.kernel_width;

  for (int plane = blockIdx.z; plane < s.images * s.filters; plane += gridDim.z) {
    const int image = plane / s.filters, filter = plane % s.filters;
    const int first_channel = image * s.channels + filter / s.group_filters * s.group_channels;
    float sum = 0;
    for (int channel = 0; channel < s.group_channels; ++channel) {
      const INPUT* source = input + (first_channel + channel) * s.height * s.width;
      const float* kernel = weights + (filter * s.group_channels + channel) * taps;
      for (int i = threadIdx.y; i < tile_height; i += blockDim.y)
        for (int j = threadIdx.x; j < tile_width; j += blockDim.x)
          tile[i * tile_width + j] = read_input(source, s, top + i, left + j);
      __syncthreads();
      for (int i = 0; i < s.kernel_height; ++i)
        for (int j = 0; j < s.kernel_width; ++j)
          sum += kernel[i * s.kernel_width + j] *
                 window[i * s.dilation_y * tile_width + j * s.dilation_x];
      __syncthreads();
    }
    if (x < s.out_width && y < s.end_row)
      write_output(output, bias, s, image, filter, y * s.out_width + x, sum);
  }
}
