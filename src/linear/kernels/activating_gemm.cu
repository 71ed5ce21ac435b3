// Hopper's GEMM with a layer's own activation.
#include "linear/kernels/keep_and_activate.hpp"

namespace tilewright::gemm_detail {

tilewright_status run_activating_gemm(const tilewright_gemm_problem& problem, const KeptActivation& operation,
                                      const tilewright_options& options, std::size_t* workspace_bytes) {
  if (is_gated(operation.activation))
    return run_gated_gemm(problem, KeepAndActivate<true>{operation}, options, workspace_bytes);
  using Plain = KeepAndActivate<false>;
  const Plain plain{operation};
  return call_own_kernels(headers_stamp, entries_of<OwnKernel<Plain, Math::bits16, Form::pingpong, 128, 128>>,
                          &plain, operation_traits<Plain>, &problem, &options, workspace_bytes);
}

}  // namespace tilewright::gemm_detail
