// The epilogue of the mma.sync kernel. The next layer waits for it, and a lone warp takes about 3 ns for each
// instruction, so it finds its addresses before the main loop, and stores single elements from registers.
#pragma once

#include <tilewright/arch/global_pointer.hpp>

#include "linear/kernels/cluster_sum.hpp"
#include "linear/kernels/epilogue.hpp"

namespace tilewright::gemm_detail {

// Of the warps that share a row tile, the first finishes it.
template <class P, int fragments>
class DirectEpilogue {
  using Values = LaneValues<fragments>;

 public:
  TILEWRIGHT_DEVICE DirectEpilogue(const LinearArguments& a, const LinearTile& tile, int row_warp, int k_warp)
      : a_(a),
        row_warp_(row_warp),
        k_warp_(k_warp),
        token_(tile.token + static_cast<int>(threadIdx.x % 4 * 2)),
        row_(8 * (tile.row_tile + row_warp) + static_cast<int>(threadIdx.x / 4 % 8)),
        operands_(a, tile.expert, row_) {
    // A row tile's warps are neighbours there.
    partials_ = a.shared.partials +
                ((row_warp * a.partition.k_warps + k_warp) * fragments * 32 + threadIdx.x % 32) * 16;
    y_ = first_in(a.y, a.y_pitch);
    if (k_warp == 0 && row_ < a.weight.half && cluster_sum().owns(row_warp))
      tokens_[0] = tile.token + tile.tokens - token_;
    if (a.weight.half + row_ < a.weight.n && !is_gated(a.activation)) tokens_[1] = tokens_[0];
    arch::hold_register(partials_), arch::hold_register(tokens_[0]), arch::hold_register(tokens_[1]);
    arch::hold_global_pointer(y_);
  }

  TILEWRIGHT_DEVICE void prefetch() const {
    if (k_warp_ == 0) operands_.prefetch();
  }

  // Starts the loads.
  TILEWRIGHT_DEVICE void load_operands() {
    if (k_warp_ > 0) return;
    operands_.load();
    if (a_.residual == nullptr) return;
    for_each_element(first_in(a_.residual, a_.residual_pitch), a_.residual_pitch, tokens_[1],
                     [&](int half, int i, const std::uint16_t* at) { residual_[half][i] = *at; });
  }

