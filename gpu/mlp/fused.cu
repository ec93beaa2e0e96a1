// Two tiled products do the whole pass. The first picks its rows as it loads them, and applies the
// activation and the output layer before its sums leave their registers. The second makes the
// shared factors as it loads them. A graph replays many steps at the cost of one launch.
//
// block: 256 threads, each with 4 x 4 of a 64 x 64 tile
#include "network.cuh"

constexpr int TILE = 64, DEPTH = 32, SIDE = 16, THREADS = SIDE * SIDE;
typedef float Slab[DEPTH][TILE + 4];

// sums += a^T b, for this thread's share of the tile.
__device__ __forceinline__ void accumulate(const Slab& a, const Slab& b, float (&sums)[4][4]) {
  __syncthreads();
#pragma unroll
  for (int k = 0; k < DEPTH; ++k) {
    const float4 u = *(const float4*)&a[k][threadIdx.x / SIDE * 4];
    const float4 v = *(const float4*)&b[k][threadIdx.x % SIDE * 4];
    const float left[] = {u.x, u.y, u.z, u.w}, right[] = {v.x, v.y, v.z, v.w};
#pragma unroll
    for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += left[i / 4] * right[i % 4];
  }
  __syncthreads();
}

// Gives the activations, and what each tile of units adds to each row's prediction.
// grid: (tiles of units, tiles of rows)
extern "C" __global__ void __launch_bounds__(THREADS)
    forward(const float* __restrict__ x, const int* __restrict__ rows,
            const float* __restrict__ weights, int batch, int inputs, int hidden,
            float* __restrict__ h, float* __restrict__ predictions) {
  __shared__ __align__(16) Slab xs, ws;
  const int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  const int loaded_slot = top + threadIdx.x / 4, loaded_unit = left + threadIdx.x % TILE;
  const float* row = x + (int64_t)rows[min(loaded_slot, batch - 1)] * inputs;
  float sums[4][4] = {};
  float next_x[DEPTH / 4], next_w[DEPTH / 4];  // loaded a slab ahead, to hide the wait
  const auto load = [&](int first) {
#pragma unroll
    for (int pass = 0; pass < DEPTH / 4; ++pass) {
      const int a = first + 4 * pass + threadIdx.x % 4, b = first + 4 * pass + threadIdx.x / TILE;
      next_x[pass] = a < inputs ? row[a] : 0;
      next_w[pass] = b < inputs && loaded_unit < hidden ? weights[b * hidden + loaded_unit] : 0;
    }
  };
  load(0);
  for (int first = 0; first < inputs; first += DEPTH) {
#pragma unroll
    for (int pass = 0; pass < DEPTH / 4; ++pass) {
      xs[4 * pass + threadIdx.x % 4][threadIdx.x / 4] = next_x[pass];
      ws[4 * pass + threadIdx.x / TILE][threadIdx.x % TILE] = next_w[pass];
    }
    load(first + DEPTH);
    accumulate(xs, ws, sums);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int slot = top + threadIdx.x / SIDE * 4 + i;
    float prediction = 0;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int unit = left + threadIdx.x % SIDE * 4 + j;
      if (slot >= batch || unit >= hidden) continue;
      const float value = activate(sums[i][j]);
      h[slot * hidden + unit] = value;
      prediction += value * weights[inputs * hidden + unit];
    }
    prediction = warp_sum<SIDE>(prediction);
    if (slot < batch && threadIdx.x % SIDE == 0)
      predictions[blockIdx.x * batch + slot] = prediction;
  }
}

