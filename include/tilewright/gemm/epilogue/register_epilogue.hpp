// The epilogue of the cooperative and ping-pong forms. A thread's subtile is all of its accumulators, where
// they lie, and every operation is straight-line code in which the loads of a matrix overlap.
#pragma once

#include <tilewright/gemm/epilogue/operations.hpp>
#include <tilewright/gemm/epilogue/warp_store.hpp>
#include <tilewright/gemm/mainloop/accumulator.hpp>
#include <tilewright/gemm/scheduler/tile_scheduler.hpp>

namespace tilewright::gemm_detail {

template <KernelConfig cfg>
class RegisterEpilogue {
  using Tile = Accumulator<cfg>;
  static_assert(cfg.tile_n % 16 == 0, "each half of a tile must be whole fragments of 8 columns");

 public:
  using Buffers = typename WarpStore<cfg>::Buffers;
  struct Barriers {  // no warp ever waits for another
    TILEWRIGHT_DEVICE void init(const Schedule& /*schedule*/) {}
  };

  static TmaDescriptor describe(const Arguments& arguments) { return WarpStore<cfg>::describe(arguments); }

  // `warp` counts consumer warps.
  TILEWRIGHT_DEVICE RegisterEpilogue(const Arguments& arguments, const TmaDescriptor& d, Buffers& buffers,
                                     Barriers& /*barriers*/, ClusterCoordinate /*cluster*/, int warp)
      : e_(arguments.epilogue), store_(arguments, d, buffers, warp), warp_(warp % (4 * Tile::team)) {}

  // Before the tile's main loop, starts this warp's rows of the matrices that it will load on their way into
  // L2.
  template <class Operation>
  TILEWRIGHT_DEVICE void prefetch(const WorkTile& work, const Operation& own) const {
    if (e_.c.data != nullptr && !e_.staged_c) prefetch_rows(work, e_.c);
    if constexpr (requires { own.prefetched()[0]; }) {
      for (const tilewright_matrix& matrix : own.prefetched()) prefetch_rows(work, matrix);
    } else if constexpr (requires { own.prefetched(); }) {
      prefetch_rows(work, own.prefetched());
    }
  }

  template <class Operation, class StagedC = NoOperation>
  TILEWRIGHT_DEVICE void run(typename Tile::Accumulators& acc, const WorkTile& work, const Scale& scale,
                             const Operation& own, const StagedC& add_staged_c = {}) {
    constexpr SubtileConfig config{cfg.tile_n, 2, 4, operation_traits<Operation>.reduces_columns ? 8 : 0,
                                   epilogue_traits<cfg>.is_restricted};
    Subtile<typename Tile::Value, decltype(coordinates(0)), config> tile(e_, work,
                                                                         coordinates(opaque_lane()));
    copy(by_row_and_column(acc), tile.values);
    run_epilogue(
        tile, e_, scale, own, [&](const auto& results) TILEWRIGHT_INLINED { store(results, work); },
        add_staged_c);
  }

  TILEWRIGHT_DEVICE void drain() const { store_.drain(); }

 private:
  // tile coordinates (row, column) of the accumulators of one lane of this warp
  TILEWRIGHT_DEVICE auto coordinates(int lane) const {
    const auto tile = make_identity_tensor(Shape<Int<cfg.tile_m>, Int<cfg.tile_n>>{});
    return by_row_and_column(Tile::partition(tile, warp_ * 32 + lane));
  }

  // The first of this warp's m-th 16 rows.
  TILEWRIGHT_DEVICE int top_row(const WorkTile& work, int m) const {
    return work.row + get<0>(coordinates(0)(2 * m, 0));
  }

