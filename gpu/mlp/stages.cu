// The stages of a step that several implementations share, each as plain as it can be.
#include "network.cuh"

// The rows and the rate of each of the next steps, so that a graph's arguments never change.
// grid: (ceil(batch / blockDim.x), steps)
extern "C" __global__ void plan(const int* __restrict__ order, int period, int batch, int first,
                                float rate, const float* __restrict__ schedule, int schedule_length,
                                int* __restrict__ rows, float* __restrict__ rates) {
  const int slot = blockIdx.x * blockDim.x + threadIdx.x, step = first + blockIdx.y;
  if (slot < batch) rows[blockIdx.y * batch + slot] = order[(int64_t)step * batch % period + slot];
  if (slot == 0) rates[blockIdx.y] = rate_at(step, rate, schedule, schedule_length);
}

// z = x[rows] w1, with a thread for each element.
extern "C" __global__ void hidden_layer(const float* __restrict__ x, const int* __restrict__ rows,
                                        const float* __restrict__ w1, int batch, int inputs,
                                        int hidden, float* __restrict__ z) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= batch * hidden) return;
  const float* row = x + (int64_t)rows[index / hidden] * inputs;
  float sum = 0;
  for (int input = 0; input < inputs; ++input)
    sum += row[input] * w1[input * hidden + index % hidden];
  z[index] = sum;
}

// Turns z into the activations in place, and gives each row's error. A warp takes a row.
extern "C" __global__ void output_layer(float* __restrict__ h, const float* __restrict__ w2,
                                        const float* __restrict__ y, const int* __restrict__ rows,
                                        int batch, int hidden, float* __restrict__ errors) {
  const int slot = (blockIdx.x * blockDim.x + threadIdx.x) / WARP, lane = threadIdx.x % WARP;
  if (slot >= batch) return;
  float sum = 0;
  for (int unit = lane; unit < hidden; unit += WARP) {
    const float value = activate(h[slot * hidden + unit]);
    h[slot * hidden + unit] = value;
    sum += value * w2[unit];
  }
  sum = warp_sum(sum);
  if (lane == 0) errors[slot] = sum + w2[hidden] - y[rows[slot]];
}

// Adds up the gradient's parts, and moves each weight. The first layer's elements come in
// `w1_parts` parts, and the others in `w2_parts`. Those have more, so their threads start first.
extern "C" __global__ void update(const float* __restrict__ parts, int w1_parts, int w2_parts,
                                  int size, int hidden, int trained, int batch,
                                  const float* __restrict__ rate, float* __restrict__ state,
                                  float* __restrict__ gradient, float* __restrict__ loss) {
  const int index = size - (int)(blockIdx.x * blockDim.x + threadIdx.x);
  if (index < 0) return;
  const int count = index < size - 1 - hidden ? w1_parts : w2_parts;
  float sum = 0;
  for (int first = 0; first < count; first += 8) {
#pragma unroll
    for (int part = first; part < first + 8; ++part)
      sum += part < count ? parts[(int64_t)part * (size + 1) + index] : 0;
  }
  *(index == size ? loss : gradient + index) = sum;
  if (index >= trained) return;
  Weight weight;
  weight.load(state + index, size);
  weight.descend(sum, 1.0f / batch, *rate);
  weight.store(state + index, size);
}
