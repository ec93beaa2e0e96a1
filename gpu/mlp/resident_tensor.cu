// The weights live in registers, laid out as tensor cores want them, so a product needs no
// shuffles and a gradient lands on its own weight. Three TF32 products make one of float32's
// accuracy. Warps have roles: most train the hidden layer, two the output layer, and two fetch the
// rows that come next. For a large batch a TEAM of blocks shares the rows, and sums its gradients.
//
// grid: TEAM, cooperative    block: WARPS + 4 warps    needs: sm_80
#include "exchange.cuh"
#include "mma.cuh"
#include "network.cuh"

#ifndef TEAM
#define TEAM 16
#define WARPS 8       // for the hidden layer
#define UNIT_TILES 2  // of 16 hidden units, a warp each
#define SLICES 4      // of the inputs, a warp each
#define TILES 4       // of 8 inputs, in a slice
#define ROWS 16       // that a block takes in one turn
#define ONE_TURN 1    // whether that covers the batch
#endif
constexpr int UNITS = 16 * UNIT_TILES, HOLDERS = UNIT_TILES * SLICES * WARP;
constexpr int WORKERS = WARPS * WARP, HELPERS = 2 * WARP, THREADS = WORKERS + 2 * HELPERS;
static_assert(HOLDERS <= WORKERS, "every slice of every tile of units needs a warp");
constexpr int STAGES = ROWS <= 16 ? 4 : 3;
// The output layer's columns are its units, its bias and the loss. A helper has some, in fours.
constexpr int COLUMNS = ceil_div(UNITS + 2, HELPERS), QUADS = ceil_div(COLUMNS, 4);
typedef Exchange<TEAM, HOLDERS * TILES + HELPERS * QUADS> Team;

__host__ __device__ constexpr int least(int a, int b) { return a < b ? a : b; }
__host__ __device__ constexpr int power_of_two(int n) {
  return n > 1 ? 2 * power_of_two(n - n / 2) : 1;
}
constexpr int ROW_LANES = least(UNITS <= 32 ? 16 : WARP, WORKERS / power_of_two(ROWS));
constexpr int OWN_UNITS = UNITS / ROW_LANES;
struct alignas(least(16, 4 * OWN_UNITS)) OwnUnits {
  float at[OWN_UNITS];
};

// The odd widths keep the lanes of a fragment in different banks.
struct Memory {
  float x[STAGES][ROWS][(SLICES * TILES | 1) * 8], y[STAGES][ROWS];
  float z[SLICES][ROWS][UNITS + 4];  // each slice's part of it
  float factors[ROWS][UNITS + 8];
  float terms[ROWS][UNITS + 4];  // of the output layer's columns
  float w2[UNITS + 4];
};

struct Plan {
  int batch, inputs, hidden, first, count;
  float rate;
  const float* schedule;
  int schedule_length;
  float *state, *last_gradient;
  int4* mail;

  __device__ int size() const { return inputs * hidden + hidden + 1; }
  __device__ bool has_turn(int done) const { return !ONE_TURN && done < batch; }
  __device__ float rate_of(int step) const {
    return ADAM ? rate_at(step, rate, schedule, schedule_length) : rate;
  }
};

// A turn has two barriers. The first finds z and w2 ready; the second the factors and the next
// rows.
__device__ __forceinline__ void await_sums() { meet(); }
__device__ __forceinline__ void await_factors() { meet(); }

// Tensor cores read a float's first 11 bits. `low` is what they leave over.
template <int N>
struct Split {
  uint32_t high[N], low[N];
  __device__ __forceinline__ Split(const float (&values)[N]) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      high[i] = __float_as_uint(values[i]) & 0xffffe000;
      low[i] = __float_as_uint(values[i] - __uint_as_float(high[i]));
    }
  }
};

__device__ __forceinline__ void multiply(float (&small)[4], float (&large)[4], const Split<4>& a,
                                         const Split<2>& b) {
  mma_tf32(small, a.low, b.high);
  mma_tf32(small, a.high, b.low);
  mma_tf32(large, a.high, b.high);
}

// Of each tile, a lane holds units `unit` and `unit + 8`, at inputs `2 pair` and `2 pair + 1`.
struct Place {
  int group = threadIdx.x % WARP / 4, pair = threadIdx.x % 4;
  int slice = threadIdx.x / WARP / UNIT_TILES, input = slice * TILES * 8;
  int unit = threadIdx.x / WARP % UNIT_TILES * 16 + group;

