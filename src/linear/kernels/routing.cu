// The two ends of a mixture of experts: a stable sort of the pairs by expert, and each token's sum over its
// slots.
#include <tilewright/experts.h>

#include "linear/jobs.hpp"
#include "linear/kernels/any_float.hpp"

namespace tilewright::gemm_detail {
namespace {

constexpr int job_warps = job_threads / 32;
constexpr int most_bins = TILEWRIGHT_MOST_EXPERTS + 1;  // the last is for the pairs of no expert

// Each warp has a range of pairs, and a row of `counts`.
class PairRange {
 public:
  TILEWRIGHT_DEVICE PairRange(const Routing& job, int (&counts)[job_warps][most_bins])
      : job_(job), counts_(counts[threadIdx.x / 32]), lane_(static_cast<int>(threadIdx.x % 32)) {
    const std::int64_t length = max(job.count - 1, 0) / (32 * job_warps * gridDim.x) * 32 + 32;
    first_ = static_cast<int>(min(job_thread() / 32 * length, std::int64_t{job.count}));
    end_ = static_cast<int>(min(first_ + length, std::int64_t{job.count}));
    for (int bin = lane_; bin <= job.indices.experts; bin += 32) counts_[bin] = 0;
    __syncwarp();
  }

  // Calls visit(pair, its bin, the bin's count), in the order of the pairs, and counts each.
  template <class Visit>
  TILEWRIGHT_DEVICE void count(Visit visit) const {
    for (int pair = first_ + lane_; pair - lane_ < end_; pair += 32) {
      const int bin = pair < end_ ? job_.indices[pair] : -1;
      const unsigned alike = __match_any_sync(0xFFFFFFFF, bin);
      const int number = bin < 0 ? 0 : counts_[bin] + __popc(alike & ((1U << lane_) - 1));
      __syncwarp();  // every lane has read its count
      if (bin >= 0) visit(pair, bin, number);
      if (bin >= 0 && alike >> lane_ == 1) counts_[bin] = number + 1;
      __syncwarp();
    }
  }

