// All the weights into a hidden unit share one factor for each row: 2 error w2 slope(h). With that
// worked out once, their gradient is a matrix product, x^T factors, which cuBLAS does well.
#include "network.cuh"

// cuBLAS wants the batch's rows side by side. A thread copies an element.
extern "C" __global__ void gather(const float* __restrict__ x, const int* __restrict__ rows,
                                  int batch, int inputs, float* __restrict__ picked) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < batch * inputs)
    picked[index] = x[(int64_t)rows[index / inputs] * inputs + index % inputs];
}

// A thread takes one column for a run of `rows_per_part` rows. On its way it sums that column's
// part of the output layer's gradient. The two columns past the units are the bias and the loss.
//
// grid: (ceil((hidden + 2) / blockDim.x), parts)
extern "C" __global__ void shared_factors(const float* __restrict__ h,
                                          const float* __restrict__ errors,
                                          const float* __restrict__ w2, int batch,
                                          int rows_per_part, int hidden, int size,
                                          float* __restrict__ factors, float* __restrict__ parts) {
  const int unit = blockIdx.x * blockDim.x + threadIdx.x, first = blockIdx.y * rows_per_part;
  if (unit >= hidden + 2) return;
  float sum = 0;
#pragma unroll 8
  for (int slot = first; slot < min(first + rows_per_part, batch); ++slot) {
    const float error = errors[slot], value = unit < hidden ? h[slot * hidden + unit] : 1;
    if (unit < hidden) factors[slot * hidden + unit] = 2 * error * w2[unit] * slope(value);
    sum += error * (unit <= hidden ? 2 * value : error);
  }
  parts[(int64_t)blockIdx.y * (size + 1) + size - 1 - hidden + unit] = sum;
}
