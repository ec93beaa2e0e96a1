// A convolution is a product of Fourier transforms, whose cost hardly grows with the kernel.
// The input is cut into overlapping tiles that fit in shared memory. Two tiles travel together, as
// the real and imaginary parts of one, which a real kernel never mixes.
//
// A transform spreads every value's rounding error over the whole tile. So a tile with a NaN or a
// no-data value in it is summed directly, and only the outputs that the value reaches are spoiled.
//
// With one channel per filter: `transform` (the kernels alone), then `convolve` does the rest.
// With more: `transform` (kernels and tiles), `multiply` (sums over channels), then `convolve`.
//
// grid: a block for each pair of tiles of each plane    block: (SIZE, SHORT)    shared: one tile
#include "fourier.cuh"
#include "shape.cuh"

#ifndef FUSED
#define FUSED 1  // whether each filter reads one channel
#endif

constexpr int THREADS = SIZE * SHORT, AREA = SIZE * SIZE;
constexpr float HUGE_VALUE = 1e6f;  // beyond any picture's range
constexpr float DWARFED = 256;      // a value this much under a tile's largest has lost 8 bits

extern __shared__ Workspace workspace[];

struct Tiling {
  int height, width;  // of the outputs that one tile gives
  int across, pairs;  // tiles in a row, and pairs of tiles in a plane

  // The (x, y) of a tile's first output.
  __device__ int2 corner(const Shape& s, unsigned tile) const {
    return make_int2(tile % across * width, tile / across * height + s.first_row);
  }
};

__device__ __forceinline__ float& part(float2& value, int half) { return half ? value.y : value.x; }
__device__ __forceinline__ int frequency(int k) {
  return k * THREADS + threadIdx.y * SIZE + threadIdx.x;
}

__device__ __forceinline__ void read_pair(Held& held, const INPUT* plane, const Shape& s,
                                          const Tiling& tiling, int pair) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int2 corner = tiling.corner(s, 2 * pair + half);
    const int top = corner.y - s.pad_top + threadIdx.y;
    const int x = source_index(corner.x - s.pad_left + threadIdx.x, s.width, s.border);
    if (x >= 0 && top >= 0 && top + SIZE - SHORT < s.height) {
      const INPUT* next = plane + (top * s.width + x);
#pragma unroll
      for (int k = 0; k < LONG; ++k, next += SHORT * s.width) part(held[k], half) = *next;
    } else if (s.border == ZERO) {
#pragma unroll
      for (int k = 0; k < LONG; ++k) {
        const bool inside = x >= 0 && (unsigned)(top + SHORT * k) < (unsigned)s.height;
        part(held[k], half) = inside ? plane[(top + SHORT * k) * s.width + x] : 0;
      }
    } else {
#pragma unroll
      for (int k = 0; k < LONG; ++k)
        part(held[k], half) =
            plane[source_index(top + SHORT * k, s.height, s.border) * s.width + x];
    }
  }
}

// Whether some values would drown the others. Every thread gets the answer, after a barrier.
__device__ __forceinline__ bool is_wild(Held& held) {
  __shared__ int largest;  // a size's bits sort as the size does, with NaN last
  if (threadIdx.x + threadIdx.y == 0) largest = 0;
  __syncthreads();
  if (sizeof(INPUT) == 1) return false;
  int mine = 0;
#pragma unroll
  for (int k = 0; k < 2 * LONG; ++k)
    mine = max(mine, __float_as_int(part(held[k / 2], k % 2)) & 0x7fffffff);
  atomicMax(&largest, mine);
  __syncthreads();
  if (largest > __float_as_int(HUGE_VALUE)) return true;

  // Noise has a few small values too, but seldom three in one thread.
  const float small = __int_as_float(largest) / DWARFED;
  int dwarfed = 0;
#pragma unroll
  for (int k = 0; k < 2 * LONG; ++k) {
    const float size = fabsf(part(held[k / 2], k % 2));
    dwarfed += size < small && size > 0;
  }
  return __syncthreads_count(dwarfed >= 3) > THREADS / 12;
}

// The first `kernel_count` blocks transform a kernel each, and any others a pair of tiles.
extern "C" __global__ void __launch_bounds__(THREADS)
transform(const INPUT* __restrict__ input, const float* __restrict__ weights,
          float2* __restrict__ spectra, int* __restrict__ wild, Shape s, Tiling tiling) {
  const int kernel_count = s.filters * s.group_channels;
  Held held;
  make_roots(*workspace);
  if (FUSED || blockIdx.x < kernel_count) {
    const float* kernel = weights + blockIdx.x * s.kernel_height * s.kernel_width;
    const int j = threadIdx.x / s.dilation_x;
    const bool on_tap = j * s.dilation_x == threadIdx.x && j < s.kernel_width;
#pragma unroll
    for (int k = 0; k < LONG; ++k) {
      const int row = threadIdx.y + SHORT * k, i = s.dilation_y > 1 ? row / s.dilation_y : row;
      const bool inside = on_tap && i * s.dilation_y == row && i < s.kernel_height;
      held[k] = make_float2(inside ? kernel[i * s.kernel_width + j] * (1.f / AREA) : 0, 0);
    }
    __syncthreads();
  } else {
    const unsigned index = blockIdx.x - kernel_count, pairs = tiling.pairs;
    read_pair(held, input + index / pairs * s.height * s.width, s, tiling, index % pairs);
    const bool found = is_wild(held);
    if (threadIdx.x + threadIdx.y == 0) wild[index] = found;
  }
  forward_transform(held, *workspace);
#pragma unroll
  for (int k = 0; k < LONG; ++k) spectra[(int64_t)blockIdx.x * AREA + frequency(k)] = held[k];
}

