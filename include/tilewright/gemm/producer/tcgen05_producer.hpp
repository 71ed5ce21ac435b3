// The TMA warp of the tcgen05 kernel. It runs the block's scheduler and issues all TMA loads. In a pair each
// block loads its own rows of A and its half of B, and all bytes count at the leader's barrier.
#pragma once

#include <tilewright/atom/sm100/tma.hpp>
#include <tilewright/gemm/producer/operand_tile.hpp>
#include <tilewright/gemm/scheduler/tile_scheduler.hpp>
#include <tilewright/gemm/scheduler/work_queue.hpp>

namespace tilewright::gemm_detail {

// TMA descriptors, and the bytes expected in each stage.
struct Tcgen05TmaParameters {
  TmaDescriptor elements[2], scales[2];  // of A and of B
  int bytes;                             // that TMA brings to one block in a step
  int scale_tiles;                       // along K, in a step
  bool has_gather_work;                  // the gather warps bring an operand, or its scales
};

// One operand's part in a work tile, for the block of this rank.
template <KernelConfig cfg, Factor factor>
struct Tcgen05Operand {
  static constexpr bool is_a = factor == Factor::a;
  static constexpr int rows = is_a ? cfg.tile_m : producer_traits<cfg>.b_rows;
  static constexpr int scale_rows =
      is_a ? cfg.tile_m : cfg.tile_n;  // each block holds the scales of all of B

  const Arguments& arguments;
  const WorkTile& work;
  Stages<cfg>& stages;
  int rank;

  TILEWRIGHT_DEVICE const Operand& operand() const { return is_a ? arguments.a : arguments.b; }
  // The operand's row at an offset in the tile, and at one in this block's part of it.
  TILEWRIGHT_DEVICE int row(int offset) const {
    return is_a ? work.row + offset : b_row_of(arguments.schedule, work, offset);
  }
  TILEWRIGHT_DEVICE int own_row(int offset) const { return row(is_a ? offset : rank * rows + offset); }
  TILEWRIGHT_DEVICE unsigned char* elements() const { return is_a ? stages.a : stages.b; }
  TILEWRIGHT_DEVICE static unsigned char* scales(Stages<cfg>& stages, int slot) {
    constexpr int words = Stages<cfg>::scales_per_stage;
    return reinterpret_cast<unsigned char*>(stages.scales + slot * words +
                                            (is_a ? 0 : words / (cfg.tile_m + cfg.tile_n) * cfg.tile_m));
  }
};

template <KernelConfig cfg>
class Tcgen05Producer {
  using Load = std::conditional_t<cfg.paired, SM100_TMA_2SM_LOAD, SM90_TMA_LOAD>;
  // shared (tile along K, word of a tile), for 128 rows. A step has up to four tiles of packed scales.
  using ScaleTiles = Layout<Shape<_4, _256>, Stride<_256, _1>>;
  using ScaleTma = TmaAtom<Load, std::uint16_t, ScaleTiles, 4>;

 public:
  // On the host. It also sets the height of the operands' boxes, in `arguments`.
  static Tcgen05TmaParameters describe(Arguments& arguments) {
    const Schedule& s = arguments.schedule;
    Operand &a = arguments.a, &b = arguments.b;
    a.box_rows = cfg.tile_m;
    b.box_rows = min(+producer_traits<cfg>.b_rows, s.tile_n);  // SwiGLU's halves lie apart
    Tcgen05TmaParameters tma{
        {describe_operand<cfg, Factor::a>(a, s.grouping), describe_operand<cfg, Factor::b>(b, s.grouping)},
        {},
        0,
        cfg.tile_k() / 4 >> a.scales.shift,
        false};
    for (int i = 0; i < 2; ++i) {
      const Operand& operand = i == 0 ? a : b;
      if (!operand.gathered)
        tma.bytes +=
            (i == 0 ? cfg.tile_m : producer_traits<cfg>.b_rows) * cfg.tile_k() * bits_of(operand.type) / 8;
      tma.has_gather_work |= operand.gathered || operand.scales.gathered;
      if (!cfg.scaled() || operand.scales.gathered) continue;
      tma.scales[i] = describe_scales(operand, s.batch, tma.scale_tiles);
      tma.bytes +=
          (i == 0 ? cfg.tile_m : cfg.tile_n) / 128 * tma.scale_tiles * ProducerTraits::scale_tile_bytes;
    }
    return tma;
  }

