// Each thread owns one weight, and sums its terms over the batch in a register. The tensor of
// gradients is gone, but the factor that a hidden unit's weights share is worked out by each.
//
// grid: ceil(elements / blockDim.x)
#include "network.cuh"

extern "C" __global__ void weight_gradients(const float* __restrict__ x,
                                            const int* __restrict__ rows,
                                            const float* __restrict__ h,
                                            const float* __restrict__ errors,
                                            const float* __restrict__ weights, int inputs,
                                            int hidden, int batch, float* __restrict__ gradient) {
  const int elements = inputs * hidden + hidden + 2;
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= elements) return;
  float sum = 0;
  for (int slot = 0; slot < batch; ++slot) {
    const float* row = x + (int64_t)rows[slot] * inputs;
    sum += gradient_term(index, row, h + slot * hidden, errors[slot], weights, inputs, hidden);
  }
  gradient[index] = sum;
}
