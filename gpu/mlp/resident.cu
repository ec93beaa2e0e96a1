// One block keeps the weights in shared memory and does many steps in one launch. A barrier takes
// the place of each launch, and nothing but the batch's rows comes from device memory.
//
// grid: 1    shared: the state, the gradient, and the inputs and activations of ROWS rows
#include "network.cuh"

constexpr int ROWS = 32, THREADS = ROWS * WARP;

extern "C" __global__ void __launch_bounds__(THREADS)
    train(const float* __restrict__ x, const float* __restrict__ y, const int* __restrict__ order,
          int period, int batch, int inputs, int hidden, int trained, int first, int count,
          float rate, const float* __restrict__ schedule, int schedule_length,
          float* __restrict__ state, float* __restrict__ last_gradient,
          float* __restrict__ losses) {
  extern __shared__ float memory[];
  const int first_layer = inputs * hidden, size = first_layer + hidden + 1;
  const int state_size = (ADAM ? 3 : 1) * size;
  float* weights = memory;
  float* gradient = weights + state_size;
  float* xs = gradient + size + 1;
  float* hs = xs + ROWS * inputs;
  float* factors = hs + ROWS * hidden;
  float* errors = factors + ROWS * hidden;
  const float* w2 = weights + first_layer;
  const int row = threadIdx.x / WARP, lane = threadIdx.x % WARP;

  for (int i = threadIdx.x; i < state_size; i += THREADS) weights[i] = state[i];
  __syncthreads();
  int position = (int64_t)first * batch % period;
  for (int step = first; step < first + count; ++step) {
    const float step_rate = rate_at(step, rate, schedule, schedule_length);
    for (int done = 0; done < batch; done += ROWS) {
      const int rows = min(ROWS, batch - done);
      if (row < rows) {  // a warp takes a row forward, and back as far as its shared factors
        const int picked = order[position + done + row];
        float* own = xs + row * inputs;
        for (int i = lane; i < inputs; i += WARP) own[i] = x[(int64_t)picked * inputs + i];
        float error = lane == 0 ? w2[hidden] - y[picked] : 0;
        __syncwarp();
        for (int unit = lane; unit < hidden; unit += WARP) {
          float z = 0;
#pragma unroll 16
          for (int i = 0; i < inputs; ++i) z += own[i] * weights[i * hidden + unit];
          hs[row * hidden + unit] = activate(z);
          error += hs[row * hidden + unit] * w2[unit];
        }
        error = warp_sum(error);
        for (int unit = lane; unit < hidden; unit += WARP)
          factors[row * hidden + unit] = 2 * error * w2[unit] * slope(hs[row * hidden + unit]);
        if (lane == 0) errors[row] = error;
      }
      __syncthreads();
      for (int i = threadIdx.x; i <= size; i += THREADS) {  // a thread takes a weight
        float sum = done ? gradient[i] : 0;
        if (i < first_layer) {
          const float *input = xs + i / hidden, *factor = factors + i % hidden;
#pragma unroll 8
          for (int r = 0; r < rows; ++r) sum += input[r * inputs] * factor[r * hidden];
        } else {
          const int unit = i - first_layer;
          for (int r = 0; r < rows; ++r)
            sum += errors[r] * (unit < hidden ? 2 * hs[r * hidden + unit]
                                : i < size    ? 2
                                              : errors[r]);
        }
        gradient[i] = sum;
        if (done + rows < batch) continue;
        if (i == size) losses[step] = sum;
        if (i >= trained) continue;
        Weight weight;
        weight.load(weights + i, size);
        weight.descend(sum, 1.0f / batch, step_rate);
        weight.store(weights + i, size);
      }
      __syncthreads();
    }
    position += position + batch < period ? batch : batch - period;
  }
  for (int i = threadIdx.x; i < state_size; i += THREADS) state[i] = weights[i];
  for (int i = threadIdx.x; i < size; i += THREADS) last_gradient[i] = gradient[i];
}
