// Hopper's warpgroup product, as inline PTX. A file that uses it needs sm_90a.
//
// Four warps multiply 64 rows of A by 128 columns of B, 32 bytes deep, from shared memory. Each
// warp gets 16 rows, as 16 fragments side by side. An operand lies in lines of 128 bytes, whose
// pieces of 16 bytes are shuffled: piece p of line l is at p ^ (l % 8).
#pragma once
#include "mma.cuh"

// Tells a tensor core where an operand's lines are. Adding 1 moves on by one piece. A transposed
// operand has a line for each k, and a block of such lines for every 64 rows or columns.
__device__ __forceinline__ uint64_t describe(uint32_t shared, uint64_t block_bytes = 16) {
  return (shared & 0x3ffff) >> 4 | block_bytes >> 4 << 16 | 64ull << 32 | 1ull << 62;
}

#define FRAGMENT(i) "+f"(c[i][0]), "+f"(c[i][1]), "+f"(c[i][2]), "+f"(c[i][3])
#define FOUR_FRAGMENTS(i) FRAGMENT(i), FRAGMENT(i + 1), FRAGMENT(i + 2), FRAGMENT(i + 3)
#define ALL_FRAGMENTS FOUR_FRAGMENTS(0), FOUR_FRAGMENTS(4), FOUR_FRAGMENTS(8), FOUR_FRAGMENTS(12)
#define WARPGROUP_PRODUCT(shape, rest)                                                             \
  "{ .reg .pred add; setp.ne.b32 add, %66, 0; wgmma.mma_async.sync.aligned." shape                 \
  " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19,"    \
  " %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37,"     \
  " %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55,"     \
  " %56, %57, %58, %59, %60, %61, %62, %63}, %64, %65, add, 1, 1" rest "; }"

// Queues c = a b, or c += a b.
template <bool TRANSPOSED_A = false, bool TRANSPOSED_B = false>
__device__ __forceinline__ void queue_float16(float (&c)[16][4], uint64_t a, uint64_t b, bool add) {
  asm volatile(WARPGROUP_PRODUCT("m64n128k16.f32.f16.f16", ", %67, %68")
               : ALL_FRAGMENTS
               : "l"(a), "l"(b), "r"(int(add)), "n"(int(TRANSPOSED_A)), "n"(int(TRANSPOSED_B)));
}

__device__ __forceinline__ void queue_tf32(float (&c)[16][4], uint64_t a, uint64_t b, bool add) {
  asm volatile(WARPGROUP_PRODUCT("m64n128k8.f32.tf32.tf32", "")
               : ALL_FRAGMENTS
               : "l"(a), "l"(b), "r"(int(add)));
}

__device__ __forceinline__ void begin_products(float (&c)[16][4]) {
  asm volatile("wgmma.fence.sync.aligned;" : ALL_FRAGMENTS::"memory");
}

__device__ __forceinline__ void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for all that has been committed.
__device__ __forceinline__ void finish_products(float (&c)[16][4]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_FRAGMENTS::"memory");
}