  // Where weight `i` of this lane is in the weights' vector, or -1 if it is only padding.
  __device__ int index(int i, const Plan& plan) const {
    const int row = input + i / 4 * 8 + 2 * pair + i % 2, column = unit + i % 4 / 2 * 8;
    return row < plan.inputs && column < plan.hidden ? row * plan.hidden + column : -1;
  }
};

__device__ __forceinline__ void forward(Memory& on_chip, int stage, const Weight (&w)[TILES][4]) {
  constexpr int CHAINS = ROWS <= 16 ? 2 : 1;  // with few rows, one sum would be a long wait
  const Place at;
  float sums[CHAINS][ROWS / 8][4] = {};
#pragma unroll
  for (int tile = 0; tile < TILES; ++tile) {
    const Split<4> a({w[tile][0].value, w[tile][2].value, w[tile][1].value, w[tile][3].value});
#pragma unroll
    for (int n = 0; n < ROWS / 8; ++n) {
      const float2 x = ((float2*)&on_chip.x[stage][8 * n + at.group][at.input + 8 * tile])[at.pair];
      multiply(sums[0][n], sums[CHAINS - 1][n], a, Split<2>({x.x, x.y}));
    }
  }
#pragma unroll
  for (int i = 0; i < ROWS / 2; ++i) {
    float sum = sums[0][i / 4][i % 4];
    if (CHAINS > 1) sum += sums[CHAINS - 1][i / 4][i % 4];
    on_chip.z[at.slice][i / 4 * 8 + 2 * at.pair + i % 2][at.unit + i % 4 / 2 * 8] = sum;
  }
}

// ROW_LANES lanes take a row from its z to its shared factors. Only the first `rows` count.
__device__ __forceinline__ void find_factors(Memory& on_chip, int stage, int rows) {
  const int row = threadIdx.x / ROW_LANES, unit = threadIdx.x % ROW_LANES * OWN_UNITS;
  OwnUnits z[SLICES], h, factors;
#pragma unroll
  for (int slice = 0; slice < SLICES; ++slice) z[slice] = *(OwnUnits*)&on_chip.z[slice][row][unit];
  const OwnUnits w2 = *(OwnUnits*)&on_chip.w2[unit];
  const float offset = on_chip.w2[UNITS] - on_chip.y[stage][row];
  float error = unit ? 0 : offset;
#pragma unroll
  for (int i = 0; i < OWN_UNITS; ++i) {
#pragma unroll
    for (int slice = 1; slice < SLICES; ++slice) z[0].at[i] += z[slice].at[i];
    h.at[i] = activate(z[0].at[i]);
    error += h.at[i] * w2.at[i];
  }
  error = warp_sum<ROW_LANES>(row < rows ? error : 0);
#pragma unroll
  for (int i = 0; i < OWN_UNITS; ++i) {
    factors.at[i] = error * (2 * w2.at[i] * slope(h.at[i]));
    h.at[i] *= 2 * error;
  }
  *(OwnUnits*)&on_chip.factors[row][unit] = factors;
  *(OwnUnits*)&on_chip.terms[row][unit] = h;
  if (unit == 0) *(float2*)&on_chip.terms[row][UNITS] = {2 * error, error * error};
}

__device__ __forceinline__ void backward(Memory& on_chip, int stage, bool adding,
                                         float (&gradient)[TILES][4]) {
  const Place at;
  float sums[TILES][4] = {};
#pragma unroll
  for (int n = 0; n < ROWS / 8; ++n) {
    const int row = 8 * n + at.pair;
    const float *upper = on_chip.factors[row] + at.unit,
                *lower = on_chip.factors[row + 4] + at.unit;
    const Split<4> a({upper[0], upper[8], lower[0], lower[8]});
#pragma unroll
    for (int tile = 0; tile < TILES; ++tile) {
      const int input = at.input + 8 * tile + at.group;
      const Split<2> b({on_chip.x[stage][row][input], on_chip.x[stage][row + 4][input]});
      multiply(sums[tile], sums[tile], a, b);
    }
  }
#pragma unroll
  for (int i = 0; i < 4 * TILES; ++i) {
    float& sum = gradient[i / 4][i % 4];
    sum = adding ? sum + sums[i / 4][i % 4] : sums[i / 4][i % 4];
  }
}

