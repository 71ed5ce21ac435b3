// The library's side of `tilewright tune`: each GPU's table, the problems that it has met, and the launches
// to time.
#pragma once

#include <optional>

#include "gemm/plan.hpp"

namespace tilewright::gemm_detail {

// The table's launch for the problem, if it has one that the plan may take. The problem then counts as met.
std::optional<Plan> tuned_plan(const ProblemTraits& traits, const Device& device);

// A sentence that says why the GPU's table is ignored, or nothing.
std::string objection_to_tuning(const Device& device);

// It changes whenever the tables are read again, which makes earlier plans stale.
int tuning_epoch();

}  // namespace tilewright::gemm_detail
