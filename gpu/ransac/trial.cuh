// One trial: its sample, its least-squares curve, and the test of a point against that curve.
#pragma once
#include "common.cuh"

#ifndef DEGREE
#define DEGREE 2
#endif
constexpr int TERMS = DEGREE + 1;
constexpr int MOST_SAMPLE = 64;
constexpr int ATTEMPTS = 64;
constexpr double NEGLIGIBLE = 1e-290;  // a squared length too small to reflect along

struct Curve {
  double terms[TERMS];  // constant first
};

struct Sampler {
  const double* x;
  const int* spares;  // TERMS points with distinct x
  int point_count;
  unsigned seed;
  int trial;

  // SplitMix64 of a counter, so that any trial can be drawn with no state, in any order.
  __device__ int pick(int slot, int attempt) const {
    const uint64_t counter = (uint64_t(trial) * MOST_SAMPLE + slot) * ATTEMPTS + attempt + 1;
    uint64_t z = seed + counter * 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ z >> 27) * 0x94d049bb133111ebull;
    return int(((z ^ z >> 31) >> 32) * point_count >> 32);
  }

  // The point for `slot`. The first TERMS slots, drawn in order, get distinct x, kept in `taken`.
  __device__ int draw(int slot, double (&taken)[TERMS]) const {
    if (slot >= TERMS) return pick(slot, 0);
    for (int attempt = 0;; ++attempt) {
      const int point = attempt < ATTEMPTS ? pick(slot, attempt) : spares[attempt - ATTEMPTS];
      const double at = x[point];
      bool repeated = false;
#pragma unroll
      for (int k = 0; k < TERMS; ++k) repeated |= k < slot && taken[k] == at;
      if (repeated) continue;
#pragma unroll
      for (int k = 0; k < TERMS; ++k) taken[k] = k == slot ? at : taken[k];
      return point;
    }
  }
};

__device__ __forceinline__ double width_of(const double* widths, int point) {
  return widths ? widths[point] : 1.0;
}

__device__ __forceinline__ double residual(const Curve& curve, double x, double y) {
  double fitted = curve.terms[DEGREE];
#pragma unroll
  for (int k = DEGREE - 1; k >= 0; --k) fitted = fma(fitted, x, curve.terms[k]);
  return y - fitted;
}

__device__ __forceinline__ bool is_inlier(const Curve& curve, double x, double y, double band) {
  return fabs(residual(curve, x, y)) < band;
}

// A point's row of the least-squares system: 1, x, x^2, ... and then y, all times `scale`.
__device__ __forceinline__ void fill_row(double (&row)[TERMS + 1], double x, double y,
                                         double scale) {
  row[0] = scale;
#pragma unroll
  for (int k = 1; k < TERMS; ++k) row[k] = row[k - 1] * x;
  row[TERMS] = y * scale;
}

// Solves the upper triangle that QR leaves, whose last column is the right-hand side.
template <int ROWS>
__device__ __forceinline__ Curve back_substitute(const double (&r)[ROWS][TERMS + 1]) {
  Curve curve;
#pragma unroll
  for (int j = TERMS - 1; j >= 0; --j) {
    double rest = r[j][TERMS];
#pragma unroll
    for (int k = j + 1; k < TERMS; ++k) rest -= r[j][k] * curve.terms[k];
    curve.terms[j] = rest / r[j][j];
  }
  return curve;
}

// Householder QR in one thread's registers. A sample of 64 rows would not fit there, so only the
// triangle R stays, and the rows are reflected into it a few at a time.
__device__ __forceinline__ Curve fit_trial(const Sampler& sampler, int sample_size, const double* y,
                                           const double* widths) {
  constexpr int ROWS = TERMS <= 7 ? 5 : 2;
  double r[TERMS][TERMS + 1] = {}, taken[TERMS] = {};
  for (int first = 0; first < sample_size; first += ROWS) {
    double rows[ROWS][TERMS + 1] = {};
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      if (first + i >= sample_size) continue;
      const int point = sampler.draw(first + i, taken);
      fill_row(rows[i], sampler.x[point], y[point], widths ? 1 / widths[point] : 1.0);
    }
#pragma unroll
    for (int j = 0; j < TERMS; ++j) {
      double squares = r[j][j] * r[j][j];
#pragma unroll
      for (int i = 0; i < ROWS; ++i) squares += rows[i][j] * rows[i][j];
      if (squares < NEGLIGIBLE) continue;
      const double diagonal = -copysign(sqrt(squares), r[j][j]);
      const double head = r[j][j] - diagonal;  // the reflector is (head, rows[.][j])
      const double factor = 1 / (diagonal * head);
      r[j][j] = diagonal;
#pragma unroll
      for (int k = j + 1; k <= TERMS; ++k) {
        double along = head * r[j][k];
#pragma unroll
        for (int i = 0; i < ROWS; ++i) along += rows[i][j] * rows[i][k];
        along *= factor;
        r[j][k] += along * head;
#pragma unroll
        for (int i = 0; i < ROWS; ++i) rows[i][k] += along * rows[i][j];
      }
    }
  }
  return back_substitute(r);
}
