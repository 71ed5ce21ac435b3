// The first warp of the producer warpgroup: it schedules the block's work and issues all TMA loads.
#pragma once

#include <tilewright/arch/sm90/cluster.hpp>
#include <tilewright/arch/sm90/control.hpp>
#include <tilewright/kernels/sm90/assistants.hpp>
#include <tilewright/pipeline/tile_scheduler.hpp>

namespace tilewright::gemm_detail::inline TILEWRIGHT_BACKEND {

// This block's part in loading one operand. Two blocks that need the same tile each load half of its
// pieces, and multicast them to both.
template <KernelConfig cfg, int rows, int bits>
class OperandLoader {
 public:
  // This block is number `seat` of `sharers`, which is 1 or 2. `pair` has a bit for the rank of each of two.
  TILEWRIGHT_DEVICE OperandLoader(const Operand& operand, const arch::TensorMap& map, int seat, int sharers,
                                  int pair)
      : operand_(operand),
        map_(map),
        hint_(operand.streamed ? arch::CacheHint::evict_first : arch::CacheHint::normal),
        receivers_(sharers > 1 ? pair : 0) {
    if (operand.gathered) return;
    with_piece<cfg, rows, bits>(operand, [&](auto piece) {
      constexpr int half = (rows / decltype(piece)::piece_rows + 1) / 2 * decltype(piece)::piece_rows;
      begin_ = seat * half;
      end_ = seat + 1 < sharers ? half : rows;
    });
  }

  // What arrives in this block for each step, from whichever block.
  TILEWRIGHT_DEVICE int bytes() const {
    const int copied = operand_.trimmed    ? operand_.rows << int{operand_.halved}
                       : operand_.gathered ? 0
                                           : rows;
    return copied * (cfg.tile_k() * bits / 8);
  }

  // Issues this block's copies for one step. row_of(offset) is the operand's row at that offset in the tile.
  template <class RowOf>
  TILEWRIGHT_DEVICE void load(unsigned char* storage, int slot, std::uint64_t& full, int k, int outer,
                              RowOf row_of) const {
    for_my_pieces([&](auto piece, int offset) {
      issue<decltype(piece)>(storage, slot, full, receivers_, offset, inside(row_of(offset)), k, outer);
    });
  }

  // TMA fills a box with zeros more slowly than it reads one. Rows past the operand's end make only sums that
  // are never stored, so a piece that has no others takes the first rows instead.
  TILEWRIGHT_DEVICE int inside(int row) const { return row < operand_.rows ? row : 0; }

  // The usual case: this block's part is one copy along K, of the whole tile or of its half of a shared one.
  TILEWRIGHT_DEVICE bool is_one_copy() const {
    return !operand_.gathered && !operand_.mn_major && operand_.halved == (receivers_ != 0);
  }
  TILEWRIGHT_DEVICE int first_offset() const { return begin_; }

  template <bool shared>
  TILEWRIGHT_DEVICE void load_one_copy(unsigned char* storage, int slot, std::uint64_t& full, int row, int k,
                                       int batch) const {
    if constexpr (shared)
      if (receivers_ == 0) __builtin_unreachable();
    issue<Piece<cfg, rows, bits, Major::K, shared ? rows / 2 : rows>>(
        storage, slot, full, shared ? receivers_ : 0, shared ? begin_ : 0, row, k, batch);
  }

  // Asks L2 for this block's part of `steps` steps from `k` on.
  template <class RowOf>
  TILEWRIGHT_DEVICE void prefetch(int k, int steps, int batch, RowOf row_of) const {
    for_my_pieces([&](auto piece, int offset) {
      using Kind = decltype(piece);
      const int row = row_of(offset);
      TILEWRIGHT_NO_UNROLL
      for (int i = 0; i < steps * Kind::slabs; ++i)
        Kind::Box::prefetch(map_, Kind::source(row, k + i * Kind::depth, batch));
    });
  }

 private:
  template <class Visit>
  TILEWRIGHT_DEVICE void for_my_pieces(Visit visit) const {
    with_piece<cfg, rows, bits>(operand_, [&](auto piece) {
      TILEWRIGHT_NO_UNROLL
      for (int offset = begin_; offset < end_; offset += decltype(piece)::piece_rows) visit(piece, offset);
    });
  }

  template <class Kind>
  TILEWRIGHT_DEVICE void issue(unsigned char* storage, int slot, std::uint64_t& full, std::uint16_t receivers,
                               int offset, int row, int k, int outer) const {
    TILEWRIGHT_UNROLL
    for (int i = 0; i < Kind::slabs; ++i) {
      copy(Kind::Box::load(map_, full, receivers, hint_),
           group_modes<0, 2>(Kind::source(row, k + i * Kind::depth, outer)),
           group_modes<0, 2>(Kind::target(storage, slot * Kind::slabs + i, offset)));
    }
  }

