// A problem as a row of a suite, which is what `tilewright tune` times and what its table is indexed by.
#pragma once

#include <string>
#include <tilewright/gemm/problem_traits.hpp>

namespace tilewright::gemm_detail {

// Such as "gemm,bf16,k,k,1,512,4096,4096,none". Its epilogue is the nearest that a suite has. It is empty if
// no row loads and stores as the problem does, and in batch-invariant mode.
std::string suite_row_of(const ProblemTraits& p);

}  // namespace tilewright::gemm_detail
