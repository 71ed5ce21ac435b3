// The epilogue's shared memory and limits, and the rules by which the plan chooses how it loads C and stores
// D.
#pragma once

#include <tilewright/gemm/epilogue/arguments.hpp>
#include <tilewright/gemm/problem_traits.hpp>

namespace tilewright::gemm_detail {

struct EpilogueTraits {
  // A warp's output passes through buffers of 16 rows of 128 bytes on its way to TMA.
  static constexpr int store_buffer_bytes = 16 * 128;

  constexpr explicit EpilogueTraits(KernelConfig config) : cfg(config) {}

  KernelConfig cfg;
  // Each warp takes its accumulators where they lie. Otherwise they first pass through shared memory.
  bool in_registers = !cfg.swapped() && !cfg.portable();
  // More than 128 accumulators leave a thread registers only for pairs of 16-bit elements.
  bool is_restricted = in_registers && cfg.form != Form::tensor_memory &&
                       cfg.tile_m * cfg.tile_n > 128 * 128 * cfg.team();
  // It can store a D that lies by columns, so a transposed GEMM can lay the tile's width along M.
  bool stores_columns = in_registers && cfg.family() == Family::sm90 && !is_restricted;
  // It can store 32-bit elements by TMA.
  bool stores_words = stores_columns && cfg.tile_n % 32 == 0;
  // C can follow the operands through the ring, 64 columns to a stage.
  bool stages_c = cfg.form == Form::cooperative && cfg.math == Math::bits16 && cfg.tile_n % 64 == 0;
  // A second buffer would cost these kernels a stage. SM120's ping-pong form has the time to wait, and a tile
  // under 128 columns sends only one buffer by TMA.
  int store_buffers = cfg.form == Form::tma_mma_sync_pingpong ||
                              (cfg.form == Form::cooperative && 64 < cfg.tile_n && cfg.tile_n < 128)
                          ? 1
                          : 2;
  // A portable kernel passes its accumulators through its stages' memory, this many rows at a time.
  int slab_rows = cfg.portable() && cfg.tile_m > 8192 / cfg.tile_n ? 8192 / cfg.tile_n : cfg.tile_m;
  int shared_bytes =
      in_registers ? cfg.consumers * 4 * store_buffers * store_buffer_bytes : slab_rows * cfg.tile_n * 4;

  Support supports(const ProblemTraits& p) const {
    if (is_restricted && !(p.d_bytes == 2 && p.d_in_rows() && p.has_paired_inputs)) {
      return {
          "its accumulators leave registers only for contiguous rows of 16-bit elements, without row scales, "
          "and "
          "with any C and bias in aligned pairs of 16-bit elements"};
    }
    if (p.swiglu && cfg.tile_n % 128 != 0)
      return {"SwiGLU needs a tile whose halves are multiples of 64 wide"};
    if ((p.block_output || p.operation.reduces_rows) && cfg.tile_n % (p.swiglu ? 256 : 128) != 0)
      return {"block128 output and reductions along rows need a tile of whole blocks of 128 columns"};
    return only_if(!p.operation.reduces_columns || p.grouping != Grouping::rows,
                   "a reduction along columns takes blocks of 16 rows, which would straddle groups");
  }

  StoreMode store_mode(const ProblemTraits& p) const {
    if (p.d_bytes == 0) return StoreMode::none;
    if (in_registers && p.d_bytes == 2) {
      if (p.d == Access::along_rows) return StoreMode::tma_rows;
      if (p.d == Access::unaligned_rows) return StoreMode::unaligned_rows;
      // TMA clips a column only to whole 16 bytes, and not at a group's end.
      if (stores_columns && p.d == Access::along_columns && p.m % 8 == 0 && p.grouping != Grouping::rows)
        return StoreMode::tma_columns;
    }
    if (stores_words && p.d_bytes == 4 && p.d == Access::along_rows && p.d_vector >= 4 && p.n < 1 << 30)
      return StoreMode::tma_words;
    return direct_store_mode(p, in_registers ? 8 / p.d_bytes : 4);
  }

  // For a thread that can store `width` neighbours at once.
  static StoreMode direct_store_mode(const ProblemTraits& p, int width) {
    return p.d_in_rows() && p.d_vector >= width ? StoreMode::vectors : StoreMode::elements;
  }

  // A group's last tile would also read the next group's rows of C, which may be D's.
  bool can_stage_c(const ProblemTraits& p) const {
    return stages_c && p.c_bytes == 2 && p.c == Access::along_rows && !p.swiglu &&
           p.grouping != Grouping::rows;
  }
};

template <KernelConfig cfg>
inline constexpr EpilogueTraits epilogue_traits{cfg};

}  // namespace tilewright::gemm_detail
