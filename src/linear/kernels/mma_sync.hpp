// The linear kernel for few tokens, which memory bounds. The weight is mma.sync's A operand, and the tokens
// lie along its N. Each consumer warp multiplies some panels of every stage, into one row tile's
// accumulators.
#pragma once

#include <tilewright/arch/sm80/mma.hpp>
#include <tilewright/gemm/arguments.hpp>

#include "linear/kernels/decoders.hpp"
#include "linear/kernels/direct_epilogue.hpp"
#include "linear/kernels/token_producer.hpp"
#include "linear/kernels/weight_producer.hpp"

namespace tilewright::gemm_detail {

// A row-major weight has kernels of its own, because it needs fewer warps and more registers.
template <class P, int tile_tokens, bool by_rows>
class MmaSyncLinear {
  static constexpr int fragments = tile_tokens / 8;
  static constexpr bool loads_early = tile_tokens < 32;  // the epilogue's operands, if they have registers
  using Accumulators = float[4 * fragments];
  using TokenRows = std::uint32_t[fragments];  // a lane's offsets, where missing tokens repeat the last

 public:
  TILEWRIGHT_DEVICE MmaSyncLinear(const LinearArguments& a, int warp, int lane)
      : a_(a), weights_(Ring::of_weight(a)), tokens_(Ring::of_tokens(a)), lane_(lane) {
    k_warp_ = a.partition.row_warps.divmod(row_warp_, warp);
  }

  TILEWRIGHT_DEVICE void consume() {
    for_each_tile(a_, [&](const LinearTile& tile, bool is_first) TILEWRIGHT_INLINED {
      DirectEpilogue<P, fragments> epilogue(a_, tile, row_warp_, k_warp_);
      const int token = static_cast<int>(by_rows ? lane_ / 4 : lane_ % 8);
      TokenRows rows;
      TILEWRIGHT_UNROLL
      for (int f = 0; f < fragments; ++f) {
        rows[f] = sizeof(SharedHeader) + (by_rows ? lane_ % 4 : lane_ / 8) * 16 +
                  min(8 * f + token, tile.tokens - 1) * a_.shared.x_pitch;
        arch::hold_register(rows[f]);
      }
      if (is_first) {
        epilogue.prefetch();
        arch::grid_dependency_wait();  // the kernel before may still write the residual, or use y
      }
      if (loads_early) epilogue.load_operands();
      Accumulators acc = {};
      const auto run = [&]<class Decoder>() TILEWRIGHT_INLINED { accumulate<Decoder>(acc, tile, rows); };
      if constexpr (by_rows)
        run.template operator()<RowDecoder<true>>();
      else
        with_decoder<P, void>(a_.weight, run);
      if (!loads_early) epilogue.load_operands();
      epilogue.finish(acc, is_first);
    });
  }

 private:
  template <class Decoder>
  TILEWRIGHT_DEVICE void accumulate(Accumulators& acc, const LinearTile& tile, const TokenRows& rows) {
    arch::hold_register(lane_);  // keeps ptxas from hoisting every decoder's addresses, which would spill
    const Partition& p = a_.partition;
    const PanelRange range = panels_of_block(a_);
    const int own_panels = row_warp_ < tile.row_tiles ? range.count : 0;
    const Decoder decoder(a_, row_warp_, lane_);
    const int first_offset = k_warp_ * decoder.panel_bytes(), step = p.k_warps * decoder.panel_bytes();
    if (a_.x_stays) arch::mbarrier_wait(tokens_.full(0), 0);
    TILEWRIGHT_NO_UNROLL
    for (int first = 0; first < range.count; first += p.stage_panels) {
      const int slot = weights_.wait_full();
      int x = 2 * panel_depth * first, x_slot = 0;
      if (!a_.x_stays) x_slot = tokens_.wait_full(), x = x_slot * a_.shared.x_stage_bytes;
      const int count = min(p.stage_panels, own_panels - first);
      TILEWRIGHT_NO_UNROLL
      for (int i = k_warp_, at = slot * a_.shared.stage_bytes + first_offset; i < count;
           i += p.k_warps, at += step)
        multiply<Decoder>(acc, decoder.panel(at, range.first + first + i), rows, x + 2 * panel_depth * i);
      weights_.release(slot, lane_);
      if (!a_.x_stays) tokens_.release(x_slot, lane_);
    }
  }

