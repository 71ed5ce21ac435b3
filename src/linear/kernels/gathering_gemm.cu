// Hopper's first GEMM of a mixture of experts, whose producer gathers each slot's token.
#include "linear/kernels/keep_and_activate.hpp"

namespace tilewright::gemm_detail {

struct GatherAndActivate : KeepAndActivate<true> {
  GatheredRows rows;
};

tilewright_status run_gathering_gemm(const tilewright_gemm_problem& problem, const KeptActivation& operation,
                                     const tilewright_matrix& x, const ExpertGroups& groups,
                                     const tilewright_options& options, std::size_t* workspace_bytes) {
  const GatheredRows rows{x.data, static_cast<std::uint32_t>(2 * x.row_stride), groups.pairs, groups.top};
  const GatherAndActivate own{{operation}, rows};
  // The widest tile gathers each row the fewest times.
  return call_own_kernels(headers_stamp,
                          entries_of<OwnKernel<GatherAndActivate, Math::bits16, Form::cooperative, 128, 256>>,
                          &own, operation_traits<GatherAndActivate>, &problem, &options, workspace_bytes);
}

}  // namespace tilewright::gemm_detail
