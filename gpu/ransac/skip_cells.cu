// Most trials cannot win, and most points are nowhere near the edge of a band. So the points are
// sorted into cells: by slab of x, and by their residual from one good curve, the leader. A trial's
// band then covers some cells wholly and misses others, which bounds its count without reading a
// point. A trial that cannot beat an earlier one is dropped. The rest read only the cells on their
// edges, in float32, and turn to float64 where rounding could change the answer.
//
// The kernels run in this order, after fit_trials.
#include "cells.cuh"

constexpr int MOST_PROBES = 256;
constexpr int IN_FLIGHT = 4;  // loads that a lane starts before it uses the first
constexpr int DROPPED = -1;

// Points spread evenly, however many are taken, by steps of the golden ratio.
__device__ int probe(int number, int point_count) {
  return __umulhi(number * 0x9e3779b9u, point_count);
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
    const int point = probe(i, point_count);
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

// 2. Some 64 points of each slab show where its cells should be finest.
// grid: slabs    block: 64
extern "C" __global__ void centre_slabs(const double* __restrict__ x, const double* __restrict__ y,
                                        int point_count, const Curve* __restrict__ curves,
                                        double per_tolerance, int slabs, Tally* tally) {
  const int point = probe(blockIdx.x * blockDim.x + threadIdx.x, point_count);
  const float height = residual(curves[tally->leading_trial()], x[point], y[point]) * per_tolerance;
  const int slab = slab_of(x[point], height, slabs);
  if (slab >= 0) tally->offer_centre(slab, height);
}

// 3. Each point finds its cell, and takes a number within it.
// grid: ceil(point_count / 256)    block: 256
extern "C" __global__ void find_cells(const double* __restrict__ x, const double* __restrict__ y,
                                      const double* __restrict__ widths, int point_count,
                                      const Curve* __restrict__ curves, double per_tolerance,
                                      int slabs, Tally* tally, int4* __restrict__ tickets) {
  const int point = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % WARP;
  int cell = -1;
  float height = 0;
  if (point < point_count) {
    height = float(residual(curves[tally->leading_trial()], x[point], y[point]) * per_tolerance);
    const int slab = slab_of(x[point], height, slabs);
    if (slab >= 0) {
      cell = slab * LEVELS + level_of(height - tally->centre(slab));
      if (widths) {
        const int wide = __float_as_int(float(widths[point]));
        const int narrow = __float_as_int(1 / float(widths[point]));
        if (wide > tally->widest[slab]) atomicMax(&tally->widest[slab], wide);
        if (narrow > tally->narrowest[slab]) atomicMax(&tally->narrowest[slab], narrow);
      }
    } else {
      cell = slabs * LEVELS;
      height = __int_as_float(0x7fc00000);  // NaN, which sends the point to the float64 test
    }
  }
  // Neighbours often share a cell, so one lane takes the numbers for all of them.
  const unsigned alike = __match_any_sync(ALL_LANES, cell);
  const int spokesman = __ffs(alike) - 1;
  int number = 0;
  if (lane == spokesman && cell >= 0) number = atomicAdd(&tally->sizes[cell], __popc(alike));
  number = __shfl_sync(ALL_LANES, number, spokesman) + __popc(alike & ((1u << lane) - 1));
  if (cell < 0) return;
  tickets[point] = make_int4(cell, number, __float_as_int(float(x[point])), __float_as_int(height));
}

// 4. A running sum of the cells' sizes gives where each one starts.
// grid: slabs + 1    block: LEVELS
extern "C" __global__ void find_starts(int slabs, const Tally* __restrict__ tally,
                                       int* __restrict__ starts) {
  const int first = blockIdx.x * LEVELS, cell = first + threadIdx.x;
  const int size = cell <= slabs * LEVELS ? tally->sizes[cell] : 0;
  starts[cell] = scan_after(tally->sizes, first, size, [](int a, int b) { return a + b; });
}

// 5. The points move to their places, as (x, residual from the leader, width, index).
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

// 6. The fewest and the most points that each trial can hold, from the table alone.
// grid: ceil(trial_count / 256)    block: 256
extern "C" __global__ void bound_counts(const Curve* __restrict__ curves, int trial_count,
                                        double per_tolerance, bool weighted, int slabs,
                                        const Tally* __restrict__ tally,
                                        const int* __restrict__ starts, int2* __restrict__ bounds,
                                        int* __restrict__ block_fewest) {
  const int trial = min(int(blockIdx.x * blockDim.x + threadIdx.x), trial_count - 1);
  const Offset offset(curves[trial], curves[tally->leading_trial()], per_tolerance);
  int fewest = 0, most = 0;
#pragma unroll 4
  for (int slab = 0; slab <= slabs; ++slab) {
    const Reach reach = reach_in(slab, slabs, offset, weighted, tally, starts);
    fewest += reach.sure_end - reach.sure_start;
    most += reach.end - reach.start;
  }
  if (blockIdx.x * blockDim.x + threadIdx.x < trial_count) bounds[trial] = make_int2(fewest, most);
  const int before = scan_before(fewest, [](int a, int b) { return max(a, b); });
  if (threadIdx.x == blockDim.x - 1) block_fewest[blockIdx.x] = max(before, fewest);
}

// 7. A trial survives if it may hold more points than any earlier trial surely does.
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

// 8. Each warp takes a survivor and a run of slabs, and tests the points on the band's edges.
// grid: enough to fill the GPU    block: 256
extern "C" __global__ void count_edges(const double* __restrict__ x, const double* __restrict__ y,
                                       const double* __restrict__ widths,
                                       const Curve* __restrict__ curves, double tolerance,
                                       double per_tolerance, int slabs,
                                       const Tally* __restrict__ tally,
                                       const int* __restrict__ starts,
                                       const float4* __restrict__ sorted,
                                       const int* __restrict__ survivors, int* counts) {
  const int lane = threadIdx.x % WARP, warps = gridDim.x * blockDim.x / WARP;
  const int warp = (blockIdx.x * blockDim.x + threadIdx.x) / WARP;
  // With few survivors the runs are short, so that every warp has work.
  const int run = min(max(tally->survivor_count * slabs / (8 * warps), 1), WARP);
  const int runs = ceil_div(slabs + 1, run);
  const Curve& leader = curves[tally->leading_trial()];

  for (int task = warp; task < tally->survivor_count * runs; task += warps) {
    const int trial = survivors[task / runs], slab = task % runs + lane * runs;
    const Offset offset(curves[trial], leader, per_tolerance);
    Reach mine = {};  // each lane looks up one slab, and then all lanes work through each in turn
    if (slab <= slabs) mine = reach_in(slab, slabs, offset, widths != nullptr, tally, starts);
    const int my_sure = mine.sure_end - mine.sure_start;
    int count = 0;
    for (unsigned left = __ballot_sync(ALL_LANES, mine.end - mine.start > my_sure); left;
         left &= left - 1) {
      const auto shared = [&](int value) { return __shfl_sync(ALL_LANES, value, __ffs(left) - 1); };
      const int sure_start = shared(mine.sure_start), sure = shared(my_sure);
      const int start = shared(mine.start), end = shared(mine.end) - sure;
      for (int first = start + lane; first < end; first += IN_FLIGHT * WARP) {
        float4 points[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; ++k) {
          const int i = min(first + k * WARP, end - 1);
          points[k] = sorted[i < sure_start ? i : i + sure];
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; ++k) {
          if (first + k * WARP >= end) break;
          const float4 point = points[k];
          const float beyond = fabsf(point.y - offset.at(point.x)) - point.z;
          if (fabsf(beyond) > offset.doubt + Offset::ROUNDING * point.z) {
            count += beyond < 0;
          } else {
            const int i = __float_as_int(point.w);
            count += is_inlier(curves[trial], x[i], y[i], tolerance * width_of(widths, i));
          }
        }
      }
    }
    count = warp_sum(count);
    if (lane == 0 && count) atomicAdd(&counts[trial], count);
  }
}
