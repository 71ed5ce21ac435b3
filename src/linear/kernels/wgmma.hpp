// Hopper's linear kernel for a quantized weight and many tokens. Each warp dequantizes its panel into the
// registers from which wgmma takes its A operand, while other MMAs run. TMA brings the tokens, which lie
// along wgmma's N, through a ring of their own, so that the weight need not wait for them.
#pragma once

#include <tilewright/gemm/arguments.hpp>
#include <tilewright/sm90.hpp>

#include "linear/kernels/decoders.hpp"
#include "linear/kernels/transposing_epilogue.hpp"
#include "linear/kernels/weight_producer.hpp"

namespace tilewright::gemm_detail {

template <class P, int tile_tokens>
struct WgmmaLinear {
  using T = typename P::Element;
  using Mma = decltype(make_tiled_mma(
      SM90_WGMMA<float, T, T, tile_tokens, GMMA::Major::K, GMMA::Major::K, GMMA::Source::registers>{}));
  using Tokens = Shape<Int<tile_tokens>, _64>;  // of one copy
  using SharedTokens = decltype(tile_to_shape(GMMA::Layout_K_SW128_Atom<T>{}, Tokens{}));
  using Tma = TmaAtom<SM90_TMA_LOAD, T, SharedTokens, 2>;
  using Accumulators = decltype(partition_fragment_C(Mma{}, Shape<_64, Int<tile_tokens>>{}));
  static constexpr int copy_bytes = cosize_v<SharedTokens> * sizeof(T);
  static constexpr int stage_copies = wgmma_token_depth(tile_tokens) / 64,
                       stage_bytes = stage_copies * copy_bytes;
  static constexpr bool loads_early = tile_tokens <= 64;  // the epilogue's operands, if they have registers
  static constexpr int threads = 32 * most_wgmma_warps(tile_tokens) + 128;
  static constexpr int producer_registers = 32;
  static constexpr int consumer_registers = tile_tokens == 256 ? 232 : tile_tokens == 128 ? 160 : 112;

  TILEWRIGHT_DEVICE static std::uint8_t* first_stage() { return shared_at(sizeof(SharedHeader)); }

  // One thread. TMA gives zeros past the ends of x.
  TILEWRIGHT_DEVICE static void load_tokens(const LinearArguments& a, const TmaDescriptor& x) {
    const PanelRange range = panels_of_block(a);
    Ring ring = Ring::of_tokens(a);
    arch::grid_dependency_wait();  // the kernel before may still write x
    for_each_tile(a, [&](const LinearTile& tile, bool /*is_first*/) {
      TILEWRIGHT_NO_UNROLL
      for (int step = 2 * range.first; step < 2 * (range.first + range.count); step += stage_copies) {
        const int slot = ring.wait_empty();
        arch::mbarrier_arrive_expect_tx(ring.full(slot), stage_bytes);
        TILEWRIGHT_UNROLL
        for (int i = 0; i < stage_copies; ++i) {
          arch::tma_load(&x, arch::shared_address(first_stage()) + slot * stage_bytes + i * copy_bytes,
                         ring.full(slot), arch::CacheHint::normal, 64 * (step + i), tile.token);
        }
      }
    });
  }

  // A panel's second half is dequantized under the MMAs of its first, and the first under those of the other
  // warpgroups. No MMA stays in flight from one panel to the next: ptxas would keep the fragments of every
  // decoder's loop alive throughout the kernel.
  template <class Panel>
  TILEWRIGHT_DEVICE static void multiply(Accumulators& acc, const Panel& panel, Ring& tokens, int lane) {
    const auto descriptors = Mma{}.get_slice(0).partition_fragment_B(  // (1, 1, k_block)
        make_tensor(make_smem_ptr(reinterpret_cast<T*>(first_stage())), SharedTokens{}));
    Fragments fragments[2];
    int slots[2];
    TILEWRIGHT_UNROLL
    for (int part = 0; part < 2; ++part) {
      panel.decode(part, fragments[part]);
      TILEWRIGHT_UNROLL
      for (int i = 0; i < 16; ++i) warpgroup_fence_operand(fragments[part][i / 4][i % 4]);
      slots[part] = part % stage_copies == 0 ? tokens.wait_full() : slots[0];
      const int offset = (slots[part] * stage_bytes + part % stage_copies * copy_bytes) / 16;
      warpgroup_arrive();
      TILEWRIGHT_UNROLL
      for (int k = 0; k < 4; ++k) {
        arch::wgmma<arch::MmaType::f32, P::mma_type, P::mma_type, tile_tokens>(
            &acc(0), fragments[part][k], descriptors.data()[descriptors.layout()(0, 0, k) + offset], true);
      }
      warpgroup_commit_batch();
    }
    if constexpr (stage_copies == 1) {
      warpgroup_wait<1>();
      tokens.release(slots[0], lane);
    }
    warpgroup_wait<0>();
    tokens.release(slots[1], lane);
  }

