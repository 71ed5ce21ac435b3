// Chooses the kernel of a linear layer, and how its launch divides the work.
#pragma once

#include <string>

#include "gemm/device.hpp"
#include "linear/arguments.hpp"

namespace tilewright::gemm_detail {

enum class LinearRoute : std::uint8_t {
  mma_sync,
  wgmma,
  gemm,  // tilewright_gemm, on a dequantized copy of a quantized weight
};

// All that a plan depends on.
struct LinearTraits {
  PackedWeight weight;  // its pointers do not matter
  int tokens;
  int experts;         // that share the tokens, which are then slots; 0 in a dense layer
  bool suits_kernels;  // 16-bit tokens, and a weight that they can read
  bool may_fuse_norm;  // mma.sync then holds the gain in shared memory
  bool batch_invariant;
};

struct LinearPlan {
  LinearRoute route = LinearRoute::gemm;
  Partition partition{};
  SharedLayout shared{};
  bool bulk_copies = false, fuses_norm = false;
  double microseconds = 0;
};

// `forced` is null, or some of the comma-separated fields of a name.
LinearPlan plan_linear(const LinearTraits& traits, const Device& device, const char* forced);

// Such as "mma_sync,bulk,tokens=16,rows=64,k_warps=4,split_k=2".
std::string name_of(const LinearPlan& plan);

}  // namespace tilewright::gemm_detail
