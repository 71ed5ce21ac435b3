// The stores that pass through shared memory. A warp fills a swizzled buffer of 16 rows by 128 bytes, and TMA
// empties it where it can. Each warp has its own buffers, so no warp ever waits for another.
#pragma once

#include <tilewright/arch/sm90/cluster.hpp>
#include <tilewright/atom/matrix_copy.hpp>
#include <tilewright/atom/mma_sync.hpp>
#include <tilewright/atom/sm90/tma.hpp>
#include <tilewright/gemm/epilogue/traits.hpp>
#include <tilewright/gemm/epilogue/unaligned_rows.hpp>
#include <tilewright/gemm/names.hpp>
#include <tilewright/gemm/producer/aligned_tensor.hpp>

namespace tilewright::gemm_detail {

template <KernelConfig cfg>
class WarpStore {
  using Bits = std::uint16_t;
  static constexpr int buffers = epilogue_traits<cfg>.store_buffers;
  template <class Atom, class... Extents>
  using Tiled = decltype(tile_to_shape(Atom{}, Shape<_16, Extents...>{}));
  using RowAtom = GMMA::Layout_K_SW128_Atom<Bits>;
  using RowTma = TmaAtom<SM90_TMA_STORE, Bits, Tiled<RowAtom, _64>, 3>;
  // The same memory for a D that lies by columns. A tile's width is a multiple of this box's.
  using ColumnAtom = GMMA::Layout_MN_SW32_Atom<Bits>;
  using ColumnTma = TmaAtom<SM90_TMA_STORE, Bits, Tiled<ColumnAtom, _16>, 3>;
  // One warp's part of wgmma's accumulator is laid out like mma.sync's.
  using Owners = decltype(make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, Layout<Shape<_1, _1, _1>>{},
                                         Tile<_16, _32, _16>{}));

 public:
  struct Buffers {
    Bits of_warp[4 * cfg.consumers][buffers * 16 * 64];
  };

  static TmaDescriptor describe(const Arguments& arguments) {
    const Schedule& s = arguments.schedule;
    const tilewright_matrix& d = arguments.epilogue.d;
    const int parts = arguments.epilogue.store == StoreMode::tma_words ? 2 : 1;  // of 16 bits, in an element
    const auto layout =
        make_layout(make_shape(s.m, parts * s.n, s.grouping == Grouping::rows ? 1 : s.batch),
                    make_stride(parts * d.row_stride, d.column_stride, parts * d.batch_stride));
    if (arguments.epilogue.store == StoreMode::tma_rows || parts == 2)
      return make_tma_descriptor<RowTma>(d.data, layout);
    if (arguments.epilogue.store == StoreMode::tma_columns)
      return make_tma_descriptor<ColumnTma>(d.data, layout);
    return {};
  }

  TILEWRIGHT_DEVICE WarpStore(const Arguments& arguments, const TmaDescriptor& descriptor, Buffers& all,
                              int warp)
      : schedule_(arguments.schedule),
        e_(arguments.epilogue),
        descriptor_(descriptor),
        storage_(all.of_warp[warp]) {
    if constexpr (is_explained) {
      using All = Layout<Shape<Shape<_16, Int<4 * cfg.consumers>>, _64, Int<buffers>>,
                         Stride<Stride<_64, Int<1024 * buffers>>, _1, _1024>>;
      name_tensor("sD",
                  make_tensor(make_smem_ptr(&all.of_warp[0][0]), composition(Swizzle<3, 3, 3>{}, All{})),
                  "m,n,stage");
    }
  }

  // top_row(m) is the first row in D of the warp's m-th 16.
  template <class Results, class TopRow>
  TILEWRIGHT_DEVICE void store(const Results& results, const WorkTile& work, TopRow top_row) {
    constexpr int blocks = Results::rows / 2;
    const auto for_each_block = [&](auto store_block) TILEWRIGHT_INLINED {
      with_type<half_t, bfloat16_t>(e_.d.type, [&](auto type) TILEWRIGHT_INLINED {
        const int lane = opaque_lane();
        TILEWRIGHT_UNROLL
        for (int m = 0; m < blocks; ++m) store_block(type, m, lane);
      });
    };
    // TMA clips at D's edges only, not at a group's, and along a row only to whole 16 bytes.
    const bool by_tma_rows = (e_.store == StoreMode::tma_rows) &
                             ((top_row(blocks - 1) + 16 <= work.row_end) | (work.row_end == schedule_.m)) &
                             ((work.column + cfg.tile_n <= schedule_.n) | (schedule_.n % 8 == 0));
    if (!by_tma_rows) {
      if constexpr (epilogue_traits<cfg>.stores_columns) {
        if (e_.store == StoreMode::tma_columns)
          return for_each_block([&]<class T>(T, int m, int lane) TILEWRIGHT_INLINED {
            store_columns<T>(results, m, lane, work, top_row(m));
          });
      }
      TILEWRIGHT_UNROLL
      for (int m = 0; m < blocks && top_row(m) < work.row_end; ++m)
        store_unaligned(results, m, work, top_row(m));
      return;
    }
    for_each_block([&]<class T>(T, int m, int lane)
                       TILEWRIGHT_INLINED { store_rows<T>(results, m, lane, work, top_row(m)); });
  }

