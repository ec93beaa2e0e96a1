// The weights live in registers, laid out as tensor cores want them, so a product needs no
// shuffles and a gradient lands on its own weight. Three TF32 products make one of float32's
// accuracy. Four helper warps fetch the rows that come next, and train the output layer. For a
// large batch, a TEAM of blocks shares the rows, and every block keeps the same weights.
//
// grid: TEAM, cooperative    block: WARPS + 4 warps    needs: sm_80
#include "exchange.cuh"
#include "mma.cuh"
#include "network.cuh"

#ifndef TEAM
#define TEAM 16
#define WARPS 8       // that do the products
#define UNIT_TILES 2  // of 16 hidden units, a warp each
#define SLICES 4      // of the inputs, a warp each
#define TILES 4       // of 8 inputs, in a slice
#define ROWS 16       // at a time, in a block
#endif
constexpr int UNITS = 16 * UNIT_TILES, HOLDERS = UNIT_TILES * SLICES * WARP;
constexpr int WORKERS = WARPS * WARP, HELPERS = 4 * WARP, THREADS = WORKERS + HELPERS;
constexpr int OUTPUT_HOLDERS = UNITS / 4 + 1;  // helpers with four of w2 each, then bias and loss
constexpr int STAGES = ROWS <= 16 ? 4 : 3;

__host__ __device__ constexpr int least(int a, int b) { return a < b ? a : b; }
constexpr int ROW_LANES = least(least(WARP, UNITS), WORKERS / ROWS), OWN_UNITS = UNITS / ROW_LANES;
constexpr int FETCH_LANES = HELPERS / least(ROWS, 16), FETCHED_ROWS = ceil_div(ROWS, 16);
struct alignas(least(16, 4 * OWN_UNITS)) OwnUnits {
  float at[OWN_UNITS];
};

// The odd widths keep the lanes of a fragment in different banks.
struct Memory {
  float x[STAGES][ROWS][(SLICES * TILES | 1) * 8], y[STAGES][ROWS];
  float z[SLICES][ROWS][UNITS + 4];  // each slice's part of it
  float factors[ROWS][UNITS + 8];
  float terms[ROWS][UNITS + 4];  // of the gradients of w2 and the bias, and of the loss
  float w2[UNITS + 4];
};

// N floats as the nearest TF32 numbers, and what that leaves over, which tensor cores cut short.
template <int N>
struct Split {
  uint32_t high[N], low[N];
  __device__ __forceinline__ Split(const float (&values)[N]) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      high[i] = to_tf32(values[i]);
      low[i] = __float_as_uint(values[i] - __uint_as_float(high[i]));
    }
  }
};

// The three products go to CHAINS sums, so that with few rows none waits for another.
template <int CHAINS>
__device__ __forceinline__ void multiply(float (&sums)[CHAINS][4], const Split<4>& a,
                                         const Split<2>& b) {
  mma_tf32(sums[0], a.low, b.high);
  mma_tf32(sums[1 % CHAINS], a.high, b.low);
  mma_tf32(sums[2 % CHAINS], a.high, b.high);
}

// A lane holds, of each tile, units `unit` and `unit + 8` at inputs `2 pair` and `2 pair + 1`.
struct Place {
  int group = threadIdx.x % WARP / 4, pair = threadIdx.x % 4;
  int slice = threadIdx.x / WARP / UNIT_TILES, input = slice * TILES * 8;
  int unit = threadIdx.x / WARP % UNIT_TILES * 16 + group;
};

__device__ __forceinline__ void forward(Memory& on_chip, int stage, const Weight (&w)[TILES][4]) {
  constexpr int CHAINS = ROWS <= 16 ? 3 : 1;
  const Place at;
  float sums[ROWS / 8][CHAINS][4] = {};
#pragma unroll
  for (int tile = 0; tile < TILES; ++tile) {
    const Split<4> a({w[tile][0].value, w[tile][2].value, w[tile][1].value, w[tile][3].value});
#pragma unroll
    for (int row = 0; row < ROWS; row += 8) {
      const float2 x = *(float2*)&on_chip.x[stage][row + at.group][at.input + 8 * tile + 2 * at.pair];
      multiply(sums[row / 8], a, Split<2>({x.x, x.y}));
    }
  }
#pragma unroll
  for (int i = 0; i < ROWS / 2; ++i) {
    float sum = sums[i / 4][0][i % 4];
#pragma unroll
    for (int chain = 1; chain < CHAINS; ++chain) sum += sums[i / 4][chain][i % 4];
    on_chip.z[at.slice][i / 4 * 8 + 2 * at.pair + i % 2][at.unit + i % 4 / 2 * 8] = sum;
  }
}

