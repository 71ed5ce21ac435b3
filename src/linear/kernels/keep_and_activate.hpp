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

template <class Operation>
tilewright_status run_gated_gemm(const tilewright_gemm_problem& problem, const Operation& operation,
                                 const tilewright_options& options, std::size_t* workspace_bytes) {
  OperationTraits traits = operation_traits<Operation>;
  traits.reduces_rows = false;  // which would rule out the narrower tile
  return call_own_kernels(headers_stamp,
                          entries_of<OwnKernel<Operation, Math::bits16, Form::cooperative, 128, 256>,
                                     OwnKernel<Operation, Math::bits16, Form::pingpong, 128, 128>>,
                          &operation, traits, &problem, &options, workspace_bytes);
}

}  // namespace tilewright::gemm_detail
