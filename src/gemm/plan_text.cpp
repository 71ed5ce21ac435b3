// Plans as text: the choices in a kernel's name, and the explanation of a query.
#include <algorithm>
#include <charconv>
#include <vector>

#include "gemm/failure.hpp"
#include "gemm/plan.hpp"
#include "gemm/proven.hpp"
#include "record/record.hpp"

namespace tilewright::gemm_detail {
namespace {

std::string_view describe(const OperandPlan& operand) {
  if (operand.dequantized) return "first dequantized to bf16 in the workspace";
  if (operand.route == Route::direct) return "read in place";
  if (operand.route == Route::repacked)
    return "first copied into the workspace, aligned and oriented for the kernel";
  return "gathered element by element";
}

std::string describe_launch(const Plan& plan) {
  const Schedule& s = plan.schedule;
  const KernelConfig& cfg = plan.kernel->traits.cfg;
  std::string text = fmt::format("{}: {} blocks, {}x{} tiles, {} stages, {} bytes of shared memory\n",
                                 full_name(plan), s.workers * s.cluster_m * s.cluster_n * s.split, cfg.tile_m,
                                 cfg.tile_n, plan.occupancy.stages, plan.occupancy.shared_bytes);
  if (plan.is_tuned) text += "`tilewright tune` chose this launch.\n";
  if (plan.transpose) text += "The GEMM is computed transposed.\n";
  if (plan.a.packed_scale_bytes + plan.b.packed_scale_bytes > 0)
    text += "Scales are first packed into the workspace.\n";
  if (s.split > 1) text += fmt::format("The {} blocks of a cluster split K.\n", s.split);
  if (s.workspace_split_k) text += fmt::format("A second kernel reduces {} splits of K.\n", s.batch);
  if (s.dynamic) text += "Blocks take their tiles from a dynamic scheduler.\n";
  if (s.share > 0)
    text += fmt::format("The last {} cluster tiles are shared along K.\n", count_tiles(s) - s.whole_tiles);
  return text + fmt::format("A is {}. B is {}.\n", describe(plan.transpose ? plan.b : plan.a),
                            describe(plan.transpose ? plan.a : plan.b));
}

}  // namespace

Choices parse_choices(std::string_view text) {
  Choices choices;
  while (!text.empty()) {
    const std::string_view field = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), field.size() + 1));
    const auto number = [&](std::string_view digits) {
      int value = -1;
      const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
      if (error != std::errc{} || end != digits.data() + digits.size() || value < 0) {
        invalid("kernel: \"{}\" needs a number that is not negative", field);
      }
      return value;
    };
    const std::string_view key = field.substr(0, field.find('='));
    const std::string_view value = field.substr(std::min(field.size(), key.size() + 1));
    if (key == "cluster") {
      const std::string_view rows = value.substr(0, value.find('x'));
      choices.cluster_m = number(rows);
      choices.cluster_n = number(value.substr(std::min(value.size(), rows.size() + 1)));
    } else if (key == "band" || key == "columnband") {
      choices.raster_group = number(value);
      choices.raster_by_columns = int{key != "band"};
    } else if (key == "split") {
      choices.split = number(value);
    } else if (key == "streamk") {
      choices.stream_k = number(value);
    } else if (key == "share") {
      choices.share = number(value);
      choices.stream_k = 1;
    } else if (key == "slices") {
      choices.splits = number(value);
    } else if (key == "transpose") {
      choices.transpose = number(value);
    } else if (key == "prefetch") {
      choices.prefetch = number(value);
    } else if (key == "lead") {
      choices.lead = number(value);
    } else if (key == "reverse") {
      choices.reverse = number(value);
    } else if (key == "deal") {
      choices.dynamic = number(value);
    } else {
      invalid(
          "kernel: \"{}\" is not one of cluster=MxN, split, streamk, share, slices, transpose, band, "
          "columnband, reverse, deal, prefetch, lead",
          field);
    }
  }
  return choices;
}

std::string full_name(const Plan& plan) {
  const Schedule& s = plan.schedule;
  const auto field = [](bool stated, const char* key, int value) {
    return stated ? fmt::format(",{}={}", key, value) : "";
  };
  return fmt::format("{}@cluster={}x{},split={},streamk={:d},transpose={:d},{}={}", plan.kernel->name,
                     s.cluster_m, s.cluster_n, s.split, s.share > 0, plan.transpose,
                     s.raster_by_columns ? "columnband" : "band", s.raster_group) +
         field(s.share > 0, "share", s.share) + field(s.workspace_split_k, "slices", s.batch) +
         field(s.reverses, "reverse", 1) +
         field(s.dynamic || (s.grouping != Grouping::none && plan.kernel->traits.scheduler.is_dynamic),
               "deal", int{s.dynamic});
}

std::string explain(std::span<const Kernel> kernels, const Plan& plan, const ProblemTraits& traits,
                    const Device& device, std::string_view remark) {
  std::string text = describe_launch(plan).append(remark);
  if (record::needs_selftest(plan.kernel->name) &&
      (device.simulated() || !unless_proven(plan.kernel->name, device).empty()))
    text += "This kernel is assembled and simulated, not run on hardware.\n";
  if (traits.batch_invariant)
    text += "Batch invariance rules out splitting and sharing K, and keeps to one family of kernels.\n";
  std::vector<Plan> legal;
  std::string refused;
  for (const Kernel& kernel : kernels) {
    const Verdict verdict = judge(kernel, traits, device);
    if (!verdict.obstacle.empty()) {
      refused += fmt::format("   ruled out  {}: {}\n", kernel.name, verdict.obstacle);
    } else if (const std::string reason = reservation_about(kernel, traits, device); !reason.empty()) {
      refused += fmt::format("only by name  {}: {}\n", kernel.name, reason);
    } else {
      legal.push_back(verdict.plan);
    }
  }
  std::ranges::stable_sort(legal, {}, &Plan::microseconds);
  for (const Plan& each : legal) text += fmt::format("{:9.1f} us  {}\n", each.microseconds, full_name(each));
  return text + refused;
}

}  // namespace tilewright::gemm_detail