  TILEWRIGHT_DEVICE void finish(const float (&acc)[4 * fragments], bool is_first) const {
    // The accumulators, and then the sum of the squares of each of the lane's tokens.
    float sums[4 * sent_fragments(8 * fragments)] = {}, *const squares = sums + 4 * fragments;
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 4 * fragments; ++i) sums[i] = acc[i];
    if (normalizes() && k_warp_ == 0) read_squares(squares);
    if (!add_warps(sums, is_first) || !add_blocks(sums)) return;
    if (normalizes()) {
      TILEWRIGHT_UNROLL
      for (int i = 0; i < 2 * fragments; ++i) {
        const float factor = rsqrtf(__fmaf_rn(squares[i], a_.inverse_k, a_.eps));
        sums[i / 2 * 4 + i % 2] *= factor, sums[i / 2 * 4 + i % 2 + 2] *= factor;
      }
    }
    Values values = operands_.template apply<fragments>(sums);
    if (a_.preactivation != nullptr) {
      store(values, first_in(a_.preactivation, a_.preactivation_pitch), a_.preactivation_pitch,
            a_.weight.half + row_ < a_.weight.n ? tokens_[0] : 0);
    }
    activate(values, a_.activation);
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 4 * fragments; ++i) values.at[i % 2][i / 2] += P::get(residual_[i % 2][i / 2], 0);
    store(values, y_, a_.y_pitch, tokens_[1]);
  }

 private:
  TILEWRIGHT_DEVICE ClusterSum<sent_fragments(8 * fragments), 1> cluster_sum() const {
    return {a_, threadIdx.x % 32};
  }
  TILEWRIGHT_DEVICE bool normalizes() const { return P::is_bf16 && a_.gain != nullptr; }

  TILEWRIGHT_DEVICE static void read_squares(float* squares) {
    arch::mbarrier_wait(barrier_at(squares_barrier), 0);
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 2 * fragments; ++i) {
      const float4 v =
          reinterpret_cast<const float4*>(shared_header().squares)[i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2];
      squares[i] = (v.x + v.y) + (v.z + v.w);
    }
  }

  // Each of these returns whether the sum is this warp's.
  TILEWRIGHT_DEVICE bool add_warps(float* acc, bool is_first) const {
    const int k_warps = a_.partition.k_warps;
    if (k_warps == 1) return true;
    float4* const mine = shared_at<float4>(partials_);
    if (!is_first) sync_consumers(a_);  // the last tile's sums have been read
    TILEWRIGHT_UNROLL
    for (int f = 0; f < fragments; ++f)
      mine[32 * f] = {acc[4 * f], acc[4 * f + 1], acc[4 * f + 2], acc[4 * f + 3]};
    sync_consumers(a_);
    if (k_warp_ > 0) return false;
    constexpr int together = fragments == 1 ? 8 : 4;  // loads that are in flight
    TILEWRIGHT_NO_UNROLL
    for (int first = 1; first < k_warps; first += together) {
      float others[together][4 * fragments] = {};
      TILEWRIGHT_UNROLL
      for (int i = 0; i < together * fragments; ++i) {
        const float4 v = first + i / fragments < k_warps ? mine[32 * (first * fragments + i)] : float4{};
        float* const to = others[i / fragments] + i % fragments * 4;
        to[0] = v.x, to[1] = v.y, to[2] = v.z, to[3] = v.w;
      }
      TILEWRIGHT_UNROLL
      for (int i = 0; i < together * 4 * fragments; ++i)
        acc[i % (4 * fragments)] += others[i / (4 * fragments)][i % (4 * fragments)];
    }
    return true;
  }

  TILEWRIGHT_DEVICE bool add_blocks(float* acc) const {
    if constexpr (TILEWRIGHT_HAS_SM90) {
      if (a_.partition.splits == 1) return true;
      const auto sum = cluster_sum();
      const bool owns = sum.owns(row_warp_);
      sum.expect(owns ? 1 : 0);
      if (!owns) return sum.send(acc, row_warp_), false;
      sum.add(acc, row_warp_);
    }
    return true;
  }

  TILEWRIGHT_DEVICE std::uint16_t* first_in(const void* matrix, std::int64_t pitch) const {
    return static_cast<std::uint16_t*>(const_cast<void*>(matrix)) + token_ * pitch + row_;
  }

  template <class Visit>
  TILEWRIGHT_DEVICE void for_each_element(std::uint16_t* first, std::int64_t pitch, int second_half_tokens,
                                          Visit visit) const {
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 2 * fragments; ++i) {
      const int token = i / 2 * 8 + i % 2;
      std::uint16_t *const at = first + token * pitch, *const second = at + a_.weight.half;
      if (token < tokens_[0]) visit(0, i, at);
      if (token < second_half_tokens) visit(1, i, second);
    }
  }

  TILEWRIGHT_DEVICE void store(const Values& values, std::uint16_t* first, std::int64_t pitch,
                               int second_half_tokens) const {
    std::uint32_t pairs[2 * fragments];
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 2 * fragments; ++i) pairs[i] = P::pack(values.at[0][i], values.at[1][i]);
    for_each_element(first, pitch, second_half_tokens, [&](int half, int i, std::uint16_t* at) {
      *at = static_cast<std::uint16_t>(pairs[i] >> 16 * half);
    });
  }

  const LinearArguments& a_;
  int row_warp_, k_warp_;
  int token_, row_;     // the lane's first
  int tokens_[2] = {};  // in each half of y, the tokens from that one on that this warp stores
  int partials_;
  std::uint16_t* y_;
  RowOperands<P> operands_;
  std::uint32_t residual_[2][2 * fragments] = {};
};

}  // namespace tilewright::gemm_detail
