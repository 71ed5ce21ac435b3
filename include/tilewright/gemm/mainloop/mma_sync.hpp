// The main loop on mma.sync: cp.async fills a ring of as many stages as the GPU has room for, and ldmatrix
// empties it. Types and orientations are chosen inside the loop, so that all share one copy of the rest.
#pragma once

#include <tilewright/atom/matrix_copy.hpp>
#include <tilewright/atom/tiled_copy.hpp>
#include <tilewright/gemm/mainloop/converting_atoms.hpp>
#include <tilewright/gemm/mainloop/group_mask.hpp>
#include <tilewright/gemm/producer/cp_async_ring.hpp>
#include <tilewright/gemm/producer/cp_async_stage.hpp>

namespace tilewright::gemm_detail {

template <class Named>
class MmaSyncMainloop {
  static constexpr KernelConfig cfg = Named::config;
  using Slot = RingSlot<cfg>;

  // Two warps lie along M. Each takes 16 columns at a time, which is what one ldmatrix brings.
  static constexpr int warps_n = cfg.threads() / 64;
  template <class Operation>
  using Tiled = decltype(make_tiled_mma(Operation{}, Layout<Shape<_2, Int<warps_n>, _1>>{},
                                        Tile<_32, Int<16 * warps_n>, Underscore>{}));

 public:
  // Which thread holds which sum does not depend on the operands' types.
  using Mma = Tiled<
      std::conditional_t<cfg.math == Math::int8, SM80_16x8x32_S32S8S8S32_TN, SM80_16x8x16_F32F16F16F32_TN>>;

  template <class Accumulators>
  TILEWRIGHT_DEVICE static void accumulate(const Arguments& arguments, const WorkTile& work,
                                           Accumulators& acc) {
    if constexpr (is_explained) name_ring(arguments);
    const int ahead = __shfl_sync(0xFFFFFFFF, arguments.stages - 1, 0);  // or each step waits to read it anew
    const int warpgroup = __shfl_sync(0xFFFFFFFF, static_cast<int>(threadIdx.x / 128), 0);
    const int whole_steps = Slot::count_whole_steps(arguments, work);
    int slot = 0;  // holds `step`; the one before it receives `step + ahead`
    TILEWRIGHT_NO_UNROLL
    for (int step = -ahead; step < work.steps; ++step) {
      if (step >= 0) await_oldest_slot(ahead);
      if constexpr (cfg.wgrad) {
        if (step >= 0) mask_other_groups({arguments.schedule, work, work.first_step + step}, Slot(slot));
      }
      const auto take_turn = [&](bool fills) TILEWRIGHT_INLINED {
        if (fills) {
          if (step + ahead < work.steps)
            Slot(slot == 0 ? ahead : slot - 1)
                .fill(arguments, work, work.first_step + step + ahead, whole_steps);
          cp_async_fence();  // also without copies, so that the count of groups in flight stays `ahead`
        } else if (step >= 0) {
          add_step(arguments, Slot(slot), acc);
        }
      };
      // A tensor core serves one warp of each warpgroup. Where the ring is deep enough for late copies, each
      // multiplies while the other fills. The int8 kernel lacks the registers for that.
      if constexpr (cfg.consumers == 2 && cfg.math != Math::int8) {
        TILEWRIGHT_NO_UNROLL
        for (int turn = 0; turn < 2; ++turn) take_turn(turn == (ahead > 1 ? warpgroup : 0));
      } else {
        take_turn(true);
        take_turn(false);
      }
      slot = slot == ahead ? 0 : slot + 1;
    }
  }

 private:
  TILEWRIGHT_DEVICE static void mask_other_groups(const GroupMask<cfg>& mask, const Slot& slot) {
    if (!mask.is_needed()) return;
    mask.template apply<cfg.threads()>(slot.template a<std::uint8_t, false>(),
                                       slot.template b<std::uint8_t, false>(), opaque_thread());
    __syncthreads();  // each warp reads rows that others have masked
  }

  TILEWRIGHT_DEVICE static void name_ring(const Arguments& arguments) {
    const auto name = [&](char letter, const Operand& operand, auto tile_of) {
      with_element<8 * cfg.element_bytes()>(operand, [&](auto element) {
        with_orientation(operand, [&](auto mn_major) {
          name_stages(
              letter,
              tile_of(element, std::bool_constant<cfg.math == Math::bits16&& decltype(mn_major)::value>{}),
              arguments.stages, producer_traits<cfg>.stage_bytes);
        });
      });
    };
    name('A', arguments.a,
         []<class T, class Major>(T, Major) { return Slot(0).template a<T, Major::value>(); });
    name('B', arguments.b,
         []<class T, class Major>(T, Major) { return Slot(0).template b<T, Major::value>(); });
  }

