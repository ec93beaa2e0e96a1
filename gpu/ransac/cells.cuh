// The table of cells that skip_cells.cu sorts the points into, and how a curve's band meets it.
//
// A power of two of slabs runs across x from -1 to 1, and each has LEVELS cells. One last cell
// holds the points outside them.
#pragma once
#include "trial.cuh"

constexpr int MOST_SLABS = 256;
constexpr int LEVEL_BITS = 4;  // 16 levels for each doubling of the residual
constexpr int OCTAVES = 16;
constexpr int LEVELS = 2 * OCTAVES << LEVEL_BITS;

struct Tally {
  uint64_t tests;   // of a point against a curve, for the roofline. The rest is zeroed each batch.
  uint64_t leader;  // its score, above the complement of its trial
  int survivor_count;
  int widest[MOST_SLABS];     // the float bits of each slab's largest width
  int narrowest[MOST_SLABS];  // and of 1 / its smallest
  unsigned nearest[MOST_SLABS];  // its least residual, packed so that nearer is greater
  int sizes[MOST_SLABS * LEVELS + 1];

  __device__ int leading_trial() const { return ~unsigned(leader); }

  // Cells are finest about this residual. It is near 0 where the leader fits, and elsewhere lies
  // where the slab's points are.
  __device__ float centre(int slab) const {
    const unsigned packed = ~nearest[slab];  // a float, with its sign moved to the lowest bit
    return nearest[slab] ? __int_as_float(packed >> 1 | packed << 31) : 0;
  }

  __device__ void offer_centre(int slab, float height) {
    const unsigned bits = __float_as_int(height);
    atomicMax(&nearest[slab], ~(bits << 1 | bits >> 31));
  }
};

// The slab of a point at this height above the leader, or -1 if none can hold it.
__device__ __forceinline__ int slab_of(double x, float height, int slabs) {
  return fabs(x) <= 1 && fabsf(height) < 1e30f ? min(int((x + 1) * (slabs / 2)), slabs - 1) : -1;
}

// A float's bits rise with its size, so their top few make a logarithmic scale.
__device__ __forceinline__ int level_of(float tolerances) {
  const int steps = (__float_as_int(fabsf(tolerances) + 1) - 0x3f800000) >> (23 - LEVEL_BITS);
  const int level = min(steps, LEVELS / 2 - 1);
  return tolerances < 0 ? LEVELS / 2 - 1 - level : LEVELS / 2 + level;
}

// `combine` over the values of all earlier threads of the block. Zero must be its identity.
template <typename Combine>
__device__ int scan_before(int value, Combine combine) {
  __shared__ int warp_totals[WARP];
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  for (int distance = 1; distance < WARP; distance *= 2) {
    const int earlier = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane >= distance) value = combine(value, earlier);
  }
  __syncthreads();  // an earlier call may still be reading the totals
  if (lane == WARP - 1) warp_totals[warp] = value;
  __syncthreads();
  int before = __shfl_up_sync(ALL_LANES, value, 1);
  if (lane == 0) before = 0;
  for (int w = 0; w < warp; ++w) before = combine(before, warp_totals[w]);
  return before;
}

// As scan_before, but starting from the `count` values at `earlier`.
template <typename Combine>
__device__ int scan_after(const int* earlier, int count, int value, Combine combine) {
  __shared__ int start;
  int part = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) part = combine(part, earlier[i]);
  part = combine(part, scan_before(part, combine));
  if (threadIdx.x == blockDim.x - 1) start = part;
  const int before = scan_before(value, combine);
  return combine(start, before);
}

// A trial's curve less the leader's, in tolerances. Near the leader this is small, so that float32
// is precise enough, however large y is.
struct Offset {
  float terms[TERMS];
  float doubt;  // more than rounding can move it by, in either precision, for x from -1 to 1

  static constexpr float ROUNDING = (4 * TERMS + 8) * 0x1p-24f;

  __device__ Offset(const Curve& curve, const Curve& leader, double per_tolerance) {
    float size = 0;
#pragma unroll
    for (int k = 0; k < TERMS; ++k) {
      terms[k] = float((curve.terms[k] - leader.terms[k]) * per_tolerance);
      const float whole = float((fabs(curve.terms[k]) + fabs(leader.terms[k])) * per_tolerance);
      size += fabsf(terms[k]) + whole * 0x1p-29f;
    }
    doubt = ROUNDING * size;
  }

  __device__ float at(float x) const {
    float value = terms[DEGREE];
#pragma unroll
    for (int k = DEGREE - 1; k >= 0; --k) value = fmaf(value, x, terms[k]);
    return value;
  }

  // Its lowest and highest over a slab, from its Taylor series about the slab's middle.
  __device__ float2 range(int slab, int slabs) const {
    const float half = 1.0f / slabs, middle = (2 * slab + 1) * half - 1;
    float series[TERMS];
#pragma unroll
    for (int k = 0; k < TERMS; ++k) series[k] = terms[k];
#pragma unroll
    for (int j = 0; j < DEGREE; ++j) {
#pragma unroll
      for (int k = DEGREE - 1; k >= j; --k) series[k] = fmaf(series[k + 1], middle, series[k]);
    }
    float radius = 0;
#pragma unroll
    for (int k = DEGREE; k > 0; --k) radius = (radius + fabsf(series[k])) * half;
    return make_float2(series[0] - radius - doubt, series[0] + radius + doubt);
  }
};

// Places in the sorted points. A band may hold those from `start` to `end`, and surely holds
// those from `sure_start` to `sure_end`.
struct Reach {
  int start, sure_start, sure_end, end;
};

__device__ __forceinline__ Reach reach_in(int slab, int slabs, const Offset& offset, bool weighted,
                                          const Tally* tally, const int* starts) {
  const int* cells = starts + slab * LEVELS;
  if (slab == slabs || !(offset.doubt < 1e30f)) {
    const int start = cells[0];
    return {start, start, start, cells[slab == slabs ? 1 : LEVELS]};
  }
  const float most = weighted ? __int_as_float(tally->widest[slab]) : 1;
  const float least = weighted ? 1 / __int_as_float(tally->narrowest[slab]) : 1;
  const float wide = most * (1 + Offset::ROUNDING), narrow = least * (1 - Offset::ROUNDING);
  const float2 range = offset.range(slab, slabs);
  const float centre = tally->centre(slab);
  const auto level = [&](float height) { return level_of(height - centre); };
  const int start = cells[level(range.x - wide)], end = cells[level(range.y + wide) + 1];
  const int first = level(range.y - narrow) + 1, last = level(range.x + narrow);
  if (first >= last) return {start, start, start, end};
  return {start, cells[first], cells[last], end};
}
