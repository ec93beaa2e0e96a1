// The same three float16 products, but four warps issue each one together. Hopper's tensor cores
// then read the slabs from shared memory by themselves, while the warps queue the next copies.
//
// block: 256 threads    needs: sm_90a
#include "split_tiles.cuh"
#include "warpgroup.cuh"

struct Product : Share<1, 16> {
  static constexpr int STAGES = 6;

  // Where 16 of a slab's depth lie, for its rows or columns from `first` on.
  template <Lie LIE>
  __device__ static uint64_t place(const Line* lines, int low, int k, int first) {
    const uint64_t slab = describe(shared_address(lines), DEPTH * sizeof(Line));
    return slab +
           (LIE == ACROSS ? 8 * (64 * low + first / 2 + 16 * k) : 8 * first + 4 * low + 2 * k);
  }

  template <Lie A, typename Meanwhile>
  __device__ __forceinline__ void multiply(Stage& stage, float factor, Meanwhile meanwhile) {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");  // shows the copies to the cores
    __syncthreads();
    const int first = threadIdx.x / 128 * 64;
    begin_products(part);
#pragma unroll
    for (int i = 0; i < 6; ++i) {
      const int term = i / 2, k = i % 2;
      const uint64_t a = place<A>(stage.a, term == 0, k, first);
      queue_float16<A == ACROSS, true>(part, a, place<ACROSS>(stage.b, term == 1, k, 0), i > 0);
    }
    commit_products();
    meanwhile();
    finish_products(part);
    add(0, part, factor);
  }

  float part[16][4];
};

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    forward(const Line* __restrict__ split_x, const float* __restrict__ x_unscale,
            const int* __restrict__ rows, const Line* __restrict__ split_w,
            const float* __restrict__ w_unscale, const float* __restrict__ w2, int batch,
            int inputs, int hidden, float* __restrict__ h, float* __restrict__ predictions) {
  forward_tile<Product>(split_x, x_unscale, rows, split_w, w_unscale, w2, batch, inputs, hidden, h,
                        predictions);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    backward(const Line* __restrict__ split_x, const int* __restrict__ rows,
             const Line* __restrict__ factors, const float* __restrict__ factor_unscale,
             const float* __restrict__ w2, int batch, int slabs_per_part, int inputs, int hidden,
             float* __restrict__ parts) {
  backward_tile<Product>(split_x, rows, factors, factor_unscale, w2, batch, slabs_per_part, inputs,
                         hidden, parts);
}
