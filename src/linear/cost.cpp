// The time of a launch of a linear kernel, in a chain of others.
#include <algorithm>
#include <cmath>

#include "linear/plan.hpp"

namespace tilewright::gemm_detail {
namespace {

constexpr double cycles_per_microsecond = 1800;

// For one fragment.
double decoding_instructions(const LinearTraits& traits) {
  switch (traits.encoding) {
    case Encoding::row_major: return 6;
    case Encoding::int4_row: return 9;
    case Encoding::int4_128: return traits.zero_points ? 13 : 9;
    case Encoding::fp8: return 18;
    case Encoding::fp8_block: return 34;
    case Encoding::nvfp4: return 22;
    default: return 15;
  }
}

// Those in which one of the SM's four schedulers gives each of its warps one fragment.
double fragment_cycles(const LinearPlan& plan, const LinearTraits& traits, const Device& device,
                       const LinearRates& r) {
  const double warps = std::ceil(plan.partition.consumer_warps / 4.0), tokens = plan.partition.tile_tokens;
  const double decoding = r.cycles_per_instruction * decoding_instructions(traits);
  const TensorRates own = device.tensor_rates, fitted = h100_tensor_rates;
  if (!plan.is_wgmma())
    return warps * (decoding + r.mma_sync_cycles_per_token * tokens * fitted.mma_sync / own.mma_sync) + 3;
  return std::max(warps * 0.516 * tokens * fitted.peak / own.peak, warps * (decoding + 0.38 * tokens) + 20);
}

// The share of time that the size and the alignment of a stage's contiguous pieces add.
double piece_overhead(const LinearPlan& plan, const LinearTraits& traits, const LinearRates& r) {
  const Partition& p = plan.partition;
  const int panel_bytes = traits.piece_bytes();
  const int panels = std::min(p.stage_panels, p.panels_per_split);
  const bool is_aligned = plan.shared.piece_pitch % 128 == 0 && p.panels * panel_bytes % 128 == 0 &&
                          p.panels_per_split * panel_bytes % 128 == 0;
  return r.piece_overhead_bytes / (panels * panel_bytes) + (is_aligned ? 0 : r.shifted_copies);
}

}  // namespace

double estimate_microseconds(const LinearPlan& plan, const LinearTraits& traits, const Device& device,
                             const LinearRates& r) {
  const Partition& p = plan.partition;
  const auto pieces_of = [](double extent, double size) { return std::ceil(extent / size); };
  const double matrices = traits.matrices(), splits = p.splits, row_tiles = p.row_warps;
  const double all_tiles = p.row_groups * std::max(1.0, std::round(traits.token_tiles(p.tile_tokens)));
  const double tiles = pieces_of(all_tiles, p.clusters),
               steps = tiles * pieces_of(p.panels_per_split, p.stage_panels);

  const double busy_share = 1.0 * p.clusters * p.splits / device.sm_count;
  const double idle = r.unused_sms * (1 - busy_share) +
                      (tiles > 1 ? r.idle_share * (1 - all_tiles / (tiles * device.sm_count)) : 0);
  const double stalls =
      steps > plan.shared.stages ? r.short_ring / (plan.shared.stages * plan.shared.stages) : 0;
  const double memory = (r.read_cost + idle + stalls + piece_overhead(plan, traits, r)) * matrices *
                        traits.row_tiles() * p.panels * traits.panel_bytes() /
                        device.memory_bytes_per_microsecond;

  const double panel_kibibytes = row_tiles * traits.panel_bytes() / 1024;
  const double tokens = std::min<double>(pieces_of(traits.tokens, matrices), p.tile_tokens);
  const double x_kibibytes = (plan.x_stays ? 1 : tiles) * p.panels_per_split * tokens / 4;
  const double copies = steps * pieces_of(traits.pieces() * row_tiles, p.weight_warps);
  const double loads =
      std::max((tiles * p.panels_per_split * panel_kibibytes + x_kibibytes) / r.sm_kibibytes_per_microsecond,
               copies * (plan.bulk_copies ? r.bulk_copy : r.cp_async_piece));

  const double chunks = 1.0 * p.tile_tokens / wgmma_chunk_tokens;
  const double arithmetic =
      tiles * pieces_of(p.panels_per_split, p.k_warps) * 8 * fragment_cycles(plan, traits, device, r) /
          cycles_per_microsecond +
      (plan.is_wgmma()
           ? steps * r.wgmma_stage + tiles * r.wgmma_chunk * chunks / splits
           : steps * r.mma_sync_stage + tiles * r.mma_sync_tile +
                 x_kibibytes * (r.copy_per_kibibyte + (plan.fuses_norm ? r.norm_per_kibibyte : 0)));

  const double start =
      r.launch_latency + r.busy_start * busy_share -
      (2 * p.clusters * p.splits <= device.sm_count ? r.early_start : 0) +
      r.first_stage_per_kibibyte * panel_kibibytes * std::min(p.stage_panels, p.panels_per_split);
  const double sent = plan.is_wgmma() ? r.per_sent_chunk * p.consumer_warps * chunks
                                      : r.per_sent_fragment * row_tiles * p.tile_tokens / 8;
  const double end = r.last_stage * arithmetic / steps + (p.splits == 1 ? 0 : r.per_rank * splits + sent) +
                     (plan.is_wgmma() ? r.empty_warp * (p.consumer_warps - row_tiles) : 0);
  // The three overlap only in part.
  return start + std::hypot(memory, loads, arithmetic) + end;
}

}  // namespace tilewright::gemm_detail