  template <class Decoder>
  TILEWRIGHT_DEVICE static void accumulate(Accumulators& acc, const LinearArguments& a,
                                           const Decoder& decoder, Ring& weights, Ring& tokens, int lane) {
    const PanelRange range = panels_of_block(a);
    warpgroup_fence_operand(acc);
    TILEWRIGHT_NO_UNROLL
    for (int first = 0; first < range.count; first += a.partition.stage_panels) {
      const int slot = weights.wait_full(), count = min(a.partition.stage_panels, range.count - first);
      TILEWRIGHT_NO_UNROLL
      for (int i = 0, at = slot * a.shared.stage_bytes; i < count; ++i, at += decoder.panel_bytes())
        multiply(acc, decoder.panel(at, range.first + first + i), tokens, lane);
      weights.release(slot, lane);
    }
    warpgroup_fence_operand(acc);
  }

  TILEWRIGHT_DEVICE static void consume(const LinearArguments& a, int warp, int lane) {
    Ring weights = Ring::of_weight(a), tokens = Ring::of_tokens(a);
    for_each_tile(a, [&](const LinearTile& tile, bool is_first) TILEWRIGHT_INLINED {
      TransposingEpilogue<P, tile_tokens> epilogue(a, tile, warp);
      if (is_first) arch::grid_dependency_wait();  // the kernel before may still write the residual, or use y
      if (loads_early) epilogue.load_operands();
      Accumulators acc;
      clear(acc);
      warpgroup_fence_operand(acc);  // keeps each decoder's loop from clearing them again
      // A warp past the last row tile must still take part in its warpgroup's MMAs, and repeats that tile.
      with_decoder<P, std::conditional_t<tile_tokens <= most_row_major_tokens, RowDecoder<false>, void>>(
          a.weight, [&]<class Decoder>() TILEWRIGHT_INLINED {
            accumulate(acc, a, Decoder(a, min(warp, tile.row_tiles - 1), lane), weights, tokens, lane);
          });
      if (!loads_early) epilogue.load_operands();
      epilogue.finish(&acc(0));
    });
  }
};

template <tilewright_type type, int tile_tokens>
__global__ void __launch_bounds__(WgmmaLinear<Pairs<type>, tile_tokens>::threads, 1)
    linear_wgmma(const __grid_constant__ TmaDescriptor x, const __grid_constant__ LinearArguments a) {
  using Kernel = WgmmaLinear<Pairs<type>, tile_tokens>;
  const int warp = __shfl_sync(0xFFFFFFFF, static_cast<int>(threadIdx.x / 32), 0);
  const int lane = static_cast<int>(threadIdx.x % 32);
  prefetch_weight(a);
  start_next_kernel(a);
  if (threadIdx.x == 64) prefetch_tma_descriptor(&x);
  init_shared_memory(a, warp, 1, a.partition.consumer_warps);
  __syncthreads();
  const int producer = warp - a.partition.consumer_warps;
  if (producer < 0) {
    arch::raise_registers<Kernel::consumer_registers>();
    return Kernel::consume(a, warp, lane);
  }
  arch::lower_registers<Kernel::producer_registers>();
  if (!arch::elect_one()) return;
  if (producer < a.partition.weight_warps) WeightProducer<true>(a, producer).run();
  if (producer == 3) Kernel::load_tokens(a, x);
}

template <tilewright_type type, int tile_tokens>
void launch_with_tokens(const LinearArguments& a, void* stream) {
  using Tma = typename WgmmaLinear<Pairs<type>, tile_tokens>::Tma;
  const auto x = make_layout(make_shape(a.tokens, a.weight.k), make_stride(a.x_pitch, _1{}));
  const LaunchStatus status = launch(linear_wgmma<type, tile_tokens>, launch_config_of(a, 4, stream),
                                     make_tma_descriptor<Tma>(a.x, x), a);
  if (!status) throw_launch_failure(status.message());
}

template <tilewright_type type>
void launch_linear_wgmma(const LinearArguments& a, void* stream) {
  const int tokens = a.partition.tile_tokens;
  (tokens == 32    ? launch_with_tokens<type, 32>
   : tokens == 64  ? launch_with_tokens<type, 64>
   : tokens == 128 ? launch_with_tokens<type, 128>
                   : launch_with_tokens<type, 256>)(a, stream);
}

}  // namespace tilewright::gemm_detail
