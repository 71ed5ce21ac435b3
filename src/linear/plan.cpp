#include "linear/plan.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "gemm/failure.hpp"

namespace tilewright::gemm_detail {
namespace {

constexpr int divide_up(std::int64_t a, std::int64_t b) { return static_cast<int>((a + b - 1) / b); }

// Of an expert that has any. Routing is uneven, so it allows two standard deviations more than the mean.
int expected_slots(int slots, int experts) {
  const double mean = 1.0 * slots / experts;
  return static_cast<int>(std::min(std::ceil(mean + 2 * std::sqrt(mean)), 1.0 * slots));
}

class LinearPlanner {
 public:
  LinearPlanner(const LinearTraits& traits, const Device& device)
      : traits_(traits),
        weight_(traits.weight),
        device_(device),
        matrices_(std::clamp(traits.experts, 1, traits.tokens)),
        tokens_(traits.experts > 0 ? expected_slots(traits.tokens, traits.experts) : traits.tokens),
        by_rows_(weight_.encoding == Encoding::row_major),
        is_hopper_(device.capability == 90),
        shared_bytes_(std::min(device.shared_bytes_per_block, 227 * 1024)) {}

  LinearRoute default_route() const {
    if (!has_kernels()) return LinearRoute::gemm;
    // A row-major stage has few rows, so its block reads about as many bytes of tokens as of the weight. From
    // Hopper on, L2 cannot supply more of them.
    if (by_rows_) {
      const int most = device_.capability / 10 == 9 || device_.has_tensor_memory() ? 16 : 32;
      return tokens_ <= most && !traits_.batch_invariant ? LinearRoute::mma_sync : LinearRoute::gemm;
    }
    if (tokens_ <= 32 || traits_.batch_invariant) return LinearRoute::mma_sync;
    if (is_hopper_) return LinearRoute::wgmma;
    // Beyond this, the GEMM's higher rate repays writing the weight out in 16 bits and reading it again. That
    // would not hold for a stack of experts, of which some may be idle.
    return tokens_ <= 256 || traits_.experts > 0 ? LinearRoute::mma_sync : LinearRoute::gemm;
  }

  // Calls visit(plan) for each legal launch; with `all`, also for those that cannot be the fastest.
  template <class Visit>
  void for_each_plan(LinearRoute route, bool all, Visit visit) const {
    if (route == LinearRoute::gemm) return visit(LinearPlan{});
    if (!has_kernels()) return;
    const auto offer = [&](LinearPlan plan) {
      if (!divide(plan) || !lay_out(plan)) return;
      plan.microseconds = estimate(plan);
      visit(plan);
    };
    const bool may_split = is_hopper_ && !traits_.batch_invariant && traits_.experts == 0;
    for (int splits = 1; splits <= (may_split ? largest_cluster : 1); ++splits) {
      if (route == LinearRoute::wgmma) {
        if (!is_hopper_ || traits_.batch_invariant) return;
        for (int tokens = 32; tokens <= (by_rows_ ? 128 : 256); tokens *= 2) {
          for (int rows = 1; rows <= most_wgmma_warps(tokens); ++rows)
            for (int d : {1, 2, 4}) offer({route, {tokens, rows, 1, splits, d}, {}, true});
        }
        continue;
      }
      const int tokens = tokens_ <= 8 ? 8 : tokens_ <= 16 ? 16 : 32;
      const bool norm = traits_.may_fuse_norm && traits_.tokens <= most_normalized_tokens && splits == 1;
      for (int rows = 1; rows <= most_mma_sync_warps(tokens); ++rows) {
        for (int k_warps = 1; rows * k_warps <= most_mma_sync_warps(tokens); ++k_warps) {
          if (traits_.batch_invariant && k_warps != invariant_k_warps()) continue;
          for (int d : {1, 2, 4}) {
          offer({route, {tokens, rows, k_warps, splits, d * k_warps}, {}, is_hopper_, norm});
          if (all && is_hopper_ && splits == 1) offer({route, {tokens, rows, k_warps, splits, d * k_warps}, {}, false, norm});
          }
        }
      }
    }
  }

 private:
  bool has_kernels() const {
    return TILEWRIGHT_WITH_LINEAR_KERNELS && traits_.suits_kernels && device_.has_cp_async();
  }

  // With K never split among blocks, this alone fixes the order of summation.
  int invariant_k_warps() const {
    return weight_.row_tiles() >= 1024 ? 1 : weight_.row_tiles() >= 512 ? 2 : 4;
  }