  const Operand& operand_;
  const arch::TensorMap& map_;
  arch::CacheHint hint_;
  std::uint16_t receivers_;
  int begin_ = 0, end_ = 0;  // this block's rows of the tile
};

template <KernelConfig cfg>
TILEWRIGHT_DEVICE void run_loader(const Arguments& arguments, const arch::TensorMap& map_a,
                                  const arch::TensorMap& map_b, Storage<cfg>& shared, Seat seat) {
  constexpr int tile_k = cfg.tile_k();
  const Schedule& schedule = arguments.schedule;
  // SM120 has no multicast: even one that is never issued would link a routine that emulates it.
  const int cluster_m = cfg.fed() ? 1 : schedule.cluster_m;
  const int cluster_n = cfg.fed() ? 1 : schedule.cluster_n;
  const bool square = !cfg.swapped() && cluster_m * cluster_n > 2;
  const OperandLoader<cfg, cfg.tile_m, cfg.a_bits()> a(arguments.a, map_a, seat.n, cluster_n,
                                                       square ? 0b101 << seat.m : 0b11);
  const OperandLoader<cfg, cfg.tile_n, cfg.b_bits()> b(arguments.b, map_b, seat.m, cluster_m,
                                                       square ? 0b11 << 2 * seat.n : 0b11);
  const int bytes = a.bytes() + b.bytes();
  const bool usual = a.is_one_copy() && b.is_one_copy();  // never with groups along K, which are MN-major
  TileScheduler scheduler(schedule, seat);
  RingWriter queue(shared.queue);
  RingWriter ring(shared.ring);

  // The kernel before this one may still be writing what we read. Offsets must wait for it; otherwise the
  // first tile is found, and fetched into L2, while it runs.
  const bool grouped = schedule.grouping != Grouping::none;
  if (grouped) arch::grid_dependency_wait();
  for (bool first = true;; first = false) {
    const Work work = scheduler.next<cfg.takes_slices()>();
    const auto row_of_a = [&](int offset) { return work.row + offset; };
    const auto row_of_b = [&](int offset) { return b_row_of(schedule, work, offset); };
    const int batch_of_a = arguments.a.batches == 1 ? 0 : work.batch;
    const int batch_of_b = arguments.b.batches == 1 ? 0 : work.batch;
    if (first) {
      const int steps = min(arguments.prefetch_steps, work.steps);
      if (work.steps > 0) prefetch_scales<cfg>(arguments, work);
      // One cluster asks for each panel: L2 is slow to serve many requests for a line that it still awaits.
      // A crowded kernel has few clusters along M, and no registers to tell them apart.
      if (steps > 0 && arch::elect_one()) {
        const int k = work.first_step * tile_k;
        if (cfg.crowded() || work.row < cluster_m * cfg.tile_m) b.prefetch(k, steps, batch_of_b, row_of_b);
        if (!cfg.crowded() && work.column < cluster_n * schedule.tile_n)
          a.prefetch(k, steps, batch_of_a, row_of_a);
      }
      arch::cluster_wait();  // the loader's first use of a barrier is next
    }

    const int item = queue.acquire();
    if (arch::elect_one()) {
      shared.work[item] = work;
      ClusterBarrier::arrive(queue.full_barrier(item));
    }
    if (work.steps == Work::finished) break;

    // Where memory is the limit, the next kernel's prefetches should fill the gap after this one's loads.
    const int lead = arguments.lead_steps == 0  ? work.steps
                     : scheduler.is_exhausted() ? min(arguments.lead_steps, work.steps)
                                                : 0;
    const auto for_each_step = [&](auto load) {
      if (first) arch::grid_dependency_wait();
      TILEWRIGHT_NO_UNROLL
      for (int left = work.steps, step = work.start(); left > 0; --left, step += work.direction) {
        const int slot = ring.acquire();  // it is free in every block that these copies will write to
        if (arch::elect_one()) {
          ClusterTransactionBarrier::arrive_and_expect_tx(ring.full_barrier(slot), bytes);
          load(slot, *ring.full_barrier(slot), step);
        }
        __syncwarp();  // a lane left two laps behind would wait on the wrong phase
        if (left == lead) arch::launch_dependents();
      }
    };
    // The general loop takes about 500 cycles a step, longer than the MMAs of any tile under 128x128.
    // So the usual case has loops with nothing left to decide.
    const auto load_one_copy_each = [&](auto share_a, auto share_b) {
      const int a_row = a.inside(row_of_a(a.first_offset()));
      const int b_row = b.inside(row_of_b(b.first_offset()));
      for_each_step([&](int slot, std::uint64_t& full, int step) {
        b.template load_one_copy<decltype(share_b)::value>(shared.b, slot, full, b_row, step * tile_k,
                                                           batch_of_b);
        a.template load_one_copy<decltype(share_a)::value>(shared.a, slot, full, a_row, step * tile_k,
                                                           batch_of_a);
      });
    };
    if (!usual) {
      for_each_step([&](int slot, std::uint64_t& full, int step) {
        const bool windowed = schedule.grouping == Grouping::depth;
        const Slice slice = slice_of<tile_k, 1>(schedule, work, step);
        const int k = windowed ? slice.first - slice.begin : slice.first;
        b.load(shared.b, slot, full, k, windowed ? slice.begin : batch_of_b, row_of_b);
        a.load(shared.a, slot, full, k, windowed ? slice.begin : batch_of_a, row_of_a);
      });
    } else if (square) {
      load_one_copy_each(std::true_type{}, std::true_type{});
    } else if (cluster_m > 1) {
      load_one_copy_each(std::false_type{}, std::true_type{});
    } else if (cluster_n > 1) {
      load_one_copy_each(std::true_type{}, std::false_type{});
    } else {
      load_one_copy_each(std::false_type{}, std::false_type{});
    }
  }
  arch::launch_dependents();
  if (cluster_m * cluster_n > 1) ring.drain();
}

}  // namespace tilewright::gemm_detail::inline TILEWRIGHT_BACKEND
