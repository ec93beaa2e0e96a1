// Loads move four numbers at a time, and each warp owns a compact part of the block's tile, so its
// lanes share what they read. The next tiles are fetched while these are multiplied, which leaves
// little but multiplications to wait for.
//
// grid: (ceil(n / COLUMNS), ceil(m / ROWS))    block: THREADS    shared: two tiles, twice
#include "operands.cuh"

#ifndef ROWS
#define ROWS 128  // the block's tile of C
#define COLUMNS 128
#define DEPTH 16    // how far along k it goes between barriers
#define OWN_ROWS 8  // a thread's tile of C
#define OWN_COLUMNS 8
#define RUN_A 4  // numbers in one load: 4, or 1 if the rows do not start at multiples of 4
#define RUN_B 4
#endif

constexpr int THREADS = (ROWS / OWN_ROWS) * (COLUMNS / OWN_COLUMNS);
constexpr int LANE_ROWS = 4, LANE_COLUMNS = WARP / LANE_ROWS;
constexpr int WARP_ROWS = LANE_ROWS * OWN_ROWS, WARP_COLUMNS = LANE_COLUMNS * OWN_COLUMNS;
constexpr int PAD = 4;  // spreads a column of a shared tile over the banks

template <int COUNT>
struct alignas(COUNT == 4 ? 16 : sizeof(REAL)) Run {
  REAL at[COUNT];
};

// A thread's share of the work of moving one operand's tiles, through registers, to shared memory.
// A line is a row of A or a column of B. ALONG_K tells whether memory runs along lines.
template <int LINES, bool ALONG_K, int RUN>
struct Mover {
  static constexpr int ACROSS = (ALONG_K ? DEPTH : LINES) / RUN;  // threads on one row of memory
  static constexpr int DOWN = THREADS / ACROSS, LOADS = LINES * DEPTH / RUN / THREADS;
  const REAL* next;
  int stride, lines_left, line, step;
  Run<RUN> held[LOADS];

  __device__ Mover(const REAL* matrix, int stride, int first_line, int lines)
      : stride(stride), lines_left(lines - first_line) {
    const int y = threadIdx.x / ACROSS, x = threadIdx.x % ACROSS * RUN;
    line = ALONG_K ? y : x;
    step = ALONG_K ? x : y;
    next = matrix + (ALONG_K ? (first_line + y) * stride + x : y * stride + first_line + x);
  }

  template <bool AT_EDGE>
  __device__ void fetch(int k_left) {
#pragma unroll
    for (int i = 0; i < LOADS; ++i) {
      const bool inside = !AT_EDGE || (line + (ALONG_K ? i * DOWN : 0) < lines_left &&
                                       step + (ALONG_K ? 0 : i * DOWN) < k_left);
      held[i] = {};
      if (inside) held[i] = *reinterpret_cast<const Run<RUN>*>(next + i * DOWN * stride);
    }
    next += ALONG_K ? DEPTH : DEPTH * stride;
  }

  // Shared tiles have k first, so that a thread finds four lines side by side.
  __device__ void put(REAL (&tile)[DEPTH][LINES + PAD]) const {
#pragma unroll
    for (int i = 0; i < LOADS; ++i)
      if constexpr (ALONG_K) {
#pragma unroll
        for (int j = 0; j < RUN; ++j) tile[step + j][line + i * DOWN] = held[i].at[j];
      } else {
        *reinterpret_cast<Run<RUN>*>(&tile[step + i * DOWN][line]) = held[i];
      }
  }
};

// A thread's lines come in runs of four, with the other lanes' runs between them.
template <int LANES, int RUNS>
__device__ __forceinline__ void read_runs(Run<4> (&runs)[RUNS], const REAL* first) {
#pragma unroll
  for (int i = 0; i < RUNS; ++i) runs[i] = reinterpret_cast<const Run<4>*>(first)[i * LANES];
}

extern "C" __global__ void __launch_bounds__(THREADS, sizeof(REAL) == 4 ? 2 : 1)
    product(int m, int n, int k, const REAL* __restrict__ a, int a_stride,
            const REAL* __restrict__ b, int b_stride, REAL* __restrict__ c, int c_stride) {
  __shared__ __align__(16) REAL a_tiles[2][DEPTH][ROWS + PAD], b_tiles[2][DEPTH][COLUMNS + PAD];
  const int top = blockIdx.y * ROWS, left = blockIdx.x * COLUMNS;
  const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  const int y = warp / (COLUMNS / WARP_COLUMNS) * WARP_ROWS + lane / LANE_COLUMNS * 4;
  const int x = warp % (COLUMNS / WARP_COLUMNS) * WARP_COLUMNS + lane % LANE_COLUMNS * 4;

  Mover<ROWS, !TRANSPOSE_A, RUN_A> a_mover(a, a_stride, top, m);
  Mover<COLUMNS, TRANSPOSE_B, RUN_B> b_mover(b, b_stride, left, n);
  a_mover.fetch<true>(k);
  b_mover.fetch<true>(k);
  a_mover.put(a_tiles[0]);
  b_mover.put(b_tiles[0]);
  __syncthreads();

  REAL sum[OWN_ROWS][OWN_COLUMNS] = {};
  Run<4> a_own[2][OWN_ROWS / 4], b_own[2][OWN_COLUMNS / 4];  // for this step, and for the next
  read_runs<LANE_ROWS>(a_own[0], &a_tiles[0][0][y]);
  read_runs<LANE_COLUMNS>(b_own[0], &b_tiles[0][0][x]);
  int side = 0;

  const auto multiply_tiles = [&] {
#pragma unroll
    for (int i = 0; i < DEPTH; ++i) {
      if (i == DEPTH - 1) {
        side ^= 1;
        a_mover.put(a_tiles[side]);
        b_mover.put(b_tiles[side]);
        __syncthreads();
      }
      read_runs<LANE_ROWS>(a_own[(i + 1) % 2], &a_tiles[side][(i + 1) % DEPTH][y]);
      read_runs<LANE_COLUMNS>(b_own[(i + 1) % 2], &b_tiles[side][(i + 1) % DEPTH][x]);
#pragma unroll
      for (int j = 0; j < OWN_ROWS * OWN_COLUMNS; ++j) {
        // Down one column and up the next, so each product shares a register with the one before.
        const int s = j / OWN_ROWS, r = s % 2 ? OWN_ROWS - 1 - j % OWN_ROWS : j % OWN_ROWS;
        sum[r][s] += a_own[i % 2][r / 4].at[r % 4] * b_own[i % 2][s / 4].at[s % 4];
      }
    }
  };

  int k_left = k - DEPTH;  // not yet fetched
  if (top + ROWS <= m && left + COLUMNS <= n)
    for (; k_left >= DEPTH; k_left -= DEPTH) {
      a_mover.fetch<false>(k_left);
      b_mover.fetch<false>(k_left);
      multiply_tiles();
    }
  for (; k_left > -DEPTH; k_left -= DEPTH) {
    a_mover.fetch<true>(k_left);
    b_mover.fetch<true>(k_left);
    multiply_tiles();
  }

  // Stores of four would tie the sums to registers that clash with B's, which costs more.
#pragma unroll
  for (int r = 0; r < OWN_ROWS; ++r)
#pragma unroll
    for (int s = 0; s < OWN_COLUMNS; ++s) {
      const int row = top + y + r / 4 * 4 * LANE_ROWS + r % 4;
      const int column = left + x + s / 4 * 4 * LANE_COLUMNS + s % 4;
      if (row < m && column < n) c[row * c_stride + column] = sum[r][s];
    }
}
