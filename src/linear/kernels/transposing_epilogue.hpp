// The epilogue of the wgmma kernel. A warpgroup takes 32 tokens at a time, and transposes them in shared
// memory, so that a thread moves 16 bytes of one token to or from global memory.
#pragma once

#include <tilewright/arch/sm75/ldmatrix.hpp>
#include <tilewright/arch/sm90/stmatrix.hpp>

#include "linear/kernels/cluster_sum.hpp"
#include "linear/kernels/epilogue.hpp"

namespace tilewright::gemm_detail {

template <class P, int tile_tokens>
class TransposingEpilogue {
  static constexpr int fragments = wgmma_chunk_tokens / 8, chunks = tile_tokens / wgmma_chunk_tokens;
  using Values = LaneValues<fragments>;

 public:
  TILEWRIGHT_DEVICE TransposingEpilogue(const LinearArguments& a, const LinearTile& tile, int warp)
      : a_(a),
        tile_(tile),
        warp_(warp),
        operands_(a, tile.expert, 8 * (tile.row_tile + warp) + static_cast<int>(threadIdx.x / 4 % 8)) {
    arch::hold_register(thread_);  // keeps ptxas from hoisting addresses out of the tile loop
    chunk_ = a.partition.splits.rem(static_cast<int>(blockIdx.x) + (a.partition.splits - 1) * part_of(0));
  }

  // Starts the loads. A kernel with registers to spare does so before its main loop.
  TILEWRIGHT_DEVICE void load_operands() {
    operands_.load();
    if (a_.residual != nullptr) load_residual(vectors());
  }

  TILEWRIGHT_DEVICE void finish(float* acc) {
    const ClusterSum<fragments, 4> sum(a_, thread_);
    const int splits = a_.partition.splits;
    if (splits > 1) {
      sum.expect(a_.partition.splits.div(chunks - 1 - chunk_ + splits));
      arch::fence_shared_to_cluster();
      arch::cluster_arrive_relaxed();
      arch::cluster_wait();  // every block has left its rings, where the sums go
      TILEWRIGHT_UNROLL
      for (int chunk = 0; chunk < chunks; ++chunk) {
        if (!sum.owns(part_of(chunk))) sum.send(acc + 4 * fragments * chunk, part_of(chunk));
      }
    }
    const Vectors mine = vectors();
    TILEWRIGHT_NO_UNROLL
    while (chunk_ < chunks) {
      float sums[4 * fragments];
      select<0, chunks>(acc, sums);
      if (splits > 1) sum.add(sums, part_of(chunk_));
      const int first = wgmma_chunk_tokens * chunk_;
      chunk_ += splits;
      if (first >= tile_.tokens) return;
      Values values = operands_.template apply<fragments>(sums);
      if (a_.preactivation != nullptr) {
        sync_warpgroup();  // the buffer has been read
        store(values, mine, mine.count, first, a_.preactivation, a_.preactivation_pitch);
      }
      activate(values, a_.activation);
      if (a_.residual != nullptr) {
        add_residual(values);
        load_residual(mine);
      } else {
        sync_warpgroup();  // the buffer has been read
      }
      store(values, mine, mine.count_in_y, first, a_.y, a_.y_pitch);
    }
  }

 private:
  // What a thread moves to or from global memory: the same 8 columns of two tokens, which are 16 apart.
  struct Vectors {
    int column;
    int count, count_in_y;  // of those columns that exist
  };

  TILEWRIGHT_DEVICE Vectors vectors() const {
    const int half = static_cast<int>(thread_ / 4 % 2),
              row_tile = warp_ / 4 * 4 + static_cast<int>(thread_ % 4);
    const int column = half * a_.weight.half + 8 * (tile_.row_tile + row_tile);
    const int count =
        row_tile < tile_.row_tiles ? min(8, (half == 0 ? a_.weight.half : a_.weight.n) - column) : 0;
    return {column, count, half == 1 && is_gated(a_.activation) ? 0 : count};
  }

  // Calls visit(i, address) for those of the tokens from `first` on.
  template <class Visit>
  TILEWRIGHT_DEVICE void for_each_vector(const void* matrix, std::int64_t pitch, int first, int column,
                                         Visit visit) const {
    const int token = first + static_cast<int>(thread_ / 8);
    std::uint16_t* const at =
        static_cast<std::uint16_t*>(const_cast<void*>(matrix)) + (tile_.token + token) * pitch + column;
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 2; ++i) {
      if (token + 16 * i < tile_.tokens) visit(i, at + 16 * i * pitch);
    }
  }

