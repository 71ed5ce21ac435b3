// The other three warps of the producer warpgroup, in a kernel whose rows of A lie anywhere in another
// matrix, as the tokens of an expert do. They take the stages in turn, so each can wait for its own copies.
#pragma once

#include <tilewright/arch/sm80/cp_async.hpp>
#include <tilewright/gemm/producer/producer_warps.hpp>

namespace tilewright::gemm_detail {

// Row r of A is row numbers[r] / divisor of the matrix, whose rows are whole, aligned 16 bytes.
struct GatheredRows {
  const void* matrix;
  std::uint32_t pitch;  // in bytes
  const std::int32_t* numbers;
  FastDivmod divisor;
};

// `thread` counts those of these warps.
template <KernelConfig cfg>
TILEWRIGHT_DEVICE void gather_rows(const Arguments& arguments, const GatheredRows& source,
                                   Stages<cfg>& stages, WorkQueue& work_queue, int thread) {
  constexpr int warps = producer_threads / 32, width = 16 / cfg.element_bytes();
  static_assert(Stages<cfg>::count > warps, "the consumers release a stage only once they have the next");
  int lane = thread % 32;
  arch::grid_dependency_wait();  // the kernel before may still be writing the numbers
  WorkReader queue(work_queue);
  RingWriter ring(stages.ring);
  int until_turn = thread / 32;
  ring.skip(until_turn);
  for (WorkTile work = queue.next(); work.steps != WorkTile::finished; work = queue.next()) {
    int rows[cfg.tile_m / 32];  // of the matrix; -1 past the group's end, where the tile gets zeros
    TILEWRIGHT_UNROLL
    for (int i = 0; i < cfg.tile_m / 32; ++i) {
      const int row = work.row + 32 * i + lane;
      rows[i] = row < work.row_end ? source.divisor.div(source.numbers[row]) : -1;
    }
    work.for_each_step(0, [&](int step, int /*left*/) {
      if (until_turn-- > 0) return;
      until_turn = warps - 1;
      arch::hold_register(lane);  // keeps what depends on it from being hoisted
      const int slot = ring.acquire(), k = step * cfg.tile_k() + lane % 8 * width;
      const auto stage =
          stages_of<cfg, cfg.tile_m, Major::K>(stages.a)(_, _, slot);  // shared (tile_m, tile_k)
      const bool has_k = k < arguments.a.depth;
      const char* const first =
          static_cast<const char*>(source.matrix) + (has_k ? k * cfg.element_bytes() : 0);
      // Eight lanes take a row, and the swizzle repeats after eight rows.
      const std::uint32_t targets[2] = {arch::shared_address(&stage(lane / 8, lane % 8 * width)),
                                        arch::shared_address(&stage(lane / 8 + 4, lane % 8 * width))};
      TILEWRIGHT_UNROLL
      for (int i = 0; i < cfg.tile_m / 32; ++i) {
        TILEWRIGHT_NO_UNROLL  // these warps have registers for the addresses of four copies
        for (int top = 0; top < 32; top += 16) {
          TILEWRIGHT_UNROLL
          for (int j = 0; j < 4; ++j) {
            const int row = __shfl_sync(0xFFFFFFFF, rows[i], top + 4 * j + lane / 8);
            arch::cp_async<16>(targets[j % 2] + (32 * i + top + j / 2 * 8) * cfg.step_bytes,
                               first + std::uint64_t{source.pitch} * static_cast<unsigned>(max(row, 0)),
                               has_k && row >= 0 ? 16 : 0);
          }
        }
      }
      arch::cp_async_commit();
      // A parity tells only neighbouring laps apart, so each warp follows the others' slots too. It does so
      // before its own stage is full, while the consumers cannot yet get past those.
      for (int other = 1; other < warps; ++other) ring.acquire();
      arch::cp_async_wait<0>();
      arch::fence_proxy_async();  // wgmma reads through the async proxy, which a barrier does not reach
      ClusterBarrier::arrive(ring.full_barrier(slot));
    });
  }
}

}  // namespace tilewright::gemm_detail