  template <class Accumulators>
  TILEWRIGHT_DEVICE static void add_step(const Arguments& arguments, const Slot& slot, Accumulators& acc) {
    if constexpr (cfg.math == Math::bits16) {
      if (arguments.a.type == TILEWRIGHT_BF16)
        return multiply_as_stored<SM80_16x8x16_F32BF16BF16F32_TN>(arguments, slot, acc);
      multiply_as_stored<SM80_16x8x16_F32F16F16F32_TN>(arguments, slot, acc);
    } else if constexpr (cfg.math == Math::int8) {
      multiply<SM80_16x8x32_S32S8S8S32_TN>(slot, acc);
    } else if constexpr (cfg.math == Math::tf32) {
      multiply<RoundingTf32Mma>(slot, acc);
    } else {
      add_promoting(arguments, slot, acc);
    }
  }

  // The tensor core truncates as it adds. So the step is summed apart, and added to `acc` by the FMA units,
  // times its block scales.
  template <class Accumulators>
  TILEWRIGHT_DEVICE static void add_promoting(const Arguments& arguments, const Slot& slot,
                                              Accumulators& acc) {
    Accumulators partial;
    clear(partial);
    float factor = 1;
    if constexpr (cfg.math == Math::tf32x3) {
      multiply<SM80_16x8x8_F32TF32TF32F32_TN>(slot, partial);
    } else {
      with_fp8_types(arguments.a.type, arguments.b.type, [&](auto a, auto b) {
        using Operation = Fp8ViaF16Mma<decltype(a), decltype(b)>;
        multiply<Operation>(slot, partial);
        factor = Operation::SyncTraits::shortfall;
      });
    }
    if (cfg.math == Math::fp8 && arguments.block_scales_a.data != nullptr) {
      const auto mine = Mma{}.get_slice(opaque_thread());
      const auto of_a = mine.partition_C(slot.a_scales());
      const auto of_b = mine.partition_C(slot.b_scales());
      TILEWRIGHT_UNROLL
      for (int i = 0; i < size(acc); ++i) acc(i) = __fmaf_rn(partial(i), of_a(i) * factor * of_b(i), acc(i));
    } else {
      TILEWRIGHT_UNROLL
      for (int i = 0; i < size(acc); ++i) acc(i) = __fmaf_rn(partial(i), factor, acc(i));
    }
  }

  template <class Operation, class Accumulators>
  TILEWRIGHT_DEVICE static void multiply_as_stored(const Arguments& arguments, const Slot& slot,
                                                   Accumulators& acc) {
    with_orientation(arguments.a, [&](auto a) {
      with_orientation(arguments.b, [&](auto b) {
        multiply<Operation, decltype(a)::value, decltype(b)::value>(slot, acc);
      });
    });
  }

  template <class T, bool mn_major>
  using Ldmatrix = Copy_Atom<std::conditional_t<mn_major, SM75_U16x8_LDSM_T, SM75_U32x4_LDSM_N>, T>;

  template <class Operation, bool a_mn_major = false, bool b_mn_major = false, class Accumulators>
  TILEWRIGHT_DEVICE static void multiply(const Slot& slot, Accumulators& acc) {
    using A = typename Tiled<Operation>::ValTypeA;
    using B = typename Tiled<Operation>::ValTypeB;
    const Tiled<Operation> mma;
    const Ldmatrix<A, a_mn_major> load_a;
    const Ldmatrix<B, b_mn_major> load_b;
    const int thread = static_cast<int>(threadIdx.x);
    const auto read_a = make_tiled_copy_A(load_a, mma).get_slice(thread);
    const auto read_b = make_tiled_copy_B(load_b, mma).get_slice(thread);
    const auto a_tile = slot.template a<A, a_mn_major>();
    const auto b_tile = slot.template b<B, b_mn_major>();
    auto a = mma.get_slice(thread).partition_fragment_A(a_tile);  // registers (value, mma_m, mma_k)
    auto b = mma.get_slice(thread).partition_fragment_B(b_tile);  // registers (value, mma_n, mma_k)
    const auto read = [&](int k) {
      copy(load_a, read_a.partition_S(a_tile)(_, _, k), read_a.retile_D(a)(_, _, k));
      copy(load_b, read_b.partition_S(b_tile)(_, _, k), read_b.retile_D(b)(_, _, k));
    };
    if constexpr (cfg.math == Math::tf32x3) {
      TILEWRIGHT_UNROLL
      for (int high = 0; high < 2; ++high) {  // there are no registers for all quarters at once
        read(high), read(high + 2);
        TILEWRIGHT_UNROLL
        for (int i = high; i < mmas_per_step(cfg.math); i += 2)
          gemm(mma, a(_, _, quarter_of_a(cfg.math, i)), b(_, _, quarter_of_b(cfg.math, i)), acc);
      }
    } else {
      read(0);
      TILEWRIGHT_UNROLL
      for (int k = 0; k < size<2>(a); ++k) {
        if (k + 1 < size<2>(a)) read(k + 1);
        gemm(mma, a(_, _, k), b(_, _, k), acc);
      }
    }
  }
};

}  // namespace tilewright::gemm_detail
