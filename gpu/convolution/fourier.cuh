// The two-dimensional Fourier transform of a SIZE x SIZE tile, by one block, in shared memory.
//
// A line is done in two steps, each in registers: SHORT transforms of LONG points, then LONG
// of SHORT points. threadIdx.x picks the line and threadIdx.y the transform, which keeps lanes
// on different banks. Frequencies come out in a shuffled order, and the inverse expects the same.
#pragma once
#include "common.cuh"

#ifndef SIZE
#define SIZE 64  // or 100 or 128
#endif

constexpr int SHORT = SIZE % 8 ? 10 : 8;
constexpr int LONG = SIZE / SHORT;  // also the values that a thread holds
constexpr int PITCH = SIZE + 1;     // odd, so that a column touches every bank
constexpr int FORWARD = -1, INVERSE = 1;
typedef float2 Held[LONG];

struct Workspace {
  float2 tile[SIZE * PITCH];
  float2 roots[SHORT][LONG];  // the factors between the two steps
};

__device__ __forceinline__ float2 times(float2 a, float2 b) {
  return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// cos(2 pi turns) by its series, for up to half a turn. The compiler works it out.
__device__ __forceinline__ float cosine(double turns) {
  const double angle = 6.283185307179586 * turns;
  double term = 1, sum = 1;
#pragma unroll
  for (int i = 2; i < 24; i += 2) sum += term *= -angle * angle / (i * (i - 1));
  return sum;
}

__device__ __forceinline__ float sine(double turns) { return cosine(turns - 0.25); }

// The transform of N points that are STEP apart. Unrolled, its roots are constants.
template <int N, int SIGN, int STEP = 1>
__device__ __forceinline__ void small_transform(const float2* in, float2* out) {
  if constexpr (N == 1) {
    out[0] = in[0];
  } else if constexpr (N == 5) {  // points 1 and 4, and 2 and 3, have mirrored roots
    const float2 a = in[STEP], b = in[2 * STEP], c = in[3 * STEP], d = in[4 * STEP];
    out[0] = make_float2(in[0].x + (a.x + d.x) + (b.x + c.x), in[0].y + (a.y + d.y) + (b.y + c.y));
#pragma unroll
    for (int k = 1; k <= 2; ++k) {
      const float c1 = cosine(0.2 * k), c2 = cosine(0.2 * (3 - k));
      const float s1 = SIGN * sine(0.2 * k), s2 = SIGN * (k == 1 ? sine(0.4) : -sine(0.2));
      const float2 even = {in[0].x + c1 * (a.x + d.x) + c2 * (b.x + c.x),
                           in[0].y + c1 * (a.y + d.y) + c2 * (b.y + c.y)};
      const float2 odd = {s1 * (a.x - d.x) + s2 * (b.x - c.x), s1 * (a.y - d.y) + s2 * (b.y - c.y)};
      out[k] = make_float2(even.x - odd.y, even.y + odd.x);
      out[5 - k] = make_float2(even.x + odd.y, even.y - odd.x);
    }
  } else {
    small_transform<N / 2, SIGN, 2 * STEP>(in, out);
    small_transform<N / 2, SIGN, 2 * STEP>(in + STEP, out + N / 2);
#pragma unroll
    for (int k = 0; k < N / 2; ++k) {
      const float c = cosine((double)k / N), s = SIGN * sine((double)k / N);
      const float2 even = out[k], odd = out[k + N / 2];
      if (4 * k % N) {
        out[k] = make_float2(even.x + c * odd.x - s * odd.y, even.y + c * odd.y + s * odd.x);
        out[k + N / 2] = make_float2(2 * even.x - out[k].x, 2 * even.y - out[k].y);
      } else {
        const float2 turned = k ? make_float2(-SIGN * odd.y, SIGN * odd.x) : odd;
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
  for (int k = 0; k < LONG; k += SHORT) small_transform<SHORT, SIGN>(in + k, held + k);
}

// The four ways in which the threads share out the tile.
enum Share { COLUMN_LONG, COLUMN_SHORT, ROW_LONG, ROW_SHORT };

template <Share SHARE>
__device__ __forceinline__ int place_of(int k) {
  const bool spread = SHARE == COLUMN_LONG || SHARE == ROW_LONG;
  const int along = spread ? SHORT * k + threadIdx.y : LONG * threadIdx.y + k;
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

// A thread brings column threadIdx.x of rows threadIdx.y + SHORT * k, and gets LONG frequencies.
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
