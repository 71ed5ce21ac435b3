// The warps that stream the weight into a ring in shared memory.
//
// A prepared weight never changes, so its first stages are loaded while the kernel before this one still
// runs, and DRAM stays busy from one layer to the next. That kernel may be writing a plain tensor, which is
// only prefetched.
#pragma once

#include <tilewright/arch/sm80/cp_async.hpp>
#include <tilewright/arch/sm90/control.hpp>
#include <tilewright/arch/sm90/tma.hpp>

#include "linear/kernels/ring.hpp"
#include "linear/kernels/scheduler.hpp"

namespace tilewright::gemm_detail {

// By all threads, first of all. DRAM would otherwise be idle for the microsecond that the block takes to
// start.
TILEWRIGHT_DEVICE void prefetch_weight(const LinearArguments& a) {
  const PackedWeight& weight = a.weight;
  int row_group = static_cast<int>(blockIdx.y);
  std::int64_t start = 0;
  if (a.groups.experts > 0) {
    if (!a.groups.is_settled) return;
    const TokenTile tile = a.groups.tile(a.partition.row_groups.divmod(row_group, row_group));
    if (tile.count == 0) return;
    start = tile.expert * weight.expert_pitch;
  }
  const bool by_rows = weight.encoding == Encoding::row_major;
  const int piece = static_cast<int>(threadIdx.x % 32 * (blockDim.x / 32) + threadIdx.x / 32);
  const int half = by_rows ? piece % 2 : 0, rows = (by_rows ? 8 : 1) * a.partition.row_warps;
  const int within = by_rows ? piece / 2 : piece, row = row_group * rows + within;
  const PanelRange range = panels_of_block(a);
  start += range.first * weight.piece_bytes();
  // A row-major weight's last panel may be short.
  const int panels = min(a.shared.prefetched_panels, range.count - (by_rows ? 1 : 0));
  if (within < rows && row < (by_rows ? weight.n / 2 : weight.row_tiles()) && panels > 0)
    arch::bulk_prefetch((half == 0 ? weight.data : weight.second_half) + row * weight.pitch + start,
                        panels * weight.piece_bytes());
}

// With `bulk` copies, one lane of each warp does all of this.
template <bool bulk>
class WeightProducer {
 public:
  // `warp` counts the producer warps.
  TILEWRIGHT_DEVICE WeightProducer(const LinearArguments& a, int warp)
      : a_(a), ring_(Ring::of_weight(a)), landed_(ring_), warp_(warp) {}

  TILEWRIGHT_DEVICE void run() {
    const PackedWeight& weight = a_.weight;
    const PanelRange range = panels_of_block(a_);
    const int panel_bytes = weight.piece_bytes();
    const int start = range.first * panel_bytes, step_bytes = a_.partition.stage_panels * panel_bytes;
    int end = start + range.count * panel_bytes;
    if (by_rows()) end = min(end, (weight.k + 7) / 8 * 16);

    for_each_tile(a_, [&](const LinearTile& tile, bool is_first) {
      if (is_first && !a_.is_prepared) arch::grid_dependency_wait();  // it may be writing the weight
      TILEWRIGHT_NO_UNROLL
      for (int at = start; at < end; at += step_bytes) fill(tile, at, min(step_bytes, end - at));
    });
    if constexpr (bulk) return;
    arch::cp_async_commit();
    arch::cp_async_wait<0>();  // a thread must outlive its copies
  }

 private:
  TILEWRIGHT_DEVICE bool by_rows() const { return a_.weight.encoding == Encoding::row_major; }

  // A stage is made of pieces that are contiguous in global memory: those of a row tile, or those of a row,
  // with the first half's rows before the second's. Calls visit(offset in the stage, source) for this warp's.
  template <class Visit>
  TILEWRIGHT_DEVICE void for_each_piece(const LinearTile& tile, int at, Visit visit) const {
    const PackedWeight& weight = a_.weight;
    const int rows = by_rows() ? 8 : 1, first = rows * tile.row_tile, count = rows * tile.row_tiles;
    TILEWRIGHT_NO_UNROLL
    for (int half = 0; half < (by_rows() ? 2 : 1); ++half) {
      // Padding repeats the last row, so that the MMAs read nothing unwritten.
      const int last = (half == 0 ? weight.half : weight.n - weight.half) - 1,
                step = a_.partition.weight_warps;
      const std::uint8_t* from = (half == 0 ? weight.data : weight.second_half) +
                                 tile.expert * weight.expert_pitch + min(first + warp_, last) * weight.pitch +
                                 at;
      int to = (half * 8 * a_.partition.row_warps + warp_) * a_.shared.piece_pitch;
      TILEWRIGHT_NO_UNROLL
      for (int row = first + warp_; row < first + count; row += step, to += step * a_.shared.piece_pitch) {
        visit(to, from);
        if (row + step <= last) from += step * weight.pitch;
      }
    }
  }

  TILEWRIGHT_DEVICE void fill(const LinearTile& tile, int at, int bytes) {
    if (filled_ >= a_.shared.stages_in_flight) landed_.wait_full();
    const int slot = ring_.wait_empty();
    const std::uint32_t stage =
        arch::shared_address(shared_at(a_.shared.weights)) + slot * a_.shared.stage_bytes;
    if constexpr (bulk) {
      const auto hint = a_.partition.reads_once ? arch::CacheHint::evict_first : arch::CacheHint::normal;
      if (filled_ >= a_.shared.stages) arch::fence_proxy_async();  // the copies overwrite what was read
      int sum = 0;
      for_each_piece(tile, at, [&](int to, const std::uint8_t* from) {
        arch::bulk_load(stage + to, from, bytes, ring_.full(slot), hint);
        sum += bytes;
      });
      arch::mbarrier_arrive_expect_tx(ring_.full(slot), sum);
    } else {
      // A lone warp takes long over each instruction, so the loop over the pieces has as few as it can.
      TILEWRIGHT_NO_UNROLL
      for (int first = static_cast<int>(threadIdx.x % 32 * 16); first < bytes; first += 4 * 512) {
        for_each_piece(tile, at + first, [&](int to, const std::uint8_t* from) {
          TILEWRIGHT_UNROLL
          for (int i = 0; i < 4 * 512; i += 512) {
            if (i < bytes - first) arch::cp_async<16>(stage + first + to + i, from + i);
          }
        });
      }
      arch::cp_async_mbarrier_arrive_noinc(ring_.full(slot));
    }
    ++filled_;
  }

  const LinearArguments& a_;
  Ring ring_, landed_;
  int warp_;
  int filled_ = 0;
};

}  // namespace tilewright::gemm_detail
