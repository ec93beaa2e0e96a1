// The packed operands that the tensor-core kernels read, and the way that they write C.
//
// A line is a row of A or a column of B. A slab holds 128 bytes of each of 128 lines, as 8 pieces
// of 16 bytes. A tile's slabs follow each other along k, and B's tiles follow A's. All are padded
// with zeros, so these kernels meet no edge, transpose or odd address. Split numbers have their
// high parts in pieces 0 to 3, and their low parts in pieces 4 to 7.
#pragma once
#include "mma.cuh"

#ifndef HALF
#define HALF 1   // float16, or else TF32
#define SPLIT 1  // each number is a high part plus a low part
#endif

constexpr int TILE = 128, PIECES = 8, SLAB = TILE * PIECES;
constexpr int STEPS = 4;  // one instruction takes two pieces of each line
constexpr int LOW = 2;    // the first step that holds low parts

// Pieces are shuffled within their line, so that the same piece of 8 lines covers every bank.
__device__ __forceinline__ int place(int line, int piece) {
  return line * PIECES + (piece ^ line % PIECES);
}

// float16 has little range, so each line is scaled by a power of two, to just under 2^15.
struct alignas(8) Line {
  uint32_t largest;  // the bits of its largest magnitude
  int faint;         // how many of its entries are then under FAINT, and lose digits

  __device__ int shift() const { return min(14 + 127 - static_cast<int>(largest >> 23), 126); }
};

// A faint entry is off by at most 2^-25, and its partner is under 2^15. So a sum keeps 22 bits if
// it is at least SAFE for each faint entry in its two lines. Any other sum is in doubt.
constexpr float FAINT = 0.125f, SAFE = 4096.0f;

__device__ __forceinline__ float power_of_two(int exponent) {
  return __int_as_float((exponent + 127) << 23);
}

// doubts[0] counts the sums in doubt, and the first `room` of them are listed after it. If there
// are more, split TF32 does the product again. Its kernels are always queued, and ask this first.
__device__ __forceinline__ bool needless(const int* doubts, int room) {
  return !HALF && doubts && doubts[0] <= room;
}

// Tiles are taken in bands of 8 rows, so that blocks which run together share slabs in the cache.
__device__ __forceinline__ int2 tile_at(int index, int tile_rows, int tile_columns) {
  const int first = index / (8 * tile_columns) * 8, rows = min(8, tile_rows - first);
  const int within = index - first * tile_columns;
  return make_int2(within / rows, first + within % rows);
}

struct Output {
  float* c;
  int m, n, stride;
  const Line* lines;
  int* doubts;
  int room;

  // Writes this lane's part of COUNT fragments of 16 x 8 that lie side by side from (top, left).
  template <int COUNT>
  __device__ __forceinline__ void store(float (&sums)[COUNT][4], int top, int left) const {
    const int lane = threadIdx.x % WARP;
    top += lane / 4;
    left += lane % 4 * 2;
    if constexpr (HALF) unscale(sums, top, left);
#pragma unroll
    for (int i = 0; i < 2 * COUNT; ++i) {
      const int row = top + i % 2 * 8, column = left + i / 2 * 8;
      const float first = sums[i / 2][i % 2 * 2], second = sums[i / 2][i % 2 * 2 + 1];
      if (row >= m || column >= n) continue;
      float* target = c + row * stride + column;
      if (column + 1 < n && reinterpret_cast<uint64_t>(target) % 8 == 0) {
        *reinterpret_cast<float2*>(target) = make_float2(first, second);
      } else {
        target[0] = first;
        if (column + 1 < n) target[1] = second;
      }
    }
  }

  template <int COUNT>
  __device__ __forceinline__ void unscale(float (&sums)[COUNT][4], int top, int left) const {
    const Line rows[2] = {lines[top], lines[top + 8]}, *b_lines = lines + ceil_div(m, TILE) * TILE;
    uint64_t doubted = 0;
#pragma unroll
    for (int i = 0; i < 4 * COUNT; ++i) {
      const Line row = rows[i / 2 % 2], column = b_lines[left + i / 4 * 8 + i % 2];
      float& sum = sums[i / 4][i % 4];
      if (SPLIT && fabsf(sum) < SAFE * (row.faint + column.faint)) doubted |= 1ull << i;
      const int shift = -row.shift() - column.shift();  // too wide a range for one factor
      sum = sum * power_of_two(shift >> 1) * power_of_two(shift - (shift >> 1));
    }
    for (; doubted && *static_cast<volatile int*>(doubts) <= room; doubted &= doubted - 1) {
      const int i = __ffsll(doubted) - 1;
      const int row = top + i / 2 % 2 * 8, column = left + i / 4 * 8 + i % 2;
      if (row >= m || column >= n) continue;
      const int slot = atomicAdd(doubts, 1);
      if (slot < room) doubts[1 + slot] = row * n + column;
    }
  }
};
