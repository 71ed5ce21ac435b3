// The TMA warp, which is the first of the producer warpgroup. It runs the block's scheduler and issues all
// TMA loads.
#pragma once

#include <tilewright/arch/sm90/cluster.hpp>
#include <tilewright/arch/sm90/control.hpp>
#include <tilewright/gemm/producer/operand_loader.hpp>
#include <tilewright/gemm/producer/producer_warps.hpp>
#include <tilewright/gemm/producer/stage_names.hpp>
#include <tilewright/gemm/producer/staged_c.hpp>
#include <tilewright/gemm/scheduler/dynamic_scheduler.hpp>
#include <tilewright/gemm/scheduler/traits.hpp>

namespace tilewright::gemm_detail {

// TMA descriptors, and the bytes expected in each stage.
struct TmaParameters {
  TmaDescriptor a, b, c;
  int step_bytes;  // that arrive in a block, from whichever block
  // The usual case: a block's part of each operand is one copy along K, of the tile or of its share.
  bool one_copy_each;
};

template <KernelConfig cfg>
class TmaProducer {
 public:
  // On the host. It also sets the height of the operands' boxes, in `arguments`.
  static TmaParameters describe(Arguments& arguments) {
    const Schedule& s = arguments.schedule;
    Operand &a = arguments.a, &b = arguments.b;
    const int b_boxes = max(s.cluster_m, cfg.tile_n / s.tile_n);
    const int a_rows = a.trimmed ? a.rows * s.cluster_n : a.gathered ? 0 : cfg.tile_m;
    a.box_rows = cfg.tile_m / s.cluster_n;
    b.box_rows = cfg.tile_n / b_boxes;
    return {describe_operand<cfg, Factor::a>(a, s.grouping), describe_operand<cfg, Factor::b>(b, s.grouping),
            StagedC<cfg>::describe(arguments),
            (a_rows * cfg.a_bits() + (b.gathered ? 0 : cfg.tile_n * cfg.b_bits())) * cfg.tile_k() / 8,
            (cfg.gathers_rows || !a.gathered) && !b.gathered && !a.mn_major && !b.mn_major &&
                b_boxes == s.cluster_m};
  }

  TILEWRIGHT_DEVICE TmaProducer(const Arguments& arguments, const TmaParameters& tma, Stages<cfg>& stages,
                                WorkQueue& queue, Mailbox& mailbox, ClusterCoordinate cluster)
      : arguments_(arguments),
        tma_(tma),
        stages_(stages),
        cluster_(cluster),
        scheduler_(arguments.schedule, cluster),
        dynamic_(arguments, mailbox, cluster.rank),
        queue_(queue),
        ring_(stages.ring) {}

  // A block that needs its SM to itself starts only when one of the kernel before has ended, and that
  // kernel's end hides some 700 cycles. A lone warp spends as many on 100 instructions, so each one before
  // the first load counts.
  TILEWRIGHT_DEVICE void run() {
    // The kernel before this one may still be writing what we read. Offsets must wait for it; otherwise the
    // first tile is found, and fetched into L2, while it runs.
    WorkTile work;
    const bool grouped = arguments_.schedule.grouping != Grouping::none;
    if (grouped) {
      arch::grid_dependency_wait();
    } else if constexpr (cfg.crowded()) {  // it has no registers to keep the tile in, and finds it twice
      prefetch(TileScheduler(arguments_.schedule, cluster_).template next<false, true>());
    } else {
      work = scheduler_.template next<scheduler_traits<cfg>.splits_in_workspace, true>();
      prefetch(work);
    }
    arch::cluster_wait();  // the TMA warp's first use of a barrier is next
    if (dynamic()) dynamic_.open();
    for (bool first = true;; first = false) {
      if (!first || grouped || cfg.crowded())
        work = scheduler_.template next<scheduler_traits<cfg>.splits_in_workspace>();
      if constexpr (cfg.wgrad) align_steps<cfg.tile_k()>(arguments_.schedule, work);
      queue_.push(work);
      if (work.steps == WorkTile::finished) break;
      load(work, first);
      if (dynamic()) scheduler_.go_to(dynamic_.take());
    }
    arch::launch_dependents();
    if (dynamic()) dynamic_.close();
    if (producer_traits<cfg>.multicasts && arguments_.schedule.cluster_m * arguments_.schedule.cluster_n > 1)
      ring_.drain();
  }

 private:
  // The dynamic scheduler is asked for a tile this many steps before that tile's first load.
  static constexpr int request_lead = 4;

  TILEWRIGHT_DEVICE bool dynamic() const {
    return scheduler_traits<cfg>.is_dynamic && arguments_.schedule.dynamic;
  }

