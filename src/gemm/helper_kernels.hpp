// What the kernels that are not GEMMs share. services.hpp says what each does.
#pragma once

#include <climits>
#include <tilewright/arch/launch.hpp>
#include <tilewright/arch/sm90/control.hpp>
#include <tilewright/gemm/kernel/launching.hpp>

#include "gemm/services.hpp"

namespace tilewright::gemm_detail {

TILEWRIGHT_DEVICE void follow_earlier_kernel() {
  arch::launch_dependents();
  arch::grid_dependency_wait();  // it may still write what this one reads, or use what this one writes
}

inline dim3 grid_of(std::int64_t blocks) {
  if (blocks > INT_MAX)
    throw_launch_failure("the matrices need more than 2^31 blocks; pass the batch in parts");
  return {static_cast<unsigned>(blocks)};
}

}  // namespace tilewright::gemm_detail
