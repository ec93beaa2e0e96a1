// Each thread keeps 8 x 8 elements of C in registers. It reads 8 numbers of A and 8 of B from
// shared memory for 64 multiplications, where a thread with one element reads 2 for each.
//
// grid: (ceil(n / 128), ceil(m / 128))    block: (16, 16)    shared: two tiles
#include "operands.cuh"

constexpr int TILE = 128, DEPTH = 16, OWN = 8, SIDE = TILE / OWN, THREADS = SIDE * SIDE;
constexpr int BLOCKS = sizeof(REAL) == 4 ? 2 : 1;  // that share a multiprocessor's registers

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    product(int m, int n, int k, const REAL* __restrict__ a, int a_stride,
            const REAL* __restrict__ b, int b_stride, REAL* __restrict__ c, int c_stride) {
  __shared__ REAL a_tile[TILE][DEPTH], b_tile[DEPTH][TILE];
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  const int y = threadIdx.y, x = threadIdx.x;

  // A thread's elements lie SIDE apart, so that neighbouring threads use neighbouring banks.
  REAL sum[OWN][OWN] = {};
  for (int start = 0; start < k; start += DEPTH) {
    load_tile<TRANSPOSE_A, THREADS>(a_tile, a, a_stride, top, start, m, k);
    load_tile<TRANSPOSE_B, THREADS>(b_tile, b, b_stride, start, left, k, n);
    __syncthreads();  // the tiles are whole
#pragma unroll
    for (int i = 0; i < DEPTH; ++i)
#pragma unroll
      for (int r = 0; r < OWN; ++r)
#pragma unroll
        for (int s = 0; s < OWN; ++s)
          sum[r][s] += a_tile[y + r * SIDE][i] * b_tile[i][x + s * SIDE];
    __syncthreads();  // nobody still reads them
  }
#pragma unroll
  for (int r = 0; r < OWN; ++r)
#pragma unroll
    for (int s = 0; s < OWN; ++s) {
      const int row = top + y + r * SIDE, column = left + x + s * SIDE;
      if (row < m && column < n) c[row * c_stride + column] = sum[r][s];
    }
}
