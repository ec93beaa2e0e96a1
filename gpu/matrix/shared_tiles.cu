// A block copies a tile of A and a tile of B into shared memory, and all its threads use them.
// Each number comes from global memory once per block, not once per thread: 32 times less often.
//
// grid: (ceil(n / 32), ceil(m / 32))    block: (32, 32)    shared: two tiles
#include "operands.cuh"

constexpr int TILE = 32, THREADS = TILE * TILE;

extern "C" __global__ void product(int m, int n, int k, const REAL* __restrict__ a, int a_stride,
                                   const REAL* __restrict__ b, int b_stride,
                                   REAL* __restrict__ c, int c_stride) {
  __shared__ REAL a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  const int y = threadIdx.y, x = threadIdx.x;

  REAL sum = 0;
  for (int start = 0; start < k; start += TILE) {
    load_tile<TRANSPOSE_A, THREADS>(a_tile, a, a_stride, top, start, m, k);
    load_tile<TRANSPOSE_B, THREADS>(b_tile, b, b_stride, start, left, k, n);
    __syncthreads();  // the tiles are whole
#pragma unroll
    for (int i = 0; i < TILE; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();  // nobody still reads them
  }
  if (top + y < m && left + x < n) c[(top + y) * c_stride + left + x] = sum;
}
