// Hopper's copy engine, its barriers and its warpgroup product, as inline PTX.
#pragma once
#include "slabs.cuh"

// A barrier in shared memory. Each round ends once its arrivals, and the bytes promised, are in.
struct Barrier {
  uint64_t state;

  __device__ void start(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals));
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  __device__ void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes) : "memory");
  }

  // Round -1 counts as over from the start.
  __device__ void wait_for(int round) {
    asm volatile(
        "{ .reg .pred over; again: mbarrier.try_wait.parity.shared.b64 over, [%0], %1;"
        "  @!over bra again; }" ::"r"(shared_address(this)), "r"(round & 1) : "memory");
  }
};

// One thread asks, and the copy engine moves the bytes and reports them to `barrier`.
__device__ __forceinline__ void copy_bulk(uint32_t shared, const void* global, int bytes,
                                          Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared), "l"(global), "r"(bytes), "r"(shared_address(&barrier)) : "memory");
}

// A group of four warps changes the registers that each of its threads has.
template <int COUNT>
__device__ __forceinline__ void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT>
__device__ __forceinline__ void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

// Tells a tensor core where a slab's lines are: groups of 8 lie 1,024 bytes apart, shuffled as
// `place` does. Adding 1 moves on by one piece.
__device__ __forceinline__ uint64_t describe(uint32_t shared) {
  return (shared & 0x3ffff) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

#define FRAGMENT(i) "+f"(c[i][0]), "+f"(c[i][1]), "+f"(c[i][2]), "+f"(c[i][3])
#define FOUR_FRAGMENTS(i) FRAGMENT(i), FRAGMENT(i + 1), FRAGMENT(i + 2), FRAGMENT(i + 3)
#define ALL_FRAGMENTS FOUR_FRAGMENTS(0), FOUR_FRAGMENTS(4), FOUR_FRAGMENTS(8), FOUR_FRAGMENTS(12)
#if HALF
#define SHAPE "m64n128k16.f32.f16.f16"
#define AS_THEY_ARE "1, 1, 0, 0"  // neither negated nor transposed
#else
#define SHAPE "m64n128k8.f32.tf32.tf32"
#define AS_THEY_ARE "1, 1"
#endif

// Four warps queue c = a b, or c += a b, for 64 lines of A and 128 of B, one step deep.
__device__ __forceinline__ void queue_product(float (&c)[16][4], uint64_t a, uint64_t b, bool add) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %66, 0; wgmma.mma_async.sync.aligned." SHAPE
      " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19,"
      " %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37,"
      " %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55,"
      " %56, %57, %58, %59, %60, %61, %62, %63}, %64, %65, add, " AS_THEY_ARE "; }"
      : ALL_FRAGMENTS
      : "l"(a), "l"(b), "r"(int(add)));
}

__device__ __forceinline__ void begin_products(float (&c)[16][4]) {
  asm volatile("wgmma.fence.sync.aligned;" : ALL_FRAGMENTS::"memory");
}

__device__ __forceinline__ void finish_products(float (&c)[16][4]) {
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : ALL_FRAGMENTS::"memory");
}
