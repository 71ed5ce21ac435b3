#include "tuning/layer_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <random>

#include "io/error.hpp"
#include "linear/weight_memory.hpp"

namespace tilewright::fit {
namespace {

const char* format_name(std::int32_t format) {
  return format == TILEWRIGHT_WEIGHT_AS_STORED ? "plain" : tilewright_weight_format_name(format);
}

}  // namespace

LayerRow::LayerRow(const io::CsvRow& line, const std::string& path) : format(TILEWRIGHT_WEIGHT_AS_STORED) {
  const auto refusal = [&](const std::string& cell, const std::string& wanted) {
    return std::runtime_error(
        fmt::format("{}:{}: {} is not {}", path, line.line, io::quoted_excerpt(cell), wanted));
  };
  const auto number = [&](const std::string& cell, int least, int most) {
    int value = -1;
    const char* const end = cell.data() + cell.size();
    if (std::from_chars(cell.data(), end, value).ptr != end || value < least || value > most)
      throw refusal(cell, fmt::format("a number from {} to {}", least, most));
    return value;
  };
  while (format_name(format) != nullptr && line.cells[0] != format_name(format)) ++format;
  if (format_name(format) == nullptr) throw refusal(line.cells[0], "a weight's format, or plain");
  m = number(line.cells[1], 1, 4096), n = number(line.cells[2], 1, 1 << 20),
  k = number(line.cells[3], 1, 1 << 20);
  has_norm = number(line.cells[4], 0, 1) != 0, has_swiglu = number(line.cells[5], 0, 1) != 0;
}

std::string LayerRow::csv() const {
  return fmt::format("{},{},{},{},{:d},{:d}", format_name(format), m, n, k, has_norm, has_swiglu);
}

gemm_detail::LinearTraits LayerRow::traits() const {
  return {.n = n,
          .k = k,
          .tokens = m,
          .experts = 0,
          .encoding = gemm_detail::encoding_of(format, 128),
          .zero_points = false,
          .is_prepared = format != TILEWRIGHT_WEIGHT_AS_STORED,
          .suits_kernels = true,
          .may_fuse_norm = has_norm,
          .batch_invariant = false};
}

std::vector<gemm_detail::LinearPlan> LayerRow::plans(const gemm_detail::Device& device) const {
  using enum gemm_detail::LinearRoute;
  std::vector all =
      all_linear_plans(traits(), device, m <= gemm_detail::most_tokens_for_mma_sync ? mma_sync : wgmma);
  std::ranges::stable_sort(all, {}, &gemm_detail::LinearPlan::microseconds);
  return all;
}

std::vector<std::string> launches_to_time(const LayerRow& row, const gemm_detail::Device& device, int count) {
  std::vector plans = row.plans(device);
  if (plans.empty()) return {};
  const double limit = 1.25 * plans[0].microseconds + 0.7;
  std::erase_if(plans, [&](const gemm_detail::LinearPlan& plan) { return plan.microseconds > limit; });
  if (std::ssize(plans) > count) {
    std::shuffle(plans.begin() + (count + 1) / 2, plans.end(), std::mt19937(row.n));
    plans.resize(count);
  }
  std::vector<std::string> names(plans.size());
  std::ranges::transform(plans, names.begin(), [](const auto& plan) { return name_of(plan); });
  return names;
}

}  // namespace tilewright::fit
