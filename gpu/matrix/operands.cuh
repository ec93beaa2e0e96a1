// How the product kernels reach their operands. All of them compute C = A B, where A is m x k,
// B is k x n and C is m x n. Each is stored row by row, `stride` elements from one row to the next.
#pragma once
#include "common.cuh"

// The launcher sets these three.
#ifndef REAL
#define REAL float
#define TRANSPOSE_A 0  // memory holds A's transpose, which is read where it lies
#define TRANSPOSE_B 0
#endif

template <bool TRANSPOSED>
__device__ __forceinline__ REAL element(const REAL* matrix, int stride, int row, int column) {
  return TRANSPOSED ? matrix[column * stride + row] : matrix[row * stride + column];
}

// The block's threads fill `tile` from (top, left) of a rows x columns matrix, with zeros past its
// edges. Neighbouring threads read neighbouring addresses, whichever way the matrix lies.
template <bool TRANSPOSED, int THREADS, int HEIGHT, int WIDTH>
__device__ __forceinline__ void load_tile(REAL (&tile)[HEIGHT][WIDTH], const REAL* matrix,
                                          int stride, int top, int left, int rows, int columns) {
#pragma unroll
  for (int first = 0; first < HEIGHT * WIDTH; first += THREADS) {
    const int index = first + threadIdx.y * blockDim.x + threadIdx.x;
    const int y = TRANSPOSED ? index % HEIGHT : index / WIDTH;
    const int x = TRANSPOSED ? index / HEIGHT : index % WIDTH;
    const bool inside = top + y < rows && left + x < columns;
    tile[y][x] = inside ? element<TRANSPOSED>(matrix, stride, top + y, left + x) : 0;
  }
}