  int panel_bytes() const { return Panel::bytes(weight_.encoding, weight_.zero_points); }
  static int tiles_per_cluster(const Partition& p) { return divide_up(p.tiles, p.clusters); }
  static int steps_per_cluster(const Partition& p, int panels) {
    return static_cast<int>(std::min<std::int64_t>(
        std::int64_t{tiles_per_cluster(p)} * divide_up(p.panels_per_split, panels), most_stages));
  }

  // Completes the partition. False if it is not legal.
  bool divide(LinearPlan& plan) const {
    Partition& p = plan.partition;
    const bool is_wgmma = plan.route == LinearRoute::wgmma;
    p.consumer_warps = is_wgmma ? divide_up(p.row_warps, 4) * 4 : p.row_warps * p.k_warps;
    const int pieces = (by_rows_ ? 16 : 1) * p.row_warps;
    p.weight_warps = plan.bulk_copies ? std::min(divide_up(pieces, 6), is_wgmma ? 3 : most_weight_warps) : most_weight_warps;
    p.row_groups = divide_up(weight_.row_tiles(), p.row_warps);
    p.token_tiles = traits_.experts > 0 ? most_token_tiles(traits_.tokens, traits_.experts, p.tile_tokens)
                                        : divide_up(tokens_, p.tile_tokens);
    p.reads_once = tokens_ <= p.tile_tokens;
    p.panels = weight_.panels();
    p.panels_per_split = divide_up(p.panels, p.splits);
    const std::int64_t tiles = std::int64_t{p.row_groups} * p.token_tiles;
    const int resident = p.splits == 1 ? device_.sm_count : device_.resident_clusters[0][p.splits];
    // A cluster's barrier waits for its producers to exit, so it can take only one tile.
    if (tiles >= 1 << 30 || (p.splits > 1 && (tiles > resident || (p.splits - 1) * p.panels_per_split >= p.panels)))
      return false;
    p.tiles = static_cast<int>(tiles);
    p.clusters = std::min(p.tiles, resident);
    p.band_width = std::min(p.token_tiles, divide_up(2048, p.tile_tokens));
    p.band_tiles = p.band_width * p.row_groups;
    p.last_band_width = p.band_width.rem(p.token_tiles);
    return true;
  }

  // False if the rings would be too short.
  bool lay_out(LinearPlan& plan) const {
    const Partition& p = plan.partition;
    SharedLayout& s = plan.shared;
    const bool is_wgmma = plan.route == LinearRoute::wgmma;
    const int tokens = std::min(traits_.tokens, p.tile_tokens);
    // The 16 bytes after a row keep ldmatrix off one bank.
    s.piece_pitch = by_rows_ ? 2 * panel_depth * p.stage_panels + 16 : p.stage_panels * panel_bytes();
    s.stage_bytes = (by_rows_ ? 16 : 1) * p.row_warps * s.piece_pitch;
    const int warp_bytes = 64 * (is_wgmma ? wgmma_chunk_tokens : p.tile_tokens);  // of accumulators
    const int parts = is_wgmma ? p.consumer_warps / 4 * p.tile_tokens / wgmma_chunk_tokens : p.row_warps.divisor;
    const int received_bytes = divide_up(parts, p.splits) * (p.splits - 1) * (is_wgmma ? 4 : 1) * warp_bytes;
    const int partial_bytes = is_wgmma ? p.consumer_warps / 4 * wgmma_chunk_bytes : p.k_warps > 1 ? p.consumer_warps * warp_bytes : 0;
    const int room = shared_bytes_ - header_bytes - partial_bytes - (is_wgmma ? 0 : received_bytes) - 128;

    int x_bytes = 0;
    if (plan.fuses_norm) {
      s.x_pitch = 2 * panel_depth * p.panels + 16;
      x_bytes = (tokens + 1) * s.x_pitch;
    } else {
      const int depth = is_wgmma ? wgmma_token_depth(p.tile_tokens) : panel_depth * p.stage_panels;
      s.x_pitch = 2 * depth + 16;
      s.x_stage_bytes = is_wgmma ? 2 * depth * p.tile_tokens : tokens * s.x_pitch;
      // Both rings cover the same part of K, unless x would then take more than hides L2's latency.
      const int even = room / (s.x_stage_bytes + s.stage_bytes * depth / (panel_depth * p.stage_panels));
      const int enough = std::max(p.tile_tokens == 256 ? 5 : 3, x_ring_bytes_ / s.x_stage_bytes);
      s.x_stages = std::min(std::clamp(even, 2, enough), depth < panel_depth ? most_stages : steps_per_cluster(p, depth / panel_depth));
      x_bytes = s.x_stages * s.x_stage_bytes;
    }
    const int steps = steps_per_cluster(p, p.stage_panels);
    s.weights = header_bytes + divide_up(x_bytes, 128) * 128;
    s.stages = std::min(steps, (room - x_bytes) / s.stage_bytes);
    if (s.stages < std::min(steps, 2)) return false;
    s.stages_in_flight = std::min(std::max(2, (flight_bytes_ + s.stage_bytes / 2) / s.stage_bytes), s.stages);
    s.prefetched_stages = divide_up(prefetch_bytes_, s.stage_bytes);
    const int rings_end = s.weights + s.stages * s.stage_bytes;
    s.received = is_wgmma ? header_bytes : rings_end;
    s.partials = std::max(rings_end, s.received + received_bytes);
    s.bytes = std::max(s.partials + partial_bytes, least_bytes_);
    return s.bytes <= shared_bytes_;
  }

