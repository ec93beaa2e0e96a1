// What one thread needs to feed a ring of slabs to the others on Hopper, as inline PTX.
#pragma once
#include "mma.cuh"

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