  TILEWRIGHT_DEVICE static void run(const Arguments& arguments, const Tcgen05TmaParameters& tma,
                                    Stages<cfg>& stages, WorkQueue& work_queue, ClusterCoordinate cluster) {
    TileScheduler scheduler(arguments.schedule, cluster);
    WorkWriter queue(work_queue);
    RingWriter ring(stages.ring);
    while (true) {
      WorkTile work = scheduler.next();
      if constexpr (cfg.wgrad) align_steps<cfg.tile_k()>(arguments.schedule, work);
      queue.push(work);
      if (work.steps == WorkTile::finished) break;
      if (tma.bytes == 0 && cluster.rank != 0)
        continue;  // nothing would wait for this warp, so the ring could lap it

      TILEWRIGHT_NO_UNROLL
      for (int step = work.first_step; step < work.first_step + work.steps; ++step) {
        const int slot = ring.acquire();  // the MMAs that read it, in both blocks, are complete
        if (arch::elect_one()) {
          std::uint64_t& full = *ring.full_barrier(slot);
          if (cluster.rank == 0)
            ClusterTransactionBarrier::arrive_and_expect_tx(&full, (cfg.paired ? 2 : 1) * tma.bytes);
          load<Factor::b>({arguments, work, stages, cluster.rank}, tma, step, slot, full);
          load<Factor::a>({arguments, work, stages, cluster.rank}, tma, step, slot, full);
        }
      }
    }
  }

 private:
  // A box is `tiles` tiles of the same rows. Those past the operand's end arrive as zeros.
  static TmaDescriptor describe_scales(const Operand& operand, int batches, int tiles) {
    const VectorScales& scales = operand.scales;
    const auto shape = make_shape(ceil_div(operand.depth, 4 << scales.shift), 256,
                                  ceil_div(operand.rows, 128), scales.batch_stride != 0 ? batches : 1);
    const auto stride = make_stride(scales.k_stride / 2, 1, scales.row_stride / 2, scales.batch_stride / 2);
    return make_tma_descriptor<ScaleTma>(scales.data, make_layout(shape, stride), {.box_rows = tiles});
  }

  template <Factor factor>
  TILEWRIGHT_DEVICE static void load(const Tcgen05Operand<cfg, factor>& side, const Tcgen05TmaParameters& tma,
                                     int step, int slot, std::uint64_t& full) {
    const Operand& operand = side.operand();
    const Schedule& schedule = side.arguments.schedule;
    if (operand.gathered) return;
    // Groups along K have descriptors over windows: see OperandBox::describe.
    const bool windowed = cfg.math == Math::bits16 && schedule.grouping == Grouping::depth;
    const KRange range = k_range_of<cfg.tile_k(), 1>(schedule, side.work, step);
    const int k = windowed ? range.first - range.begin : step * cfg.tile_k();
    const int outer = windowed ? range.begin : operand.batches == 1 ? 0 : side.work.batch;
    const auto hint = operand.streamed ? arch::CacheHint::evict_first : arch::CacheHint::normal;
    with_box<cfg, factor>(operand, [&]<class Box>(Box) {
      for (int offset = 0; offset < side.rows; offset += Box::height(operand)) {
        copy(typename Box::template Tma<Load>{}.with(&tma.elements[int{!side.is_a}], full, 0, hint),
             Box::source(side.own_row(offset), k, outer), Box::target(side.elements(), slot, offset));
      }
    });
    if (!cfg.scaled() || operand.scales.gathered) return;
    const auto all = ScaleTma{}.get_tma_tensor(Shape<_4, _256, _1, _1>{});
    TILEWRIGHT_UNROLL
    for (int i = 0; i < side.scale_rows / 128; ++i) {
      const auto origin = make_coord(step * tma.scale_tiles, 0, side.row(128 * i) >> 7,
                                     operand.scales.batch_stride == 0 ? 0 : side.work.batch);
      const auto target = make_smem_ptr<std::uint16_t>(
          side.scales(side.stages, slot) + i * tma.scale_tiles * ProducerTraits::scale_tile_bytes);
      copy(ScaleTma{}.with(&tma.scales[int{!side.is_a}], full),
           group_modes<0, 2>(domain_offset(origin, all)(_, _, 0, 0)),
           group_modes<0, 2>(make_tensor(target, ScaleTiles{})));
    }
  }
};

}  // namespace tilewright::gemm_detail
