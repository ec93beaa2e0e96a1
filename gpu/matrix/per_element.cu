// Each thread works out one element of C: a row of A times a column of B.
// The 32 threads of a warp take 32 different rows, so each load of A touches 32 cache lines.
//
// grid: (ceil(n / 32), ceil(m / 32))    block: (32, 32)
#include "operands.cuh"

extern "C" __global__ void product(int m, int n, int k, const REAL* __restrict__ a, int a_stride,
                                   const REAL* __restrict__ b, int b_stride,
                                   REAL* __restrict__ c, int c_stride) {
  const int row = blockIdx.y * blockDim.x + threadIdx.x;
  const int column = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= m || column >= n) return;

  REAL sum = 0;
  for (int i = 0; i < k; ++i)
    sum += element<TRANSPOSE_A>(a, a_stride, row, i) * element<TRANSPOSE_B>(b, b_stride, i, column);
  c[row * c_stride + column] = sum;
}
