// A layer's activations beyond the GEMM's own, and the derivatives of all.
#pragma once

#include <cmath>
#include <tilewright/gemm/epilogue/activation.hpp>

#include "linear/activations.hpp"

namespace tilewright::gemm_detail {

// An output, and its derivatives.
struct Slopes {
  float value, of_gate, of_up;
};

// Any activation that is_logistic. Without a gate, `up` must be 1.
class Logistic {
 public:
  TILEWRIGHT_DEVICE explicit Logistic(std::int32_t kind) {
    const bool is_gelu = kind == TILEWRIGHT_GELU_TANH || kind == TILEWRIGHT_GEGLU_TANH;
    const bool is_clamped = kind == TILEWRIGHT_CLAMPED_SWIGLU;
    linear_ = is_gelu ? 2 * 0.7978845608028654F : is_clamped ? 1.702F : 1;
    cubic_ = is_gelu ? linear_ * 0.044715F : 0;
    limit_ = is_clamped ? 7 : INFINITY;
    offset_ = is_clamped ? 1 : 0;
  }

  // Comparisons clamp, so that NaN stays NaN.
  TILEWRIGHT_DEVICE Slopes operator()(float gate, float up) const {
    const float x = gate > limit_ ? limit_ : gate, square = cubic_ * x * x;
    const float partner = (fabsf(up) > limit_ ? copysignf(limit_, up) : up) + offset_;
    const float logistic = arch::rcp_approx(1 + arch::exp2_approx(-log2_e * x * (linear_ + square)));
    const float activated = x * logistic,
                slope = logistic + activated * (1 - logistic) * (linear_ + 3 * square);
    return {activated * partner, gate > limit_ ? 0 : slope * partner, fabsf(up) > limit_ ? 0 : activated};
  }

 private:
  float linear_, cubic_, limit_, offset_;
};

// The same for SwiGLU alone.
struct Swiglu {
  TILEWRIGHT_DEVICE explicit Swiglu(std::int32_t /*kind*/) {}

  TILEWRIGHT_DEVICE Slopes operator()(float gate, float up) const {
    const float logistic = arch::rcp_approx(1 + arch::exp2_approx(-log2_e * gate)),
                activated = gate * logistic;
    return {activated * up, __fmaf_rn(activated, 1 - logistic, logistic) * up, activated};
  }
};

TILEWRIGHT_DEVICE Slopes slopes_of(std::int32_t kind, float gate, float up) {
  if (is_logistic(kind)) return Logistic(kind)(gate, up);
  if (kind == TILEWRIGHT_IDENTITY) return {gate, 1, 0};
  if (kind == TILEWRIGHT_RELU) return {relu(gate), gate > 0 ? 1.0F : 0.0F, 0};
  const float slope = normcdff(gate) + gate * 0.3989422804014327F * expf(-0.5F * gate * gate);
  return {gelu(gate) * up, slope * up, gelu(gate)};
}

template <class Tile>
TILEWRIGHT_DEVICE void activate(Tile& tile, const std::int32_t& kind) {
  if (kind <= TILEWRIGHT_SWIGLU) return Activate{kind}(tile);
  if (kind == TILEWRIGHT_GEGLU)
    return tile.pair_columns([](float gate, float up) { return gelu(gate) * up; });
  tile.pair_columns([logistic = Logistic(kind)](float gate, float up) { return logistic(gate, up).value; });
}

}  // namespace tilewright::gemm_detail
