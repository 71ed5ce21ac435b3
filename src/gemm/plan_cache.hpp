// The plan of a call: the one that it names, or else the tuned one, or else the cost model's.
#pragma once

#include "gemm/plan.hpp"

namespace tilewright::gemm_detail {

// `forced` is null, or as in tilewright_options.kernel. A tuned launch is taken only if the workspace
// suffices for it, so that tuning cannot break a program which has sized its workspace before. Each thread
// remembers the plans that it chose.
Plan make_plan(std::span<const Kernel> kernels, const ProblemTraits& traits, const Device& device,
               const char* forced, std::size_t workspace_bytes = std::numeric_limits<std::size_t>::max());

}  // namespace tilewright::gemm_detail
