// Which work tiles a block of a linear kernel computes. The grid is (split of K, cluster).
#pragma once

#include <tilewright/arch/launch.hpp>
#include <tilewright/arch/sm90/control.hpp>

#include "linear/arguments.hpp"

namespace tilewright::gemm_detail {

struct LinearTile {
  int row_tile, token;  // the first of each
  int row_tiles, tokens;
  int expert;
};

// The block's panels along K.
struct PanelRange {
  int first, count;
};

TILEWRIGHT_DEVICE PanelRange panels_of_block(const LinearArguments& a) {
  const int first = static_cast<int>(blockIdx.x) * a.partition.panels_per_split;
  return {first, min(a.partition.panels_per_split, a.partition.panels - first)};
}

// With experts, for_each_tile does this once the routing is settled.
TILEWRIGHT_DEVICE void start_next_kernel(const LinearArguments& a) {
  if (a.groups.experts == 0) arch::launch_dependents();
}

// Calls body(tile, is_first). In a dense layer token tiles vary fastest, so that the clusters which share
// rows of the weight run together. With experts the row groups do, and their list is read one tile ahead.
template <class Body>
TILEWRIGHT_DEVICE void for_each_tile(const LinearArguments& a, Body body) {
  const Partition& p = a.partition;
  const bool has_experts = a.groups.experts > 0;
  const int first = static_cast<int>(blockIdx.y);
  TokenTile next{0, 0, a.tokens};
  if (has_experts) {
    if (!a.groups.is_settled)
      arch::grid_dependency_wait();  // the kernel before may still be listing the tiles
    arch::launch_dependents();
    next = a.groups.tile(p.row_groups.div(first));
  }
  bool is_first = true;
  TILEWRIGHT_NO_UNROLL
  for (int number = first; number < p.tiles; number += p.clusters) {
    int row_group = number;
    TokenTile tokens = next;
    if (has_experts) {
      if (tokens.count == 0 && a.groups.is_sorted()) break;
      row_group = p.row_groups.rem(number);
      if (number + p.clusters < p.tiles) next = a.groups.tile(p.row_groups.div(number + p.clusters));
      if (tokens.count == 0) continue;
    } else if (p.token_tiles > 1) {
      int within = 0, column = 0;
      const int left = p.band_tiles.divmod(within, number) * p.band_width;
      row_group =
          (left + p.band_width > p.token_tiles ? p.last_band_width : p.band_width).divmod(column, within);
      tokens.first = (left + column) * p.tile_tokens;
      tokens.count = min(p.tile_tokens, a.tokens - tokens.first);
    }
    const int row_tile = row_group * p.row_warps;
    body(LinearTile{row_tile, tokens.first, min(p.row_warps.divisor, a.weight.row_tiles() - row_tile),
                    tokens.count, tokens.expert},
         is_first);
    is_first = false;
  }
  if (is_first) arch::grid_dependency_wait();  // a kernel must not end before the one ahead of it
}

inline LaunchConfig launch_config_of(const LinearArguments& a, int other_warps, void* stream) {
  const Partition& p = a.partition;
  return {.grid = dim3(p.splits.divisor, p.clusters),
          .block = dim3(32 * (p.consumer_warps + other_warps)),
          .cluster = dim3(p.splits.divisor),
          .shared_bytes = static_cast<size_t>(a.shared.bytes),
          .stream = stream,
          .dependent = true};
}

}  // namespace tilewright::gemm_detail
