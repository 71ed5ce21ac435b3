// The main loop on the FMA units. Every sum takes its terms in the order of K, whatever the tile or the
// loader.
#pragma once

#include <tilewright/gemm/producer/register_loaders.hpp>

namespace tilewright::gemm_detail {

// UniversalFMA leaves fusing to the compiler, and an int32 overflow undefined.
template <class Value>
struct FusedMultiplyAdd : MMA_Atom<UniversalFMA<Value>> {
  using Traits = FusedMultiplyAdd;

  template <class D, class A, class B, class Addend>
  TILEWRIGHT_DEVICE void run(D& d, const A& a, const B& b, const Addend& c) const {
    if constexpr (std::is_same_v<Value, float>) {
      d(0) = __fmaf_rn(a(0), b(0), c(0));
    } else {
      d(0) = wrapping_add(a(0) * b(0), c(0));
    }
  }
};

template <class Named, LoadMode mode>
class FmaMainloop {
  static constexpr KernelConfig cfg = Named::config;
  static constexpr int tile_k = cfg.tile_k();
  using Value = std::conditional_t<cfg.math == Math::int8, std::int32_t, float>;

  // A warp is 8 x 4 threads, and 64 columns wide. Its lanes go in Z order: where lanes 1 or 2 apart read the
  // same 16 bytes, shared memory serves half a warp at a time instead of a quarter.
  static constexpr int warps_n = cfg.tile_n / 64;
  static constexpr int warps_m = cfg.threads() / 32 / warps_n;
  using Threads = Layout<Shape<Shape<_2, _4, Int<warps_m>>, Shape<_2, _2, Int<warps_n>>, _1>,
                         Stride<Stride<_2, _8, _32>, Stride<_1, _4, Int<32 * warps_m>>, _0>>;
  // A thread's rows and columns come in fours, each one load.
  template <int threads>
  using InFours = Layout<Shape<Int<threads>, _4>, Stride<_4, _1>>;

 public:
  using Mma = decltype(make_tiled_mma(FusedMultiplyAdd<Value>{}, Threads{},
                                      Tile<InFours<8 * warps_m>, InFours<4 * warps_n>, _1>{}));

  template <class Accumulators>
  TILEWRIGHT_DEVICE static void accumulate(const Arguments& arguments, const WorkTile& work,
                                           Accumulators& acc) {
    const auto a_row = [&](int offset) { return work.row + offset; };
    const auto b_row = [&](int offset) { return b_row_of(arguments.schedule, work, offset); };
    if (work.steps == 0) return;
    if constexpr (is_explained)
      name_stages('A', a_stage(0), 2, producer_traits<cfg>.stage_bytes),
          name_stages('B', b_stage(0), 2, producer_traits<cfg>.stage_bytes);
    if constexpr (mode == LoadMode::vectors) {
      const int k = work.k_begin + work.first_step * tile_k;
      with_orientation(arguments.a, [&](auto a) {
        with_orientation(arguments.b, [&](auto b) {
          run(arguments, work,
              VectorLoader<cfg, cfg.tile_m, decltype(a)::value>(arguments.a, work.batch, k, a_row),
              VectorLoader<cfg, cfg.tile_n, decltype(b)::value>(arguments.b, work.batch, k, b_row), acc);
        });
      });
    } else {
      using LoaderA = ElementLoader<cfg, cfg.tile_m, decltype(a_row)>;
      using LoaderB = ElementLoader<cfg, cfg.tile_n, decltype(b_row)>;
      run(arguments, work, LoaderA(arguments.a, arguments.block_scales_a, 0, work.batch, a_row),
          LoaderB(arguments.b, arguments.block_scales_b, arguments.scale_b_shift, work.batch, b_row), acc);
    }
  }

  // Adding zero keeps the epilogue's vector stores from having a say in the registers' numbers, and makes the
  // sign of a zero sum independent of the padding that it met.
  template <class Accumulators>
  TILEWRIGHT_DEVICE static void put_in_order(Accumulators& acc) {
    swap_neighbours(acc);
    TILEWRIGHT_UNROLL
    for (int i = 0; i < size(acc); ++i) acc(i) = wrapping_add(acc(i), Value{0});
  }

