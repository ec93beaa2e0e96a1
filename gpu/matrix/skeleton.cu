// Exercise: compute C = A B, where A is m x k, B is k x n and C is m x n.
//
//   REAL                                        float or double, as the precision setting says
//   element<TRANSPOSE_A>(a, a_stride, row, i)   A[row][i]: a[row * a_stride + i], unless transposed
//   element<TRANSPOSE_B>(b, b_stride, i, col)   B[i][col]: b[i * b_stride + col], unless transposed
//   c[row * c_stride + col]                     C[row][col]: write each one, and nothing else
//
// Start with one thread for each element of C. The grid may overhang C's edges.
// Then try tiles in shared memory, and compare your bar with the others.
//
// grid: (ceil(n / 32), ceil(m / 32))    block: (32, 32)
#include "operands.cuh"

extern "C" __global__ void product(int m, int n, int k, const REAL* __restrict__ a, int a_stride,
                                   const REAL* __restrict__ b, int b_stride,
                                   REAL* __restrict__ c, int c_stride) {
}
