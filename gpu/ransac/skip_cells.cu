// Most trials cannot win, and most points are nowhere near the edge of a band. So the points are
// sorted into cells: by slab of x, and by their residual from one good curve, the leader. A trial's
// band then covers some cells wholly and misses others, which bounds its count without reading a
// point. A trial that cannot beat an earlier one is dropped. The rest read only the cells on their
// edges, in float32, and turn to float64 where rounding could change the answer.
//
// The kernels run in this order, after fit_trials.
#include "trial.cuh"

constexpr int SLABS = 32;      // across x from -1 to 1; one more holds the points outside
constexpr int LEVEL_BITS = 4;  // 16 levels for each doubling of the residual
constexpr int OCTAVES = 16;
constexpr int LEVELS = 2 * OCTAVES << LEVEL_BITS;
constexpr int OUTSIDE = SLABS * LEVELS;  // the cell of the points that no slab holds
constexpr int MOST_PROBES = 256;
constexpr int DROPPED = -1;

struct Tally {
  uint64_t tests;   // of a point against a curve, for the roofline. The rest is zeroed each batch.
  uint64_t leader;  // its score, above the complement of its trial
  int survivor_count;
  int widest[SLABS], narrowest[SLABS];  // float bits of the largest width, and of 1 / the smallest
  int sizes[OUTSIDE + 1];

  __device__ int leading_trial() const { return ~unsigned(leader); }
};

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
  __device__ float2 range(int slab) const {
    constexpr float HALF = 1.0f / SLABS;
    const float middle = (2 * slab + 1) * HALF - 1;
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
    for (int k = DEGREE; k > 0; --k) radius = (radius + fabsf(series[k])) * HALF;
    return make_float2(series[0] - radius - doubt, series[0] + radius + doubt);
  }
};

// Places in the sorted points. A band may hold those from `start` to `end`, and surely holds
// those from `sure_start` to `sure_end`.
struct Reach {
  int start, sure_start, sure_end, end;
};

__device__ __forceinline__ Reach reach_in(int slab, const Offset& offset, bool weighted,
                                          const Tally* tally, const int* starts) {
  const int* cells = starts + slab * LEVELS;
  if (slab == SLABS || !(offset.doubt < 1e30f)) {
    const int start = cells[0];
    return {start, start, start, cells[slab == SLABS ? 1 : LEVELS]};
  }
  const float most = weighted ? __int_as_float(tally->widest[slab]) : 1;
  const float least = weighted ? 1 / __int_as_float(tally->narrowest[slab]) : 1;
  const float wide = most * (1 + Offset::ROUNDING), narrow = least * (1 - Offset::ROUNDING);
  const float2 range = offset.range(slab);
  const int start = cells[level_of(range.x - wide)], end = cells[level_of(range.y + wide) + 1];
  const int first = level_of(range.y - narrow) + 1, last = level_of(range.x + narrow);
  if (first >= last) return {start, start, start, end};
  return {start, cells[first], cells[last], end};
}

// 1. The leader is the trial that holds most of a few probe points. A poor one only costs time.
// grid: ceil(trial_count / 256)    block: 256
extern "C" __global__ void choose_leader(const double* __restrict__ x, const double* __restrict__ y,
                                         const double* __restrict__ widths, int point_count,
                                         const Curve* __restrict__ curves, int trial_count,
                                         double tolerance, int probe_count, Tally* tally) {
  __shared__ double2 probes[MOST_PROBES];
  __shared__ double bands[MOST_PROBES];
  for (int i = threadIdx.x; i < probe_count; i += blockDim.x) {
    const int point = __umulhi(i * 0x9e3779b9u, point_count);  // spread by the golden ratio
    probes[i] = make_double2(x[point], y[point]);
    bands[i] = tolerance * width_of(widths, point);
  }
  __syncthreads();
  const int trial = min(int(blockIdx.x * blockDim.x + threadIdx.x), trial_count - 1);
  const Curve curve = curves[trial];
  int score = 0;
#pragma unroll 8
  for (int i = 0; i < probe_count; ++i)
    score += is_inlier(curve, probes[i].x, probes[i].y, bands[i]);
  uint64_t entry = uint64_t(score) << 32 | ~unsigned(trial);
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    entry = max(entry, __shfl_xor_sync(ALL_LANES, entry, distance));
  if (threadIdx.x % WARP == 0) atomicMax(&tally->leader, entry);
}

// 2. Each point finds its cell, and takes a number within it.
// grid: ceil(point_count / 256)    block: 256
extern "C" __global__ void find_cells(const double* __restrict__ x, const double* __restrict__ y,
                                      const double* __restrict__ widths, int point_count,
                                      const Curve* __restrict__ curves, double per_tolerance,
                                      Tally* tally, int4* __restrict__ tickets) {
  const int point = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % WARP;
  int cell = -1;
  float height = 0;
  if (point < point_count) {
    height = float(residual(curves[tally->leading_trial()], x[point], y[point]) * per_tolerance);
    if (fabs(x[point]) <= 1 && fabsf(height) < 1e30f) {
      const int slab = min(int((x[point] + 1) * (SLABS / 2)), SLABS - 1);
      cell = slab * LEVELS + level_of(height);
      if (widths) {
        const int wide = __float_as_int(float(widths[point]));
        const int narrow = __float_as_int(1 / float(widths[point]));
        if (wide > tally->widest[slab]) atomicMax(&tally->widest[slab], wide);
        if (narrow > tally->narrowest[slab]) atomicMax(&tally->narrowest[slab], narrow);
      }
    } else {
      cell = OUTSIDE;
      height = __int_as_float(0x7fc00000);  // NaN, which sends the point to the float64 test
    }
  }
  // Neighbours often share a cell, so one lane takes the numbers for all of them.
  const unsigned alike = __match_any_sync(ALL_LANES, cell);
  const int spokesman = __ffs(alike) - 1;
  int number = 0;
  if (lane == spokesman && cell >= 0) number = atomicAdd(&tally->sizes[cell], __popc(alike));
  number = __shfl_sync(ALL_LANES, number, spokesman) + __popc(alike & ((1u << lane) - 1));
  if (cell >= 0)
    tickets[point] = make_int4(cell, number, __float_as_int(float(x[point])), __float_as_int(height));
}

