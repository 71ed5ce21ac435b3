// A kernel that has never run on hardware is no default on a GPU until `tilewright selftest` has passed it
// there, with this build of the library.
#pragma once

#include <string>
#include <string_view>

#include "gemm/device.hpp"

namespace tilewright::gemm_detail {

// The reservation about such a kernel: empty on the simulator, and once it has passed. A GPU's record is
// read at the first question, so no plan, workspace size or result changes unless a program asks for that.
std::string unless_proven(std::string_view kernel, const Device& device);

void forget_selftests();

}  // namespace tilewright::gemm_detail
