// What the cost models need to know of a GPU, and the driver cannot tell.
#pragma once

#include <string_view>

namespace tilewright::gemm_detail {

// The dense multiply-adds of 16-bit elements into f32 that one SM makes in a clock.
struct TensorRates {
  double peak, mma_sync;
};

// The cost models' other rates were measured on this card.
inline constexpr TensorRates h100_tensor_rates{2048, 1280};

// `model` is a name such as "NVIDIA GeForce RTX 5060 Ti". `capability` is 90 for 9.0.
TensorRates tensor_rates_of(std::string_view model, int capability);

}  // namespace tilewright::gemm_detail
