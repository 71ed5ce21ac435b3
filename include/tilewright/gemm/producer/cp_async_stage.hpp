// One slot of the mma.sync kernel's ring, and the copies that fill it: A's tile, B's, and their block scales.
#pragma once

#include <tilewright/atom/cp_async.hpp>
#include <tilewright/gemm/names.hpp>
#include <tilewright/gemm/producer/operand_reader.hpp>
#include <tilewright/gemm/producer/traits.hpp>

namespace tilewright::gemm_detail {

// An operand's tile is pieces of 64 rows, and a piece is 64 lines of 128 bytes. A line is one row's K, or,
// for 16-bit types, one k of all the piece's rows. So the same copies serve both orientations.
template <KernelConfig cfg, int rows>
struct LinedTile {
  static constexpr int element_bytes = cfg.element_bytes();
  static constexpr int per_vector = 16 / element_bytes;
  static constexpr int lines_at_once = cfg.threads() / 8;

  // shared (rows, tile_k). The swizzle gives the 8 lines that ldmatrix reads at once different banks.
  template <class T, bool mn_major>
  TILEWRIGHT_DEVICE static auto view(unsigned char* storage) {
    using Line = Int<cfg.tile_k()>;
    using Plain =
        std::conditional_t<mn_major,
                           Layout<Shape<Shape<_64, Int<rows / 64>>, _64>, Stride<Stride<_1, _4096>, _64>>,
                           Layout<Shape<Int<rows>, Line>, Stride<Line, _1>>>;
    return make_tensor(make_smem_ptr<T>(storage),
                       composition(Swizzle<3, 4 - element_bytes / 2, 3>{}, Plain{}));
  }

  // shared (per_vector, round): a thread's vector of every lines_at_once-th line
  TILEWRIGHT_DEVICE static auto vectors_of(unsigned char* storage, int thread) {
    return local_tile(view<uint_bit_t<8 * element_bytes>, false>(storage),
                      Shape<Int<lines_at_once>, Int<per_vector>>{},
                      make_coord(_, thread % 8))(thread / 8, _, _);
  }

  // Whatever lies outside the operand or the range becomes zero.
  template <class RowOf>
  TILEWRIGHT_DEVICE static void fill(unsigned char* storage, const Operand& operand, int batch,
                                     const KRange& range, RowOf row_of) {
    const int thread = opaque_thread();
    const int along = thread % 8 * per_vector;
    const auto mine = vectors_of(storage, thread);
    if (operand.gathered) {
      TILEWRIGHT_NO_UNROLL
      for (int round = 0; round < rows / lines_at_once; ++round) {
        *reinterpret_cast<uint4*>(&mine(0, round)) =
            read_vector<element_bytes>(operand, batch, row_of(thread / 8 + round * lines_at_once),
                                       operand.rows, range.first + along, range);
      }
      return;
    }

    const bool mn_major = cfg.math == Math::bits16 && operand.mn_major;
    const std::int64_t pitch = (mn_major ? operand.k_stride : operand.row_stride) * element_bytes;
    const auto* matrix =
        static_cast<const char*>(operand.data) + batch * operand.batch_stride * element_bytes;
    const int first_line = mn_major ? range.begin : 0;
    const unsigned lines = mn_major ? range.end - range.begin : operand.rows;
    TILEWRIGHT_UNROLL
    for (int piece = 0; piece < rows / 64; ++piece) {
      const int line = (mn_major ? range.first : row_of(64 * piece)) + thread / 8;
      const int element = (mn_major ? row_of(64 * piece) : range.first) + along;
      const int present = min(max((mn_major ? operand.rows : range.end) - element, 0), int{per_vector});
      const char* from = matrix + line * pitch + std::int64_t{element} * element_bytes;
      TILEWRIGHT_UNROLL
      for (int below = 0; below < 64; below += lines_at_once, from += lines_at_once * pitch) {
        const bool inside = static_cast<unsigned>(line + below - first_line) < lines;
        arch::cp_async<16>(arch::shared_address(&mine(0, (64 * piece + below) / lines_at_once)), from,
                           inside ? present * element_bytes : 0);
      }
    }
  }
};

// The short way to fill a LinedTile, which holds where all its rows exist and lie evenly spaced, for every
// step but K's last. The long way takes a warp more time than a step's MMAs do on a large GPU.
template <KernelConfig cfg, int rows>
class WholeTile {
  using Lined = LinedTile<cfg, rows>;

 public:
  TILEWRIGHT_DEVICE static bool serves(const Operand& operand, int top) {
    return !operand.gathered && top <= operand.rows - rows;
  }

