// The two-dimensional Fourier transform of a SIZE x SIZE tile, by one block, in shared memory.
//
// A line is done in two steps, each in registers: 8 transforms of LONG points, then LONG of 8
// points. threadIdx.x picks the line and threadIdx.y the transform, so no access has a conflict.
// Frequencies come out in a shuffled order, which does no harm: the inverse expects the same.
#pragma once
#include "common.cuh"

#ifndef SIZE
#define SIZE 64  // or 128
#endif

constexpr int LONG = SIZE / 8;   // also the values that a thread holds
constexpr int PITCH = SIZE + 1;  // odd, so that a column touches every bank
constexpr int FORWARD = -1, INVERSE = 1;
typedef float2 Held[LONG];

struct Workspace {
  float2 tile[SIZE * PITCH];
  float2 roots[8][LONG];  // the factors between the two steps
};

__device__ __forceinline__ float2 times(float2 a, float2 b) {
  return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

__device__ constexpr float cosine(int sixteenths) {
  constexpr float quarter[5] = {1.f, 0.92387953251f, 0.70710678119f, 0.38268343237f, 0.f};
  return sixteenths <= 4 ? quarter[sixteenths] : -quarter[8 - sixteenths];
}

// The transform of N points that are STEP apart. Unrolled, its roots are constants.
template <int N, int SIGN, int STEP = 1>
__device__ __forceinline__ void small_transform(const float2* in, float2* out) {
  if constexpr (N == 1) {
    out[0] = in[0];
  } else {
    small_transform<N / 2, SIGN, 2 * STEP>(in, out);
    small_transform<N / 2, SIGN, 2 * STEP>(in + STEP, out + N / 2);
#pragma unroll
    for (int k = 0; k < N / 2; ++k) {
      const int turn = 16 * k / N;
      const float c = cosine(turn), s = SIGN * cosine(turn < 4 ? 4 - turn : turn - 4);
      const float2 even = out[k], odd = out[k + N / 2];
      if (turn % 4) {
        out[k] = make_float2(even.x + c * odd.x - s * odd.y, even.y + c * odd.y + s * odd.x);
        out[k + N / 2] = make_float2(2 * even.x - out[k].x, 2 * even.y - out[k].y);
      } else {
        const float2 turned = turn ? make_float2(-SIGN * odd.y, SIGN * odd.x) : odd;
        out[k] = make_float2(even.x + turned.x, even.y + turned.y);
        out[k + N / 2] = make_float2(even.x - turned.x, even.y - turned.y);
      }
    }
  }
}

template <int SIGN>
__device__ __forceinline__ void long_step(Held& held, const Workspace& space) {
  Held in;
  auto rotate = [&](float2 value, int k) {
    const float2 root = space.roots[threadIdx.y][k];
    return k ? times(value, make_float2(root.x, SIGN * root.y)) : value;
  };
#pragma unroll
  for (int k = 0; k < LONG; ++k) in[k] = SIGN == INVERSE ? rotate(held[k], k) : held[k];
  small_transform<LONG, SIGN>(in, held);
#pragma unroll
  for (int k = 0; k < LONG; ++k) held[k] = SIGN == FORWARD ? rotate(held[k], k) : held[k];
}

template <int SIGN>
__device__ __forceinline__ void short_step(Held& held) {
  Held in;
#pragma unroll
  for (int k = 0; k < LONG; ++k) in[k] = held[k];
#pragma unroll
  for (int k = 0; k < LONG; k += 8) small_transform<8, SIGN>(in + k, held + k);
}

// The four ways in which the threads share out the tile.
enum Share { COLUMN_LONG, COLUMN_SHORT, ROW_LONG, ROW_SHORT };

template <Share SHARE>
__device__ __forceinline__ int place_of(int k) {
  const int along = SHARE == COLUMN_LONG || SHARE == ROW_LONG ? 8 * k + threadIdx.y : LONG * threadIdx.y + k;
  return SHARE < ROW_LONG ? along * PITCH + threadIdx.x : threadIdx.x * PITCH + along;
}

// A thread writes only the places that it last read, so one barrier is enough.
template <Share FROM, Share TO>
__device__ __forceinline__ void exchange(Held& held, Workspace& space) {
#pragma unroll
  for (int k = 0; k < LONG; ++k) space.tile[place_of<FROM>(k)] = held[k];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < LONG; ++k) held[k] = space.tile[place_of<TO>(k)];
}

// Call this, and then a barrier, before either transform.
__device__ __forceinline__ void make_roots(Workspace& space) {
  if (threadIdx.y) return;
  float2& root = space.roots[threadIdx.x / LONG][threadIdx.x % LONG];
  sincospif(2.f * (threadIdx.x / LONG) * (threadIdx.x % LONG) / SIZE, &root.y, &root.x);
}

// A thread brings column threadIdx.x of rows threadIdx.y + 8 * k, and gets LONG frequencies.
__device__ __forceinline__ void forward_transform(Held& held, Workspace& space) {
  long_step<FORWARD>(held, space);
  exchange<COLUMN_LONG, COLUMN_SHORT>(held, space);
  short_step<FORWARD>(held);
  exchange<COLUMN_SHORT, ROW_LONG>(held, space);
  long_step<FORWARD>(held, space);
  exchange<ROW_LONG, ROW_SHORT>(held, space);
  short_step<FORWARD>(held);
}

// Undoes `forward_transform`, but for a factor of SIZE * SIZE.
__device__ __forceinline__ void inverse_transform(Held& held, Workspace& space) {
  short_step<INVERSE>(held);
  exchange<ROW_SHORT, ROW_LONG>(held, space);
  long_step<INVERSE>(held, space);
  exchange<ROW_LONG, COLUMN_SHORT>(held, space);
  short_step<INVERSE>(held);
  exchange<COLUMN_SHORT, COLUMN_LONG>(held, space);
  long_step<INVERSE>(held, space);
}
