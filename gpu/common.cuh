// What kernels of every workload share. NVRTC has no standard headers, and needs none here.
#pragma once

typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef long long int64_t;

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

__host__ __device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

// The sum over each group of WIDTH neighbouring lanes, given to every lane of the group.
template <int WIDTH = WARP, typename T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int distance = WIDTH / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  return value;
}
