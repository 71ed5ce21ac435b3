// Two producer warps of the tcgen05 kernel bring what TMA cannot: operands of any strides, and scales that
// are not packed, or whose tiles do not line up with the block's rows. Most launches have no work for them.
#pragma once

#include <tilewright/atom/sm100/scales.hpp>
#include <tilewright/gemm/producer/tcgen05_producer.hpp>

namespace tilewright::gemm_detail {

inline constexpr int gather_warps = 2;

// Builds a step's tiles of scales, `tiles` for each 128 rows. Scales outside the operand become zero bytes,
// because whatever else stood there could be NaN.
template <class Side>
TILEWRIGHT_DEVICE void gather_scales(const Side& side, int step, int tiles, int slot, int thread) {
  const VectorScales& scales = side.operand().scales;
  const int count = ((side.operand().depth - 1) >> scales.shift) + 1;
  TILEWRIGHT_NO_UNROLL
  for (int offset = thread; offset < Side::scale_rows; offset += 32 * gather_warps) {
    const int row = side.row(offset);
    const int end = row < side.operand().rows ? count : 0;
    const std::int64_t start = side.work.batch * scales.batch_stride + scales.offset_of_row(row);
    TILEWRIGHT_NO_UNROLL
    for (int tile = 0; tile < tiles; ++tile) {
      std::uint32_t word = 0;
      TILEWRIGHT_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int index = 4 * (step * tiles + tile) + i;
        if (index < end) word |= std::uint32_t{scales.data[start + scales.offset_in_row(index)]} << 8 * i;
      }
      const int within = Sm1xxBlockScaledConfig<32>::SfAtom{}(offset % 128, 0);
      *reinterpret_cast<std::uint32_t*>(Side::scales(side.stages, slot) +
                                        (offset / 128 * tiles + tile) * ProducerTraits::scale_tile_bytes +
                                        within) = word;
    }
  }
}

template <KernelConfig cfg>
TILEWRIGHT_DEVICE void run_gather_warp(const Arguments& arguments, int scale_tiles, Stages<cfg>& stages,
                                       WorkQueue& work_queue, int rank, int thread) {
  WorkReader queue(work_queue);
  RingWriter ring(stages.ring);
  for (WorkTile work = queue.next(); work.steps != WorkTile::finished; work = queue.next()) {
    TILEWRIGHT_NO_UNROLL
    for (int step = work.first_step; step < work.first_step + work.steps; ++step) {
      const int slot = ring.acquire();
      const auto fill = [&]<class Side>(const Side& side) {
        if constexpr (cfg.scaled()) {
          if (side.operand().scales.gathered) gather_scales(side, step, scale_tiles, slot, thread);
        } else if (side.operand().gathered) {
          gather<cfg, Side::rows, 32 * gather_warps>(
              side.operand(), side.elements(), slot, work.batch,
              k_range_of<cfg.tile_k(), 1, cfg.wgrad>(arguments.schedule, work, step), thread,
              [&](int offset) { return side.own_row(offset); });
        }
      };
      fill(Tcgen05Operand<cfg, Factor::a>{arguments, work, stages, rank});
      fill(Tcgen05Operand<cfg, Factor::b>{arguments, work, stages, rank});
      arch::fence_proxy_async();  // tcgen05 reads through the async proxy, which a barrier does not reach
      __syncwarp();               // one lane speaks for the warp
      if (arch::elect_one())
        arch::mbarrier_arrive_remote_release(arch::shared_address(ring.full_barrier(slot)), 0);
    }
  }
}

}  // namespace tilewright::gemm_detail