  TILEWRIGHT_DEVICE static void fill(unsigned char* storage, const Operand& operand, int batch, int top,
                                     int k) {
    const int thread = opaque_thread();
    const auto mine = Lined::vectors_of(storage, thread);
    const bool mn_major = cfg.math == Math::bits16 && operand.mn_major;
    const std::int64_t pitch = (mn_major ? operand.k_stride : operand.row_stride) * Lined::element_bytes;
    const std::int64_t next_piece = mn_major ? 128 - 64 * pitch : 0;  // from below a piece's last line
    const char* from = static_cast<const char*>(operand.data) + ((mn_major ? k : top) + thread / 8) * pitch +
                       (batch * operand.batch_stride + (mn_major ? top : k)) * Lined::element_bytes +
                       thread % 8 * 16;
    TILEWRIGHT_UNROLL
    for (int line = 0; line < rows; line += Lined::lines_at_once) {
      if (line > 0 && line % 64 == 0) from += next_piece;
      arch::cp_async<16>(arch::shared_address(&mine(0, line / Lined::lines_at_once)), from);
      from += Lined::lines_at_once * pitch;
    }
  }
};

template <KernelConfig cfg>
class RingSlot {
  using TileA = LinedTile<cfg, cfg.tile_m>;
  using TileB = LinedTile<cfg, cfg.tile_n>;

 public:
  TILEWRIGHT_DEVICE explicit RingSlot(int slot)
      : a_(arch::dynamic_shared_memory() + slot * producer_traits<cfg>.stage_bytes),
        b_(a_ + cfg.tile_m * cfg.step_bytes) {}

  template <class T, bool mn_major>
  TILEWRIGHT_DEVICE auto a() const {
    return TileA::template view<T, mn_major>(a_);
  }
  template <class T, bool mn_major>
  TILEWRIGHT_DEVICE auto b() const {
    return TileB::template view<T, mn_major>(b_);
  }
  // shared (tile_m, tile_n): the scales of A's rows or B's, repeated over the accumulators that they cover
  TILEWRIGHT_DEVICE auto a_scales() const {
    return make_tensor(make_smem_ptr(scales()), Layout<Extents, Stride<_1, _0>>{});
  }
  TILEWRIGHT_DEVICE auto b_scales() const {
    return make_tensor(make_smem_ptr(scales() + cfg.tile_m), Layout<Extents, Stride<_0, _1>>{});
  }

  // The steps below this number take the short way.
  TILEWRIGHT_DEVICE static int count_whole_steps(const Arguments& arguments, const WorkTile& work) {
    const Schedule& s = arguments.schedule;
    const bool whole = (cfg.wgrad || s.grouping != Grouping::depth) && s.tile_n == cfg.tile_n &&
                       WholeTile<cfg, cfg.tile_m>::serves(arguments.a, work.row) &&
                       WholeTile<cfg, cfg.tile_n>::serves(arguments.b, work.column);
    return whole ? s.k / cfg.tile_k() * cfg.passes() : 0;
  }

  // Called by the whole block. The slot is full after a cp.async wait and a barrier.
  TILEWRIGHT_DEVICE void fill(const Arguments& arguments, const WorkTile& work, int step,
                              int whole_steps) const {
    const auto b_row = [&](int offset) { return b_row_of(arguments.schedule, work, offset); };
    if (step < whole_steps) {
      WholeTile<cfg, cfg.tile_m>::fill(a_, arguments.a, work.batch, work.row, step * cfg.tile_k());
      WholeTile<cfg, cfg.tile_n>::fill(b_, arguments.b, work.batch, work.column, step * cfg.tile_k());
    } else {
      const KRange range = k_range_of<cfg.tile_k(), cfg.passes(), cfg.wgrad>(arguments.schedule, work, step);
      // A repacked operand holds its steps one after the other, however little of K each covers.
      const auto range_for = [&](const Operand& operand) {
        const int first = step * cfg.tile_k();
        return cfg.passes() == 1 || operand.gathered ? range : KRange{first, first, operand.depth, 0};
      };
      TileA::fill(a_, arguments.a, work.batch, range_for(arguments.a),
                  [&](int offset) { return work.row + offset; });
      TileB::fill(b_, arguments.b, work.batch, range_for(arguments.b), b_row);
    }
    if (cfg.math != Math::fp8 || arguments.block_scales_a.data == nullptr) return;

    // Rows outside the operands take the last row's scale: their accumulators are never stored.
    const auto copy_scale = [&](int to, const tilewright_matrix& from, int row) {
      arch::cp_async<4>(arch::shared_address(scales() + to), &tensor_of<float>(from)(row, step, work.batch));
    };
    static_assert(cfg.math != Math::fp8 || (cfg.tile_m <= cfg.threads() && cfg.tile_n <= cfg.threads()));
    const int i = opaque_thread();
    if (i < cfg.tile_m) copy_scale(i, arguments.block_scales_a, min(work.row + i, arguments.a.rows - 1));
    if (i < cfg.tile_n)
      copy_scale(cfg.tile_m + i, arguments.block_scales_b,
                 scale_row_of<cfg>(arguments, min(b_row(i), arguments.b.rows - 1)));
  }

 private:
  using Extents = Shape<Int<cfg.tile_m>, Int<cfg.tile_n>>;

  TILEWRIGHT_DEVICE float* scales() const {
    return reinterpret_cast<float*>(b_ + cfg.tile_n * cfg.step_bytes);
  }

  unsigned char* a_;
  unsigned char* b_;
};

}  // namespace tilewright::gemm_detail