 private:
  // Even and odd registers are in different banks, and an FMA that reads two operands from one bank can
  // stall. B's comes from the operand cache. Vector accesses number both A's values and, in stream-K,
  // the accumulators in the order of their rows. So row m is summed in the place of row m ^ 1.
  template <class Fragment>
  TILEWRIGHT_DEVICE static void swap_neighbours(Fragment& fragment) {
    TILEWRIGHT_UNROLL
    for (int i = 0; i < size(fragment); i += 2) {
      const Value even = fragment(i);
      fragment(i) = fragment(i + 1);
      fragment(i + 1) = even;
    }
  }

  // shared (rows, tile_k), from `first` on in a slot. The padding spreads a transposing store over all banks.
  template <int rows>
  TILEWRIGHT_DEVICE static auto stage(int slot, int first) {
    return make_tensor(
        make_smem_ptr<Value>(arch::dynamic_shared_memory() + slot * producer_traits<cfg>.stage_bytes) + first,
        Layout<Shape<Int<rows>, Int<tile_k>>, Stride<_1, Int<rows + ProducerTraits::fma_padding>>>{});
  }
  TILEWRIGHT_DEVICE static auto a_stage(int slot) { return stage<cfg.tile_m>(slot, 0); }
  TILEWRIGHT_DEVICE static auto b_stage(int slot) {
    return stage<cfg.tile_n>(slot, (cfg.tile_m + ProducerTraits::fma_padding) * tile_k);
  }

  // While one slot is multiplied, the next step is on its way to the other.
  template <class LoaderA, class LoaderB, class Accumulators>
  TILEWRIGHT_DEVICE static void run(const Arguments& arguments, const WorkTile& work, LoaderA loader_a,
                                    LoaderB loader_b, Accumulators& acc) {
    const int first = work.first_step, end = first + work.steps;
    const auto mine = Mma{}.get_slice(opaque_thread());
    const auto fetch = [&](int step) {
      const KRange range = k_range_of<tile_k, 1>(arguments.schedule, work, step);
      loader_a.fetch(range);
      loader_b.fetch(range);
    };
    // Leaves `step` in its slot, and the loads of the next in flight. They are issued a whole round before
    // they are needed: within one round, ptxas would move them down to their deposit.
    const auto advance = [&](int step) {
      loader_a.deposit(a_stage(step & 1));
      loader_b.deposit(b_stage(step & 1));
      __syncthreads();  // this slot is whole, and all have read the other, which the next deposit overwrites
      if (step + 1 < end) fetch(step + 1);
    };

    // registers (1, mma_m) and (1, mma_n): one k is multiplied while the next is read, across steps too
    decltype(make_tensor<Value>(make_shape(_1{}, size<1>(acc)))) a[2];
    decltype(make_tensor<Value>(make_shape(_1{}, size<2>(acc)))) b[2];
    const auto read = [&](int step, int k) {
      copy_aligned(mine.partition_A(a_stage(step & 1))(_, _, k), a[k % 2]);
      copy_aligned(mine.partition_B(b_stage(step & 1))(_, _, k), b[k % 2]);
      swap_neighbours(a[k % 2]);
    };

    fetch(first);
    advance(first);
    read(first, 0);
    TILEWRIGHT_NO_UNROLL
    for (int step = first; step < end; ++step) {
      TILEWRIGHT_UNROLL
      for (int k = 0; k < tile_k; ++k) {
        if (k + 1 < tile_k) {
          read(step, k + 1);
        } else {
          advance(step + 1);  // after the last step, this deposits values that are never multiplied
          read(step + 1, 0);
        }
        gemm(Mma{}, a[k % 2], b[k % 2], acc);
      }
    }
  }
};

}  // namespace tilewright::gemm_detail
