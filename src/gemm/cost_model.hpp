// How long a launch is expected to take. `traits` are in the plan's orientation.
#pragma once

#include "gemm/plan.hpp"

namespace tilewright::gemm_detail {

struct Rates {
#define RATE(name, value) double name = value;  // NOLINT(bugprone-macro-parentheses): a declaration
#include "gemm/rates.def"
#undef RATE
};

// `ceiling` is as in Rules::microseconds.
double estimate_hopper_microseconds(const Plan& plan, const Traits& traits, const Device& device,
                                    const Rates& rates, double ceiling = no_ceiling);
double estimate_portable_microseconds(const Plan& plan, const Traits& traits, const Device& device);

}  // namespace tilewright::gemm_detail