  // The same for 32-bit elements. It declines rows that reach into the next group.
  template <class Results, class TopRow>
  TILEWRIGHT_DEVICE bool store_words(const Results& results, const WorkTile& work, TopRow top_row) {
    constexpr int blocks = Results::rows / 2;
    if (top_row(blocks - 1) + 16 > work.row_end && work.row_end != schedule_.m) return false;
    const int lane = opaque_lane();
    TILEWRIGHT_UNROLL
    for (int i = 0; i < blocks * cfg.tile_n / 32; ++i) {
      const int m = i / (cfg.tile_n / 32), column = i % (cfg.tile_n / 32) * 32;
      if (is_past_tile(column)) continue;
      fill_words(results, m, column, lane);
      publish();
      if (arch::elect_one()) store_box<RowTma>(buffer(), work, top_row(m), 2 * (work.column + column));
      commit();
    }
    return true;
  }

  // TMA must have read the buffers before the block gives up its shared memory.
  TILEWRIGHT_DEVICE void drain() const { tma_store_wait<0>(); }

 private:
  // shared (16, 64, buffer)
  template <class Atom = RowAtom>
  TILEWRIGHT_DEVICE auto all_buffers() const {
    return aligned_tensor(make_smem_ptr(storage_), Tiled<Atom, _64, Int<buffers>>{});
  }
  // shared (16, 64)
  template <class Atom = RowAtom>
  TILEWRIGHT_DEVICE auto buffer() const {
    return all_buffers<Atom>()(_, _, static_cast<int>(current_));
  }

  // With SwiGLU the tile of D is half as wide as the accumulators.
  TILEWRIGHT_DEVICE bool is_past_tile(int column) const {
    return 2 * column >= cfg.tile_n && column >= schedule_.tile_n;
  }

  // Writes 64 columns of the warp's m-th 16 rows to the next buffer, as elements of type T.
  template <class T, class Atom = RowAtom, class Results>
  TILEWRIGHT_DEVICE void fill(const Results& results, int m, int column, int lane) const {
    using Stmatrix = std::conditional_t<std::is_same_v<Atom, RowAtom>, SM90_U32x4_STSM_N, SM90_U16x8_STSM_T>;
    const auto stmatrix = make_tiled_copy_C(Copy_Atom<Stmatrix, Bits>{}, Owners{});
    auto values = partition_fragment_C(Owners{}, Shape<_16, _64>{});  // registers ((2, 2), 1, 8)
    TILEWRIGHT_UNROLL
    for (int i = 0; i < size(values); ++i) {
      const int c = column / 4 + i / 4 * 2 + i % 2;
      values(i) = c < Results::columns ? results.values(2 * m + i / 2 % 2, c) : 0;
    }
    auto bits = make_fragment_like<Bits>(values);
    copy(values, recast<T>(bits));

    await_buffer();
    const auto mine = stmatrix.get_slice(lane);
    TILEWRIGHT_UNROLL
    for (int half = 0; half < 2; ++half) {
      if (column + 32 * half < cfg.tile_n)
        copy(stmatrix, mine.retile_S(bits)(_, _, half), mine.partition_D(buffer<Atom>())(_, _, half));
    }
  }