// Cross-correlation multiplies by the conjugate of the kernel's transform.
__device__ __forceinline__ float2 correlate(float2 tile, float2 kernel) {
  return times(tile, make_float2(kernel.x, -kernel.y));
}

// Where a block's pair of tiles belongs.
struct Task {
  int image, filter, pair, pairs, first_channel;

  __device__ Task(const Shape& s, const Tiling& tiling, unsigned index) : pairs(tiling.pairs) {
    pair = index % pairs, filter = index / pairs % s.filters, image = index / pairs / s.filters;
    first_channel = image * s.channels + (unsigned)filter / s.group_filters * s.group_channels;
  }
};

// A thread sums one frequency of one pair of tiles over the channels.
extern "C" __global__ void multiply(const float2* __restrict__ spectra,
                                    float2* __restrict__ products, Shape s, Tiling tiling) {
  const Task task(s, tiling, blockIdx.x);
  const int index = blockIdx.y * blockDim.x + threadIdx.x;
  const int64_t first_kernel = task.filter * s.group_channels;
  const int64_t first_tile =
      s.filters * s.group_channels + task.first_channel * task.pairs + task.pair;
  float2 sum = {};
#pragma unroll 4
  for (int channel = 0; channel < s.group_channels; ++channel) {
    const float2 term = correlate(spectra[(first_tile + channel * task.pairs) * AREA + index],
                                  spectra[(first_kernel + channel) * AREA + index]);
    sum.x += term.x, sum.y += term.y;
  }
  products[(int64_t)blockIdx.x * AREA + index] = sum;
}

__device__ __forceinline__ float direct_sum(const INPUT* input, const float* weights,
                                            const Shape& s, const Task& task, int y, int x) {
  const float* weight = weights + task.filter * s.group_channels * s.kernel_height * s.kernel_width;
  float sum = 0;
  for (int channel = 0; channel < s.group_channels; ++channel) {
    const INPUT* plane = input + (task.first_channel + channel) * s.height * s.width;
    for (int i = 0; i < s.kernel_height; ++i) {
      const int row = y - s.pad_top + i * s.dilation_y, left = x - s.pad_left;
      float line = 0;
      if (row >= 0 && row < s.height && left >= 0 &&
          left + (s.kernel_width - 1) * s.dilation_x < s.width)
        for (int j = 0; j < s.kernel_width; ++j)
          line += *weight++ * plane[row * s.width + left + j * s.dilation_x];
      else
#pragma unroll 1
        for (int j = 0; j < s.kernel_width; ++j)
          line += *weight++ * read_input(plane, s, row, left + j * s.dilation_x);
      sum += line;
    }
  }
  return sum;
}

// `spectra` holds the kernels' transforms if FUSED, and otherwise what `multiply` made.
extern "C" __global__ void __launch_bounds__(THREADS)
convolve(const INPUT* __restrict__ input, const float* __restrict__ weights,
         const float* __restrict__ bias, OUTPUT* __restrict__ output, Shape s, Tiling tiling,
         const float2* __restrict__ spectra, const int* __restrict__ wild) {
  const Task task(s, tiling, blockIdx.x);
  Held held;
  bool direct = false;
  make_roots(*workspace);
  if (FUSED) {
    read_pair(held, input + task.first_channel * s.height * s.width, s, tiling, task.pair);
    direct = is_wild(held);
  } else {
#pragma unroll
    for (int k = 0; k < LONG; ++k) held[k] = spectra[(int64_t)blockIdx.x * AREA + frequency(k)];
    for (int channel = threadIdx.x; channel < s.group_channels; channel += SIZE)
      direct |= wild[(task.first_channel + channel) * task.pairs + task.pair];
    direct = __syncthreads_or(direct);
  }

  if (direct) {
    const int area = tiling.height * tiling.width;
    for (int index = threadIdx.y * SIZE + threadIdx.x; index < 2 * area; index += THREADS) {
      const int2 corner = tiling.corner(s, 2 * task.pair + index / area);
      const int y = corner.y + index % area / tiling.width, x = corner.x + index % tiling.width;
      if (y < s.end_row && x < s.out_width)
        write_output(output, bias, s, task.image, task.filter, y * s.out_width + x,
                     direct_sum(input, weights, s, task, y, x));
    }
    return;
  }

  if (FUSED) {
    forward_transform(held, *workspace);
#pragma unroll
    for (int k = 0; k < LONG; ++k)
      held[k] = correlate(held[k], spectra[(int64_t)task.filter * AREA + frequency(k)]);
  }
  inverse_transform(held, *workspace);

  // The outputs past tiling.height and tiling.width have wrapped around, and are dropped.
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int2 corner = tiling.corner(s, 2 * task.pair + half);
    const int x = corner.x + threadIdx.x, y = corner.y + threadIdx.y;
    if (threadIdx.x >= tiling.width || x >= s.out_width) continue;
    const int rows = min(corner.y + tiling.height, s.end_row) - y;
    float column[LONG];
#pragma unroll
    for (int k = 0; k < LONG; ++k) column[k] = part(held[k], half);
    write_column(output, bias, s, task.image, task.filter, y, x, column, rows, SHORT);
  }
}
