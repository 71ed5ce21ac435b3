// A linear layer on the GEMM kernels: for many tokens on a 16-bit weight, and for whatever the linear kernels
// cannot take.
#pragma once

#include <array>

#include "linear/request.hpp"
#include "linear/weight_memory.hpp"

namespace tilewright::gemm_detail {

class GemmRoute {
 public:
  // Whether the GEMM's producer gathers experts' tokens, given that they lie in whole vectors.
  static bool gathers(const LinearRequest& request, const Device& device);

  // `x` is the request's, or its copy; it is absent if the GEMM gathers. The route takes what it needs from
  // `workspace`, which may only count.
  GemmRoute(const LinearRequest& request, const std::optional<tilewright_matrix>& x,
            const tilewright_options& options, const Device& device, Arena& workspace);

  void run() const;
  std::string explanation() const;

 private:
  void take_weight(Arena& workspace);
  void choose_epilogue(const Device& device, Arena& workspace);
  // Given `workspace_bytes`, it only sets that.
  void multiply(const tilewright_gemm_problem& gemm, std::size_t* workspace_bytes) const;

  const LinearRequest& r_;
  tilewright_options options_;  // of the GEMMs
  std::array<tilewright_gemm_problem, 2> gemms_{};
  int count_ = 1;
  bool gathers_, has_own_epilogue_ = false;
  std::optional<tilewright_matrix> dequantized_, products_;
};

}  // namespace tilewright::gemm_detail
