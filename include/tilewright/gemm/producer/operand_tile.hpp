// One operand's stages in shared memory, and the TMA copies that fill them.
#pragma once

#include <tilewright/atom/sm90/tma.hpp>
#include <tilewright/gemm/producer/aligned_tensor.hpp>
#include <tilewright/gemm/producer/operand_reader.hpp>
#include <tilewright/gemm/producer/stages.hpp>

namespace tilewright::gemm_detail {

using GMMA::Major;

enum class Factor : std::uint8_t { a, b };

// Calls body(major) with a constant, choosing only among the orientations that the kernel can read.
template <bool reads_mn_major, class Body>
TILEWRIGHT_DEVICE void with_major(const Operand& operand, Body body) {
  if constexpr (reads_mn_major) {
    if (operand.mn_major) return body(std::integral_constant<Major, Major::MN>{});
  }
  body(std::integral_constant<Major, Major::K>{});
}

// For a step of `depth` elements: 128 bytes, or 64 of an FP4 operand beside an FP8 one.
template <class T, Major major, int depth>
using StageAtom = std::conditional_t<depth * sizeof_bits_v<T> == 64 * 8, GMMA::Layout_K_SW64_Atom<T>,
                                     GMMA::Layout_SW128_Atom<T, major>>;

// (rows, depth). Swizzle atoms are laid along K first, so that any 64 rows are contiguous.
template <class T, Major major, int rows, int depth>
using StageLayout =
    decltype(tile_to_shape(StageAtom<T, major, depth>{}, Shape<Int<rows>, Int<depth>>{}, Step<_2, _1>{}));

// shared (rows, slab_k, slab), each slab a StageLayout. With one slab to a step, the slabs are the slots.
template <KernelConfig cfg, int rows, Major major, class T = uint_bit_t<cfg.a_bits()>>
TILEWRIGHT_DEVICE auto stages_of(unsigned char* storage) {
  constexpr int depth = cfg.slab_k(sizeof_bits_v<T>);
  using Extents = Shape<Int<rows>, Int<depth>, Int<Stages<cfg>::count * cfg.tile_k() / depth>>;
  using Stages = decltype(tile_to_shape(StageAtom<T, major, depth>{}, Extents{}, Step<_2, _1, _3>{}));
  return aligned_tensor(make_smem_ptr<T>(storage), Stages{});
}

// The part of an operand's tile that one TMA instruction loads: a swizzle row's worth of rows along M or N,
// or Operand::piece_rows along K. There only the tensor map knows the height, and the types give the tile's.
template <KernelConfig cfg, int rows, int bits, Major major>
struct OperandBox {
  using Bits = uint_bit_t<bits>;
  static constexpr int depth = cfg.slab_k(bits), slabs = cfg.tile_k() / depth;
  static constexpr bool along_k = major == Major::K;
  static constexpr int box_rows = along_k ? rows : 8 * cfg.step_bytes / bits;
  using BoxLayout = StageLayout<Bits, major, box_rows, depth>;
  // With a `T` of fewer bits, TMA spreads the elements out as it loads them.
  template <class Operation = SM90_TMA_LOAD_MULTICAST, class T = Bits>
  using Tma = TmaAtom<Operation, T, BoxLayout, 3>;

  TILEWRIGHT_HOST_DEVICE static int height(const Operand& operand) {
    return along_k ? operand.box_rows : box_rows;
  }

  // The map is over (row, k, batch). TMA clips only at a tensor's edges, and a group along K ends anywhere.
  // So for such groups the map is over (row, k in a window, the window's start): a range that starts before
  // its window is clipped there.
  template <class T = Bits>
  static TmaDescriptor describe(const Operand& operand, Grouping grouping) {
    const bool windowed = !cfg.wgrad && grouping == Grouping::depth;
    const auto shape = windowed ? make_shape(operand.rows, int{depth}, operand.depth)
                                : make_shape(operand.rows, operand.depth, operand.batches);
    const auto stride =
        make_stride(operand.row_stride, operand.k_stride, windowed ? operand.k_stride : operand.batch_stride);
    // The last windows reach past the operand's end.
    const std::int64_t span =
        windowed ? (operand.rows - 1) * operand.row_stride + (operand.depth - 1) * operand.k_stride + 1 : 0;
    return make_tma_descriptor<Tma<SM90_TMA_LOAD, T>>(
        operand.data, make_layout(shape, stride),
        {.round_to_tf32 = operand.rounding == Rounding::tf32,
         .box_rows = operand.trimmed ? operand.rows : height(operand),
         .span = span});
  }

  // TMA coordinates ((box_rows, depth)), from `row` on
  TILEWRIGHT_DEVICE static auto source(int row, int k, int batch) {
    const auto box = Tma<>{}.get_tma_tensor(make_shape(Int<box_rows>{}, Int<depth>{}, _1{}));
    return group_modes<0, 2>(domain_offset(make_coord(row, k, batch), box)(_, _, 0));
  }

