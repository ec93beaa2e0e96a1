// Each thread keeps a column of ROWS outputs, for FILTERS filters, in registers.
// Their windows overlap, so one read of shared memory now serves up to TAPS * FILTERS products.
// Lanes stay on neighbouring columns, which keeps reads free of conflicts and writes coalesced.
//
// grid: (column tiles, row tiles, sets of filters / blockDim.z)
// block: (columns, rows / ROWS, sets of filters): small planes share a block
// shared: for each z, one channel's patch and its weights
#include "copies.cuh"
#include "shape.cuh"

#ifndef ROWS
#define ROWS 8
#define FILTERS 1
#define TAPS 3    // the rows of the kernel that are applied at once
#define SQUARE 1  // whether the kernel is just TAPS x TAPS, undilated: then its loops unroll
#define STRIDE 1  // s.stride_y, where TAPS is over 1
#define VECTOR 4  // the values that are copied at once: 4 if the input's rows are aligned
#endif

constexpr int TAP_PITCH = ceil_div(TAPS, 4) * 4;  // so that weights are read four at a time
constexpr int BLOCKS = ROWS * FILTERS * STRIDE > 16 ? 3 : 4;  // to leave registers for

// Starts to copy the patch whose corner is (top, left). `left` is a multiple of VECTOR.
__device__ __forceinline__ void fetch_patch(float* tile, const INPUT* source, const Shape& s,
                                            int top, int left, int tile_height, int pitch) {
  const unsigned threads = blockDim.x * blockDim.y, thread = threadIdx.y * blockDim.x + threadIdx.x;
  // A thread stays in its column, so that it works out that column's padding only once.
  const int across = min((unsigned)pitch / VECTOR, threads), down = threads / across;
  if (thread >= across * down) return;
  for (int j = thread % across * VECTOR; j < pitch; j += across * VECTOR) {
    const int x = source_index(left + j, s.width, s.border);
    const bool mirrored = VECTOR > 1 && x >= 0 && x != left + j;
    if (!mirrored && (s.border == ZERO || (top >= 0 && top + tile_height <= s.height))) {
#pragma unroll(sizeof(INPUT) < 4 ? 4 : 1)
      for (int i = thread / across; i < tile_height; i += down) {
        const bool inside = x >= 0 && (unsigned)(top + i) < (unsigned)s.height;
        start_copy<VECTOR>(tile + i * pitch + j, source + ((top + i) * s.width + x), inside);
      }
    } else {
#pragma unroll 1
      for (int k = j; k < j + VECTOR; ++k) {
        const INPUT* column = source + source_index(left + k, s.width, s.border);
#pragma unroll 1
        for (int i = thread / across; i < tile_height; i += down)
          start_copy<1>(tile + i * pitch + k,
                        column + source_index(top + i, s.height, s.border) * s.width);
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(256, BLOCKS)
convolve(const INPUT* __restrict__ input, const float* __restrict__ weights,
         const float* __restrict__ bias, OUTPUT* __restrict__ output, Shape s, int tile_height,
         int pitch, int floats_per_z) {
  extern __shared__ float4 memory[];
  float* tile = reinterpret_cast<float*>(memory) + threadIdx.z * floats_per_z;
  float* kernels = tile + ceil_div(tile_height * pitch, 4) * 4;  // [column][chunk][filter][tap]
  if (SQUARE) s.kernel_height = s.kernel_width = TAPS, s.dilation_x = 1;
  const int chunks = ceil_div(s.kernel_height, TAPS);

  const unsigned set = blockIdx.z * blockDim.z + threadIdx.z, sets = s.filters / FILTERS;
  const int image = set / sets, filter = set % sets * FILTERS;
  const int first_channel =
      image * s.channels + (unsigned)filter / s.group_filters * s.group_channels;
  const bool busy = image < s.images;
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int block_y = blockIdx.y * blockDim.y * ROWS + s.first_row;
  const int y = block_y + threadIdx.y * ROWS;
  const int top = block_y * s.stride_y - s.pad_top;
  const int left = ((int)(blockIdx.x * blockDim.x) * s.stride_x - s.pad_left) & -VECTOR;
  const float* window =
      tile + threadIdx.y * ROWS * s.stride_y * pitch + (x * s.stride_x - s.pad_left - left);
  const int step = TAPS > 1 ? pitch : s.stride_y * pitch;
  const int taps = s.kernel_height * s.kernel_width;

  float sums[FILTERS][ROWS] = {};
  for (int channel = 0; channel < s.group_channels; ++channel) {
    if (channel) __syncthreads();
    if (busy) {
      const INPUT* source = input + (first_channel + channel) * s.height * s.width;
      fetch_patch(tile, source, s, top, left, tile_height, pitch);
      const float* kernel = weights + (filter * s.group_channels + channel) * taps;
#pragma unroll 1
      for (int i = threadIdx.y; i < s.kernel_height; i += blockDim.y)
#pragma unroll 1
        for (int j = threadIdx.x; j < s.kernel_width; j += blockDim.x)
#pragma unroll
          for (int f = 0; f < FILTERS; ++f)
            start_copy<1>(kernels + ((j * chunks + i / TAPS) * FILTERS + f) * TAP_PITCH + i % TAPS,
                          kernel + (f * s.group_channels * taps + i * s.kernel_width + j));
    }
    end_batch();
    await_batches<0>();

    const float4* next_weights = reinterpret_cast<const float4*>(kernels);
#pragma unroll(SQUARE ? TAPS : 1)
    for (int j = 0; j < s.kernel_width; ++j) {
#pragma unroll 1
      for (int chunk = 0; chunk < chunks; ++chunk) {
        const float* column = window + chunk * TAPS * s.dilation_y * pitch + j * s.dilation_x;
        float values[(ROWS - 1) * STRIDE + TAPS];
#pragma unroll
        for (int i = 0; i < (ROWS - 1) * STRIDE + TAPS; ++i) values[i] = column[i * step];
#pragma unroll
        for (int f = 0; f < FILTERS; ++f) {
          alignas(16) float weight[TAP_PITCH];
#pragma unroll
          for (int i = 0; i < TAP_PITCH / 4; ++i)
            reinterpret_cast<float4*>(weight)[i] = *next_weights++;
#pragma unroll
          for (int i = 0; i < TAPS; ++i) {
            if (chunk * TAPS + i >= s.kernel_height) break;
#pragma unroll
            for (int row = 0; row < ROWS; ++row)
              sums[f][row] += weight[i] * values[row * STRIDE + i];
          }
        }
      }
    }
  }

  if (!busy || x >= s.out_width) return;
#pragma unroll
  for (int f = 0; f < FILTERS; ++f)
    write_column(output, bias, s, image, filter + f, y, x, sums[f], s.end_row - y);
}
