// The warps that stream the few tokens of the mma.sync kernel into a ring in shared memory. A stage covers as
// much of K as one of the weight.
#pragma once

#include <tilewright/arch/sm80/cp_async.hpp>

#include "linear/kernels/ring.hpp"
#include "linear/kernels/scheduler.hpp"

namespace tilewright::gemm_detail {

inline constexpr int token_threads = 32 * mma_sync_token_warps;

// `thread` counts those of these warps. Past the end of K they copy zeros.
TILEWRIGHT_DEVICE void stream_tokens(const LinearArguments& a, int thread) {
  const PanelRange range = panels_of_block(a);
  const int start = panel_depth * range.first, end = start + panel_depth * range.count;
  const int depth = panel_depth * a.partition.stage_panels;
  Ring ring = Ring::of_tokens(a);
  for_each_tile(a, [&](const LinearTile& tile, bool is_first) {
    const int shift = __clz(2 * tile.tokens - 1) - __clz(token_threads);  // a token has 2^shift threads
    const int token = thread >> shift, mine = 8 * (thread - (token << shift));
    int row = tile.token + token;
    if (a.groups.top > 0 && token < tile.tokens) row = a.groups.top.div(a.groups.pairs[row]);
    const std::uint16_t* const from = static_cast<const std::uint16_t*>(a.x) + row * a.x_pitch;
    const std::uint32_t to = arch::shared_address(shared_at(sizeof(SharedHeader))) + token * a.shared.x_pitch;
    if (is_first) arch::grid_dependency_wait();  // the kernel before may still write x
    TILEWRIGHT_NO_UNROLL
    for (int first = start; first < end; first += depth) {
      const int slot = ring.wait_empty(), last = token < tile.tokens ? min(first + depth, end) : 0;
      const std::uint32_t stage = to + slot * a.shared.x_stage_bytes - 2 * first;
      TILEWRIGHT_NO_UNROLL
      for (int k = first + mine; k < last; k += 8 << shift)
        arch::cp_async<16>(stage + 2 * k, from + (k < a.weight.k ? k : 0), k < a.weight.k ? 16 : 0);
      arch::cp_async_mbarrier_arrive_noinc(ring.full(slot));
    }
  });
  arch::cp_async_commit();
  arch::cp_async_wait<0>();  // a thread must outlive its copies
}

}  // namespace tilewright::gemm_detail