  template <class Decoder>
  TILEWRIGHT_DEVICE static void multiply(Accumulators& acc, const typename Decoder::Reader& panel,
                                         const TokenRows& rows, int offset) {
    const auto multiply_part = [&](int part) TILEWRIGHT_INLINED {
      Fragments a;
      panel.decode(part, a);
      TILEWRIGHT_UNROLL
      for (int i = 0; i < 2 * fragments; ++i) {
        const int f = i % fragments, step = i / fragments * 2;
        const auto* const x = shared_at<Words<4>>(rows[f] + offset + 128 * part + 32 * step);
        Words<4> b;  // of two steps
        if constexpr (by_rows)
          b = *x;
        else
          arch::ldmatrix<4>(b.at, arch::shared_address(x));
        TILEWRIGHT_UNROLL
        for (int s = 0; s < 2; ++s) {
          arch::mma_sync<arch::MmaType::f32, P::mma_type, P::mma_type, 16, 8, 16>(acc + 4 * f, a[step + s],
                                                                                  b.at + 2 * s, acc + 4 * f);
        }
      }
    };
    if constexpr (by_rows) {
      TILEWRIGHT_NO_UNROLL  // there are no registers for both parts
      for (int part = 0; part < 2; ++part) multiply_part(part);
    } else {
      multiply_part(0), multiply_part(1);
    }
  }

  const LinearArguments& a_;
  Ring weights_, tokens_;
  int row_warp_ = 0, k_warp_;
  std::uint32_t lane_;
};

template <tilewright_type type, int tile_tokens, bool by_rows>
__global__ void __launch_bounds__(32 * (most_mma_sync_warps(tile_tokens, by_rows) + most_weight_warps) +
                                      token_threads,
                                  1) linear_mma_sync(const __grid_constant__ LinearArguments a) {
  const int warp = __shfl_sync(0xFFFFFFFF, static_cast<int>(threadIdx.x / 32), 0);
  const int lane = static_cast<int>(threadIdx.x % 32);
  if constexpr (TILEWRIGHT_HAS_SM90) prefetch_weight(a);
  start_next_kernel(a);
  init_shared_memory(a, warp, token_threads, a.partition.row_warps);
  __syncthreads();
  if constexpr (TILEWRIGHT_HAS_SM90) {
    if (a.partition.splits > 1) {
      arch::cluster_arrive_relaxed();
      arch::cluster_wait();  // the other blocks have started, and can be sent sums
    }
  }
  const int producer = warp - a.partition.consumer_warps;
  if (producer < 0) return MmaSyncLinear<Pairs<type>, tile_tokens, by_rows>(a, warp, lane).consume();
  if (producer >= a.partition.weight_warps)
    return TokenProducer<Pairs<type>>(a, 32 * (producer - a.partition.weight_warps) + lane).run();
  if (!a.bulk_copies) return WeightProducer<false>(a, producer).run();
  if constexpr (TILEWRIGHT_HAS_SM90) {
    if (arch::elect_one()) WeightProducer<true>(a, producer).run();
  }
}

template <tilewright_type type, bool by_rows>
auto mma_sync_kernel(int tokens) {
  return tokens == 8    ? linear_mma_sync<type, 8, by_rows>
         : tokens == 16 ? linear_mma_sync<type, 16, by_rows>
                        : linear_mma_sync<type, 32, by_rows>;
}

template <tilewright_type type>
void launch_linear_mma_sync(const LinearArguments& a, void* stream) {
  const auto kernel = a.weight.encoding == Encoding::row_major
                          ? mma_sync_kernel<type, true>(a.partition.tile_tokens)
                          : mma_sync_kernel<type, false>(a.partition.tile_tokens);
  const int producers = a.partition.weight_warps + mma_sync_token_warps;
  const LaunchStatus status = launch(kernel, launch_config_of(a, producers, stream), a);
  if (!status) throw_launch_failure(status.message());
}

}  // namespace tilewright::gemm_detail
