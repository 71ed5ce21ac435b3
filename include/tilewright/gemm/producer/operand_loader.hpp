// A block's part in loading one operand by TMA. Blocks that need the same tile each load a part of it,
// and multicast that to all.
#pragma once

#include <tilewright/gemm/producer/operand_tile.hpp>
#include <tilewright/gemm/scheduler/tile_scheduler.hpp>

namespace tilewright::gemm_detail {

template <KernelConfig cfg, Factor factor>
class OperandLoader {
  static constexpr bool is_a = factor == Factor::a;
  static constexpr int rows = is_a ? cfg.tile_m : cfg.tile_n, bits = is_a ? cfg.a_bits() : cfg.b_bits();

 public:
  TILEWRIGHT_DEVICE OperandLoader(const Arguments& arguments, const TmaDescriptor& descriptor,
                                  unsigned char* storage, ClusterCoordinate cluster, const WorkTile& work)
      : schedule_(arguments.schedule),
        operand_(is_a ? arguments.a : arguments.b),
        descriptor_(descriptor),
        storage_(storage),
        work_(work),
        sharer_(is_a ? cluster.n : cluster.m),
        batch_(operand_.batches == 1 ? 0 : work.batch),
        hint_(operand_.streamed ? arch::CacheHint::evict_first : arch::CacheHint::normal) {
    if (!producer_traits<cfg>.multicasts || halvings() == 0) return;
    const int height = schedule_.cluster_m;  // A goes to a row of the cluster, and B to a column
    receivers_ = is_a ? schedule_.first_row << cluster.m : ((1 << height) - 1) << height * cluster.n;
  }

  TILEWRIGHT_DEVICE bool is_shared() const { return receivers_ != 0; }

  // With TmaParameters::one_copy_each: returns load(slot, full, k), which has nothing left to decide.
  template <bool shared>
  TILEWRIGHT_DEVICE auto one_copy() const {
    const int offset = shared ? own_offset() : 0;
    return [this, offset, row = inside(row_at(offset))](int slot, std::uint64_t& full, int k) {
      if (shared && receivers_ == 0) __builtin_unreachable();
      issue<AlongK>(slot, full, shared ? receivers_ : 0, offset, row, k, batch_);
    };
  }

  // For any operand: returns load(slot, full, range).
  TILEWRIGHT_DEVICE auto any_copies() const {
    return [this, mine = my_rows()](int slot, std::uint64_t& full, const KRange& range) {
      const bool windowed = !cfg.wgrad && schedule_.grouping == Grouping::depth;
      const int k = windowed ? range.first - range.begin : range.first;
      for_each_box(mine, [&](auto box, int offset) {
        issue<decltype(box)>(slot, full, receivers_, offset, inside(row_at(offset)), k,
                             windowed ? range.begin : batch_);
      });
    };
  }

  // Asks L2 for this block's part of the work's first `steps` steps.
  TILEWRIGHT_DEVICE void prefetch(int steps, bool one_copy) const {
    const auto ask = [&]<class Box>(Box /*box*/, int offset) {
      const int row = row_at(offset);
      TILEWRIGHT_NO_UNROLL
      for (int i = 0, k = work_.first_step * cfg.tile_k(); i < steps * Box::slabs; ++i, k += Box::depth)
        tilewright::prefetch(typename Box::template Tma<>{}, Box::source(row, k, batch_), &descriptor_);
    };
    if (one_copy) return ask(AlongK{}, own_offset());
    for_each_box(my_rows(), ask);
  }

 private:
  struct Range {
    int begin = 0, end = 0;
  };
  using AlongK = OperandBox<cfg, rows, bits, Major::K>;

  // The base-2 logarithm of how many blocks share the tile.
  TILEWRIGHT_DEVICE int halvings() const {
    return is_a ? schedule_.cluster_n_bits : schedule_.cluster_m_bits;
  }
  // With one copy each.
  TILEWRIGHT_DEVICE int own_offset() const { return sharer_ * operand_.box_rows; }

  // The operand's row at an offset in the tile.
  TILEWRIGHT_DEVICE int row_at(int offset) const {
    return is_a ? work_.row + offset : b_row_of(schedule_, work_, offset);
  }

  // TMA fills a box with zeros more slowly than it reads one. Rows past the operand's end make only
  // accumulators that are never stored, so a box that has no others takes the first rows instead.
  TILEWRIGHT_DEVICE int inside(int row) const { return row < operand_.rows ? row : 0; }

  // The offsets in the tile that this block loads.
  TILEWRIGHT_DEVICE Range my_rows() const {
    Range mine;
    if (operand_.gathered) return mine;
    with_box<cfg, factor>(operand_, [&](auto box) {
      constexpr int each = decltype(box)::along_k ? 1 : decltype(box)::box_rows;
      const int share = (((rows / each - 1) >> halvings()) + 1) * each;
      mine = {sharer_ * share, min((sharer_ + 1) * share, rows)};
    });
    return mine;
  }

  template <class Visit>
  TILEWRIGHT_DEVICE void for_each_box(Range range, Visit visit) const {
    with_box<cfg, factor>(operand_, [&](auto box) {
      TILEWRIGHT_NO_UNROLL
      for (int offset = range.begin; offset < range.end; offset += box.height(operand_)) visit(box, offset);
    });
  }

  template <class Box>
  TILEWRIGHT_DEVICE void issue(int slot, std::uint64_t& full, std::uint16_t receivers, int offset, int row,
                               int k, int outer) const {
    TILEWRIGHT_UNROLL
    for (int i = 0; i < Box::slabs; ++i) {
      copy(typename Box::template Tma<>{}.with(&descriptor_, full, receivers, hint_),
           Box::source(row, k + i * Box::depth, outer), Box::target(storage_, slot * Box::slabs + i, offset));
    }
  }

  const Schedule& schedule_;
  const Operand& operand_;
  const TmaDescriptor& descriptor_;
  unsigned char* storage_;
  const WorkTile& work_;
  int sharer_;  // this block's number among those that share the tile
  int batch_;
  arch::CacheHint hint_;
  std::uint16_t receivers_ = 0;  // a bit for the rank of each block that gets a copy; 0 for this one alone
};

}  // namespace tilewright::gemm_detail
