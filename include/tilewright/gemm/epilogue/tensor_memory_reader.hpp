// The eight epilogue warps of the tcgen05 kernel. Each reads 16 rows into registers, in the arrangement that
// wgmma would have left them in, and at once gives the accumulator back. From there on the epilogue is
// Hopper's.
#pragma once

#include <tilewright/gemm/epilogue/register_epilogue.hpp>
#include <tilewright/gemm/mainloop/tcgen05.hpp>
#include <tilewright/gemm/scheduler/stream_k.hpp>

namespace tilewright::gemm_detail {

inline constexpr int epilogue_warps = 8;

// The configuration of one accumulator's rows.
constexpr KernelConfig one_part_of(KernelConfig cfg) {
  cfg.tile_m = 128;
  return cfg;
}

template <KernelConfig cfg>
class TensorMemoryReader {
  static constexpr KernelConfig part_cfg = one_part_of(cfg);
  using Accumulators =
      typename Accumulator<part_cfg>::Accumulators;  // registers: (2, 2, tile_n / 8), in that order
  // The columns of one tcgen05.ld. With twice as many, the loop that adds up block128 steps spills.
  static constexpr int run_columns = 32, runs = cfg.tile_n / run_columns, run_values = run_columns / 2;
  // A thread loads one scale of B for each span of columns. In a `wgrad` kernel, that is its lane's column.
  static constexpr int span = cfg.wgrad ? 32 : mainloop_traits<cfg>.scale_span, spans = cfg.tile_n / span;
  using Load = Copy_Atom<SM100_TMEM_LOAD_16dp256b4x, float>;

 public:
  using Epilogue = RegisterEpilogue<part_cfg>;

  // `warp` counts epilogue warps. It reaches only its own quarter of the lanes, and takes one half of that.
  TILEWRIGHT_DEVICE TensorMemoryReader(const Arguments& arguments, TensorMemory<cfg>& memory, int warp)
      : arguments_(arguments),
        memory_(memory),
        ring_(memory.ring, 0, 1),
        row_block_(warp % 4 * 2 + warp / 4) {}

  template <class Operation>
  TILEWRIGHT_DEVICE void run(WorkQueue& work_queue, typename Epilogue::Buffers& buffers,
                             const TmaDescriptor& d, const Operation& operation, ClusterCoordinate cluster) {
    WorkReader queue(work_queue);
    typename Epilogue::Barriers none;
    Epilogue epilogue(arguments_, d, buffers, none, cluster, row_block_);
    for (WorkTile work = queue.next(); work.steps != WorkTile::finished; work = queue.next()) {
      TILEWRIGHT_NO_UNROLL
      for (int part = 0; part < TensorMemory<cfg>::parts; ++part, work.row += part_cfg.tile_m) {
        const Scale scale(arguments_.epilogue, work.batch);
        epilogue.prefetch(work, operation);
        Accumulators acc;
        clear(acc);
        if (TensorMemory<cfg>::promotes_each_step(arguments_)) {
          add_scaled_steps(acc, work);
        } else if (work.steps > 0) {
          take([&](int i, float value) { acc(i) = value; });
        }
        if (__all_sync(0xFFFFFFFF, work.row + 16 * row_block_ >= work.row_end)) continue;

        const StreamKReduction<Accumulators> stream_k(
            arguments_.partials, static_cast<int>(blockIdx.x) * epilogue_warps + row_block_,
            TensorMemory<cfg>::blocks * epilogue_warps);
        if (stream_k.reduce(acc, work)) epilogue.run(acc, work, scale, operation);
      }
    }
    epilogue.drain();
  }

 private:
  // Calls use(index in Accumulators, value) for this thread's share of the next accumulator.
  template <class Use>
  TILEWRIGHT_DEVICE void take(Use use) {
    const int slot = ring_.wait_full();
    tcgen05_after_thread_sync();
    const auto all = memory_.accumulators_at(memory_.address);
    const auto blocks = zipped_divide(all(_, slot).compose(make_layout(Shape<_128, Int<cfg.tile_n>>{})),
                                      Shape<_16, Int<run_columns>>{});
    TILEWRIGHT_UNROLL
    for (int run = 0; run < runs; ++run) {
      auto values = make_tensor<float>(Int<run_values>{});
      copy(Load{}, blocks(make_coord(_, make_coord(row_block_, run))), values);
      TILEWRIGHT_UNROLL
      for (int i = 0; i < run_values; ++i) use(run * run_values + i, values(i));
    }
    fence_view_async_tmem_load();  // or the next MMAs could overwrite cells that are still to be read
    tcgen05_before_thread_sync();
    ring_.release(slot);
  }

  // The block128 scales of this thread's two rows, and of each span of columns. What lies outside the
  // operands takes the last scale: those accumulators are never stored.
  struct StepScales {
    float rows[2], columns[spans];
  };
  TILEWRIGHT_DEVICE StepScales load_scales(const WorkTile& work, int step) const {
    StepScales scales{};
    TILEWRIGHT_UNROLL
    for (int r = 0; r < 2; ++r) {
      const int row = work.row + 16 * row_block_ + 8 * r + opaque_lane() / 4;
      scales.rows[r] =
          tensor_of<float>(arguments_.block_scales_a)(min(row, arguments_.a.rows - 1), step, work.batch);
    }
    TILEWRIGHT_UNROLL
    for (int i = 0; i < spans; ++i) {
      const int offset = i * span + (cfg.wgrad ? opaque_lane() : 0);
      const int column = min(b_row_of(arguments_.schedule, work, offset), arguments_.b.rows - 1);
      scales.columns[i] = tensor_of<float>(arguments_.block_scales_b)(scale_row_of<cfg>(arguments_, column),
                                                                      step, work.batch);
    }
    return scales;
  }

  // Each step's scales are asked for a step ahead, so that their latency passes under the wait for its
  // accumulators.
  TILEWRIGHT_DEVICE void add_scaled_steps(Accumulators& acc, const WorkTile& work) {
    if (work.steps == 0) return;
    const int end = work.first_step + work.steps;
    StepScales next = load_scales(work, work.first_step);
    TILEWRIGHT_NO_UNROLL
    for (int step = work.first_step; step < end; ++step) {
      const StepScales scales = next;
      next = load_scales(work, min(step + 1, end - 1));
      if constexpr (cfg.wgrad) {
        float columns[cfg.tile_n / 4];  // of this thread's accumulators
        const int first = 2 * (opaque_lane() % 4);
        TILEWRIGHT_UNROLL
        for (int j = 0; j < cfg.tile_n / 4; ++j)
          columns[j] = __shfl_sync(0xFFFFFFFF, scales.columns[j / 8], j / 2 % 4 * 8 + first + j % 2);
        take([&](int i, float value) {
          acc(i) = __fmaf_rn(value, scales.rows[i / 2 % 2] * columns[i / 4 * 2 + i % 2], acc(i));
        });
      } else {
        take([&](int i, float value) {
          acc(i) = __fmaf_rn(value, scales.rows[i / 2 % 2] * scales.columns[2 * i / span], acc(i));
        });
      }
    }
  }

  const Arguments& arguments_;
  TensorMemory<cfg>& memory_;
  RingReader<TensorMemory<cfg>::count> ring_;  // it releases at the leader
  int row_block_;                              // which 16 rows
};

}  // namespace tilewright::gemm_detail
