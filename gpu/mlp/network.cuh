// The arithmetic that every MLP kernel shares.
//
// The weights are one vector: w1 (inputs x hidden, row by row), w2 (hidden), the output's bias.
// A gradient has the same layout, and one more element at its end, which is the loss.
#pragma once
#include "common.cuh"

enum Activation { SIGMOID, TANH, RELU };
#ifndef ACTIVATION
#define ACTIVATION SIGMOID
#endif
#ifndef ADAM
#define ADAM 0
#endif

__device__ __forceinline__ float activate(float z) {
  if (ACTIVATION == SIGMOID) return __fdividef(1.0f, 1.0f + __expf(-z));
  if (ACTIVATION == TANH) return tanhf(z);
  return z < 0 ? 0 : z;  // fmaxf would turn NaN into zero, and hide a divergence
}

// The activation's derivative, from its value.
__device__ __forceinline__ float slope(float h) {
  if (ACTIVATION == SIGMOID) return h * (1 - h);
  if (ACTIVATION == TANH) return 1 - h * h;
  return h > 0;
}

// One row's term of element `index` of the gradient, from that row's inputs and activations.
__device__ __forceinline__ float gradient_term(int index, const float* x, const float* h,
                                               float error, const float* weights, int inputs,
                                               int hidden) {
  const int first = inputs * hidden, unit = index % hidden;
  if (index < first) return 2 * error * weights[first + unit] * slope(h[unit]) * x[index / hidden];
  if (index < first + hidden) return 2 * error * h[unit];
  return index == first + hidden ? 2 * error : error * error;
}

// A weight, with the moments that Adam keeps for it. In memory they are `size` floats apart.
struct Weight {
  float value = 0, mean = 0, square = 0;

  __device__ __forceinline__ void load(const float* state, int size) {
    value = state[0];
    if (ADAM) mean = state[size], square = state[2 * size];
  }

  __device__ __forceinline__ void store(float* state, int size) const {
    state[0] = value;
    if (ADAM) state[size] = mean, state[2 * size] = square;
  }

  // `gain` turns the sum over the batch into a mean.
  __device__ __forceinline__ void descend(float sum, float gain, float rate) {
    if (ADAM) {
      mean = 0.9f * mean + (0.1f * gain) * sum;
      square = 0.999f * square + (0.001f * gain * gain) * sum * sum;
      const float root = square * rsqrtf(square + 1e-36f);  // sqrtf, without its slow branch
      value -= rate * __fdividef(mean, root + 1e-8f);
    } else {
      value -= (rate * gain) * sum;
    }
  }
};

// Adam corrects its first steps with a factor on the rate. The last factor holds from then on.
__device__ __forceinline__ float rate_at(int step, float rate, const float* schedule, int length) {
  return rate * schedule[min(step, length - 1)];
}
