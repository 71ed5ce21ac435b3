// One linear layer, from the making of its weight to the check of its result. It runs on a target of ../gemm.
#pragma once

#include <string>
#include <tilewright/linear.hpp>
#include <vector>

namespace tilewright::test {

struct LinearTrial {
  std::int64_t m = 1, n = 64, k = 256;
  std::int32_t type = TILEWRIGHT_BF16;           // of x
  std::int32_t format = TILEWRIGHT_WEIGHT_INT4;  // TILEWRIGHT_WEIGHT_AS_STORED: a plain tensor
  std::int32_t weight_type = TILEWRIGHT_BF16;    // of the dense weight
  std::int32_t group_size = 0;
  bool zero_points = false;
  bool act_order = false;  // the weight is imported, from random codes in random groups
  bool in_halves = false;  // it is given as two tensors
  std::int32_t norm_type = 0;
  bool bias = false, residual = false, in_place = false;
  bool adds_x = false;  // its first columns are the residual
  std::int32_t activation = TILEWRIGHT_IDENTITY;
  bool batch_invariant = false;
  int padding = 0;  // elements before each matrix, and after each of its rows
  std::uint64_t seed = 1;
  std::string device{}, kernel{};
};

struct LinearOutcome {
  std::string fault;  // empty if all is right
  std::string kernel;
  std::vector<double> y;
};

std::string describe(const LinearTrial& trial);

// The inputs, and a plain weight, are written by the kernel just before the layer's. A trial whose kernel is
// refused has the fault "refused".
LinearOutcome run_trial(const LinearTrial& trial);

// Over every format, feature and route, for a GPU with so many SMs.
LinearTrial random_linear_trial(std::uint64_t seed, int sms);

}  // namespace tilewright::test
