// What comes before and after a tensor-core product: rounding the operands into slabs, and
// working out again the few sums that float16's range left in doubt.
//
// Entry i of row r of A is a[r * a_line + i * a_step]. Entry i of a column of B is found likewise.
// needs: sm_80
#include "slabs.cuh"

constexpr int PATCH = 64, THREADS = 256, LOADS = PATCH * PATCH / THREADS;
constexpr int PER_PIECE = HALF ? 8 : 4;                // numbers
constexpr int PER_SLAB = SPLIT ? PIECES / 2 : PIECES;  // pieces that start from different numbers

struct Operand {
  const float* matrix;
  int lines, line_stride, step_stride;
};

// Fills patch[line][i] from A or B, reading along whichever way memory runs.
// Returns the patch's first line, counting B's after A's, and its first i.
__device__ __forceinline__ int2 load_patch(float (&patch)[PATCH][PATCH + 1], int index, int k,
                                           Operand a, Operand b) {
  const int a_lines = ceil_div(a.lines, TILE) * TILE, deep = ceil_div(k, PATCH);
  const int skipped = index < a_lines / PATCH * deep ? 0 : a_lines;
  const auto [matrix, lines, line_stride, step_stride] = skipped ? b : a;
  index -= skipped / PATCH * deep;

  const bool along_k = step_stride == 1;
  const int across = along_k ? deep : ceil_div(lines, TILE) * (TILE / PATCH);
  const int top = index / across * PATCH, left = index % across * PATCH;
  const int rows = along_k ? lines : k, columns = along_k ? k : lines;
  const int stride = along_k ? line_stride : step_stride, x = threadIdx.x % PATCH;
  float held[LOADS];
#pragma unroll
  for (int i = 0; i < LOADS; ++i) {
    const int y = threadIdx.x / PATCH + i * (THREADS / PATCH);
    held[i] = top + y < rows && left + x < columns ? matrix[(top + y) * stride + left + x] : 0;
  }
#pragma unroll
  for (int i = 0; i < LOADS; ++i) {
    const int y = threadIdx.x / PATCH + i * (THREADS / PATCH);
    (along_k ? patch[y][x] : patch[x][y]) = held[i];
  }
  __syncthreads();
  return along_k ? make_int2(skipped + top, left) : make_int2(skipped + left, top);
}

// grid: one block for each patch of the padded operands    block: THREADS
extern "C" __global__ void find_largest(int m, int n, int k, const float* __restrict__ a,
                                        int a_line, int a_step, const float* __restrict__ b,
                                        int b_line, int b_step, Line* lines) {
  __shared__ float patch[PATCH][PATCH + 1];
  const int2 first =
      load_patch(patch, blockIdx.x, k, {a, m, a_line, a_step}, {b, n, b_line, b_step});
  if (threadIdx.x >= PATCH) return;
  float largest = 0;
#pragma unroll
  for (int i = 0; i < PATCH; ++i) largest = fmaxf(largest, fabsf(patch[threadIdx.x][i]));
  atomicMax(&lines[first.x + threadIdx.x].largest, __float_as_uint(largest));
}

__device__ __forceinline__ void round_to_float16(const float* values, Line& line,
                                                 uint32_t (&high)[4], uint32_t (&low)[4]) {
  const float scale = power_of_two(line.shift());
  int faint = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float x = values[2 * i] * scale, y = values[2 * i + 1] * scale;
    high[i] = to_float16_pair(x, y);
    const float2 kept = from_float16_pair(high[i]);
    low[i] = to_float16_pair(x - kept.x, y - kept.y);
    faint += values[2 * i] != 0 && fabsf(x) < FAINT;
    faint += values[2 * i + 1] != 0 && fabsf(y) < FAINT;
  }
  if (SPLIT && faint) atomicAdd(&line.faint, faint);
}

__device__ __forceinline__ void round_to_tf32(const float* values, uint32_t (&high)[4],
                                              uint32_t (&low)[4]) {
  const float most = __uint_as_float(0x7f7fe000u);  // anything larger might round to infinity
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    high[i] = to_tf32(fminf(fmaxf(values[i], -most), most));
    low[i] = to_tf32(values[i] - __uint_as_float(high[i]));
  }
}

// grid and block: as for find_largest
extern "C" __global__ void pack(int m, int n, int k, const float* __restrict__ a, int a_line,
                                int a_step, const float* __restrict__ b, int b_line, int b_step,
                                Line* lines, uint4* __restrict__ packed, const int* doubts,
                                int room) {
  if (needless(doubts, room)) return;
  __shared__ float patch[PATCH][PATCH + 1];
  const int index = gridDim.x - 1 - blockIdx.x;  // what find_largest read last is still cached
  const int2 first = load_patch(patch, index, k, {a, m, a_line, a_step}, {b, n, b_line, b_step});
  const int64_t depth = ceil_div(k, PATCH) * PATCH;
  constexpr int SLAB_DEPTH = PER_SLAB * PER_PIECE;
#pragma unroll
  for (int start = 0; start < PATCH * PATCH / PER_PIECE; start += THREADS) {
    const int item = start + threadIdx.x, piece = item % PER_SLAB, y = item / PER_SLAB % PATCH;
    const int x = item / (PER_SLAB * PATCH) * SLAB_DEPTH, line = first.x + y;
    uint32_t high[4], low[4];
    if constexpr (HALF)
      round_to_float16(&patch[y][x + piece * PER_PIECE], lines[line], high, low);
    else
      round_to_tf32(&patch[y][x + piece * PER_PIECE], high, low);
    uint4* slab = packed + (line / TILE * depth + first.y + x) / SLAB_DEPTH * SLAB;
    slab[place(line % TILE, piece)] = make_uint4(high[0], high[1], high[2], high[3]);
    if (SPLIT)
      slab[place(line % TILE, piece + PER_SLAB)] = make_uint4(low[0], low[1], low[2], low[3]);
  }
}

// A block works out each sum in doubt, from the operands as they were given.
//
// grid: any    block: 1024
extern "C" __global__ void settle_doubts(int n, int k, const float* __restrict__ a, int a_line,
                                         int a_step, const float* __restrict__ b, int b_line,
                                         int b_step, float* c, int c_stride,
                                         const int* __restrict__ doubts, int room) {
  __shared__ float parts[WARP];
  const int count = doubts[0] <= room ? doubts[0] : 0;
  for (int doubt = blockIdx.x; doubt < count; doubt += gridDim.x) {
    const int row = doubts[1 + doubt] / n, column = doubts[1 + doubt] % n;
    float sum = 0;
    for (int i = threadIdx.x; i < k; i += WARP * WARP)
      sum += a[row * a_line + i * a_step] * b[column * b_line + i * b_step];
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0) parts[threadIdx.x / WARP] = sum;
    __syncthreads();
    sum = warp_sum(parts[threadIdx.x % WARP]);
    if (threadIdx.x == 0) c[row * c_stride + column] = sum;
    __syncthreads();
  }
}
