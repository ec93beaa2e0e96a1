// Copies from global to shared memory. From sm_80 on, floats go there without passing through
// registers, so that a thread can have many on their way at once.
#pragma once
#include "mma.cuh"

// Starts to copy COUNT values, 1 or 4, as floats. If not `wanted`, it only writes zeros.
template <int COUNT, typename T>
__device__ __forceinline__ void start_copy(float* to, const T* from, bool wanted = true) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == sizeof(float)) {
    copy_async<4 * COUNT>(to, from, wanted);
  } else
#endif
  {
    struct alignas(COUNT * sizeof(T)) Narrow { T values[COUNT]; } narrow = {};
    struct alignas(COUNT * sizeof(float)) Wide { float values[COUNT]; } wide;
    if (wanted) narrow = *reinterpret_cast<const Narrow*>(from);
#pragma unroll
    for (int i = 0; i < COUNT; ++i) wide.values[i] = narrow.values[i];
    *reinterpret_cast<Wide*>(to) = wide;
  }
}

// Closes the batch of copies that this thread has started since the last one.
__device__ __forceinline__ void end_batch() {
#if __CUDA_ARCH__ >= 800
  commit_copies();
#endif
}

// Waits until the whole block's batches have arrived, but for the latest PENDING.
template <int PENDING>
__device__ __forceinline__ void await_batches() {
#if __CUDA_ARCH__ >= 800
  wait_for_copies<PENDING>();
#endif
  __syncthreads();
}
