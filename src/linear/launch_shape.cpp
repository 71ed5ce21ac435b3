// The grid, the warps and the shared memory that follow from a linear kernel's tile.
#include <algorithm>
#include <tilewright/layout/integer.hpp>

#include "linear/plan.hpp"

namespace tilewright::gemm_detail {
namespace {

constexpr int header_bytes = sizeof(SharedHeader);
// Each of these covers the latency of its source, at an SM's share of the bandwidth.
constexpr int weight_bytes_in_flight = 48 * 1024, token_ring_bytes = 64 * 1024;
constexpr int most_staying_bytes = 48 * 1024, most_stage_bytes = 70'000;

// The stages that a block would fill, if it never had to reuse one.
int stages_for(const Partition& p, int depth, int most) {
  const std::int64_t each = ceil_div(panel_depth * p.panels_per_split, depth);
  return static_cast<int>(std::min<std::int64_t>(each * ceil_div(p.tiles, p.clusters), most));
}

// `room` is for both rings.
void lay_out_tokens(LinearPlan& plan, const LinearTraits& traits, int room) {
  const Partition& p = plan.partition;
  SharedLayout& s = plan.shared;
  const int rows = std::min(traits.tokens, p.tile_tokens) + (plan.fuses_norm ? 1 : 0);
  const std::int64_t all_bytes = std::int64_t{2} * rows * panel_depth * p.panels_per_split;
  plan.x_stays = p.tile_tokens == 8 && traits.experts == 0 && all_bytes <= most_staying_bytes;
  s.x_depth = plan.is_wgmma() ? wgmma_token_depth(p.tile_tokens)
                              : panel_depth * (plan.x_stays ? p.panels_per_split : p.stage_panels);
  // The padding keeps the tokens of one read in different banks.
  s.x_pitch = 2 * s.x_depth + (traits.by_rows() ? 64 : 16);
  s.x_stage_bytes = plan.is_wgmma() ? 2 * s.x_depth * p.tile_tokens : rows * s.x_pitch;
  s.x_stages = 1;
  if (plan.x_stays) return;
  // Both rings cover the same part of K, unless x would then take more than it needs.
  const int even = room / (s.x_stage_bytes + s.stage_bytes * s.x_depth / (panel_depth * p.stage_panels));
  const int enough = std::max(p.tile_tokens == 256 ? 5 : 3, token_ring_bytes / s.x_stage_bytes);
  s.x_stages = stages_for(p, s.x_depth,
                          std::min(std::clamp(even, plan.fuses_norm ? 3 : 2, enough), most_token_stages));
}

}  // namespace

bool divide_work(LinearPlan& plan, const LinearTraits& traits, const Device& device) {
  Partition& p = plan.partition;
  p.panels = traits.panels();
  p.panels_per_split = ceil_div(p.panels, p.splits.divisor);
  p.row_groups = ceil_div(traits.row_tiles(), p.row_warps.divisor);
  p.token_tiles = traits.experts > 0 ? most_token_tiles(traits.tokens, traits.experts, p.tile_tokens)
                                     : ceil_div(traits.tokens, p.tile_tokens);
  const std::int64_t tiles = std::int64_t{p.row_groups} * p.token_tiles;
  const int resident = p.splits == 1 ? device.sm_count : device.resident_clusters[0][p.splits];
  // The blocks of a cluster exchange their sums only once.
  if (tiles >= 1 << 30 ||
      (p.splits > 1 && (tiles > resident || (p.splits - 1) * p.panels_per_split >= p.panels)))
    return false;
  p.tiles = static_cast<int>(tiles);
  p.clusters = std::min(p.tiles, resident);
  p.band_width = std::min(p.token_tiles, ceil_div(2048, p.tile_tokens));
  p.band_tiles = p.band_width * p.row_groups;
  p.last_band_width = p.band_width.rem(p.token_tiles);
  p.reads_once = traits.tokens_each() <= p.tile_tokens;

  p.consumer_warps = plan.is_wgmma() ? ceil_div(p.row_warps.divisor, 4) * 4 : p.row_warps * p.k_warps;
  const int wanted = plan.bulk_copies ? ceil_div(traits.pieces() * p.row_warps, 6) : most_weight_warps;
  p.weight_warps = std::min(wanted, plan.is_wgmma() ? 3 : most_weight_warps);  // wgmma's fourth loads x
  plan.fuses_norm = traits.may_fuse_norm && !plan.is_wgmma() && p.token_tiles == 1;
  return true;
}

bool lay_out_shared_memory(LinearPlan& plan, const LinearTraits& traits, const Device& device) {
  const Partition& p = plan.partition;
  SharedLayout& s = plan.shared;
  const int padding = traits.by_rows() && plan.is_wgmma() ? 32 : 0;  // see RowDecoder
  s.piece_pitch = p.stage_panels * traits.piece_bytes() + padding;
  s.stage_bytes = traits.pieces() * p.row_warps * s.piece_pitch;
  if (s.stage_bytes > most_stage_bytes) return false;

  // wgmma's blocks receive one another's sums in their rings, and mma.sync's after them.
  const int warpgroups = p.consumer_warps / 4, fragment_bytes = 512;
  const int parts = plan.is_wgmma() ? warpgroups * p.tile_tokens / wgmma_chunk_tokens : p.row_warps.divisor;
  const int part_bytes =
      plan.is_wgmma() ? 2 * wgmma_chunk_bytes : fragment_bytes * sent_fragments(p.tile_tokens);
  const int received_bytes = ceil_div(parts, p.splits.divisor) * (p.splits - 1) * part_bytes;
  const int partial_bytes = plan.is_wgmma() ? warpgroups * wgmma_chunk_bytes
                            : p.k_warps > 1 ? p.consumer_warps * fragment_bytes * p.tile_tokens / 8
                                            : 0;
  const int most_bytes = std::min(device.shared_bytes_per_block, 227 * 1024), alignment = 128;
  const int room =
      most_bytes - header_bytes - partial_bytes - (plan.is_wgmma() ? 0 : received_bytes) - alignment;

  lay_out_tokens(plan, traits, room);
  const int x_bytes = s.x_stages * s.x_stage_bytes,
            needed = stages_for(p, panel_depth * p.stage_panels, most_stages);
  s.weights = header_bytes + ceil_div(x_bytes, alignment) * alignment;
  s.stages = std::min(needed, (room - x_bytes) / s.stage_bytes);
  if (s.stages < std::min(needed, 2)) return false;
  s.stages_in_flight =
      std::min(std::max(2, (weight_bytes_in_flight + s.stage_bytes / 2) / s.stage_bytes), s.stages);
  s.prefetched_panels = p.token_tiles > 1 && traits.experts == 0
                            ? 0
                            : std::max(1, 32 * 1024 / (p.row_warps * traits.panel_bytes()));

  const int rings_end = s.weights + s.stages * s.stage_bytes;
  s.received = plan.is_wgmma() ? header_bytes : rings_end;
  s.partials = std::max(rings_end, s.received + received_bytes);
  // If two blocks fitted into an SM, the SMs that are free first would each take two, and the others none.
  s.bytes = std::max(s.partials + partial_bytes, std::min(device.shared_bytes_per_sm / 2, most_bytes));
  return s.bytes <= most_bytes;
}

}  // namespace tilewright::gemm_detail