  TILEWRIGHT_DEVICE OperandLoader<cfg, Factor::a> loader_of_a(const WorkTile& work) const {
    return {arguments_, tma_.a, stages_.a, cluster_, work};
  }
  TILEWRIGHT_DEVICE OperandLoader<cfg, Factor::b> loader_of_b(const WorkTile& work) const {
    return {arguments_, tma_.b, stages_.b, cluster_, work};
  }

  TILEWRIGHT_DEVICE void prefetch(const WorkTile& work) const {
    const Schedule& schedule = arguments_.schedule;
    if (work.steps <= 0) return;
    prefetch_scales<cfg>(arguments_, work);
    const int steps = min(arguments_.prefetch_steps, work.steps);
    if (steps == 0 || !arch::elect_one()) return;
    // One cluster asks for each panel: L2 is slow to serve many requests for a line that it still awaits.
    // A crowded kernel has few clusters along M, and no registers to tell them apart.
    if (cfg.crowded() || work.row < schedule.cluster_m * cfg.tile_m)
      loader_of_b(work).prefetch(steps, tma_.one_copy_each);
    if (!cfg.crowded() && !cfg.gathers_rows && work.column < schedule.cluster_n * schedule.tile_n)
      loader_of_a(work).prefetch(steps, tma_.one_copy_each);
  }

  TILEWRIGHT_DEVICE void load(const WorkTile& work, bool first) {
    const auto a = loader_of_a(work);
    const auto b = loader_of_b(work);
    int bytes = tma_.step_bytes;
    if (!cfg.crowded())
      bytes = __shfl_sync(0xFFFFFFFF, bytes, 0);  // or each step waits for the constant cache
    // Where memory is the limit, the next kernel's prefetches should fill the gap after this one's loads.
    const int lead = arguments_.lead_steps == 0  ? work.steps
                     : scheduler_.is_exhausted() ? min(arguments_.lead_steps, work.steps)
                                                 : 0;
    const int request_at = dynamic() ? request_lead : 0;
    const auto for_each_step = [&](auto load_step, bool fills_at_once) {
      const int at_once = first && fills_at_once ? min(work.steps, Stages<cfg>::count) : 0;
      if (first) arch::grid_dependency_wait();
      ring_.fill_first(at_once, bytes,
                       [&](int slot, std::uint64_t& full) { load_step(slot, full, work.first_step + slot); });
      if (first && dynamic()) dynamic_.await_opening();
      if (work.steps - at_once < request_at) dynamic_.ask();
      if (work.steps - at_once < lead) arch::launch_dependents();
      work.for_each_step(at_once, [&](int step, int left) {
        ring_.fill(bytes, [&](int slot, std::uint64_t& full) { load_step(slot, full, step); });
        if (left == lead) arch::launch_dependents();
        if (scheduler_traits<cfg>.is_dynamic && left == request_at) dynamic_.ask();
      });
    };
    // The general loop takes about 500 cycles a step, longer than the MMAs of any tile under 128x128.
    // So the usual case has loops with nothing left to decide.
    const auto load_one_copy_each = [&](auto share_a, auto share_b) {
      const auto load_a = a.template one_copy<decltype(share_a)::value>();
      const auto load_b = b.template one_copy<decltype(share_b)::value>();
      for_each_step(
          [&](int slot, std::uint64_t& full, int step) {
            load_b(slot, full, step * cfg.tile_k());
            if constexpr (!cfg.gathers_rows) load_a(slot, full, step * cfg.tile_k());
          },
          true);
    };
    if (!tma_.one_copy_each) {
      const auto load_a = a.any_copies();
      const auto load_b = b.any_copies();
      for_each_step(
          [&](int slot, std::uint64_t& full, int step) {
            const KRange range = k_range_of<cfg.tile_k(), 1, cfg.wgrad>(arguments_.schedule, work, step);
            load_b(slot, full, range);
            load_a(slot, full, range);
          },
          false);
    } else if (!cfg.swapped() && a.is_shared() && b.is_shared()) {
      load_one_copy_each(std::true_type{}, std::true_type{});
    } else if (b.is_shared()) {
      load_one_copy_each(std::false_type{}, std::true_type{});
    } else if (a.is_shared()) {
      load_one_copy_each(std::true_type{}, std::false_type{});
    } else {
      load_one_copy_each(std::false_type{}, std::false_type{});
    }
    StagedC<cfg>::load(arguments_.epilogue, tma_.c, stages_, ring_, work);
  }

  const Arguments& arguments_;
  const TmaParameters& tma_;
  Stages<cfg>& stages_;
  ClusterCoordinate cluster_;
  TileScheduler scheduler_;
  DynamicScheduler dynamic_;
  WorkWriter queue_;
  LoadRing<Stages<cfg>::count> ring_;
};

}  // namespace tilewright::gemm_detail
