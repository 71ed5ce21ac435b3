// How the SM120 main loop adds one instruction's product to four accumulators, for each kind of arithmetic:
//   read(staged, k)           fetches the scales of instruction k of a step, while those before still run
//   begin(k)                  starts to use them
//   add(accumulators, a, b, m, n, k)  for the warp's m-th 16 rows and n-th 8 columns
#pragma once

#include <tilewright/arch/sm120/mma.hpp>
#include <tilewright/gemm/mainloop/accumulator.hpp>
#include <tilewright/gemm/mainloop/converting_atoms.hpp>
#include <tilewright/gemm/mainloop/ldmatrix_fragments.hpp>
#include <tilewright/gemm/producer/mma_sync_scales.hpp>

namespace tilewright::gemm_detail {

using arch::MmaType;

template <class T>
struct PlainStep {
  TILEWRIGHT_DEVICE void read(const float* /*staged*/, int /*k*/) {}
  TILEWRIGHT_DEVICE void begin(int /*k*/) {}
  TILEWRIGHT_DEVICE void add(float* acc, const std::uint32_t* a, const std::uint32_t* b, int /*m*/, int /*n*/,
                             int /*k*/) {
    constexpr MmaType type = detail::mma_type_of<T>();
    arch::mma_sync<MmaType::f32, type, type, 16, 8, 16>(acc, a, b, acc);
  }
};

// FP8: each step is summed apart, and added to the accumulators by the FMA units, times its block scales.
template <KernelConfig cfg, class A, class B>
class PromotedStep {
  static_assert(cfg.tile_m == 64 * cfg.team(), "the partial sums leave registers for only 16 rows a warp");
  // Columns that share a scale of B. A `wgrad` kernel keeps its columns' scales apart from its rows'.
  static constexpr int span = cfg.wgrad ? cfg.tile_n : mainloop_traits<cfg>.scale_span,
                       spans = cfg.tile_n / span;
  using ViaF16 = typename Fp8ViaF16Mma<A, B>::SyncTraits;

 public:
  TILEWRIGHT_DEVICE PromotedStep(bool scaled, int thread) : scaled_(scaled), thread_(thread) {}

  TILEWRIGHT_DEVICE void read(const float* staged, int k) {
    if (k != 1) return;  // by then the step before has been added, and none of this one has
    const Layout<Shape<Int<cfg.tile_m>, Int<cfg.tile_n>>, Stride<_1, _0>> by_rows;
    const auto of_a =
        by_row_and_column(Accumulator<cfg>::partition(make_tensor(make_smem_ptr(staged), by_rows), thread_));
    const float factor = arch::has_scaled_mma_sync() ? 1.0F : ViaF16::shortfall;
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 2 * spans; ++i)
      scales_[i % 2][i / 2] =
          scaled_ ? of_a(i % 2, 0) * factor * (cfg.wgrad ? 1.0F : staged[cfg.tile_m + i / 2]) : factor;
    if constexpr (cfg.wgrad) {
      const float* of_b = staged + cfg.tile_m + thread_ % 32;
      TILEWRIGHT_UNROLL
      for (int j = 0; j < cfg.tile_n / 32; ++j) columns_[j] = scaled_ ? of_b[32 * j] : 1.0F;
    }
  }

  TILEWRIGHT_DEVICE void begin(int /*k*/) {}

  TILEWRIGHT_DEVICE void add(float* acc, const std::uint32_t* a, const std::uint32_t* b, int /*m*/, int n,
                             int k) {
    auto partial = partial_(_, n % (strip_columns / 8));
    if (k == 0) clear(partial);
    if (arch::has_scaled_mma_sync()) {
      // With scales of 1, for a GeForce runs the unscaled instruction at half this one's rate.
      constexpr arch::ScaleRegister one{0x7F};
      arch::mma_sync_scaled<detail::mma_type_of<A>(), detail::mma_type_of<B>(), MmaType::ue8m0, 32, 32>(
          &partial(0), a, b, &partial(0), one, one);
    } else {  // Hopper has no FP8 mma.sync but ptxas's emulation, which spills
      ViaF16{}.run(partial, make_tensor(recast_ptr<const A>(a), _16{}),
                   make_tensor(recast_ptr<const B>(b), _8{}), partial);
    }
    if (k != k_blocks - 1) return;
    const float columns[2] = {column_scale(n, 0), column_scale(n, 1)};
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 4; ++i)
      acc[i] = __fmaf_rn(partial(i), scales_[i / 2][8 * n / span] * columns[i % 2], acc[i]);
  }

 private:
  TILEWRIGHT_DEVICE float column_scale(int n, int within_pair) const {
    if constexpr (!cfg.wgrad) return 1;
    return __shfl_sync(0xFFFFFFFF, columns_[n / 4], n % 4 * 8 + thread_ % 4 * 2 + within_pair);
  }

  bool scaled_;
  int thread_;
  float scales_[2][spans] = {};          // for rows g and g + 8
  float columns_[cfg.tile_n / 32] = {};  // each lane keeps the scale of every 32nd column
  decltype(make_tensor<float>(Shape<_4, Int<strip_columns / 8>>{})) partial_{};
};

// The tensor core applies a scale of type S to each `block` elements of K.
template <KernelConfig cfg, class A, class B, class S = float_ue8m0_t, int block = 32>
class BlockScaledStep {
  using Staged = StagedScales<cfg>;
  static constexpr int depth = cfg.tile_k() / k_blocks;
  static constexpr int per_mma = depth / block;

 public:
  TILEWRIGHT_DEVICE explicit BlockScaledStep(int thread) : thread_(thread) {}

  TILEWRIGHT_DEVICE void read(const float* staged, int k) {
    if (k * per_mma % 4 == 0) next_ = Staged::read(staged, k * per_mma / 4, thread_);
  }

  TILEWRIGHT_DEVICE void begin(int k) {
    if (k * per_mma % 4 == 0) current_ = next_;
  }

  TILEWRIGHT_DEVICE void add(float* acc, const std::uint32_t* a, const std::uint32_t* b, int m, int n,
                             int k) {
    const auto byte = static_cast<std::uint16_t>(k * per_mma % 4);
    arch::mma_sync_scaled<detail::mma_type_of<A>(), detail::mma_type_of<B>(), detail::mma_type_of<S>(), depth,
                          block>(acc, a, b, acc, {current_.of_a, byte, static_cast<std::uint16_t>(m)},
                                 {current_.of_b.at[n / 4], byte, static_cast<std::uint16_t>(n % 4)});
  }

 private:
  int thread_;
  typename Staged::Registers next_{}, current_{};
};

}  // namespace tilewright::gemm_detail
