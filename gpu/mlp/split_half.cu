// For a large network the two products are all that matters, so they move to tensor cores. Each
// operand is split into two float16 parts, and three products keep float32's accuracy. Every
// matrix is padded to whole tiles, so the products check no bounds.
//
// block: 256 threads    needs: sm_80
#include "network.cuh"
#include "split_product.cuh"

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
  for (int input = lane; input < inputs; input += WARP) largest = fmaxf(largest, fabsf(from[input]));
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
                                         Line* __restrict__ split_w, float* __restrict__ w_unscale) {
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
  for (int i = 0; i < 4; ++i) store_split(split_w + (top + i) * gridDim.x * 4, unit, values[i], scale);
}

// Gives the activations, and what each tile of units adds to each row's prediction.
// grid: (tiles of units, tiles of rows)
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    forward(const Line* __restrict__ split_x, const float* __restrict__ x_unscale,
            const int* __restrict__ rows, const Line* __restrict__ split_w,
            const float* __restrict__ w_unscale, const float* __restrict__ w2, int batch,
            int inputs, int hidden, float* __restrict__ h, float* __restrict__ predictions) {
  extern __shared__ Stage stages[];
  __shared__ float row_unscale[TILE], tile_w2[TILE];
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE, slabs = ceil_div(inputs, DEPTH);
  const auto picked = [&](int row) { return rows[min(top + row, batch - 1)]; };
  const Line* x_rows[4];
#pragma unroll
  for (int q = 0; q < 4; ++q)
    x_rows[q] = split_x + (int64_t)picked(32 * q + threadIdx.x / 8) * ceil_div(inputs, TILE) * 4;
  const int own = threadIdx.x % TILE;
  const float own_unscale = x_unscale[picked(own)], own_w2 = left + own < hidden ? w2[left + own] : 0;
  const auto load = [&](Stage& stage, int slab) {
    const Line* w_row = split_w + ((slab * DEPTH + threadIdx.x / 8) * gridDim.x + blockIdx.x) * 4;
#pragma unroll
    for (int q = 0; q < 4; ++q) copy_line(stage.a, q, x_rows[q] + slab), copy_line(stage.b, q, w_row + q);
  };
  const auto unscale = [&](int slab) { return w_unscale[blockIdx.x * slabs + slab]; };
  float sums[4][4][4] = {};
  split_product<false>(stages, slabs, load, unscale, sums);

  if (threadIdx.x < TILE) row_unscale[own] = own_unscale, tile_w2[own] = own_w2;
  __syncthreads();
  float4* quarters = (float4*)stages;  // what each of four warps adds to a row's prediction
#pragma unroll
  for (int r = 0; r < 8; ++r) {
    const int m = r / 2, i = r % 2 * 2, row = row_of(m, i);
    float prediction = 0;
#pragma unroll
    for (int n = 0; n < 4; ++n) {
      const int column = column_of(n, 0);
      const float2 value = {activate(sums[m][n][i] * row_unscale[row]),
                            activate(sums[m][n][i + 1] * row_unscale[row])};
      *(float2*)&h[(top + row) * gridDim.x * TILE + left + column] = value;
      prediction += value.x * tile_w2[column] + value.y * tile_w2[column + 1];
    }
    prediction = warp_sum<4>(prediction);
    if (threadIdx.x % 4 == 0) ((float*)&quarters[row])[threadIdx.x / WARP % 4] = prediction;
  }
  __syncthreads();
  const float4 sum = quarters[own];
  if (threadIdx.x < TILE && top + own < batch)
    predictions[blockIdx.x * batch + top + own] = sum.x + sum.y + sum.z + sum.w;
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

// Gives the part of w1's gradient that comes from `slabs_per_part` slabs of rows.
// grid: (tiles of units, tiles of inputs, parts)
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    backward(const Line* __restrict__ split_x, const int* __restrict__ rows,
             const Line* __restrict__ factors, const float* __restrict__ factor_unscale,
             const float* __restrict__ w2, int batch, int slabs_per_part, int inputs, int hidden,
             float* __restrict__ parts) {
  extern __shared__ Stage stages[];
  const int first = blockIdx.z * slabs_per_part;
  const auto slot = [&](int slab) { return (first + slab) * DEPTH + (int)threadIdx.x / 8; };
  int picked = rows[min(slot(0), batch - 1)];  // read a slab ahead, so that no copy waits for it
  const auto load = [&](Stage& stage, int slab) {
    const Line* x_row = split_x + ((int64_t)picked * gridDim.y + blockIdx.y) * 4;
    const Line* factor_row = factors + (slot(slab) * gridDim.x + blockIdx.x) * 4;
#pragma unroll
    for (int q = 0; q < 4; ++q) copy_line(stage.a, q, x_row + q), copy_line(stage.b, q, factor_row + q);
    picked = rows[min(slot(slab + 1), batch - 1)];
  };
  const auto unscale = [&](int slab) { return factor_unscale[(first + slab) * DEPTH / TILE]; };
  float sums[4][4][4] = {};
  split_product<true>(stages, min(slabs_per_part, ceil_div(batch, DEPTH) - first), load, unscale, sums);

  float* gradient = parts + (int64_t)blockIdx.z * (inputs * hidden + hidden + 2);
#pragma unroll
  for (int c = 0; c < 8; ++c) {
    const int unit = blockIdx.x * TILE + column_of(c / 2, c % 2);
    const float outgoing = w2[min(unit, hidden)];
#pragma unroll
    for (int r = 0; r < 8; ++r) {
      const int m = r / 2, i = r % 2 * 2 + c % 2, input = blockIdx.y * TILE + row_of(m, i);
      if (input < inputs && unit < hidden) gradient[input * hidden + unit] = outgoing * sums[m][c / 2][i];
    }
  }
}