__device__ __forceinline__ void train_hidden_layer(Memory& on_chip, const Plan& plan) {
  const Place at;
  const bool holds = HOLDERS == WORKERS || threadIdx.x < HOLDERS;
  const float gain = 1.0f / plan.batch;
  Team team{plan.mail};
  Weight w[TILES][4];
  float gradient[TILES][4] = {};
#pragma unroll
  for (int i = 0; i < 4 * TILES; ++i)
    if (const int index = at.index(i, plan); index >= 0)
      w[i / 4][i % 4].load(plan.state + index, plan.size());
  await_factors();

  for (int step = plan.first, stage = 0; step < plan.first + plan.count; ++step) {
    const float rate = plan.rate_of(step);
    int done = 0;
    do {
      if (holds) forward(on_chip, stage, w);
      await_sums();
      if (ROWS * ROW_LANES == WORKERS || threadIdx.x < ROWS * ROW_LANES)
        find_factors(on_chip, stage, plan.batch - done - blockIdx.x * ROWS);
      await_factors();
      if (holds) backward(on_chip, stage, done > 0, gradient);
      stage = stage + 1 < STAGES ? stage + 1 : 0;
    } while (plan.has_turn(done += TEAM * ROWS));
    if constexpr (TEAM > 1) {
#pragma unroll
      for (int tile = 0; tile < TILES; ++tile)
        if (holds) team.post(tile * HOLDERS + threadIdx.x, gradient[tile]);
      team.add_share<WORKERS>();
      if (holds) team.collect(threadIdx.x, HOLDERS, gradient);
      team.next_round();
    }
#pragma unroll
    for (int i = 0; i < 4 * TILES; ++i) w[i / 4][i % 4].descend(gradient[i / 4][i % 4], gain, rate);
  }

#pragma unroll
  for (int i = 0; i < 4 * TILES; ++i) {
    const int index = at.index(i, plan);
    if (index < 0 || blockIdx.x > 0) continue;
    w[i / 4][i % 4].store(plan.state + index, plan.size());
    plan.last_gradient[index] = gradient[i / 4][i % 4];
  }
}

__device__ __forceinline__ void train_output_layer(Memory& on_chip, const Plan& plan, int trained,
                                                   float* losses) {
  const int helper = threadIdx.x % HELPERS;
  const float gain = 1.0f / plan.batch;
  Team team{plan.mail};
  Weight w[COLUMNS];
  float gradient[QUADS][4] = {};
  int indices[COLUMNS];  // in the weights' vector, or past it
#pragma unroll
  for (int i = 0; i < COLUMNS; ++i) {
    const int column = helper + i * HELPERS;
    const bool real = column < plan.hidden || column == UNITS;
    indices[i] = real ? plan.inputs * plan.hidden + min(column, plan.hidden) : plan.size();
    if (real) w[i].load(plan.state + indices[i], plan.size()), on_chip.w2[column] = w[i].value;
  }
  await_factors();

  for (int step = plan.first; step < plan.first + plan.count; ++step) {
    const float rate = plan.rate_of(step);
    int done = 0;
    do {
      await_sums();
      await_factors();
#pragma unroll
      for (int i = 0; i < COLUMNS; ++i) {
        const int column = min(helper + i * HELPERS, UNITS + 1);
        float sums[2] = {done ? gradient[i / 4][i % 4] : 0, 0};
#pragma unroll
        for (int row = 0; row < ROWS; ++row) sums[row % 2] += on_chip.terms[row][column];
        gradient[i / 4][i % 4] = sums[0] + sums[1];
      }
    } while (plan.has_turn(done += TEAM * ROWS));
    if constexpr (TEAM > 1) {
      const int slot = HOLDERS * TILES + helper;
#pragma unroll
      for (int quad = 0; quad < QUADS; ++quad) team.post(slot + quad * HELPERS, gradient[quad]);
      team.stand_by();
      team.collect(slot, HELPERS, gradient);
      team.next_round();
    }
#pragma unroll
    for (int i = 0; i < COLUMNS; ++i) {
      const int column = helper + i * HELPERS;
      if (indices[i] < trained)
        w[i].descend(gradient[i / 4][i % 4], gain, rate), on_chip.w2[column] = w[i].value;
      if (column == UNITS + 1 && blockIdx.x == 0) losses[step] = gradient[i / 4][i % 4];
    }
  }

#pragma unroll
  for (int i = 0; i < COLUMNS; ++i) {
    if (indices[i] == plan.size() || blockIdx.x > 0) continue;
    w[i].store(plan.state + indices[i], plan.size());
    plan.last_gradient[indices[i]] = gradient[i / 4][i % 4];
  }
}