  // The same with 32 columns of 32 bits. Odd rows take their columns in another order, or the swizzle would
  // put them in the banks of the even ones.
  template <class Results>
  TILEWRIGHT_DEVICE void fill_words(const Results& results, int m, int column, int lane) const {
    await_buffer();
    const bool is_odd = (lane & 4) != 0;
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 8; ++i) {
      const int r = 2 * m + i / 4, c = column / 4 + i % 4 * 2, other = column / 4 + (i % 4 ^ 2) * 2;
      const int chunk = (2 * (i % 4)) ^ (is_odd ? 4 : 0) ^ (lane % 4 / 2) ^ (lane / 4);
      Bits* const to = storage_ + 1024 * current_ + 64 * (8 * (i / 4) + lane / 4) + 8 * chunk + lane % 2 * 4;
      *reinterpret_cast<Vector<typename Results::Value, 2>*>(to) = {
          {is_odd ? results.values(r, other) : results.values(r, c),
           is_odd ? results.values(r, other + 1) : results.values(r, c + 1)}};
    }
  }

  // TMA has read the buffer's last contents, as the lane that issued the store sees.
  TILEWRIGHT_DEVICE static void await_buffer() {
    tma_store_wait<buffers - 1>();
    __syncwarp();
  }

  // Every buffer ends with a group, even one without a store, because fill() counts one group for each.
  TILEWRIGHT_DEVICE void commit() {
    tma_store_arrive();
    current_ = (current_ + 1) % buffers;
  }

  // Each lane makes its own stmatrix visible to TMA, and then all have. The stores without TMA do without
  // this fence, which also waits for every global store before it.
  TILEWRIGHT_DEVICE static void publish() {
    tma_store_fence();
    __syncwarp();
  }

  template <class Tma, class Source>
  TILEWRIGHT_DEVICE void store_box(const Source& source, const WorkTile& work, int row, int column) const {
    const auto origin = make_coord(row, column, schedule_.grouping == Grouping::rows ? 0 : work.batch);
    const auto target = domain_offset(origin, Tma{}.get_tma_tensor(make_shape(_16{}, size<1>(source), _1{})));
    const auto hint = e_.streamed ? arch::CacheHint::evict_first : arch::CacheHint::normal;
    copy(Tma{}.with(&descriptor_, hint), group_modes<0, 2>(source), group_modes<0, 2>(target(_, _, 0)));
  }

  template <class T, class Results>
  TILEWRIGHT_DEVICE void store_rows(const Results& results, int m, int lane, const WorkTile& work, int row) {
    // The columns after TMA's last whole box come first, because they leave their buffer free at once.
    if constexpr (constexpr int rest = cfg.tile_n % 64, column = cfg.tile_n - rest; rest > 0) {
      fill<T>(results, m, column, lane);
      __syncwarp();  // each lane reads what others have written
      store_vectors(work, row, work.column + column, min(rest, schedule_.n - work.column - column));
      commit();
    }
    TILEWRIGHT_UNROLL
    for (int column = 0; column + 64 <= cfg.tile_n; column += 64) {
      if (is_past_tile(column)) break;
      fill<T>(results, m, column, lane);
      publish();
      if (arch::elect_one()) store_box<RowTma>(buffer(), work, row, work.column + column);
      commit();
    }
  }

  template <class T, class Results>
  TILEWRIGHT_DEVICE void store_columns(const Results& results, int m, int lane, const WorkTile& work,
                                       int row) {
    TILEWRIGHT_UNROLL
    for (int column = 0; column < cfg.tile_n; column += 64) {
      if (cfg.tile_n % 128 == 0 && is_past_tile(column)) break;
      fill<T, ColumnAtom>(results, m, column, lane);
      publish();
      if (arch::elect_one()) {
        TILEWRIGHT_UNROLL
        for (int i = 0; i < min(4, (cfg.tile_n - column) / 16); ++i) {
          store_box<ColumnTma>(local_tile(buffer<ColumnAtom>(), Shape<_16, _16>{}, make_coord(0, i)), work,
                               row, work.column + column + 16 * i);
        }
      }
      commit();
    }
  }

  // A vector may straddle two buffers. So with one buffer, each 64 columns have ragged ends of their own.
  template <class Results>
  TILEWRIGHT_DEVICE void store_unaligned(const Results& results, int m, const WorkTile& work, int row) {
    constexpr int span = buffers == 2 ? cfg.tile_n : 64;
    TILEWRIGHT_UNROLL
    for (int first = 0; first < cfg.tile_n; first += span) {
      const int width = min(span, min(schedule_.tile_n, schedule_.n - work.column) - first);
      const UnalignedRows rows(e_.d, work, row, work.column + first, width, all_buffers(), current_,
                               opaque_lane());
      TILEWRIGHT_UNROLL
      for (int column = 0; column < span; column += 64) {
        if (column >= width) break;
        with_type<bfloat16_t, half_t>(e_.d.type, [&]<class T>(T) TILEWRIGHT_INLINED {
          fill<T>(results, m, first + column, opaque_lane());
        });
        __syncwarp();  // each lane reads what others have written
        if (column == 0) rows.store_head();
        rows.store_vectors(column);
        if (first + column + 32 < cfg.tile_n) rows.store_vectors(column + 32);
        commit();
      }
      if (width > 0) rows.store_tail();
    }
  }

  // The buffer's first `columns` columns, which are whole, aligned 16 bytes of D. Eight lanes take a row.
  TILEWRIGHT_DEVICE void store_vectors(const WorkTile& work, int row, int column, int columns) const {
    const int lane = opaque_lane(), top = lane / 8, left = lane % 8 * 8;
    const int rows = left < columns ? work.row_end - row : 0;
    Bits* const first = &tensor_of<Bits>(e_.d)(row + top, 0, work.batch) + column + left;
    TILEWRIGHT_UNROLL
    for (int r = 0; r < 16; r += 4) {
      if (top + r < rows)
        *reinterpret_cast<uint4*>(first + r * e_.d.row_stride) =
            *reinterpret_cast<const uint4*>(&buffer()(top + r, left));
    }
  }

  const Schedule& schedule_;
  const EpilogueArguments& e_;
  const TmaDescriptor& descriptor_;
  Bits* storage_;
  unsigned current_ = 0;
};

}  // namespace tilewright::gemm_detail