// 3. A running sum of the cells' sizes gives where each one starts.
// grid: SLABS + 1    block: LEVELS
extern "C" __global__ void find_starts(const Tally* __restrict__ tally, int* __restrict__ starts) {
  const int first = blockIdx.x * LEVELS, cell = first + threadIdx.x;
  const int size = cell <= OUTSIDE ? tally->sizes[cell] : 0;
  starts[cell] = scan_after(tally->sizes, first, size, [](int a, int b) { return a + b; });
}

// 4. The points move to their places, as (x, residual from the leader, width, index).
// grid: ceil(point_count / 256)    block: 256
extern "C" __global__ void sort_points(const int4* __restrict__ tickets,
                                       const double* __restrict__ widths, int point_count,
                                       const int* __restrict__ starts,
                                       float4* __restrict__ sorted) {
  const int point = blockIdx.x * blockDim.x + threadIdx.x;
  if (point >= point_count) return;
  const int4 ticket = tickets[point];
  sorted[starts[ticket.x] + ticket.y] =
      make_float4(__int_as_float(ticket.z), __int_as_float(ticket.w),
                  float(width_of(widths, point)), __int_as_float(point));
}

// 5. The fewest and the most points that each trial can hold, from the table alone.
// grid: ceil(trial_count / 256)    block: 256
extern "C" __global__ void bound_counts(const Curve* __restrict__ curves, int trial_count,
                                        double per_tolerance, bool weighted,
                                        const Tally* __restrict__ tally,
                                        const int* __restrict__ starts, int2* __restrict__ bounds,
                                        int* __restrict__ block_fewest) {
  const int trial = min(int(blockIdx.x * blockDim.x + threadIdx.x), trial_count - 1);
  const Offset offset(curves[trial], curves[tally->leading_trial()], per_tolerance);
  int fewest = 0, most = 0;
#pragma unroll 3
  for (int slab = 0; slab <= SLABS; ++slab) {
    const Reach reach = reach_in(slab, offset, weighted, tally, starts);
    fewest += reach.sure_end - reach.sure_start;
    most += reach.end - reach.start;
  }
  if (blockIdx.x * blockDim.x + threadIdx.x < trial_count) bounds[trial] = make_int2(fewest, most);
  const int before = scan_before(fewest, [](int a, int b) { return max(a, b); });
  if (threadIdx.x == blockDim.x - 1) block_fewest[blockIdx.x] = max(before, fewest);
}

// 6. A trial survives if it may hold more points than any earlier trial surely does.
// grid: ceil(trial_count / 256)    block: 256
extern "C" __global__ void drop_trials(const int2* __restrict__ bounds, int trial_count,
                                       const int* __restrict__ block_fewest, Tally* tally,
                                       int* __restrict__ survivors, int* __restrict__ counts) {
  const int trial = blockIdx.x * blockDim.x + threadIdx.x;
  const int2 bound = trial < trial_count ? bounds[trial] : make_int2(0, 0);
  const int to_beat =
      scan_after(block_fewest, blockIdx.x, bound.x, [](int a, int b) { return max(a, b); });
  if (trial >= trial_count) return;
  const bool settled = bound.x == bound.y, survives = !settled && bound.y > to_beat;
  counts[trial] = settled || survives ? bound.x : DROPPED;
  if (!survives) return;
  survivors[atomicAdd(&tally->survivor_count, 1)] = trial;
  atomicAdd(&tally->tests, uint64_t(bound.y - bound.x));
}

// 7. A block takes one slab of one survivor at a time, and tests the points on its band's edges.
// grid: enough to fill the GPU    block: 64 to 256
extern "C" __global__ void count_edges(const double* __restrict__ x, const double* __restrict__ y,
                                       const double* __restrict__ widths,
                                       const Curve* __restrict__ curves, double tolerance,
                                       double per_tolerance, const Tally* __restrict__ tally,
                                       const int* __restrict__ starts,
                                       const float4* __restrict__ sorted,
                                       const int* __restrict__ survivors, int* counts) {
  const Curve& leader = curves[tally->leading_trial()];
  for (int task = blockIdx.x; task < tally->survivor_count * (SLABS + 1); task += gridDim.x) {
    const int trial = survivors[task / (SLABS + 1)], slab = task % (SLABS + 1);
    const Offset offset(curves[trial], leader, per_tolerance);
    const Reach reach = reach_in(slab, offset, widths != nullptr, tally, starts);
    const int sure = reach.sure_end - reach.sure_start;
    int count = 0;
#pragma unroll 4
    for (int i = reach.start + threadIdx.x; i < reach.end - sure; i += blockDim.x) {
      const float4 point = sorted[i < reach.sure_start ? i : i + sure];
      const float beyond = fabsf(point.y - offset.at(point.x)) - point.z;
      if (fabsf(beyond) > offset.doubt + Offset::ROUNDING * point.z) {
        count += beyond < 0;
      } else {
        const int index = __float_as_int(point.w);
        count += is_inlier(curves[trial], x[index], y[index], tolerance * width_of(widths, index));
      }
    }
    count = warp_sum(count);
    if (threadIdx.x % WARP == 0 && count) atomicAdd(&counts[trial], count);
  }
}
