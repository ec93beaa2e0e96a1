// Tensor cores and asynchronous copies, as inline PTX. A file that uses these needs sm_80.
//
// A warp multiplies a 16 x K fragment A by a K x 8 fragment B, and adds that to a 16 x 8 fragment
// C. K is 8 for TF32 and 16 for float16. With g = lane / 4 and t = lane % 4, a TF32 lane holds:
//
//   a[0] = A[g][t]    a[1] = A[g + 8][t]    a[2] = A[g][t + 4]    a[3] = A[g + 8][t + 4]
//   b[0] = B[t][g]    b[1] = B[t + 4][g]
//   c[0] = C[g][2t]   c[1] = C[g][2t + 1]   c[2] = C[g + 8][2t]   c[3] = C[g + 8][2t + 1]
//
// In float16, each register of A and B holds two neighbours along K, in the same places.
#pragma once
#include "common.cuh"

__device__ __forceinline__ void mma_tf32(float (&c)[4], const uint32_t (&a)[4],
                                         const uint32_t (&b)[2]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

__device__ __forceinline__ void mma_float16(float (&c)[4], const uint32_t (&a)[4],
                                            const uint32_t (&b)[2]) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// The nearest TF32 number: float32's range, with 11 significant bits in place of 24.
// It may turn a NaN into zero; `split_tf32` keeps one, in the low part.
__device__ __forceinline__ uint32_t to_tf32(float value) {
  return (__float_as_uint(value) + 0x1000u) & 0xffffe000u;
}

// value = high + low, to 22 bits or better. Then a b = a.high b.high + a.high b.low + a.low b.high
// is as good as float32's product. Tensor cores round their sums towards zero, which builds up:
// add the small products first, and move the sum into an ordinary float every few steps.
__device__ __forceinline__ void split_tf32(float value, uint32_t& high, uint32_t& low) {
  high = to_tf32(value);
  low = __float_as_uint(value - __uint_as_float(high));  // the tensor core drops its last bits
}

// Two floats, each rounded to float16, in one register.
__device__ __forceinline__ uint32_t to_float16_pair(float first, float second) {
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

__device__ __forceinline__ float2 from_float16_pair(uint32_t pair) {
  float2 values;
  asm("{ .reg .f16 x, y; mov.b32 {x, y}, %2; cvt.f32.f16 %0, x; cvt.f32.f16 %1, y; }"
      : "=f"(values.x), "=f"(values.y)
      : "r"(pair));
  return values;
}

__device__ __forceinline__ uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Loads four blocks of 8 rows x 16 bytes from shared memory. Lane l gives row l % 8 of block l / 8,
// and receives word l % 4 of row l / 4 of each block: the layout of a fragment.
__device__ __forceinline__ void load_fragments(uint32_t (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}

// Starts a copy of 4, 8 or 16 aligned bytes from global to shared memory, past the registers.
// Where `inside` is false it reads nothing, and writes zeros.
template <int BYTES = 16>
__device__ __forceinline__ void copy_async(void* shared, const void* global, bool inside = true) {
  const uint32_t target = shared_address(shared), size = inside ? BYTES : 0;
  if constexpr (BYTES == 16)
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(target),
                 "l"(global), "r"(size) : "memory");  // a miss fetches its whole line
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(target), "l"(global),
                 "r"(size), "n"(BYTES) : "memory");
}

// Closes a group of this thread's copies.
__device__ __forceinline__ void commit_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits for all but the newest PENDING groups. Other threads see the data after a barrier.
template <int PENDING = 0>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
