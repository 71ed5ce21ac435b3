// The rules of the SM120 kernels.
#include <algorithm>

#include "gemm/cost_model.hpp"
#include "gemm/proven.hpp"
#include "gemm/rules.hpp"

namespace tilewright::gemm_detail {
namespace {

bool is_fp8(const OperandTraits& operand) { return bits_of(operand.type) == 8; }
bool is_fp4(const OperandTraits& operand) { return operand.type == TILEWRIGHT_E2M1; }

// Empty if the block-scaled MMAs of this arithmetic take the operands as they are.
std::string_view format_obstacle(Math math, const Traits& traits) {
  const auto scaled_by = [&](int type, int span) {
    return traits.a.scales != ScaleForm::none && traits.b.scales != ScaleForm::none &&
           traits.a.scale_type == type && traits.b.scale_type == type && traits.scale_span == span;
  };
  const bool mx = scaled_by(TILEWRIGHT_UE8M0, 32);
  if (math == Math::scaled8) return mx && is_fp8(traits.a) && is_fp8(traits.b) ? "" : "it is for MXFP8";
  if (math == Math::scaled8x4)
    return mx && is_fp8(traits.a) && is_fp4(traits.b) ? "" : "it is for MXFP8 times MXFP4";
  const bool fp4 = is_fp4(traits.a) && is_fp4(traits.b);
  return fp4 && (mx || scaled_by(TILEWRIGHT_UE4M3, 16)) ? "" : "it is for MXFP4 and NVFP4";
}

class Sm120Rules final : public Rules {
  std::string obstacle(const KernelConfig& cfg, const Traits& traits, const Device& device) const override {
    if (cfg.scaled()) {
      return std::string(device.has_scaled_mma_sync() ? format_obstacle(cfg.math, traits)
                                                      : "it needs the block-scaled mma.sync of SM120");
    }
    return device.has_scaled_mma_sync() || device.has_wgmma() ? "" : "it is built for SM120 and Hopper";
  }

  std::string reservation(const Kernel& kernel, const Device& device) const override {
    if (!device.has_scaled_mma_sync()) return "it is meant for SM120, and runs on Hopper only to be checked";
    return unless_proven(kernel.name, device);
  }

  Occupancy occupancy(const KernelConfig& cfg, const Device& device) const override {
    const int stages = std::max(cfg.stages(), 2);
    const int bytes = cfg.shared_bytes() + (stages - cfg.stages()) * cfg.stage_bytes();
    return {bytes <= device.shared_bytes_per_block ? 1 : 0, stages, bytes};
  }

  int least_share(const KernelConfig& /*cfg*/, const Traits& /*traits*/) const override { return 2; }

  // On the scale of the portable kernels, which are its rivals.
  double microseconds(const Plan& plan, const Traits& traits, const Device& device,
                      double /*ceiling*/) const override {
    return estimate_portable_microseconds(plan, traits, device);
  }
};

}  // namespace

const Rules& sm120_rules() {
  static const Rules& rules = *new Sm120Rules;  // other threads may still plan while this one exits
  return rules;
}

}  // namespace tilewright::gemm_detail