// The same for a small batch, whose few tiles would leave most of the GPU idle. A block takes two
// rows, and its threads share the inputs.    grid: (tiles of units, pairs of rows)    block: 1,024
extern "C" __global__ void __launch_bounds__(1024)
    forward_few(const float* __restrict__ x, const int* __restrict__ rows,
                const float* __restrict__ weights, int batch, int inputs, int hidden,
                float* __restrict__ h, float* __restrict__ predictions) {
  __shared__ float sums[2][SIDE][TILE];
  const int column = threadIdx.x % TILE, slice = threadIdx.x / TILE, top = 2 * blockIdx.y;
  const float* upper = x + (int64_t)rows[top] * inputs;
  const float* lower = x + (int64_t)rows[min(top + 1, batch - 1)] * inputs;
  const float* w1 = weights + min((int)blockIdx.x * TILE + column, hidden - 1);
  float2 z = {};
#pragma unroll 8
  for (int input = slice; input < inputs; input += SIDE)
    z.x += upper[input] * w1[input * hidden], z.y += lower[input] * w1[input * hidden];
  sums[0][slice][column] = z.x, sums[1][slice][column] = z.y;
  __syncthreads();

  const int row = threadIdx.x / WARP, lane = threadIdx.x % WARP;  // a warp finishes each
  if (row >= min(2, batch - top)) return;
  float prediction = 0;
#pragma unroll
  for (int own = lane; own < TILE; own += WARP) {
    const int unit = blockIdx.x * TILE + own;
    if (unit >= hidden) break;
    float sum = 0;
#pragma unroll
    for (const auto& part : sums[row]) sum += part[own];
    const float value = h[(top + row) * hidden + unit] = activate(sum);
    prediction += value * weights[inputs * hidden + unit];
  }
  prediction = warp_sum(prediction);
  if (lane == 0) predictions[blockIdx.x * batch + top + row] = prediction;
}

// Gives the part of the gradient that comes from `rows_per_part` rows.
// grid: (tiles of units, tiles of inputs, parts)
extern "C" __global__ void __launch_bounds__(THREADS)
    backward(const float* __restrict__ x, const float* __restrict__ y, const int* __restrict__ rows,
             const float* __restrict__ weights, const float* __restrict__ h,
             const float* __restrict__ predictions, int batch, int rows_per_part, int inputs,
             int hidden, float* __restrict__ parts) {
  __shared__ __align__(16) Slab xs, factors;
  __shared__ float errors[THREADS], totals[3][THREADS];
  __shared__ int picked[THREADS];
  const int left = blockIdx.x * TILE, top = blockIdx.y * TILE, column = threadIdx.x % TILE;
  const int start = blockIdx.z * rows_per_part, stop = min(start + rows_per_part, batch);
  const float* w2 = weights + inputs * hidden;
  const int unit = min(left + column, hidden - 1), input = min(top + column, inputs - 1);
  float sums[4][4] = {}, w2_sum = 0, bias_sum = 0, loss = 0;

  for (int run = start; run < stop; run += THREADS) {
    const int own = min(run + (int)threadIdx.x, stop - 1);
    float error = w2[hidden] - y[rows[own]];
    for (int tile = 0; tile < gridDim.x; ++tile) error += predictions[tile * batch + own];
    if (run + threadIdx.x >= stop) error = 0;  // so the rows past the end add nothing
    errors[threadIdx.x] = error, picked[threadIdx.x] = rows[own];
    bias_sum += 2 * error, loss += error * error;
    __syncthreads();
    for (int first = 0; first < min(THREADS, stop - run); first += DEPTH) {
#pragma unroll
      for (int pass = 0; pass < DEPTH; pass += 4) {
        const int k = pass + threadIdx.x / TILE;
        const float value = h[min(run + first + k, stop - 1) * hidden + unit];
        xs[k][column] = x[(int64_t)picked[first + k] * inputs + input];
        factors[k][column] = 2 * errors[first + k] * w2[unit] * slope(value);
        w2_sum += 2 * errors[first + k] * value;
      }
      accumulate(xs, factors, sums);
    }
  }

  float* gradient = parts + (int64_t)blockIdx.z * (inputs * hidden + hidden + 2);
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int r = top + threadIdx.x / SIDE * 4 + i / 4, c = left + threadIdx.x % SIDE * 4 + i % 4;
    if (r < inputs && c < hidden) gradient[r * hidden + c] = sums[i / 4][i % 4];
  }
  if (blockIdx.y > 0) return;
  totals[0][threadIdx.x] = w2_sum;
  totals[1][threadIdx.x] = warp_sum(bias_sum), totals[2][threadIdx.x] = warp_sum(loss);
  __syncthreads();
  float sum = 0;
  if (threadIdx.x < TILE && left + column < hidden) {
    for (int i = column; i < THREADS; i += TILE) sum += totals[0][i];
    gradient[inputs * hidden + unit] = sum;
  } else if (blockIdx.x == 0 && threadIdx.x / TILE == 1 && column < 2) {
    for (int i = 0; i < THREADS; i += WARP) sum += totals[1 + column][i];
    gradient[inputs * hidden + hidden + column] = sum;
  }
}
