// For a large network the two products are all that matters, so they move to tensor cores. Each
// operand is split into two float16 parts, and three products keep float32's accuracy:
// low x high, high x low and high x high. A warp loads its fragments, and multiplies them.
//
// block: 256 threads    needs: sm_80
#include "split_tiles.cuh"

// As `load_fragments`, but each block of 8 x 8 is transposed.
__device__ __forceinline__ void load_transposed(uint32_t (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}

struct Product : Share<4, 4> {
  static constexpr int STAGES = 3;

  template <Lie A, typename Meanwhile>
  __device__ __forceinline__ void multiply(Stage& stage, float factor, Meanwhile meanwhile) {
    const int lane = threadIdx.x % WARP;
    const auto across = [](Line* lines, int low, int k, int column) {
      return chunk_of(lines, 64 * low + column / 64 * 32 + k, column % 64 / 8);
    };
    __syncthreads();
    uint32_t b[2][2][2][4];  // high or low, half of the depth, half of the columns
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int low = i / 4, k = i / 2 % 2, n = i % 2, column = left + 16 * n + lane / 16 * 8;
      load_transposed(b[low][k][n], across(stage.b, low, 16 * k + lane % 16, column));
    }
#pragma unroll
    for (int m = 0; m < 4; ++m) {
      uint32_t a[2][2][4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int low = i / 2, k = i % 2, row = top + 16 * m + lane % 16;
        if constexpr (A == ACROSS)
          load_transposed(a[low][k], across(stage.a, low, 16 * k + lane / 16 * 8 + lane % 8, row));
        else
          load_fragments(a[low][k], chunk_of(stage.a, row, 4 * low + 2 * k + lane / 16));
      }
      if (m == 1) meanwhile();
      float part[4][4] = {};
#pragma unroll
      for (int i = 0; i < 24; ++i) {
        const int term = i / 8, k = i / 4 % 2, n = i % 4;
        const uint32_t* pair = &b[term == 1][k][n / 2][n % 2 * 2];
        mma_float16(part[n], a[term == 0][k], {pair[0], pair[1]});
      }
      add(m, part, factor);
    }
  }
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
