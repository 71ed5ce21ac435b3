#include "gemm/plan.hpp"

#include <algorithm>
#include <climits>

#include "gemm/cost_model.hpp"
#include "gemm/failure.hpp"
#include "gemm/proven.hpp"
#include "gemm/routes.hpp"
#include "record/record.hpp"

namespace tilewright::gemm_detail {
namespace {

bool allows(int fixed, int value) { return fixed < 0 || fixed == value; }

constexpr ClusterShape cluster_shapes[] = {{1, 1, 1}, {2, 1, 1}, {1, 2, 1}, {2, 2, 1}, {4, 1, 1},
                                           {1, 4, 1}, {4, 2, 1}, {2, 4, 1}, {1, 1, 2}, {1, 1, 3},
                                           {1, 1, 4}, {1, 1, 5}, {1, 1, 6}, {1, 1, 7}, {1, 1, 8}};

// It has no blocks if the least that the kernel needs does not fit, and its bytes then state that need.
Occupancy occupancy_of(const KernelTraits& kernel, const Device& device) {
  const KernelConfig& cfg = kernel.cfg;
  if (!cfg.portable()) {
    // Rubin's oversized shared memory lies beyond the limit that a GPU reports for a block.
    const bool fits = cfg.wide_k || kernel.shared_bytes <= device.shared_bytes_per_block;
    return {fits ? cfg.blocks_per_sm : 0, kernel.producer.stages, kernel.shared_bytes};
  }
  // A portable kernel gets as many blocks as it was compiled for if they fit, and then as many stages.
  const int reserved = device.shared_bytes_per_sm - device.shared_bytes_per_block;  // for each block
  const auto fits = [&](int blocks, int stages) {
    return blocks * (kernel.shared_bytes_with(stages) + reserved) <= device.shared_bytes_per_sm;
  };
  int blocks = cfg.blocks_per_sm, stages = ProducerTraits::least_portable_stages;
  while (blocks > 0 && !fits(blocks, stages)) --blocks;
  while (blocks > 0 && cfg.form == Form::mma_sync && stages < ProducerTraits::most_portable_stages &&
         fits(blocks, stages + 1))
    ++stages;
  return {blocks, stages, kernel.shared_bytes_with(stages)};
}

// What rules the kernel out in either orientation; empty if nothing does.
std::string find_obstacle(const Kernel& kernel, const ProblemTraits& traits, const Device& device) {
  if (const Support support = kernel.traits.mainloop.supports(traits, device.capability); !support)
    return support.refusal;
  if (const Occupancy occupancy = occupancy_of(kernel.traits, device); occupancy.blocks == 0) {
    return fmt::format("it needs {} bytes of shared memory, and {} allows a block {}", occupancy.shared_bytes,
                       device.name, device.shared_bytes_per_block);
  }
  return device.simulated() || kernel.has_machine_code ? "" : "it was not built for this device";
}

double estimate_microseconds(const Plan& plan, const ProblemTraits& traits, const Device& device,
                             double ceiling) {
  static constexpr Rates rates;
  const KernelConfig& cfg = plan.kernel->traits.cfg;
  if (cfg.family() == Family::sm90) return estimate_hopper_microseconds(plan, traits, device, rates, ceiling);
  if (cfg.form == Form::tensor_memory) return estimate_tensor_memory_microseconds(plan, traits, device);
  return estimate_portable_microseconds(plan, traits, device);
}

// Keeps the cheapest of the launches that it is shown, or adds them all to a list.
class Search {
 public:
  Search(const Kernel& kernel, const Device& device, const Choices& choices, double ceiling,
         std::vector<Plan>* list = nullptr)
      : kernel_(kernel),
        cfg_(kernel.traits.cfg),
        scheduler_(kernel.traits.scheduler),
        device_(device),
        choices_(choices),
        ceiling_(ceiling),
        list_(list) {}

  void try_both_orientations(const ProblemTraits& traits) {
    try_orientation(traits, false);
    if (traits.may_transpose) try_orientation(transposed(traits), true);
  }

  Verdict verdict() const { return {best_, std::string(best_.kernel == nullptr ? obstacle_ : "")}; }

 private:
  void try_orientation(const ProblemTraits& traits, bool transpose) {
    if (!allows(choices_.transpose, int{transpose})) return;
    if (const Support support = kernel_.traits.epilogue.supports(traits); !support) {
      if (!transpose || choices_.transpose == 1) obstacle_ = support.refusal;
      return;
    }
    obstacle_ = no_launch;
    Plan plan{.kernel = &kernel_, .transpose = transpose, .occupancy = occupancy_of(kernel_.traits, device_)};
    if (const std::string_view obstacle = route_operands(plan, traits); !obstacle.empty()) {
      obstacle_ = obstacle;
      return;
    }
    plan.store = kernel_.traits.epilogue.store_mode(traits);
    for (const ClusterShape shape : cluster_shapes) {
      if (scheduler_.supports(traits, shape)) try_cluster(plan, traits, shape);
    }
  }

