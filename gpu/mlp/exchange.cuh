// A sum over all the blocks of a cooperative launch, with no barrier between them.
//
// Every block posts its values. Each adds up a share of them, in a fixed order, and posts the
// totals, which all then read. A float's lowest bit says which round it belongs to, so a reader
// waits on the data themselves: that is two trips through L2, where barriers would take four.
// One bit is enough, since a block posts again only after it has read the total of its last post.
#pragma once
#include "common.cuh"

// A barrier for the whole block. Unlike __syncthreads, warps may reach it on different lines.
__device__ __forceinline__ void meet() { asm volatile("barrier.sync 0;" ::: "memory"); }

// Sums SLOTS boxes of four floats. `mail` has room for (BLOCKS + 1) x (SLOTS + 1) boxes, and starts
// as zeros. A round is `post`, `add_share`, `collect` and `next_round`.
template <int BLOCKS, int SLOTS>
struct Exchange {
  static constexpr int PITCH = ceil_div(SLOTS, 2) * 2, SHARE = ceil_div(PITCH / 2, BLOCKS) * 2;
  int4* mail;
  int round = 1;

  __device__ __forceinline__ int marked(float value) const {
    return (__float_as_int(value) & ~1) | round;
  }

  __device__ __forceinline__ void post(int slot, const float (&values)[4]) const {
    int4* box = mail + blockIdx.x * PITCH + slot;
    asm volatile("st.relaxed.gpu.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(box),
                 "r"(marked(values[0])), "r"(marked(values[1])), "r"(marked(values[2])),
                 "r"(marked(values[3])));
  }

  // Waits for N boxes that lie `stride` apart. Those past `last` repeat it.
  template <int N>
  __device__ __forceinline__ void wait(int first, int stride, int last, float (&values)[N][4]) {
    int words[N][4], late;
    do {
#pragma unroll
      for (int i = 0; i < N; ++i)
        asm volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[i][0]), "=r"(words[i][1]), "=r"(words[i][2]), "=r"(words[i][3])
                     : "l"(mail + first + min(i, last) * stride));
      late = 0;
#pragma unroll
      for (int i = 0; i < 4 * N; ++i) late |= words[i / 4][i % 4] ^ round;
      // The reversal makes the compiler test the lowest bit once, and not word by word.
    } while ((int)__brev(late) < 0);
#pragma unroll
    for (int i = 0; i < 4 * N; ++i) values[i / 4][i % 4] = __int_as_float(words[i / 4][i % 4] & ~1);
  }

  // The first THREADS threads add up this block's share of the slots. The others `stand_by`.
  template <int THREADS>
  __device__ __forceinline__ void add_share() {
    static_assert(SHARE <= THREADS, "too few blocks for so many slots");
    constexpr int SOURCES = ceil_div(BLOCKS, THREADS / SHARE), GROUPS = ceil_div(BLOCKS, SOURCES);
    __shared__ __align__(16) float sums[GROUPS][4 * SHARE];
    const int group = threadIdx.x / SHARE, member = threadIdx.x % SHARE;
    const int first = blockIdx.x * SHARE, sources = BLOCKS - group * SOURCES;
    if (group < GROUPS && first + member < SLOTS) {
      float terms[SOURCES][4];
      wait(group * SOURCES * PITCH + first + member, PITCH, sources - 1, terms);
#pragma unroll
      for (int i = 4; i < 4 * SOURCES; ++i)
        terms[0][i % 4] += i / 4 < sources ? terms[i / 4][i % 4] : 0;
      ((float4*)sums[group])[member] = {terms[0][0], terms[0][1], terms[0][2], terms[0][3]};
    }
    meet();
#pragma unroll
    for (int pass = 0; pass < 4 * SHARE; pass += THREADS) {
      const int word = pass + threadIdx.x;
      if (word >= 4 * min(SHARE, SLOTS - first)) break;
      float total = sums[0][word];
#pragma unroll
      for (int i = 1; i < GROUPS; ++i) total += sums[i][word];
      int* box = (int*)(mail + BLOCKS * PITCH + first) + word;
      asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" ::"l"(box), "r"(marked(total)));
    }
  }

  __device__ __forceinline__ static void stand_by() { meet(); }

  // The totals of N slots that lie `stride` apart.
  template <int N>
  __device__ __forceinline__ void collect(int slot, int stride, float (&totals)[N][4]) {
    wait(BLOCKS * PITCH + slot, stride, N - 1, totals);
  }

  __device__ __forceinline__ void next_round() { round ^= 1; }
};