  // shared ((box_rows, depth)), from row `offset` of the tile on
  TILEWRIGHT_DEVICE static auto target(unsigned char* storage, int slab, int offset) {
    return group_modes<0, 2>(aligned_tensor(
        make_smem_ptr<Bits>(storage + (slab * rows + offset) * (depth * bits / 8)), BoxLayout{}));
  }
};

// Calls body(box) with the kind of OperandBox that serves.
// It cannot go through with_major: nvcc does not let a lambda here call one of the host's.
TILEWRIGHT_CALLS_EITHER_SIDE
template <KernelConfig cfg, Factor factor, class Body>
TILEWRIGHT_HOST_DEVICE void with_box(const Operand& operand, Body body) {
  constexpr bool is_a = factor == Factor::a;
  constexpr int rows = is_a ? cfg.tile_m : producer_traits<cfg>.b_rows,
                bits = is_a ? cfg.a_bits() : cfg.b_bits();
  if constexpr (is_a ? producer_traits<cfg>.loads_mn_major_a : producer_traits<cfg>.loads_mn_major_b) {
    if (operand.mn_major) return body(OperandBox<cfg, rows, bits, Major::MN>{});
  }
  body(OperandBox<cfg, rows, bits, Major::K>{});
}

// TMA takes FP4 and FP6 in whole bytes, or spread out beside FP8 in whole steps. Only a copy in the workspace
// has another length, and zeros follow it.
template <KernelConfig cfg, Factor factor>
TmaDescriptor describe_operand(Operand operand, Grouping grouping) {
  TmaDescriptor descriptor{};
  if (operand.gathered) return descriptor;
  const int bits = bits_of(operand.type);
  if (bits < 8) operand.depth = round_up(operand.depth, cfg.math == Math::scaled8 ? cfg.tile_k() : 2);
  with_box<cfg, factor>(operand, [&]<class Box>(Box) {
    if constexpr (cfg.math == Math::scaled8) {
      if (bits == 4) descriptor = Box::template describe<float_e2m1_unpacksmem_t>(operand, grouping);
      if (bits == 6) descriptor = Box::template describe<float_e2m3_unpacksmem_t>(operand, grouping);
      if (bits < 8) return;
    }
    descriptor = Box::describe(operand, grouping);
  });
  return descriptor;
}

// By one thread, ahead of the descriptors' first use.
TILEWRIGHT_DEVICE void prefetch_descriptors(const Arguments& arguments, const TmaDescriptor& a,
                                            const TmaDescriptor& b, const TmaDescriptor& d) {
  const StoreMode store = arguments.epilogue.store;
  if (!arguments.b.gathered) prefetch_tma_descriptor(&b);
  if (!arguments.a.gathered) prefetch_tma_descriptor(&a);
  if (store >= StoreMode::tma_words && store <= StoreMode::tma_columns) prefetch_tma_descriptor(&d);
}

// Fills a stage of `rows` rows with ordinary loads, as `thread` of `threads`.
template <KernelConfig cfg, int rows, int threads, class RowOf>
TILEWRIGHT_DEVICE void gather(const Operand& operand, unsigned char* storage, int slot, int batch,
                              const KRange& range, int thread, RowOf row_of) {
  const auto stage = stages_of<cfg, rows, Major::K>(storage)(_, _, slot);  // shared (rows, tile_k)
  TILEWRIGHT_NO_UNROLL
  for (int row = thread / 8; row < rows; row += threads / 8) {
    arch::hold_register(
        thread);  // keeps what depends on it from being hoisted: these warps have few registers
    const int k = thread % 8 * (16 / cfg.element_bytes());
    *reinterpret_cast<uint4*>(&stage(row, k)) =
        read_vector<cfg.element_bytes()>(operand, batch, row_of(row), operand.rows, range.first + k, range);
  }
}

// By all consumer threads. No copy writes the rows that a trimmed A lacks, and the MMAs read them.
template <KernelConfig cfg>
TILEWRIGHT_DEVICE void clear_missing_rows(const Arguments& arguments, unsigned char* storage, int thread) {
  if (!producer_traits<cfg>.multicasts || !arguments.a.trimmed) return;
  const int halvings = arguments.schedule.cluster_n_bits;
  constexpr int threads = 128 * cfg.consumers, per_row = cfg.step_bytes / 16;
  constexpr int per_slab = cfg.tile_m * per_row;
  constexpr int slabs = Stages<cfg>::count * cfg.tile_k() / cfg.slab_k(cfg.a_bits());
  TILEWRIGHT_NO_UNROLL
  for (unsigned i = thread; i < per_slab; i += threads) {  // the swizzle moves nothing out of its row
    const int row = static_cast<int>((i / per_row << halvings) % cfg.tile_m >> halvings);  // within its box
    if (row < arguments.a.rows) continue;
    TILEWRIGHT_UNROLL
    for (int slab = 0; slab < slabs; ++slab) reinterpret_cast<uint4*>(storage)[i + slab * per_slab] = {};
  }
  arch::fence_proxy_async();             // wgmma reads these zeros through the async proxy,
  arch::named_barrier_sync(1, threads);  // and other warps wrote most of them
}

}  // namespace tilewright::gemm_detail
