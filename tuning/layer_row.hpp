// A linear layer on bf16 tokens, as a row of a CSV file, and the launches that are worth timing for it.
#pragma once

#include <string>
#include <vector>

#include "io/csv.hpp"
#include "linear/plan.hpp"

namespace tilewright::fit {

// `format` is that of a Weight, or `plain`. `norm` and `swiglu` are 0 or 1.
inline constexpr std::string_view layer_header = "format,m,n,k,norm,swiglu";

struct LayerRow {
  std::int32_t format;  // TILEWRIGHT_WEIGHT_AS_STORED for a plain weight
  int m, n, k;
  bool has_norm, has_swiglu;

  // From the first cells. Throws std::runtime_error, naming the file and the line.
  LayerRow(const io::CsvRow& line, const std::string& path);

  std::string csv() const;
  gemm_detail::LinearTraits traits() const;
  // Those of the main loop that Hopper takes for so many tokens, the least estimate first.
  std::vector<gemm_detail::LinearPlan> plans(const gemm_detail::Device& device) const;
};

// The names of `count` launches. Half have the least estimates. The others are drawn from those near them, so
// that a fit also learns where the present rates are wrong.
std::vector<std::string> launches_to_time(const LayerRow& row, const gemm_detail::Device& device, int count);

}  // namespace tilewright::fit
