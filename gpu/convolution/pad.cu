// Writes the input out as floats with its padding, for the matrix products. By themselves they
// only know zero padding around a small kernel.
//
// grid: one thread for each padded value
#include "shape.cuh"

extern "C" __global__ void pad(const INPUT* __restrict__ input, float* __restrict__ padded, Shape s,
                               int padded_height, int padded_width) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const int x = index % padded_width, y = index / padded_width % padded_height;
  const int plane = index / padded_width / padded_height;
  if (plane < s.images * s.channels)
    padded[index] =
        read_input(input + plane * s.height * s.width, s, y - s.pad_top, x - s.pad_left);
}