  TILEWRIGHT_DEVICE int part_of(int chunk) const { return warp_ / 4 * chunks + chunk; }
  TILEWRIGHT_DEVICE void sync_warpgroup() const { arch::named_barrier_sync(2 + warp_ / 4, 128); }

  // A token has 8 vectors, one for each half of each warp, which a swizzle spreads over the banks.
  TILEWRIGHT_DEVICE Words<4>* buffer(unsigned token, unsigned vector) const {
    return shared_at<Words<4>>(a_.shared.partials + warp_ / 4 * wgmma_chunk_bytes) + 8 * token +
           (vector ^ token % 8);
  }
  TILEWRIGHT_DEVICE Words<4>& own_vector(int i) const { return buffer(thread_ / 8, thread_ % 8)[8 * 16 * i]; }
  TILEWRIGHT_DEVICE std::uint32_t matrix_row(int half) const {
    return arch::shared_address(buffer(thread_ % 32, 4 * half + thread_ / 32));
  }

  // Registers have constant numbers, so this branches to the chunk's.
  template <int first, int count>
  TILEWRIGHT_DEVICE void select(const float* acc, float (&sums)[4 * fragments]) const {
    if constexpr (count > 1) {
      if (chunk_ < first + count / 2) return select<first, count / 2>(acc, sums);
      select<first + count / 2, count / 2>(acc, sums);
    } else {
      TILEWRIGHT_UNROLL
      for (int i = 0; i < 4 * fragments; ++i)
        sums[i] = acc[4 * fragments * first + i], arch::hold_register(sums[i]);
    }
  }

  // That of the next chunk.
  TILEWRIGHT_DEVICE void load_residual(const Vectors& mine) {
    if (mine.count_in_y <= 0) return;
    for_each_vector(a_.residual, a_.residual_pitch, wgmma_chunk_tokens * chunk_, mine.column,
                    [&](int i, const std::uint16_t* at) TILEWRIGHT_INLINED {
                      if (a_.has_vectors) return void(residual_[i] = *reinterpret_cast<const Words<4>*>(at));
                      Vector<std::uint64_t, 2> bits{};
                      TILEWRIGHT_NO_UNROLL
                      for (int j = mine.count_in_y - 1; j >= 0; --j)
                        bits = {{bits.at[0] << 16 | at[j], bits.at[1] << 16 | bits.at[0] >> 48}};
                      residual_[i] = __builtin_bit_cast(Words<4>, bits);
                    });
  }

  TILEWRIGHT_DEVICE void add_residual(Values& values) const {
    own_vector(0) = residual_[0], own_vector(1) = residual_[1];
    sync_warpgroup();  // the residual is in the buffer
    TILEWRIGHT_UNROLL
    for (int half = 0; half < 2; ++half) {
      std::uint32_t pairs[fragments];
      arch::ldmatrix<4, true>(pairs, matrix_row(half));
      TILEWRIGHT_UNROLL
      for (int i = 0; i < 2 * fragments; ++i) values.at[half][i] += P::get(pairs[i / 2], i % 2);
    }
  }

  TILEWRIGHT_DEVICE void store(const Values& values, const Vectors& mine, int count, int first, void* matrix,
                               std::int64_t pitch) const {
    TILEWRIGHT_UNROLL
    for (int half = 0; half < 2; ++half) {
      std::uint32_t pairs[fragments];
      TILEWRIGHT_UNROLL
      for (int f = 0; f < fragments; ++f)
        pairs[f] = P::pack(values.at[half][2 * f], values.at[half][2 * f + 1]);
      arch::stmatrix<4, true>(matrix_row(half), pairs);
    }
    sync_warpgroup();  // the values are in the buffer
    if (count <= 0) return;
    if (a_.has_vectors) {
      const Words<4> both[2] = {own_vector(0), own_vector(1)};
      return for_each_vector(matrix, pitch, first, mine.column,
                             [&](int i, std::uint16_t* at) { *reinterpret_cast<Words<4>*>(at) = both[i]; });
    }
    for_each_vector(matrix, pitch, first, mine.column, [&](int i, std::uint16_t* at) TILEWRIGHT_INLINED {
      TILEWRIGHT_NO_UNROLL
      for (int j = 0; j < count; ++j) at[j] = reinterpret_cast<const std::uint16_t*>(&own_vector(i))[j];
    });
  }

  const LinearArguments& a_;
  LinearTile tile_;
  int warp_;
  std::uint32_t thread_ = threadIdx.x % 128;
  int chunk_;  // the next that this warpgroup finishes
  RowOperands<P> operands_;
  Words<4> residual_[2] = {};
};

}  // namespace tilewright::gemm_detail
