// An epilogue operation that keeps the activation's input for the backward pass, or has a gate that the
// built-in one lacks.
#pragma once

#include <tilewright/gemm_epilogue.hpp>

#include "linear/fused_gemms.hpp"
#include "linear/kernels/activation.hpp"

namespace tilewright::gemm_detail {

template <bool gated>
struct KeepAndActivate : KeptActivation {
  static constexpr bool pairs_columns = gated;

  template <class Tile>
  TILEWRIGHT_DEVICE void operator()(Tile& tile) const {
    if (preactivation.data != nullptr) tile.template store<bfloat16_t, half_t>(preactivation);
    const Logistic logistic(activation);
    if constexpr (gated) {
      tile.pair_columns([&](float gate, float up) { return logistic(gate, up).value; });
    } else {
      tile.transform([&](float x) { return logistic(x, 1).value; });
    }
  }
};

}  // namespace tilewright::gemm_detail