  double estimate(const LinearPlan& plan) const {
    const Partition& p = plan.partition;
    const int tokens = std::min(tokens_, p.tile_tokens);
    const double tiles = tiles_per_cluster(p), panels = tiles * p.panels_per_split;
    const double dram = 1.0 * matrices_ * weight_.row_tiles() * p.panels * panel_bytes() /
                        device_.memory_bytes_per_microsecond;
    const double loads = panels * (p.row_warps * panel_bytes() + 256.0 * tokens) / 55e3;
    const int warps = divide_up(p.consumer_warps, 4);
    const double fragment = plan.route == LinearRoute::wgmma ? std::max(p.tile_tokens / 2.0, 20 + p.tile_tokens / 4.0)
                                                             : 14 + 0.8 * p.tile_tokens;
    const double arithmetic = tiles * divide_up(p.panels_per_split, p.k_warps) * 8 * (warps * fragment + 16) / 1800;
    const double longest = std::max({dram, loads, arithmetic});
    return 1.5 + longest + (dram + loads + arithmetic - longest) * 0.15 + (p.splits > 1 ? 0.5 : 0);
  }

  static constexpr int header_bytes = sizeof(SharedHeader);
  int flight_bytes_ = 48 * 1024, prefetch_bytes_ = 96 * 1024, x_ring_bytes_ = 64 * 1024, least_bytes_ = 0;
  const LinearTraits& traits_;
  const PackedWeight& weight_;
  const Device& device_;
  int matrices_, tokens_;  // how many weights are expected to be read, and by how many tokens each
  bool by_rows_, is_hopper_;
  int shared_bytes_;
};

bool has_fields(const std::string& name, std::string_view fields) {
  const std::string padded = "," + name + ",";
  for (std::size_t start = 0, end = 0; start <= fields.size(); start = end + 1) {
    end = std::min(fields.find(',', start), fields.size());
    if (padded.find(fmt::format(",{},", fields.substr(start, end - start))) == std::string::npos)
      return false;
  }
  return true;
}

}  // namespace

LinearPlan plan_linear(const LinearTraits& traits, const Device& device, const char* forced) {
  const LinearPlanner planner(traits, device);
  std::optional<LinearPlan> best;
  const auto consider = [&](const LinearPlan& plan) {
    if ((!best || plan.microseconds < best->microseconds) &&
        (forced == nullptr || has_fields(name_of(plan), forced)))
      best = plan;
  };
  if (forced == nullptr) {
    planner.for_each_plan(planner.default_route(), false, consider);
  } else {
    for (const LinearRoute route : {LinearRoute::mma_sync, LinearRoute::wgmma, LinearRoute::gemm})
      planner.for_each_plan(route, true, consider);
  }
  if (!best)
    unsupported("kernel = \"{}\" names no launch that serves this layer on {}", forced ? forced : "",
                device.name);
  return *best;
}

std::string name_of(const LinearPlan& plan) {
  if (plan.route == LinearRoute::gemm) return "gemm";
  const Partition& p = plan.partition;
  return fmt::format("{},{},tokens={},rows={},k_warps={},split_k={}",
                     plan.route == LinearRoute::wgmma ? "wgmma" : "mma_sync",
                     plan.bulk_copies ? "bulk" : "cp_async", p.tile_tokens, 16 * p.row_warps.divisor, p.k_warps,
                     p.splits.divisor);
}

}  // namespace tilewright::gemm_detail