// ROW_LANES lanes take a row from its z to its shared factors. Only the first `rows` count.
__device__ __forceinline__ void find_errors(Memory& on_chip, int stage, int rows) {
  const int row = threadIdx.x / ROW_LANES, unit = threadIdx.x % ROW_LANES * OWN_UNITS;
  const OwnUnits w2 = *(OwnUnits*)&on_chip.w2[unit];
  const float offset = on_chip.w2[UNITS] - on_chip.y[stage][row];
  OwnUnits z[SLICES], h, factors;
#pragma unroll
  for (int slice = 0; slice < SLICES; ++slice) z[slice] = *(OwnUnits*)&on_chip.z[slice][row][unit];
  float error = 0;
#pragma unroll
  for (int i = 0; i < OWN_UNITS; ++i) {
#pragma unroll
    for (int slice = 1; slice < SLICES; ++slice) z[0].at[i] += z[slice].at[i];
    h.at[i] = activate(z[0].at[i]);
    error += h.at[i] * w2.at[i];
  }
  error = warp_sum<ROW_LANES>(error) + offset;
  if (row >= rows) error = 0;
#pragma unroll
  for (int i = 0; i < OWN_UNITS; ++i) {
    factors.at[i] = error * (2 * w2.at[i] * slope(h.at[i]));
    h.at[i] *= 2 * error;
  }
  *(OwnUnits*)&on_chip.factors[row][unit] = factors;
  *(OwnUnits*)&on_chip.terms[row][unit] = h;
  if (unit == 0) *(float2*)&on_chip.terms[row][UNITS] = {2 * error, error * error};
}

__device__ __forceinline__ void backward(Memory& on_chip, int stage, float4 (&gradient)[TILES]) {
  const Place at;
  float sums[TILES][1][4] = {};
#pragma unroll
  for (int row = 0; row < ROWS; row += 8) {
    const float *upper = on_chip.factors[row + at.pair], *lower = on_chip.factors[row + at.pair + 4];
    const Split<4> a({upper[at.unit], upper[at.unit + 8], lower[at.unit], lower[at.unit + 8]});
#pragma unroll
    for (int tile = 0; tile < TILES; ++tile) {
      const int input = at.input + 8 * tile + at.group;
      const auto& x = on_chip.x[stage];
      multiply(sums[tile], a, Split<2>({x[row + at.pair][input], x[row + at.pair + 4][input]}));
    }
  }
#pragma unroll
  for (int tile = 0; tile < TILES; ++tile)
    gradient[tile] += {sums[tile][0][0], sums[tile][0][1], sums[tile][0][2], sums[tile][0][3]};
}

// A helper's share in copying this block's rows, STAGES - 1 turns before they are used.
struct Fetcher {
  const float *x, *y;
  const int* order;
  int period, batch, inputs, position;
  int done = 0, stage = 0, picked[FETCHED_ROWS];
  int row = (threadIdx.x - WORKERS) / FETCH_LANES, lane = threadIdx.x % FETCH_LANES;

  __device__ __forceinline__ void pick() {
#pragma unroll
    for (int i = 0; i < FETCHED_ROWS; ++i)
      picked[i] = order[position + min(done + (int)blockIdx.x * ROWS + row + 16 * i, batch - 1)];
    if ((done += TEAM * ROWS) < batch) return;
    done = 0, position += position + batch < period ? batch : batch - period;
  }

  template <int FLOATS>
  __device__ __forceinline__ void copy(Memory& on_chip) {
#pragma unroll
    for (int i = 0; i < FETCHED_ROWS; ++i) {
      const float* from = x + (int64_t)picked[i] * inputs + lane * FLOATS;
      float* to = &on_chip.x[stage][row + 16 * i][0] + lane * FLOATS;
#pragma unroll
      for (int input = 0; input < SLICES * TILES * 8; input += FETCH_LANES * FLOATS)
        if (input + lane * FLOATS < inputs) copy_async<4 * FLOATS>(to + input, from + input);
      if (lane == 0) copy_async<4>(&on_chip.y[stage][row + 16 * i], y + picked[i]);
    }
  }

  __device__ __forceinline__ void fetch(Memory& on_chip) {
    inputs % 4 ? copy<1>(on_chip) : copy<4>(on_chip);
    commit_copies();
    stage = stage + 1 < STAGES ? stage + 1 : 0;
    pick();
  }
};

