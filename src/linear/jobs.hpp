// What the host hands to the kernels that stand before and after a layer's main ones.
#pragma once

#include <algorithm>

#include "linear/activations.hpp"
#include "linear/groups.hpp"

namespace tilewright::gemm_detail {

// Copies x to rows of `pitch` elements that end in zeros, normalized if there is a gain.
struct TokenCopy {
  tilewright_matrix x, gain;
  const std::int32_t* positions;  // with act-order
  ExpertGroups groups;
  void* target;
  int tokens, k, pitch;
  float eps;
};

// y = activation(products) + residual, for what a GEMM's own epilogue cannot do.
struct LinearFinish {
  tilewright_matrix products, residual, y;
  ExpertGroups groups;
  int tokens, n;
  std::int32_t activation;
};

// As in tilewright_activation_gradient_problem.
struct ActivationGradient {
  tilewright_matrix preactivation, factors, gradient, output, dots;
  int columns;  // of the output
  std::int32_t activation;
};

struct StoredGradient : ActivationGradient {
  tilewright_matrix incoming;
  ExpertGroups groups;
  int rows;
};

// As in tilewright_experts_problem, with the tiles of its two layers, where they need any.
struct Routing {
  ExpertIndices indices;
  std::int32_t *offsets, *pairs, *slots;
  std::int32_t* block_counts;  // (routing_blocks, experts + 1)
  TokenTiles tiles[2];
  int count;
};

inline int routing_blocks(std::int64_t pairs) {
  return static_cast<int>(std::clamp<std::int64_t>(pairs / 1024, 1, 64));
}

struct SlotSum {
  tilewright_matrix values, weights, y;
  const std::int32_t* slots;
  int tokens, top, columns;
  ExpertIndices unsorted{};    // in place of the slots, as in ExpertGroups
  FastDivmod token_warps = 1;  // the launch sets it
};

void launch_copy_tokens(const TokenCopy& job, void* stream);
void launch_finish_linear(const LinearFinish& job, void* stream);
void launch_activation_gradient(const StoredGradient& job, void* stream);
void launch_routing(const Routing& job, void* stream);
void launch_sum_slots(const SlotSum& job, void* stream);

}  // namespace tilewright::gemm_detail