  // Two lanes take each row, a cache line at a time.
  TILEWRIGHT_DEVICE void prefetch_rows(const WorkTile& work, const tilewright_matrix& matrix) const {
    if (matrix.column_stride != 1) return;
    const int lane = opaque_lane(), bytes = bits_of(matrix.type) / 8;
    const int end = min(cfg.tile_n, e_.columns - work.column) * bytes;
    TILEWRIGHT_UNROLL
    for (int m = 0; m < cfg.tile_m / 64 / Tile::team; ++m) {
      const int row = top_row(work, m) + lane / 2;
      const char* first = static_cast<const char*>(matrix.data) +
                          (work.batch * matrix.batch_stride + row * matrix.row_stride + work.column) * bytes;
      TILEWRIGHT_NO_UNROLL
      for (int offset = lane % 2 * 128; offset < end && row < work.row_end; offset += 256)
        arch::prefetch_l2(first + offset);
    }
  }

  template <class Results>
  TILEWRIGHT_DEVICE void store(const Results& results, const WorkTile& work) {
    constexpr bool is_float = std::is_same_v<typename Results::Value, float>;
    if constexpr (!Results::is_restricted) {
      if constexpr (epilogue_traits<cfg>.stores_words) {
        const auto top = [&](int m) { return top_row(work, m); };
        if (e_.store == StoreMode::tma_words && store_.store_words(results, work, top)) return;
      }
      if (!is_float || e_.store < StoreMode::tma_rows) return store_from_registers(results, work);
    }
    if constexpr (is_float) store_.store(results, work, [&](int m) { return top_row(work, m); });
  }

  template <class Results>
  TILEWRIGHT_DEVICE void store_from_registers(const Results& results, const WorkTile& work) const {
    if (e_.store == StoreMode::elements) return store_directly<false>(results, e_.d);
    if constexpr (std::is_same_v<typename Results::Value, float>) {
      if (e_.d.type != TILEWRIGHT_F32)
        return with_type<float_e4m3_t, float_e5m2_t>(
            e_.d.type, [&]<class T>(T) TILEWRIGHT_INLINED { store_fp8<T>(results, work); });
    }
    results.template store_vectors<typename Results::Value>(e_.d);  // the pairs of four lanes fill a sector
  }

  // The four lanes of a row each hold two of every eight columns. They transpose four such pairs, so that
  // each lane stores eight neighbours, and together they fill a sector.
  template <class T, class Results>
  TILEWRIGHT_DEVICE void store_fp8(const Results& results, const WorkTile& work) const {
    const int lane = opaque_lane(), left = work.column + lane % 4 * 8;
    const bool upper = (lane & 2) != 0, odd = (lane & 1) != 0;
    const int width = e_.activation == TILEWRIGHT_SWIGLU ? cfg.tile_n / 2 : cfg.tile_n;
    TILEWRIGHT_UNROLL
    for (int r = 0; r < Results::rows; ++r) {
      const int room = results.row(r) < work.row_end ? min(work.column + width, e_.columns) - left : 0;
      T* const first = &tensor_of<T>(e_.d)(results.row(r), 0, work.batch) + left;
      TILEWRIGHT_UNROLL
      for (int c = 0; c < Results::columns; c += 8) {
        const auto pairs = __builtin_bit_cast(uint2, results.template convert<T, 8>(r, c));
        const std::uint32_t kept = upper ? pairs.y : pairs.x;
        const std::uint32_t got = __shfl_xor_sync(0xFFFFFFFF, upper ? pairs.x : pairs.y, 2);
        const std::uint32_t low = upper ? got : kept, high = upper ? kept : got;
        const std::uint32_t own = __byte_perm(low, high, odd ? 0x7632 : 0x5410);
        const std::uint32_t other =
            __shfl_xor_sync(0xFFFFFFFF, __byte_perm(low, high, odd ? 0x5410 : 0x7632), 1);
        const uint2 eight{__byte_perm(own, other, odd ? 0x1054 : 0x5410),
                          __byte_perm(own, other, odd ? 0x3276 : 0x7632)};
        if (4 * c < room) *reinterpret_cast<uint2*>(first + 4 * c) = eight;
      }
    }
  }

  const EpilogueArguments& e_;
  WarpStore<cfg> store_;
  int warp_;  // within its team
};

}  // namespace tilewright::gemm_detail
