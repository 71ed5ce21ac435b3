// Hopper's 16-bit GEMM with two epilogues for the activations that are is_logistic. Given `workspace_bytes`,
// each function only sets that.
#pragma once

#include <tilewright/gemm/matrix.hpp>

#include "gemm/device.hpp"
#include "linear/jobs.hpp"

namespace tilewright::gemm_detail {

// A query's pointers may be null.
inline tilewright_matrix shifted(tilewright_matrix matrix, std::int64_t elements) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  matrix.data = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(matrix.data) +
                                        elements * bits_of(matrix.type) / 8);
  return matrix;
}

// The plain GEMM, in the same manner.
inline tilewright_status gemm_or_its_size(const tilewright_gemm_problem& problem,
                                          const tilewright_options& options, std::size_t* workspace_bytes) {
  return workspace_bytes != nullptr ? tilewright_gemm_workspace_size(&problem, &options, workspace_bytes)
                                    : tilewright_gemm(&problem, &options);
}

inline bool has_fused_gemms(const Device& device, std::int32_t type, std::int32_t activation) {
  return TILEWRIGHT_WITH_LINEAR_KERNELS && device.capability == 90 && type != TILEWRIGHT_F32 &&
         is_logistic(activation);
}

struct KeptActivation {
  tilewright_matrix preactivation;  // optional
  std::int32_t activation;
};

// The problem itself has no activation.
tilewright_status run_activating_gemm(const tilewright_gemm_problem& problem, const KeptActivation& operation,
                                      const tilewright_options& options, std::size_t* workspace_bytes);

// The same with a gate, for slots that take their rows from the tokens `x`. The problem's A is not read.
tilewright_status run_gathering_gemm(const tilewright_gemm_problem& problem, const KeptActivation& operation,
                                     const tilewright_matrix& x, const ExpertGroups& groups,
                                     const tilewright_options& options, std::size_t* workspace_bytes);

// The operation's 16-bit matrices hold aligned vectors of 16 bytes.
tilewright_status run_gradient_gemm(const tilewright_gemm_problem& problem,
                                    const ActivationGradient& operation, const tilewright_options& options,
                                    std::size_t* workspace_bytes);

}  // namespace tilewright::gemm_detail
