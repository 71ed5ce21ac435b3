// One SwiGLU mixture of experts, and then the backward pass of its activation. It runs on a target of
// ../gemm.
#pragma once

#include <cstdint>
#include <string>

namespace tilewright::test {

struct ExpertsTrial {
  std::int64_t tokens = 1, top = 2, experts = 4, hidden = 136, inner = 72;
  std::int32_t format = 0;  // 0: plain tensors
  int skew = 1;             // the greater, the more pairs go to the first expert. A few go to none
  bool trains = true;       // and otherwise asks only for y
  std::uint64_t seed = 1;
  std::string device{};
};

std::string describe(const ExpertsTrial& trial);
// Returns the fault; nothing if all is right.
std::string run_trial(const ExpertsTrial& trial);
ExpertsTrial random_experts_trial(std::uint64_t seed);

}  // namespace tilewright::test
