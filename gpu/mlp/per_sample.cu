// Every row of the batch writes a whole gradient of its own, and a product with a vector of ones
// then sums them. That is batch x inputs x hidden floats, written and read back at every step.
//
// grid: (ceil(elements / blockDim.x), batch)
#include "network.cuh"

extern "C" __global__ void sample_gradients(const float* __restrict__ x,
                                            const int* __restrict__ rows,
                                            const float* __restrict__ h,
                                            const float* __restrict__ errors,
                                            const float* __restrict__ weights, int inputs,
                                            int hidden, float* __restrict__ gradients) {
  const int elements = inputs * hidden + hidden + 2;
  const int index = blockIdx.x * blockDim.x + threadIdx.x, slot = blockIdx.y;
  if (index >= elements) return;
  const float* row = x + (int64_t)rows[slot] * inputs;
  gradients[(int64_t)slot * elements + index] =
      gradient_term(index, row, h + slot * hidden, errors[slot], weights, inputs, hidden);
}
