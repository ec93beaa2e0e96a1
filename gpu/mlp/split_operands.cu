// Splitting the operands of both products into float16 parts, as split_tiles.cuh lays them out.
//
// block: 256 threads    needs: sm_80
#include "split_tiles.cuh"

// The power of two that brings `largest` just under 2^15, where float16 keeps the most bits.
__device__ __forceinline__ float scale_for(float largest) {
  return __int_as_float(min(268 - (__float_as_int(largest) >> 23), 227) << 23);
}

__device__ __forceinline__ float warp_max(float value) {
#pragma unroll
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
  return value;
}

// Writes `values` times `scale` into a row, from `column` on, which is a multiple of four.
__device__ __forceinline__ void store_split(Line* row, int column, const float (&values)[4],
                                            float scale) {
  uint32_t high[2], low[2];
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const float a = values[2 * i] * scale, b = values[2 * i + 1] * scale;
    high[i] = to_float16_pair(a, b);
    const float2 kept = from_float16_pair(high[i]);
    low[i] = to_float16_pair(a - kept.x, b - kept.y);
  }
  uint2* to = (uint2*)(row + column / DEPTH) + column % DEPTH / 4;
  to[0] = {high[0], high[1]}, to[8] = {low[0], low[1]};
}

__device__ __forceinline__ float block_max(float value) {
  __shared__ float largest[THREADS / WARP];
  value = warp_max(value);
  if (threadIdx.x % WARP == 0) largest[threadIdx.x / WARP] = value;
  __syncthreads();
  return warp_max(largest[threadIdx.x % (THREADS / WARP)]);
}

// Splits the whole table, once. A warp takes a row, and gives it a scale of its own.
extern "C" __global__ void split_table(const float* __restrict__ x, int table_rows, int inputs,
                                       Line* __restrict__ split_x, float* __restrict__ x_unscale) {
  const int row = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP, lane = threadIdx.x % WARP;
  if (row >= table_rows) return;
  const int padded = ceil_div(inputs, TILE) * TILE;
  const float* from = x + (int64_t)row * inputs;
  float largest = 0;
  for (int input = lane; input < inputs; input += WARP)
    largest = fmaxf(largest, fabsf(from[input]));
  const float scale = scale_for(warp_max(largest));
  if (lane == 0) x_unscale[row] = 1 / scale;
  for (int input = 4 * lane; input < padded; input += TILE) {
    float values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = input + i < inputs ? from[input + i] : 0;
    store_split(split_x + (int64_t)row * padded / DEPTH, input, values, scale);
  }
}

// Splits w1, with a scale for each slab.    grid: (tiles of units, slabs of inputs)
extern "C" __global__ void split_weights(const float* __restrict__ w1, int inputs, int hidden,
                                         Line* __restrict__ split_w,
                                         float* __restrict__ w_unscale) {
  const int unit = blockIdx.x * TILE + threadIdx.x % WARP * 4;
  const int top = blockIdx.y * DEPTH + threadIdx.x / WARP * 4;
  float values[4][4], largest = 0;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int r = top + i / 4, c = unit + i % 4;
    values[i / 4][i % 4] = r < inputs && c < hidden ? w1[r * hidden + c] : 0;
    largest = fmaxf(largest, fabsf(values[i / 4][i % 4]));
  }
  const float scale = scale_for(block_max(largest));
  if (threadIdx.x == 0) w_unscale[blockIdx.x * gridDim.y + blockIdx.y] = 1 / scale;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    store_split(split_w + (top + i) * gridDim.x * 4, unit, values[i], scale);
}

// Splits the shared factors, less w2, with a scale for each tile of rows. They also undo the
// scales of the table's rows. On the way it sums a part of the output layer's gradient.
// grid: (runs of 32 units, tiles of rows)
extern "C" __global__ void __launch_bounds__(THREADS)
    split_factors(const float* __restrict__ h, const float* __restrict__ predictions,
                  const float* __restrict__ y, const float* __restrict__ x_unscale,
                  const int* __restrict__ rows, const float* __restrict__ w2, int batch, int hidden,
                  int size, Line* __restrict__ factors, float* __restrict__ factor_unscale,
                  float* __restrict__ parts) {
  __shared__ float errors[TILE], scaled_errors[TILE], sums[32][DEPTH + 2];
  const int top = blockIdx.y * TILE, slot = top + threadIdx.x;
  const int group = threadIdx.x / 8, column = threadIdx.x % 8 * 4, left = blockIdx.x * DEPTH;
  float4 loaded[4];
#pragma unroll
  for (int q = 0; q < 4; ++q)
    loaded[q] = *(const float4*)&h[(top + 32 * q + group) * gridDim.x * DEPTH + left + column];
  float error = 0, scaled = 0;
  if (threadIdx.x < TILE && slot < batch) {
#pragma unroll
    for (int tile = 0; tile < 8; ++tile)  // as many as 1,024 units make
      error += tile < gridDim.x / 4 ? predictions[tile * batch + slot] : 0;
    error += w2[hidden] - y[rows[slot]];
    scaled = 2 * error * x_unscale[rows[slot]];
  }
  if (threadIdx.x < TILE) errors[threadIdx.x] = error, scaled_errors[threadIdx.x] = scaled;
  const float scale = scale_for(block_max(fabsf(scaled)));  // no slope is over 1
  if (threadIdx.x == 0 && blockIdx.x == 0) factor_unscale[blockIdx.y] = 1 / scale;

  float w2_sums[4] = {}, bias_sum = 0, loss = 0;
#pragma unroll
  for (int q = 0; q < 4; ++q) {
    const int row = 32 * q + group;
    float values[] = {loaded[q].x, loaded[q].y, loaded[q].z, loaded[q].w};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      w2_sums[i] += 2 * errors[row] * values[i];
      values[i] = scaled_errors[row] * slope(values[i]);
    }
    store_split(factors + (top + row) * gridDim.x, left + column, values, scale);
    bias_sum += 2 * errors[row], loss += errors[row] * errors[row];
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) sums[group][column + i] = w2_sums[i];
  if (column == 0) sums[group][DEPTH] = bias_sum, sums[group][DEPTH + 1] = loss;
  __syncthreads();
  const int own = threadIdx.x;
  if (own < DEPTH ? left + own >= hidden : own >= DEPTH + 2 || blockIdx.x > 0) return;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 32; ++i) sum += sums[i][own];
  const int unit = own < DEPTH ? left + own : hidden + own - DEPTH;
  parts[(int64_t)blockIdx.y * (size + 1) + size - 1 - hidden + unit] = sum;
}
