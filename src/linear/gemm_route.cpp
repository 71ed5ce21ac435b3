#include "linear/gemm_route.hpp"

#include "gemm/boundary.hpp"
#include "linear/fused_gemms.hpp"
#include "linear/weight_jobs.hpp"

namespace tilewright::gemm_detail {

// With few tokens for each expert, their copy is small, and the catalogue's kernels for few rows are faster.
bool GemmRoute::gathers(const LinearRequest& r, const Device& device) {
  return r.groups.top > 0 && is_gated(r.activation) && has_fused_gemms(device, r.x.type, r.activation) &&
         !r.is_pair() && r.batch_invariant == 0 && r.x.row_stride < 1 << 30 &&
         r.m > std::int64_t{64} * r.groups.experts;
}

GemmRoute::GemmRoute(const LinearRequest& request, const std::optional<tilewright_matrix>& x,
                     const tilewright_options& options, const Device& device, Arena& workspace)
    : r_(request), options_(options), gathers_(!x) {
  tilewright_gemm_problem& gemm = gemms_[0];
  tilewright_gemm_problem_init(&gemm);
  gemm.m = r_.m, gemm.n = r_.n, gemm.k = r_.k;
  gemm.a = x.value_or(tilewright_matrix{r_.x.data, 0, 1, 0, r_.x.type});
  gemm.bias = r_.bias;
  gemm.batch_invariant = r_.batch_invariant;
  if (r_.groups.experts > 0) {
    gemm.grouping = TILEWRIGHT_GROUP_ROWS;
    gemm.batch = r_.groups.experts;
    gemm.offsets = r_.groups.offsets;
  }
  take_weight(workspace);
  choose_epilogue(device, workspace);
  if (r_.is_pair()) {
    gemm.n = r_.n / 2;
    tilewright_gemm_problem& up = gemms_[count_++] = gemm;
    up.b = transposed(r_.plain_up);
    up.d = shifted(gemm.d, gemm.n), up.bias = shifted(gemm.bias, gemm.n);
  }

  options_.kernel = nullptr;
  options_.workspace_bytes = 0;
  for (int i = 0; i < count_; ++i) {
    std::size_t needed = 0;
    multiply(gemms_[i], &needed);
    options_.workspace_bytes = std::max(options_.workspace_bytes, needed);
  }
  options_.workspace = workspace.take(static_cast<std::int64_t>(options_.workspace_bytes));
}

void GemmRoute::take_weight(Arena& workspace) {
  tilewright_gemm_problem& gemm = gemms_[0];
  gemm.b = transposed(r_.plain);
  if (!r_.prepared) return;
  const PackedWeight weight = packed_matrix(*r_.prepared, 0);
  if (weight.encoding == Encoding::row_major) {
    gemm.b = {weight.data, 1, weight.pitch / 2, weight.expert_pitch / 2, r_.x.type};
    return;
  }
  tilewright_matrix& dense =
      dequantized_.emplace(workspace.take_matrix(r_.matrices() * r_.n, r_.k, r_.x.type));
  dense.batch_stride = r_.n * dense.row_stride;
  gemm.b = transposed(dense);
  if (weight.row_scales == nullptr) return;
  gemm.scaling = TILEWRIGHT_SCALE_ROW;  // they multiply the accumulators, as in the linear kernels
  gemm.scale_a = {{weight.row_scales + r_.n, 0, 0, 0, TILEWRIGHT_F32}, r_.m, 1};
  gemm.scale_b = {{weight.row_scales, 0, 1, weight.expert_pitch / 4, TILEWRIGHT_F32}, 1, r_.n};
}

// The GEMM's own epilogue adds C before its activation, takes a gate's halves from one matrix, and has one
// output.
void GemmRoute::choose_epilogue(const Device& device, Arena& workspace) {
  tilewright_gemm_problem& gemm = gemms_[0];
  const bool has_residual = r_.residual.data != nullptr, keeps = r_.preactivation.data != nullptr;
  const bool fits = !r_.is_pair() && !(has_residual && r_.activation != TILEWRIGHT_IDENTITY);
  gemm.d = r_.y;
  if (fits && !keeps && !gathers_ && r_.activation <= TILEWRIGHT_SWIGLU) {
    gemm.c = r_.residual;
    gemm.beta = has_residual ? 1 : 0;
    gemm.activation = r_.activation;
    return;
  }
  has_own_epilogue_ = fits && has_fused_gemms(device, r_.x.type, r_.activation);
  if (!has_own_epilogue_)
    gemm.d = products_.emplace(keeps ? r_.preactivation : workspace.take_matrix(r_.m, r_.n, r_.x.type));
}

void GemmRoute::multiply(const tilewright_gemm_problem& gemm, std::size_t* workspace_bytes) const {
  if constexpr (TILEWRIGHT_WITH_LINEAR_KERNELS != 0) {
    const KeptActivation operation{r_.preactivation, r_.activation};
    if (gathers_)
      return rethrow(run_gathering_gemm(gemm, operation, r_.x, r_.groups, options_, workspace_bytes));
    if (has_own_epilogue_) return rethrow(run_activating_gemm(gemm, operation, options_, workspace_bytes));
  }
  rethrow(gemm_or_its_size(gemm, options_, workspace_bytes));
}

void GemmRoute::run() const {
  for (std::int64_t i = 0; dequantized_ && i < r_.matrices(); ++i) {
    launch_dequantize_weight(
        {packed_matrix(*r_.prepared, i), shifted(*dequantized_, i * dequantized_->batch_stride),
         rounding_for(r_.x.type, *r_.prepared), false},
        options_.stream);
  }
  for (int i = 0; i < count_; ++i) multiply(gemms_[i], nullptr);
  if (products_) {
    launch_finish_linear({*products_, r_.residual, r_.y, r_.groups, static_cast<int>(r_.m),
                          static_cast<int>(r_.n), r_.activation},
                         options_.stream);
  }
}

std::string GemmRoute::explanation() const {
  tilewright_gemm_plan plan;
  tilewright_gemm_plan_init(&plan);
  rethrow(tilewright_gemm_query(gemms_.data(), &options_, &plan));
  return fmt::format(
      "{}{} multiplies{}.\n{}", dequantized_ ? "The weight is dequantized into the workspace.\n" : "",
      has_own_epilogue_ ? "A GEMM with the layer's own epilogue" : static_cast<const char*>(plan.kernel),
      count_ > 1 ? " by each half" : "",
      products_ ? "A last kernel applies the activation and any residual.\n" : "");
}

}  // namespace tilewright::gemm_detail