  void try_cluster(Plan plan, const ProblemTraits& traits, ClusterShape shape) {
    if (!allows(choices_.cluster_m, shape.m) || !allows(choices_.cluster_n, shape.n) ||
        !allows(choices_.split, shape.split))
      return;
    const int resident =
        cfg_.portable()
            ? plan.occupancy.blocks * device_.sm_count
            : device_.resident_clusters[plan.occupancy.blocks - 1][shape.m * shape.n * shape.split];
    const bool copies_a = !plan.a.is_loaded_by_threads(), copies_b = !plan.b.is_loaded_by_threads();
    plan.a.trimmed = copies_a && !plan.a.mn_major && kernel_.traits.producer.trims_a(traits.m, shape.n);
    // C would overwrite a trimmed A's zeros, and the warps that gather know nothing of its stages.
    plan.staged_c = kernel_.traits.epilogue.can_stage_c(traits) && copies_a && copies_b && !plan.a.trimmed;
    Schedule& s = plan.schedule;
    s.m = traits.m;
    s.n = traits.columns();
    s.k = traits.k;
    s.batch = traits.batch;
    s.grouping = traits.grouping;
    s.tile_m = cfg_.tile_m;
    s.tile_n = traits.swiglu ? cfg_.tile_n / 2 : cfg_.tile_n;
    s.tile_k = cfg_.tile_k();
    s.passes = cfg_.passes();
    s.cluster_m = shape.m;
    s.cluster_n = shape.n;
    s.split = shape.split;
    s.tiles_m = static_cast<int>(divide_up(s.m, std::int64_t{s.tile_m} * shape.m));
    s.tiles_n = static_cast<int>(divide_up(s.n, std::int64_t{s.tile_n} * shape.n));
    // Half of the cluster would have no tile.
    if ((shape.m > 2 && s.m <= 2 * s.tile_m && choices_.cluster_m < 0) ||
        (shape.n > 2 && s.n <= 2 * s.tile_n && choices_.cluster_n < 0))
      return;
    const std::int64_t tiles = count_tiles(s);
    if (resident == 0 || tiles > INT_MAX - resident) return;
    s.workers = static_cast<int>(std::min<std::int64_t>(tiles, resident));
    s.whole_tiles = static_cast<int>(tiles);
    if (choices_.splits > 1 ? allows(choices_.stream_k, 0) : choices_.splits < 0 && choices_.stream_k < 0)
      try_workspace_split_k(plan, traits, resident);
    if (choices_.splits > 1) return;
    if (allows(choices_.stream_k, 0)) consider(plan, traits);

    const int least_share = scheduler_.least_share(traits);
    if (!scheduler_.supports_stream_k(traits, shape) || !allows(choices_.stream_k, 1)) return;
    if (share_last_wave(s, tiles, resident, std::max(least_share, choices_.share))) consider(plan, traits);
    if (choices_.share >= 0) return;
    // Even parts of a tile leave some workers idle, but need fewer hand-overs and keep the rest in step.
    const std::int64_t steps = count_steps(s);
    for (int parts = 2; parts <= 8 && tiles % resident * parts <= resident; ++parts) {
      const int even = static_cast<int>(std::max<std::int64_t>(divide_up(steps, parts), least_share));
      if (share_last_wave(s, tiles, resident, even)) consider(plan, traits);
    }
  }

  // Under few tiles, stream-K would leave one worker to add up the partial sums of very many.
  void try_workspace_split_k(Plan plan, const ProblemTraits& traits, int resident) {
    if (!scheduler_.supports_workspace_split_k(traits)) return;
    Schedule& s = plan.schedule;
    const std::int64_t steps = count_steps(s);
    const int room = resident / s.whole_tiles;
    const std::int64_t most = choices_.splits > 0 ? std::min(choices_.splits, room) : room;
    if (std::min(most, steps) < 2) return;
    s.workspace_split_k = true;
    plan.staged_c = false;
    plan.store = EpilogueTraits::direct_store_mode(traits, 4);
    s.batch = static_cast<int>(divide_up(steps, divide_up(steps, most)));  // none is empty
    s.workers = s.whole_tiles *= s.batch;
    consider(plan, traits);
  }

  void consider(Plan plan, const ProblemTraits& traits) {
    choose_rasterization(plan.schedule, cfg_, choices_);
    plan.microseconds = estimate_microseconds(plan, traits, device_, ceiling_) +
                        preparation_microseconds(plan, traits, device_);
    if (best_.kernel != nullptr && best_.microseconds <= plan.microseconds) return;
    complete_schedule(plan, traits, choices_);
    lay_out_workspace(plan);
    if (list_ != nullptr) return list_->push_back(plan);
    best_ = plan;
    ceiling_ = std::min(ceiling_, plan.microseconds);
  }

