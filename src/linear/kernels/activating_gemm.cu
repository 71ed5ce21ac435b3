// Hopper's GEMM with a layer's own activation.
#include "linear/kernels/keep_and_activate.hpp"

namespace tilewright::gemm_detail {

tilewright_status run_activating_gemm(const tilewright_gemm_problem& problem, const KeptActivation& operation,
                                      const tilewright_options& options, std::size_t* workspace_bytes) {
  const auto run = [&]<class Operation>(const Operation& own, std::span<const Kernel> kernels) {
    OperationTraits traits = operation_traits<Operation>;
    traits.reduces_rows = false;  // which would rule out the narrower tile for a gate
    return call_own_kernels(headers_stamp, kernels, &own, traits, &problem, &options, workspace_bytes);
  };
  using Gated = KeepAndActivate<true>;
  using Plain = KeepAndActivate<false>;
  if (!is_gated(operation.activation))
    return run(Plain{operation}, entries_of<OwnKernel<Plain, Math::bits16, Form::pingpong, 128, 128>>);
  return run(Gated{operation}, entries_of<OwnKernel<Gated, Math::bits16, Form::cooperative, 128, 256>,
                                          OwnKernel<Gated, Math::bits16, Form::pingpong, 128, 128>>);
}

}  // namespace tilewright::gemm_detail
