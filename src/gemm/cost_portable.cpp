// Estimates the time of the mma.sync and FMA kernels, SM120's among them. The rates of the tensor cores
// and of memory are the GPU's own, and the other constants are an H100's.
#include <algorithm>
#include <cmath>

#include "gemm/cost_model.hpp"

namespace tilewright::gemm_detail {
namespace {

constexpr double clocks_per_microsecond = 1700;
constexpr double memory_efficiency = 0.776;  // against its nominal rate
constexpr double feed_bytes_per_clock = 48;  // from L2 into one SM

// Of one block's step, at the tensor cores' full rate.
double mma_clocks(const KernelConfig& cfg, const Device& device) {
  // The portable kernels multiply FP8 and narrower types in 16 bits.
  const bool converts = cfg.dequantizes() || (cfg.portable() && cfg.math == Math::fp8);
  const double depth = converts ? cfg.tile_k() : 16.0 * mmas_per_step(cfg.math);  // as if in 16 bits
  return depth * cfg.tile_m * cfg.tile_n / device.tensor_rates.mma_sync;
}

// Each warp of an SM120 kernel reads its own rows of A and all of B, and shared memory gives a row in a
// clock.
double tma_step_clocks(const KernelConfig& cfg, const Device& device) {
  const double rows = cfg.tile_m + cfg.tile_n, read_rows = cfg.tile_m + 4.0 * cfg.team() * cfg.tile_n;
  return std::hypot(std::max(mma_clocks(cfg, device), rows + read_rows),
                    rows * KernelConfig::step_bytes / feed_bytes_per_clock);
}

// One step of each of the `crowd` blocks on an SM. A block alone cannot hide its loads and barriers.
double step_clocks(const Plan& plan, double crowd, const Device& device) {
  const KernelConfig& cfg = plan.kernel->traits.cfg;
  const double area = cfg.tile_m * cfg.tile_n;
  const double rows = cfg.tile_m + cfg.tile_n;
  const double gathered =
      (plan.a.route == Route::gathered ? cfg.tile_m : 0) + (plan.b.route == Route::gathered ? cfg.tile_n : 0);
  if (cfg.form == Form::fma) {
    const double lanes = cfg.math == Math::int8 ? 64 : 128;
    return crowd * (area * cfg.tile_k() / lanes + rows * (gathered > 0 ? 2 : 0.5)) + 200;
  }
  if (!cfg.portable())
    return tma_step_clocks(cfg, device) + gathered * 60;  // three warps do all the gathering
  const double mmas = mma_clocks(cfg, device);
  if (cfg.dequantizes()) {
    const double elements_per_clock = cfg.math == Math::narrow_fp4 ? 25 : 13;  // the first is measured
    return crowd * std::max(rows * cfg.tile_k() / elements_per_clock, mmas) + 400 +
           gathered / cfg.threads() * cfg.tile_k() * 200;
  }
  const double values_per_clock = cfg.math == Math::fp8      ? 7
                                  : cfg.element_bytes() == 4 ? 64.0 / mmas_per_step(cfg.math)
                                                             : 20;
  const double gathering = gathered / cfg.threads() * 8 * 700;  // a thread waits for each vector in turn
  return crowd * std::max({area / values_per_clock, mmas, rows * 3}) + 400 + gathering;
}

double epilogue_clocks(const Plan& plan, const ProblemTraits& traits) {
  const KernelConfig& cfg = plan.kernel->traits.cfg;
  const double rounds = std::min(cfg.tile_m, traits.m) * cfg.tile_n / 4.0 / cfg.threads();
  const double scattering = traits.d_in_rows() ? 0 : 800;
  if (!cfg.portable()) return 1500 + rounds * scattering / 2;
  return 1500 + rounds * ((traits.c_bytes > 0 ? 900 : 300) + scattering);
}

}  // namespace

double estimate_portable_microseconds(const Plan& plan, const ProblemTraits& traits, const Device& device) {
  const KernelConfig& cfg = plan.kernel->traits.cfg;
  const Schedule& s = plan.schedule;
  const double groups = s.batch;
  const double steps = std::ceil((s.grouping == Grouping::depth ? s.k / groups : s.k) / s.tile_k) * s.passes;
  const double tiles = s.grouping == Grouping::rows
                           ? groups * std::max(1.0, s.m / groups / cfg.tile_m + 0.5) * s.tiles_n
                           : static_cast<double>(count_tiles(s));
  const double step = step_clocks(plan, std::ceil(1.0 * s.workers / device.sm_count), device);
  const double epilogue = epilogue_clocks(plan, traits);
  double clocks = std::ceil((s.share > 0 ? s.whole_tiles : tiles) / s.workers) * (steps * step + epilogue);
  if (s.share > 0) {
    const double handover = 1500 + cfg.tile_m * cfg.tile_n / 8.0;
    clocks += s.share * step + (1 + std::ceil(steps / s.share)) * handover + epilogue;
  }

  const auto bytes = [&](const OperandTraits& operand, const OperandPlan& route, double rows) {
    return rows * traits.k * (route.dequantized ? 16 : bits_of(operand.type)) / 8;
  };
  const double a_bytes = bytes(traits.a, plan.a, 1.0 * traits.m * traits.a_batches);
  const double b_bytes = bytes(traits.b, plan.b, 1.0 * traits.n * traits.b_batches);
  const double repacked =
      (plan.a.route == Route::repacked ? a_bytes : 0) + (plan.b.route == Route::repacked ? b_bytes : 0);
  const double memory_bytes_per_microsecond = memory_efficiency * device.memory_bytes_per_microsecond;
  const double repack = repacked > 0 ? 2 + repacked * (1 + s.passes) / memory_bytes_per_microsecond : 0;
  return 3 + repack +
         std::hypot(clocks / clocks_per_microsecond, (a_bytes + b_bytes) / memory_bytes_per_microsecond);
}

}  // namespace tilewright::gemm_detail