  const Kernel& kernel_;
  const KernelConfig& cfg_;
  const SchedulerTraits& scheduler_;
  const Device& device_;
  const Choices& choices_;
  double ceiling_;
  std::vector<Plan>* list_;
  Plan best_;
  std::string_view obstacle_ = no_launch;
  static constexpr std::string_view no_launch =
      "no launch of it fits both the problem and the choices after '@'";
};

}  // namespace

Plan forced_plan(std::span<const Kernel> kernels, const ProblemTraits& traits, const Device& device,
                 std::string_view forced) {
  const std::string_view name = forced.substr(0, forced.find('@'));
  const auto kernel = std::ranges::find(kernels, name, &Kernel::name);
  if (kernel == kernels.end()) invalid("kernel = \"{}\" is not in the catalogue", name);
  const Verdict verdict =
      judge(*kernel, traits, device, parse_choices(forced.substr(std::min(name.size() + 1, forced.size()))));
  if (!verdict.obstacle.empty())
    unsupported("kernel = \"{}\" cannot run this problem: {}", forced, verdict.obstacle);
  return verdict.plan;
}

Plan cheapest_plan(std::span<const Kernel> kernels, const ProblemTraits& traits, const Device& device) {
  Plan best;
  // Each family accumulates in an order of its own, so batch-invariant mode takes the first that can run the
  // problem. So does a GPU with tensor memory, whose estimates were never fitted and cannot be set against
  // the others'; but a kernel that needs its operands dequantized has no such claim, and Rubin's
  // have none over Blackwell's where they gather.
  const auto rank = [&](const Plan& plan) {
    constexpr Family order[] = {Family::sm107, Family::sm100, Family::sm90,
                                Family::sm120, Family::sm80,  Family::fma};
    const auto place = [&](Family family) { return std::ranges::find(order, family) - order; };
    const bool gathers = plan.a.route == Route::gathered || plan.b.route == Route::gathered;
    const Family family = plan.kernel->traits.cfg.family();
    const auto own =
        place(family == Family::sm107 && gathers && !traits.batch_invariant ? Family::sm100 : family);
    const auto portable = place(Family::sm80);
    const bool preferred =
        device.has_tensor_memory() && own < portable && !plan.a.dequantized && !plan.b.dequantized;
    return std::pair(traits.batch_invariant || preferred ? own : portable, plan.microseconds);
  };
  const bool by_time_alone = !traits.batch_invariant && !device.has_tensor_memory();
  std::string obstacle = "none is for these types and this precision";
  for (const Kernel& kernel : kernels) {
    const double ceiling = by_time_alone && best.kernel != nullptr ? best.microseconds : no_ceiling;
    Verdict verdict = judge(kernel, traits, device, {}, ceiling);
    if (verdict.obstacle.empty()) verdict.obstacle = reservation_about(kernel, traits, device);
    if (!verdict.obstacle.empty()) {
      if (kernel.traits.mainloop.multiplies(traits)) obstacle = verdict.obstacle;
    } else if (best.kernel == nullptr || rank(verdict.plan) < rank(best)) {
      best = verdict.plan;
    }
  }
  if (best.kernel == nullptr)
    unsupported("no kernel in this build can run the problem on {}: {}", device.name, obstacle);
  return best;
}

Verdict judge(const Kernel& kernel, const ProblemTraits& traits, const Device& device, const Choices& choices,
              double ceiling) {
  if (std::string obstacle = find_obstacle(kernel, traits, device); !obstacle.empty())
    return {{}, std::move(obstacle)};
  Search search(kernel, device, choices, ceiling);
  search.try_both_orientations(traits);
  return search.verdict();
}

std::string reservation_about(const Kernel& kernel, const ProblemTraits& traits, const Device& device) {
  // Whether the others can run depends on the workspace, and on where the rows start.
  if (traits.batch_invariant && traits.math == Math::narrow &&
      !(kernel.traits.cfg.dequantizes() && kernel.traits.cfg.portable()) && device.has_cp_async() &&
      !traits.operation.is_present)
    return "batch invariance keeps these types to the portable kernels that dequantize them";
  // Its steps along a group differ from the other kernels', and so does the order of its sums.
  if (kernel.traits.cfg.wgrad && !traits.needs_wgrad() &&
      (traits.grouping != Grouping::depth || traits.batch_invariant))
    return "it is meant for block1x128 scales, and for groups along K";
  if (kernel.traits.cfg.family() == Family::sm120 && device.capability == 90)
    return "it is meant for SM120, and runs on Hopper only to be checked";
  return record::needs_selftest(kernel.name) ? unless_proven(kernel.name, device) : "";
}

std::vector<Plan> all_plans(std::span<const Kernel> kernels, const ProblemTraits& traits,
                            const Device& device) {
  std::vector<Plan> plans;
  for (const Kernel& kernel : kernels) {
    if (find_obstacle(kernel, traits, device).empty() && reservation_about(kernel, traits, device).empty())
      Search(kernel, device, {}, no_ceiling, &plans).try_both_orientations(traits);
  }
  return plans;
}

}  // namespace tilewright::gemm_detail
