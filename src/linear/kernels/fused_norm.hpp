// RMSNorm in the mma.sync kernel. Each block keeps all of x in shared memory, times the gain, and a token's
// factor multiplies its accumulators.
#pragma once

#include <tilewright/arch/sm80/cp_async.hpp>

#include "linear/kernels/pairs.hpp"
#include "linear/kernels/shared_memory.hpp"

namespace tilewright::gemm_detail {

// The consumer warps run this. A thread takes the same columns of the gain and of every token, and reads only
// what it has copied itself.
template <class P>
class FusedNorm {
 public:
  TILEWRIGHT_DEVICE explicit FusedNorm(const LinearArguments& a) : a_(a) {}

  // These come from DRAM, and may be asked for before the grid dependency wait.
  TILEWRIGHT_DEVICE void prefetch() const {
    for_each_vector([&](int v) {
      if (v % 8 == 0 && 8 * v < a_.weight.k) arch::prefetch_l2(static_cast<const Words<4>*>(a_.gain) + v);
    });
  }

  // The gain follows the last token. Past the end of K, both are zeros.
  TILEWRIGHT_DEVICE void start_copies() const {
    for_each_vector([&](int v) {
      const int k = 8 * v < a_.weight.k ? 8 * v : 0, bytes = 8 * v < a_.weight.k ? 16 : 0;
      const auto copy = [&](int number, const void* from) {
        arch::cp_async<16>(arch::shared_address(row(number) + v), static_cast<const std::uint16_t*>(from) + k, bytes);
      };
      copy(0, a_.x), copy(a_.tokens, a_.gain);
      TILEWRIGHT_NO_UNROLL
      for (int token = 1; token < a_.tokens; ++token) copy(token, static_cast<const std::uint16_t*>(a_.x) + token * a_.x_pitch);
    });
    arch::cp_async_commit();
  }

  // Returns when x is ready for every warp.
  TILEWRIGHT_DEVICE void apply_gain() const {
    static_assert(most_normalized_tokens == 4);
    const unsigned lane = threadIdx.x % 32;
    float sums[4] = {};
    arch::cp_async_wait<0>();
    for_each_vector([&](int v) {
      const Words<4> gains = row(a_.tokens)[v];
      TILEWRIGHT_UNROLL
      for (int token = 0; token < 4; ++token) {
        if (token > 0 && token >= a_.tokens) break;
        sums[token] += multiply(row(token)[v], gains);
      }
    });
    // Each step halves the tokens that a lane sums, until it has that of lane / 8.
    const auto exchange = [&](float low, float high, int distance) {
      const bool is_high = (lane & distance) != 0;
      return (is_high ? high : low) + __shfl_xor_sync(0xFFFFFFFF, is_high ? low : high, distance);
    };
    float sum = exchange(exchange(sums[0], sums[2], 16), exchange(sums[1], sums[3], 16), 8);
    TILEWRIGHT_UNROLL
    for (int distance = 4; distance > 0; distance /= 2) sum += __shfl_xor_sync(0xFFFFFFFF, sum, distance);
    if (lane % 8 == 0) shared_header().squares[lane / 8][threadIdx.x / 32] = sum;
    sync_consumers(a_);
  }

  // Those of the lane's two tokens.
  TILEWRIGHT_DEVICE float2 factors() const {
    const unsigned lane = threadIdx.x % 32;
    const float4 v = reinterpret_cast<const float4*>(shared_header().squares)[lane % 16];
    float sum = (v.x + v.y) + (v.z + v.w);
    sum += __shfl_xor_sync(0xFFFFFFFF, sum, 1);
    sum += __shfl_xor_sync(0xFFFFFFFF, sum, 2);
    const float factor = rsqrtf(__fmaf_rn(sum, a_.inverse_k, a_.eps));
    return {__shfl_sync(0xFFFFFFFF, factor, lane % 2 * 8), __shfl_sync(0xFFFFFFFF, factor, lane % 2 * 8 + 4)};
  }

 private:
  TILEWRIGHT_DEVICE Words<4>* row(int number) const { return first_row_ + number * (a_.shared.x_pitch >> 4); }

  template <class Visit>
  TILEWRIGHT_DEVICE void for_each_vector(Visit visit) const {
    TILEWRIGHT_NO_UNROLL
    for (int v = static_cast<int>(threadIdx.x); v < a_.partition.panels * (panel_depth / 8);
         v += 32 * a_.partition.consumer_warps)
      visit(v);
  }

  // Returns the sum of the squares that `x` had.
  TILEWRIGHT_DEVICE static float multiply(Words<4>& x, const Words<4>& gains) {
    Words<4> values = x;
    float sums[2] = {};
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 8; ++i) {
      const float value = P::get(values.at[i / 2], i % 2);
      sums[i % 2] = __fmaf_rn(value, value, sums[i % 2]);
    }
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 4; ++i) values.at[i] = P::multiply(values.at[i], gains.at[i]);
    x = values;
    return sums[0] + sums[1];
  }

  Words<4>* first_row_ = shared_at<Words<4>>(sizeof(SharedHeader));
  const LinearArguments& a_;
};

}  // namespace tilewright::gemm_detail