 private:
  const Routing& job_;
  int* counts_;
  int lane_, first_, end_;
};

// Needed only if several blocks share the pairs.
__global__ void count_pairs(const __grid_constant__ Routing job) {
  __shared__ int counts[job_warps][most_bins];
  follow_earlier_kernel();
  PairRange(job, counts).count([](int, int, int) {});
  __syncthreads();
  for (int bin = static_cast<int>(threadIdx.x); bin <= job.indices.experts; bin += job_threads) {
    int sum = 0;
    for (const auto& of_warp : counts) sum += of_warp[bin];
    job.block_counts[blockIdx.x * (job.indices.experts + 1) + bin] = sum;
  }
}

// Calls visit(i, the sum of size(j) for j below i), for each i below `count`, and returns the whole sum. By
// one warp.
template <class Size, class Visit>
TILEWRIGHT_DEVICE int scan(int count, Size size, Visit visit) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  int total = 0;
  for (int i = lane; i - lane < count; i += 32) {
    const int own = i < count ? size(i) : 0;
    int sum = own;
    for (int distance = 1; distance < 32; distance *= 2) {
      const int before = __shfl_up_sync(0xFFFFFFFF, sum, distance);
      sum += lane >= distance ? before : 0;
    }
    if (i < count) visit(i, total + sum - own);
    total += __shfl_sync(0xFFFFFFFF, sum, 31);
  }
  return total;
}

__global__ void sort_pairs(const __grid_constant__ Routing job) {
  __shared__ int counts[job_warps][most_bins], totals[most_bins], starts[most_bins];
  follow_earlier_kernel();
  const int thread = static_cast<int>(threadIdx.x), warp = thread / 32, bins = job.indices.experts + 1;
  const PairRange range(job, counts);
  range.count([](int, int, int) {});
  __syncthreads();

  // Each count becomes that of the bin's pairs before the warp's own.
  for (int bin = thread; bin < bins; bin += job_threads) {
    int before = 0, after = 0;
    for (unsigned block = 0; block < gridDim.x; ++block) {
      const int count = block == blockIdx.x ? 0 : job.block_counts[block * bins + bin];
      before += block < blockIdx.x ? count : 0, after += block < blockIdx.x ? 0 : count;
    }
    for (auto& of_warp : counts) {
      const int own = of_warp[bin];
      of_warp[bin] = before;
      before += own;
    }
    totals[bin] = before + after;
  }
  __syncthreads();
  if (warp == 0)
    scan(
        bins, [&](int bin) { return totals[bin]; }, [&](int bin, int start) { starts[bin] = start; });
  __syncthreads();

  range.count([&](int pair, int bin, int number) {
    job.pairs[starts[bin] + number] = pair;
    job.slots[pair] = bin < job.indices.experts ? starts[bin] + number : -1;
  });
  if (blockIdx.x != 0) return;
  for (int expert = thread; expert < job.indices.experts; expert += job_threads)
    job.offsets[expert] = starts[expert + 1];
  if (warp < job_warps - 2) return;  // with few pairs, the last warps have been idle
  const TokenTiles& tiles = job.tiles[job_warps - 1 - warp];
  if (tiles.list == nullptr) return;
  const int count = scan(
      job.indices.experts, [&](int expert) { return tiles.tokens.div(totals[expert] + tiles.tokens - 1); },
      [&](int expert, int tile) {
        for (int done = 0; done < totals[expert]; done += tiles.tokens)
          tiles.list[tile++] = {expert, starts[expert] + done,
                                min(tiles.tokens.divisor, totals[expert] - done)};
      });
  for (int tile = count + thread % 32; tile < tiles.length; tile += 32) tiles.list[tile] = {};
}

// A thread takes `width` columns of one token, and adds its slots in the order of its choices. A warp stays
// within one token, and each lane loads one choice for all.
template <class T, int width>
__global__ void sum_slots(const __grid_constant__ SlotSum job) {
  using Group = Vector<T, width>;
  const auto warp = static_cast<int>(job_thread() / 32), lane = static_cast<int>(threadIdx.x % 32);
  const int token = job.token_warps.div(warp), column = (job.token_warps.rem(warp) * 32 + lane) * width;
  follow_earlier_kernel();
  if (token >= job.tokens) return;
  float sums[width] = {};
  constexpr int together = 8;  // loads that are in flight
  for (int first = 0; first < job.top; first += together) {
    int own_slot = -1;
    float own_weight = 1;
    if (lane < min(together, job.top - first)) {
      const int pair = token * job.top + first + lane;
      own_slot = job.unsorted.data == nullptr                ? job.slots[pair]
                 : job.unsorted[pair] < job.unsorted.experts ? pair
                                                             : -1;
      if (job.weights.data != nullptr) own_weight = load_float(job.weights, token, first + lane);
    }
    if (own_slot < 0 || own_slot >= job.tokens * job.top) own_slot = -1, own_weight = 0;
    Group values[together] = {};
    TILEWRIGHT_UNROLL
    for (int i = 0; i < together; ++i) {
      const int slot = __shfl_sync(0xFFFFFFFF, own_slot, i);
      if (slot >= 0 && column < job.columns)
        values[i] = *reinterpret_cast<const Group*>(&tensor_of<T>(job.values)(slot, column, 0));
    }
    TILEWRIGHT_UNROLL
    for (int i = 0; i < together; ++i) {
      const float weight = __shfl_sync(0xFFFFFFFF, own_weight, i);
      TILEWRIGHT_UNROLL
      for (int j = 0; j < width; ++j) sums[j] = __fmaf_rn(weight, values[i].at[j], sums[j]);
    }
  }
  Group result;
  TILEWRIGHT_UNROLL
  for (int i = 0; i < width; ++i) result.at[i] = T(sums[i]);
  if (column < job.columns) *reinterpret_cast<Group*>(&tensor_of<T>(job.y)(token, column, 0)) = result;
}

template <class T>
void launch_sum_of(SlotSum job, void* stream) {
  constexpr int width = 16 / sizeof(T);
  const bool in_vectors = holds_vectors(job.values, job.columns, sizeof(T), width) &&
                          holds_vectors(job.y, job.columns, sizeof(T), width);
  job.token_warps = (job.columns - 1) / (in_vectors ? 32 * width : 32) + 1;
  launch_job(in_vectors ? sum_slots<T, width> : sum_slots<T, 1>, job,
             std::int64_t{32} * job.tokens * job.token_warps, stream);
}

}  // namespace

void launch_routing(const Routing& job, void* stream) {
  const int blocks = routing_blocks(job.count);
  if (blocks > 1) launch_job(count_pairs, job, std::int64_t{blocks} * job_threads, stream);
  launch_job(sort_pairs, job, std::int64_t{blocks} * job_threads, stream);
}

void launch_sum_slots(const SlotSum& job, void* stream) {
  with_float_type(job.y.type, [&]<class T>(T) { launch_sum_of<T>(job, stream); });
}

}  // namespace tilewright::gemm_detail
