// The other three warps of the producer warpgroup. They fill in what TMA does not: block scales, and
// operands whose strides it cannot take. With neither, they leave at once.
#pragma once

#include <tilewright/arch/sm80/cp_async.hpp>
#include <tilewright/gemm/elements.hpp>
#include <tilewright/gemm/producer/operand_tile.hpp>
#include <tilewright/gemm/producer/scale_words.hpp>
#include <tilewright/gemm/producer/stages.hpp>
#include <tilewright/gemm/scheduler/work_queue.hpp>

namespace tilewright::gemm_detail {

inline constexpr int producer_threads = 96;

// What the producer warps have to do in a launch.
template <KernelConfig cfg>
struct ProducerTasks {
  bool gather, scales;

  TILEWRIGHT_DEVICE explicit ProducerTasks(const Arguments& arguments)
      : gather(!producer_traits<cfg>.stages_vector_scales && (arguments.a.gathered || arguments.b.gathered)),
        scales(producer_traits<cfg>.stages_vector_scales || arguments.block_scales_a.data != nullptr) {}
  // That read the work queue.
  TILEWRIGHT_DEVICE int warps() const { return gather || scales ? producer_threads / 32 : 0; }
  // At each slot's full barrier.
  TILEWRIGHT_DEVICE int arrivals() const {
    return cfg.gathers_rows ? 32 : (int{gather} + int{scales}) * producer_threads;
  }
};

// A producer thread's part in bringing one tile's block scales. A stage has A's rows, then B's runs of
// columns.
template <KernelConfig cfg>
class BlockScales {
  static constexpr int count = Stages<cfg>::scales_per_stage;
  static constexpr int rounds = (count + producer_threads - 1) / producer_threads;

 public:
  // Rows outside the operands take the last row's scale: their accumulators are never stored.
  TILEWRIGHT_DEVICE BlockScales(const Arguments& arguments, const WorkTile& work, int thread)
      : arguments_(arguments), thread_(thread) {
    TILEWRIGHT_UNROLL
    for (int r = 0; r < rounds; ++r) {
      const int i = place(r), b_row = b_row_of(arguments.schedule, work,
                                               (i - cfg.tile_m) * mainloop_traits<cfg>.scale_span);
      const int row = i < cfg.tile_m ? min(work.row + i, arguments.a.rows - 1)
                                     : scale_row_of<cfg>(arguments, min(b_row, arguments.b.rows - 1));
      rows_[r] = &tensor_of<float>(view(r))(row, 0, work.batch);
    }
  }

  // It must take less than the step's MMAs do, which is why the rows are found beforehand.
  TILEWRIGHT_DEVICE void stage(int step, float* staged, std::uint64_t* full) const {
    TILEWRIGHT_UNROLL
    for (int r = 0; r < rounds; ++r) {
      if (place(r) < count)
        arch::cp_async<4>(arch::shared_address(staged + place(r)), rows_[r] + step * view(r).column_stride);
    }
    arch::cp_async_mbarrier_arrive_noinc(arch::shared_address(full));
  }

  // Unlike stage(), this need not wait for the kernel before.
  TILEWRIGHT_DEVICE void prefetch(int step) const {
    TILEWRIGHT_UNROLL
    for (int r = 0; r < rounds; ++r) {
      if (place(r) < count) arch::prefetch_l2(rows_[r] + step * view(r).column_stride);
    }
  }

 private:
  TILEWRIGHT_DEVICE int place(int round) const { return thread_ + round * producer_threads; }
  TILEWRIGHT_DEVICE const tilewright_matrix& view(int round) const {
    return place(round) < cfg.tile_m ? arguments_.block_scales_a : arguments_.block_scales_b;
  }

  const Arguments& arguments_;
  int thread_;
  const float* rows_[rounds];
};

// By the TMA warp, ahead of its first loads: asked for after those, the first scales would wait in the
// memory's queues until the whole ring had filled.
template <KernelConfig cfg>
TILEWRIGHT_DEVICE void prefetch_scales(const Arguments& arguments, const WorkTile& work) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  if constexpr (cfg.dequantizes()) {
    const VectorScales& scales = arguments.b.scales;
    const int first = work.first_step * cfg.tile_k() >> scales.shift, last = (work.k_end - 1) >> scales.shift;
    TILEWRIGHT_NO_UNROLL
    for (int i = lane; i < cfg.tile_n; i += 32) {
      const std::uint8_t* row = scales_of_row(arguments.b, work.batch, b_row_of(arguments.schedule, work, i));
      TILEWRIGHT_NO_UNROLL
      for (int sector = 0; sector < 3; ++sector)
        arch::prefetch_l2(row + scales.offset_in_row(min(first + 32 * sector, last)));
    }
  }
}

template <KernelConfig cfg, class Mainloop>
TILEWRIGHT_DEVICE void run_producer_warp(const Arguments& arguments, Stages<cfg>& stages,
                                         WorkQueue& work_queue, int thread) {
  const ProducerTasks<cfg> tasks(arguments);
  if (tasks.warps() == 0) return;
  // The kernel before may still be writing what these warps read. Block scales are found before it ends.
  constexpr bool prefetches = cfg.math == Math::fp8;
  if constexpr (!prefetches) arch::grid_dependency_wait();
  WorkReader queue(work_queue);
  RingWriter ring(stages.ring);
  for (WorkTile work = queue.next(); work.steps != WorkTile::finished; work = queue.next()) {
    const auto for_each_step = [&](auto fill) {
      if constexpr (prefetches) arch::grid_dependency_wait();
      work.for_each_step(0, [&](int step, int /*left*/) {
        const int slot = ring.acquire();
        fill(step, slot, stages.scales + slot * stages.scales_per_stage, ring.full_barrier(slot));
      });
    };
    const auto stage_all = [&](const auto& source) {
      for_each_step(
          [&](int step, int, float* scales, std::uint64_t* full) { source.stage(step, scales, full); });
    };
    if constexpr (producer_traits<cfg>.stages_vector_scales) {
      stage_all(typename Mainloop::Scales{arguments, work, thread});
    } else if (!tasks.gather) {
      if constexpr (cfg.math == Math::fp8) {
        const BlockScales<cfg> source(arguments, work, thread);
        if (work.steps > 0) source.prefetch(work.start());
        stage_all(source);
      }
    } else {
      for_each_step([&](int step, int slot, float* scales, std::uint64_t* full) {
        if constexpr (cfg.math == Math::fp8) {
          arch::hold_register(thread);  // gathering leaves no registers to keep the rows in
          if (tasks.scales) BlockScales<cfg>(arguments, work, thread).stage(step, scales, full);
        }
        const KRange range =
            k_range_of<cfg.tile_k(), cfg.passes(), cfg.wgrad>(arguments.schedule, work, step);
        if (arguments.a.gathered) {
          gather<cfg, cfg.tile_m, producer_threads>(arguments.a, stages.a, slot, work.batch, range, thread,
                                                    [&](int offset) { return work.row + offset; });
        }
        if (arguments.b.gathered) {
          gather<cfg, cfg.tile_n, producer_threads>(
              arguments.b, stages.b, slot, work.batch, range, thread,
              [&](int offset) { return b_row_of(arguments.schedule, work, offset); });
        }
        arch::fence_proxy_async();  // wgmma reads through the async proxy, which a barrier does not reach
        ClusterBarrier::arrive(full);
      });
    }
  }
}

}  // namespace tilewright::gemm_detail
