// A sum over all the blocks of a cooperative launch, with no barrier between them.
//
// Every block posts its values. Each adds up a share of them, in a fixed order, and posts the
// totals, which all then read. A float's lowest bit says which round it belongs to, so a reader
// waits on the data themselves: that is two trips through L2, where barriers would take four.
// One bit is enough, since a block posts again only after it has read the total of its last post.
#pragma once
#include "common.cuh"

__device__ __forceinline__ void post(int4* box, float4 value, int round) {
  const auto marked = [=](float part) { return (__float_as_int(part) & ~1) | round; };
  asm volatile("st.relaxed.gpu.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(box),
               "r"(marked(value.x)), "r"(marked(value.y)), "r"(marked(value.z)),
               "r"(marked(value.w))
               : "memory");
}

// Waits for the first `count` of N boxes that lie `stride` apart. The others give zero.
template <int N>
__device__ __forceinline__ void collect(const int4* box, int stride, int count, int round,
                                        float4 (&values)[N]) {
  int4 words[N];
  for (int late = 1; late & 1;) {
    late = 0;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      int4& word = words[i] = make_int4(round, round, round, round);
      if (i < count)
        asm volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
                     : "l"(box + i * stride)
                     : "memory");
    }
#pragma unroll
    for (const int4& word : words)
      late |= (word.x ^ round) | (word.y ^ round) | (word.z ^ round) | (word.w ^ round);
  }
  const auto plain = [](int word) { return __int_as_float(word & ~1); };
#pragma unroll
  for (int i = 0; i < N; ++i)
    values[i] = {plain(words[i].x), plain(words[i].y), plain(words[i].z), plain(words[i].w)};
}

__device__ __forceinline__ void operator+=(float4& sum, const float4& term) {
  sum.x += term.x, sum.y += term.y, sum.z += term.z, sum.w += term.w;
}

// A thread holds `count` of the SLOTS values, from `slot` on and `stride` apart. `mail` has room
// for (BLOCKS + 1) x (SLOTS + 1) of them and starts as zeros, so the first `round` must be 1.
template <int BLOCKS, int THREADS, int SLOTS, int N>
__device__ __forceinline__ void sum_over_blocks(float4 (&values)[N], int slot, int stride,
                                                int count, int4* mail, int round) {
  constexpr int PITCH = ceil_div(SLOTS, 2) * 2, SHARE = ceil_div(PITCH / 2, BLOCKS) * 2;
  constexpr int SOURCES = ceil_div(BLOCKS, THREADS / SHARE), GROUPS = ceil_div(BLOCKS, SOURCES);
  __shared__ float4 group_sums[GROUPS][SHARE];
  int4* totals = mail + BLOCKS * PITCH;
#pragma unroll
  for (int i = 0; i < N; ++i)
    if (i < count) post(mail + blockIdx.x * PITCH + slot + i * stride, values[i], round);

  const int group = threadIdx.x / SHARE, member = threadIdx.x % SHARE;
  const int owned = blockIdx.x * SHARE + member;
  if (group < GROUPS && owned < SLOTS) {
    float4 terms[SOURCES];
    collect(mail + group * SOURCES * PITCH + owned, PITCH, BLOCKS - group * SOURCES, round, terms);
#pragma unroll
    for (int i = 1; i < SOURCES; ++i) terms[0] += terms[i];
    group_sums[group][member] = terms[0];
  }
  __syncthreads();
  if (group == 0 && owned < SLOTS) {
    float4 total = group_sums[0][member];
#pragma unroll
    for (int i = 1; i < GROUPS; ++i) total += group_sums[i][member];
    post(totals + owned, total, round);
  }
  __syncthreads();  // asking for the totals any sooner would only crowd L2
  collect(totals + slot, stride, count, round, values);
}