// Where a thread's weight is in the weights' vector, or -1 if it is only padding.
__device__ __forceinline__ int index_of(int tile, int corner, int inputs, int hidden) {
  if (threadIdx.x < WORKERS) {
    const Place at;
    const int input = at.input + 8 * tile + 2 * at.pair + corner % 2, unit = at.unit + corner / 2 * 8;
    return input < inputs && unit < hidden ? input * hidden + unit : -1;
  }
  const int unit = 4 * (threadIdx.x - WORKERS) + corner;
  return tile == 0 && (unit < hidden || unit == UNITS) ? inputs * hidden + min(unit, hidden) : -1;
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    train(const float* __restrict__ x, const float* __restrict__ y, const int* __restrict__ order,
          int period, int batch, int inputs, int hidden, int trained, int first, int count,
          float rate, const float* __restrict__ schedule, int schedule_length,
          float* __restrict__ state, float* __restrict__ last_gradient, float* __restrict__ losses,
          int4* mail) {
  extern __shared__ float4 memory[];
  Memory& on_chip = *(Memory*)memory;
  const int size = inputs * hidden + hidden + 1, helper = threadIdx.x - WORKERS;
  const bool holds_w1 = threadIdx.x < HOLDERS, holds_w2 = helper >= 0 && helper < OUTPUT_HOLDERS;

  Weight w[TILES][4];
  float4 gradient[TILES];
  float gain[4];  // makes a sum a mean, or is zero for what must not move
#pragma unroll
  for (int i = 0; i < TILES * 4; ++i) {
    const int index = index_of(i / 4, i % 4, inputs, hidden);
    if (index >= 0) w[i / 4][i % 4].load(state + index, size);
    if (i < 4) gain[i] = index >= 0 && index < trained ? 1.0f / batch : 0;
  }
  const auto publish_w2 = [&] {
    ((float4*)on_chip.w2)[helper] = {w[0][0].value, w[0][1].value, w[0][2].value, w[0][3].value};
  };
  for (int i = threadIdx.x; i < sizeof(Memory) / 16; i += THREADS) memory[i] = {};
  __syncthreads();
  Fetcher fetcher{x, y, order, period, batch, inputs, (int)((int64_t)first * batch % period)};
  if (helper >= 0) {
    if (holds_w2) publish_w2();
    fetcher.pick();
#pragma unroll 1
    for (int i = 1; i < STAGES; ++i) fetcher.fetch(on_chip);
    wait_for_copies<STAGES - 2>();
  }
  __syncthreads();

  for (int step = first, stage = 0; step < first + count; ++step) {
    const float step_rate = ADAM ? rate_at(step, rate, schedule, schedule_length) : rate;
#pragma unroll
    for (float4& part : gradient) part = {};
    for (int done = 0; done < batch; done += TEAM * ROWS) {
      if (holds_w1) forward(on_chip, stage, w);
      __syncthreads();
      if (threadIdx.x < ROWS * ROW_LANES) find_errors(on_chip, stage, batch - done - blockIdx.x * ROWS);
      wait_for_copies<STAGES - 3>();
      __syncthreads();
      if (holds_w1) backward(on_chip, stage, gradient);
      if (holds_w2) {
#pragma unroll 16
        for (int row = 0; row < ROWS; ++row) gradient[0] += ((float4*)on_chip.terms[row])[helper];
      }
      if (helper >= 0) fetcher.fetch(on_chip);
      stage = stage + 1 < STAGES ? stage + 1 : 0;
    }
    if constexpr (TEAM > 1) {
      const int slot = holds_w1 ? threadIdx.x : HOLDERS * TILES + helper;
      sum_over_blocks<TEAM, THREADS, HOLDERS * TILES + OUTPUT_HOLDERS>(
          gradient, slot, HOLDERS, holds_w1 ? TILES : holds_w2, mail, (step - first + 1) % 2);
    }
    const auto descend = [&](int tile) {
      const float4 g = gradient[tile];
      const float sums[] = {g.x, g.y, g.z, g.w};
#pragma unroll
      for (int i = 0; i < 4; ++i) w[tile][i].descend(sums[i] * gain[i], step_rate);
    };
    if (holds_w1) {
#pragma unroll
      for (int tile = 0; tile < TILES; ++tile) descend(tile);
    } else if (holds_w2) {
      descend(0);
      publish_w2();
      if (helper == UNITS / 4 && blockIdx.x == 0) losses[step] = gradient[0].y;
    }
  }

  wait_for_copies<0>();
  if (blockIdx.x > 0) return;
#pragma unroll
  for (int i = 0; i < TILES * 4; ++i) {
    const int index = index_of(i / 4, i % 4, inputs, hidden);
    const float4 g = gradient[i / 4];
    const float sums[] = {g.x, g.y, g.z, g.w};
    if (index >= 0) w[i / 4][i % 4].store(state + index, size), last_gradient[index] = sums[i % 4];
  }
}