// Copies this block's rows STAGES - 1 turns before they are used, FLOATS to a lane at a time.
template <int FLOATS>
__device__ __forceinline__ void fetch_rows(Memory& on_chip, const Plan& plan, const float* x,
                                           const float* y, const int* order, int period) {
  constexpr int OWN_ROWS = ROWS / 2, WIDTH = SLICES * TILES * 8;
  // Narrow rows go several to a warp.
  constexpr int LANES = WIDTH <= 8 * FLOATS ? 8 : WIDTH <= 16 * FLOATS ? 16 : WARP;
  constexpr int AT_ONCE = WARP / LANES, PASSES = OWN_ROWS / AT_ONCE;
  const unsigned row_bytes = 4 * plan.inputs;
  const int lane = threadIdx.x % WARP, top = threadIdx.x % HELPERS / WARP * OWN_ROWS;
  const int left = lane % LANES * FLOATS, batch = plan.batch;
  const int step_turns = ONE_TURN ? 1 : ceil_div(batch, TEAM * ROWS),
            turns = plan.count * step_turns;
  int position = (int64_t)plan.first * batch % period, done = 0, stage = 0;
  const auto pick = [&] {
    const int slot = done + blockIdx.x * ROWS + top + lane % OWN_ROWS;
    // Spare slots take different rows: were they all to take one, they would queue for it.
    const int picked = order[position + (slot < batch ? slot : slot % batch)];
    if (!plan.has_turn(done += TEAM * ROWS))
      done = 0, position += position + batch < period ? batch : batch - period;
    return picked;
  };
  int picked = pick();
#pragma unroll 1
  for (int turn = 1 - STAGES; turn < turns; ++turn) {
    if (turn >= 0) await_sums();
    const int next = pick();
    if (turn >= 0) wait_for_copies<STAGES - 3>(), await_factors();
    if (lane < OWN_ROWS) copy_async<4>(&on_chip.y[stage][top + lane], y + picked);
    unsigned rows[PASSES];
#pragma unroll
    for (int i = 0; i < PASSES; ++i)
      rows[i] = __shfl_sync(ALL_LANES, picked, i * AT_ONCE + lane / LANES);
#pragma unroll
    for (int input = 0; input < WIDTH; input += LANES * FLOATS) {
      if (left + input >= plan.inputs) break;
      auto* to = on_chip.x[stage] + top + lane / LANES;
      const char* from = (const char*)(x + left + input);
#pragma unroll
      for (int i = 0; i < PASSES; ++i)
        copy_async<4 * FLOATS>(&to[i * AT_ONCE][left + input],
                               from + (uint64_t)rows[i] * row_bytes);
    }
    commit_copies();
    if (turn == -1) wait_for_copies<STAGES - 2>(), await_factors();  // lets the others start
    if (TEAM > 1 && turn >= 0 && (turn + 1) % step_turns == 0) Team::stand_by();
    stage = stage + 1 < STAGES ? stage + 1 : 0, picked = next;
  }
  wait_for_copies<0>();
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    train(const float* __restrict__ x, const float* __restrict__ y, const int* __restrict__ order,
          int period, int batch, int inputs, int hidden, int trained, int first, int count,
          float rate, const float* __restrict__ schedule, int schedule_length,
          float* __restrict__ state, float* __restrict__ last_gradient, float* __restrict__ losses,
          int4* mail) {
  extern __shared__ float4 memory[];
  // Passing the address through a shuffle stops the compiler from working it out anew at each use.
  const uint32_t address = __shfl_sync(ALL_LANES, shared_address(memory), 0);
  Memory& on_chip = *(Memory*)__cvta_shared_to_generic(address);
  for (int i = threadIdx.x; i < sizeof(Memory) / 16; i += THREADS) memory[i] = {};
  __syncthreads();
  const Plan plan{batch,    inputs,          hidden, first,         count, rate,
                  schedule, schedule_length, state,  last_gradient, mail};
  const int warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0);  // known to be the same in all
  if (warp < WARPS)
    train_hidden_layer(on_chip, plan);
  else if (warp < WARPS + 2)
    train_output_layer(on_chip, plan, trained, losses);
  else if (inputs % 4)
    fetch_rows<1>(on_chip, plan, x, y, order, period);
  else
    fetch_rows<4>(on_chip, plan, x, y, order, period);
}
