#include "linear/plan.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

#include "gemm/failure.hpp"

namespace tilewright::gemm_detail {
namespace {

class LinearPlanner {
 public:
  LinearPlanner(const LinearTraits& traits, const Device& device)
      : traits_(traits),
        device_(device),
        tokens_(traits.tokens_each()),
        is_hopper_(device.capability == 90) {}

  LinearRoute default_route() const {
    using enum LinearRoute;
    if (!has_kernels() || (traits_.by_rows() && suits_gemm())) return gemm;
    if (traits_.batch_invariant || tokens_ <= most_tokens_for_mma_sync) return mma_sync;
    if (is_hopper_) return wgmma;
    // Beyond this, the GEMM's higher rate repays writing the weight out in 16 bits and reading it again. That
    // would not hold for a stack of experts, of which some may be idle.
    return tokens_ <= 256 || traits_.experts > 0 ? mma_sync : gemm;
  }

  // Calls visit(plan) for each legal launch; with `all`, also for those that cannot be the fastest.
  template <class Visit>
  void for_each_plan(LinearRoute route, bool all, Visit visit) const {
    if (route == LinearRoute::gemm) return visit(LinearPlan{});
    const bool is_wgmma = route == LinearRoute::wgmma;
    if (!has_kernels() || (is_wgmma && (!is_hopper_ || traits_.batch_invariant))) return;
    const bool may_split = is_hopper_ && !traits_.batch_invariant && traits_.experts == 0;
    for (int tokens = 8; tokens <= 256; tokens *= 2) {
      if (!has_tile(is_wgmma, tokens, all)) continue;
      const int warps = is_wgmma ? most_wgmma_warps(tokens) : most_mma_sync_warps(tokens, traits_.by_rows());
      for (int rows = 1; rows <= warps; ++rows) {
        for (const int k_warps : {1, 2, 3, 4, 5, 8, 16}) {
          if (rows * k_warps > warps || (is_wgmma && k_warps > 1)) break;
          if (traits_.batch_invariant && k_warps != invariant_k_warps()) continue;
          for (int splits = 1; splits <= (may_split ? largest_cluster : 1); ++splits) {
            for_each_depth({route, {tokens, rows, k_warps, splits, 0}, is_hopper_}, visit);
            if (all && is_hopper_ && !is_wgmma && splits == 1)
              for_each_depth({route, {tokens, rows, k_warps, 1, 0}}, visit);
          }
        }
      }
    }
  }

 private:
  bool has_kernels() const {
    return TILEWRIGHT_WITH_LINEAR_KERNELS && traits_.suits_kernels && device_.has_cp_async();
  }

  // For a weight in 16 bits.
  bool suits_gemm() const {
    if (is_hopper_ && !traits_.is_prepared && traits_.experts == 0) {
      // Without its early loads, wgmma is no faster than the GEMM. The GEMM's kernels for few rows fit twice
      // into an SM, so the next starts early, and can bring all of a small weight into L2.
      const bool is_small = 2.0 * traits_.n * traits_.k < 40e6;
      if (tokens_ > 16 || (is_small && !traits_.may_fuse_norm)) return true;
    }
    const int most = is_hopper_ ? traits_.experts > 0 ? 32 : 64 : device_.has_tensor_memory() ? 16 : 32;
    return tokens_ > most || traits_.batch_invariant;
  }

  bool has_tile(bool is_wgmma, int tokens, bool all) const {
    if (!is_wgmma) return tokens == (tokens_ <= 8 ? 8 : tokens_ <= 16 ? 16 : 32);
    if (tokens < 32 || (traits_.by_rows() && tokens > most_row_major_tokens)) return false;
    return all || (tokens < 2 * tokens_ && 2 * tokens >= std::min(tokens_, 256));
  }

  // With K never split among blocks, this alone fixes the order of summation.
  int invariant_k_warps() const {
    return traits_.row_tiles() >= 1024 ? 1 : traits_.row_tiles() >= 512 ? 2 : 4;
  }

  template <class Visit>
  void for_each_depth(LinearPlan plan, Visit visit) const {
    Partition& p = plan.partition;
    if (!divide_work(plan, traits_, device_)) return;
    for (int each = 1; each <= 4 && (each - 1) * p.k_warps < p.panels_per_split; ++each) {
      p.stage_panels = each * p.k_warps;
      if (!lay_out_shared_memory(plan, traits_, device_)) return;
      plan.microseconds = estimate_microseconds(plan, traits_, device_, rates_);
      visit(plan);
    }
  }

  static constexpr LinearRates rates_{};
  const LinearTraits& traits_;
  const Device& device_;
  int tokens_;
  bool is_hopper_;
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

LinearPlan cheapest_plan(const LinearTraits& traits, const Device& device, const char* forced) {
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

}  // namespace

double LinearTraits::matrices() const {
  return experts == 0 ? 1 : experts * (1 - std::pow(1 - 1.0 / experts, tokens));
}

// Routing is uneven, so it allows two standard deviations more than the mean.
int LinearTraits::tokens_each() const {
  const double mean = 1.0 * tokens / std::max(experts, 1);
  return static_cast<int>(std::min(std::ceil(mean + 2 * std::sqrt(mean)), 1.0 * tokens));
}

double LinearTraits::token_tiles(int tile_tokens) const {
  if (experts == 0) return std::ceil(1.0 * tokens / tile_tokens);
  // An expert's tokens are about normally distributed. It needs a tile for each boundary that they pass.
  const double mean = 1.0 * tokens / experts;
  if (mean > 4 * tile_tokens) return experts * (mean / tile_tokens + 0.5);
  double tiles = matrices();
  for (int passed = tile_tokens; passed < std::min(tokens, 8 * tile_tokens); passed += tile_tokens)
    tiles += experts * std::erfc((passed + 0.5 - mean) / std::sqrt(2 * mean)) / 2;
  return tiles;
}

LinearPlan plan_linear(const LinearTraits& traits, const Device& device, const char* forced) {
  using Key = std::tuple<const Device*, LinearTraits, std::optional<std::string>>;
  thread_local std::map<Key, LinearPlan> seen;
  Key key{&device, traits, forced != nullptr ? std::optional<std::string>(forced) : std::nullopt};
  if (const auto found = seen.find(key); found != seen.end()) return found->second;
  if (seen.size() >= 16384) seen.clear();  // bounds the memory of a server that meets ever new sizes
  return seen.emplace(std::move(key), cheapest_plan(traits, device, forced)).first->second;
}

std::vector<LinearPlan> all_linear_plans(const LinearTraits& traits, const Device& device,
                                         LinearRoute route) {
  std::vector<LinearPlan> plans;
  LinearPlanner(traits, device).for_each_plan(route, false, [&](const LinearPlan& plan) {
    plans.push_back(plan);
  });
  return plans;
}

std::string name_of(const LinearPlan& plan) {
  if (plan.route == LinearRoute::gemm) return "gemm";
  const Partition& p = plan.partition;
  return fmt::format("{},{},tokens={},rows={},k_warps={},depth={},split_k={}",
                     plan.is_wgmma() ? "wgmma" : "mma_sync", plan.bulk_copies ? "bulk" : "cp_async",
                     p.tile_tokens, 16 * p.row_warps, p.k_warps, panel_depth * p.stage_panels,
                     p.splits.divisor);
}

}  // namespace tilewright::gemm_detail
