#include "linear/layer.hpp"

#include "gemm/failure.hpp"

namespace tilewright::gemm_detail {
namespace {

// An absent matrix passes.
bool in_vectors(const tilewright_matrix& matrix, std::int64_t columns, int width) {
  return matrix.type == 0 || holds_vectors(matrix, static_cast<int>(columns), 2, width);
}

}  // namespace

Layer::Layer(const LinearRequest& request, const tilewright_options& options, const Device& device)
    : r_(request), options_(options), device_(device) {
  const bool has_norm = r_.norm.data != nullptr;
  const bool halves_agree = !r_.is_pair() || (r_.plain_up.row_stride == r_.plain.row_stride &&
                                              r_.plain_up.batch_stride == r_.plain.batch_stride);
  const bool is_readable = in_vectors(r_.plain, r_.k, 8) && in_vectors(r_.plain_up, r_.k, 8) && halves_agree;
  const bool is_x_ready = in_vectors(r_.x, r_.k, 8) && !(r_.prepared && r_.prepared->act_order != 0);
  // The mma.sync kernel multiplies x by the gain before it knows the norm, and f16 has no range for that. Its
  // sum of squares also depends on the number of tokens.
  const bool may_fuse_norm = has_norm && is_x_ready && r_.x.type == TILEWRIGHT_BF16 &&
                             r_.norm.type == TILEWRIGHT_BF16 && in_vectors(r_.norm, r_.k, 8) &&
                             r_.batch_invariant == 0;
  const PackedWeight packed = weight();
  plan_ = plan_linear({.n = packed.n,
                       .k = packed.k,
                       .tokens = static_cast<int>(r_.m),
                       .experts = r_.groups.experts,
                       .encoding = packed.encoding,
                       .zero_points = packed.zero_points,
                       .is_prepared = r_.prepared.has_value(),
                       .suits_kernels = r_.x.type != TILEWRIGHT_F32 && r_.k > 0 && is_readable,
                       .may_fuse_norm = may_fuse_norm,
                       .batch_invariant = r_.batch_invariant != 0},
                      device, options.kernel);
  const bool on_gemm = plan_.route == LinearRoute::gemm;
  gemm_gathers_ = on_gemm && r_.k > 0 && in_vectors(r_.x, r_.k, 8) && GemmRoute::gathers(r_, device);
  copies_x_ = r_.k > 0 && ((has_norm && !plan_.fuses_norm) ||
                           (r_.groups.top > 0 && plan_.route != LinearRoute::mma_sync && !gemm_gathers_) ||
                           (!on_gemm && !is_x_ready));
}

void Layer::count(Arena& workspace) const {
  const tilewright_matrix x = place_x(workspace);
  if (plan_.route == LinearRoute::gemm) gemm_route(x, workspace);
}

void Layer::run(Arena& workspace) const {
  const tilewright_matrix x = place_x(workspace);
  const bool on_gemm = plan_.route == LinearRoute::gemm;
  if (copies_x_) {
    launch_copy_tokens(
        {r_.x, r_.norm, on_gemm ? nullptr : weight().positions, r_.groups, x.data, static_cast<int>(r_.m),
         static_cast<int>(r_.k), static_cast<int>(x.row_stride), r_.eps},
        options_.stream);
  }
  if (on_gemm) return gemm_route(x, workspace).run();
#if TILEWRIGHT_WITH_LINEAR_KERNELS
  const bool is_bf16 = x.type == TILEWRIGHT_BF16;
  const auto launch = plan_.route == LinearRoute::wgmma ? is_bf16 ? launch_linear_wgmma<TILEWRIGHT_BF16>
                                                                  : launch_linear_wgmma<TILEWRIGHT_F16>
                      : is_bf16 ? launch_linear_mma_sync<TILEWRIGHT_BF16>
                                                        : launch_linear_mma_sync<TILEWRIGHT_F16>;
  launch(arguments(x), options_.stream);
#endif
}

std::string Layer::explanation() const {
  const std::string first = !copies_x_                ? ""
                            : r_.norm.data != nullptr ? "A first kernel normalizes x into the workspace.\n"
                                                      : "A first kernel copies x into the workspace.\n";
  if (plan_.route == LinearRoute::gemm) {
    Arena counter(nullptr);
    const tilewright_matrix x = place_x(counter);
    return first + gemm_route(x, counter).explanation();
  }
  const Partition& p = plan_.partition;
  return first + fmt::format(
                     "{} blocks of {} consumer warps take {} work tiles, with {} stages of the weight in {} "
                     "bytes of shared memory.\n",
                     p.clusters * p.splits, p.consumer_warps, p.tiles, plan_.shared.stages,
                     plan_.shared.bytes);
}

PackedWeight Layer::weight() const {
  if (r_.prepared) return packed_matrix(*r_.prepared, 0);
  PackedWeight weight{};
  weight.data = static_cast<std::uint8_t*>(r_.plain.data);
  weight.pitch = 2 * r_.plain.row_stride;
  weight.expert_pitch = 2 * r_.plain.batch_stride;
  weight.n = static_cast<int>(r_.n), weight.k = static_cast<int>(r_.k), weight.half = (weight.n + 1) / 2;
  if (weight.data != nullptr)
    weight.second_half = r_.is_pair() ? static_cast<std::uint8_t*>(r_.plain_up.data)
                                      : weight.data + weight.half * weight.pitch;
  weight.type = r_.x.type;
  return weight;
}

tilewright_matrix Layer::place_x(Arena& workspace) const {
  return copies_x_ ? workspace.take_matrix(r_.m, r_.k, r_.x.type) : r_.x;
}

GemmRoute Layer::gemm_route(const tilewright_matrix& x, Arena& workspace) const {
  return {r_, gemm_gathers_ ? std::nullopt : std::optional(x), options_, device_, workspace};
}

LinearArguments Layer::arguments(const tilewright_matrix& x) const {
  const auto in_halves = [&](const tilewright_matrix& matrix) { return in_vectors(matrix, r_.n / 2, 8); };
  ExpertGroups groups = r_.groups;
  if (copies_x_) groups.top = 0;
  return {.partition = plan_.partition,
          .shared = plan_.shared,
          .weight = weight(),
          .tokens = static_cast<int>(r_.m),
          .eps = r_.eps,
          .inverse_k = 1 / static_cast<float>(r_.k),
          .unit = x.type == TILEWRIGHT_BF16 && traits_of(weight().encoding).bits == 4
                      ? 1 << four_bit_shortfall
                      : 1.0F,
          .activation = r_.activation,
          .is_prepared = r_.prepared.has_value(),
          .bulk_copies = plan_.bulk_copies,
          .x_stays = plan_.x_stays,
          .has_vectors =
              r_.n % 2 == 0 && in_halves(r_.y) && in_halves(r_.residual) && in_halves(r_.preactivation),
          .groups = groups,
          .x = x.data,
          .gain = plan_.fuses_norm ? r_.norm.data : nullptr,
          .bias = r_.bias.data,
          .residual = r_.residual.data,
          .y = r_.y.data,
          .preactivation = r_.preactivation.data,
          .x_pitch = x.row_stride,
          .bias_pitch = r_.bias.batch_stride,
          .residual_pitch = r_.residual.row_stride,
          .y_pitch = r_.y.row_stride,
          .preactivation_pitch = r_.preactivation.row_stride};
}

}  // namespace tilewright::gemm_detail
