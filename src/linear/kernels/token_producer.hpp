// The warps that bring the few tokens of the mma.sync kernel into a ring in shared memory. A stage covers as
// much of K as one of the weight, or else all of the block's part, and then stays.
//
// They also do most of RMSNorm. Each element is multiplied by its gain, and its square goes to the sum from
// which the epilogue makes the token's factor.
#pragma once

#include <tilewright/arch/sm80/cp_async.hpp>

#include "linear/kernels/pairs.hpp"
#include "linear/kernels/ring.hpp"
#include "linear/kernels/scheduler.hpp"

namespace tilewright::gemm_detail {

inline constexpr int token_threads = 32 * mma_sync_token_warps;

template <class P>
class TokenProducer {
 public:
  // `thread` counts those of these warps.
  TILEWRIGHT_DEVICE TokenProducer(const LinearArguments& a, int thread)
      : a_(a),
        ring_(Ring::of_tokens(a)),
        landed_(Ring::of_raw_tokens(a)),
        thread_(thread),
        start_(panel_depth * panels_of_block(a).first),
        end_(start_ + panel_depth * panels_of_block(a).count) {}

  TILEWRIGHT_DEVICE void run() {
    if (normalizes()) {
      TILEWRIGHT_NO_UNROLL
      for (int k = start_ + 64 * thread_; k < min(end_, a_.weight.k); k += 64 * token_threads)
        arch::prefetch_l2(static_cast<const std::uint16_t*>(a_.gain) + k);  // it comes from DRAM
    }
    for_each_tile(a_, [&](const LinearTile& tile, bool is_first) {
      if (!is_first && a_.x_stays) return;
      take(tile);
      if (is_first) arch::grid_dependency_wait();  // the kernel before may still write x
      // With a norm, the copies run ahead of the gain by all stages but one.
      const int depth = a_.shared.x_depth,
                lead = normalizes() ? max(a_.shared.x_stages - 1, 1) * depth : end_;
      float squares = 0;
      int copied = start_;
      TILEWRIGHT_NO_UNROLL
      for (int first = start_; first < end_; first += depth) {
        TILEWRIGHT_NO_UNROLL
        for (; copied < end_ && copied - first < lead; copied += depth)
          start_copies(copied, min(copied + depth, end_));
        if (!normalizes()) break;
        squares += apply_gain(min(depth, end_ - first));
      }
      if (normalizes() && is_first) publish(squares);
    });
    arch::cp_async_commit();
    arch::cp_async_wait<0>();  // a thread must outlive its copies
  }

 private:
  TILEWRIGHT_DEVICE bool normalizes() const { return P::is_bf16 && a_.gain != nullptr; }

  TILEWRIGHT_DEVICE void take(const LinearTile& tile) {
    shift_ = __clz(2 * tile.tokens - 1) - __clz(token_threads);
    token_ = thread_ >> shift_;
    has_token_ = token_ < tile.tokens;
    const int row = has_token_ ? a_.groups.row_of(tile.token + token_) : 0;
    source_ = static_cast<const std::uint16_t*>(a_.x) + row * a_.x_pitch;
  }

  // The gain's row follows the last token's.
  TILEWRIGHT_DEVICE Words<4>* row_in(int slot, int token) const {
    return shared_at<Words<4>>(sizeof(SharedHeader) + slot * a_.shared.x_stage_bytes +
                               token * a_.shared.x_pitch);
  }
  TILEWRIGHT_DEVICE int first_vector() const { return thread_ - (token_ << shift_); }

  // Past the end of K it copies zeros.
  TILEWRIGHT_DEVICE void start_copies(int first, int end) {
    const int slot = ring_.wait_empty();
    const auto copy = [&](int token, const std::uint16_t* from, int vector, int step) {
      std::uint32_t to = arch::shared_address(row_in(slot, token) + vector);
      TILEWRIGHT_NO_UNROLL
      for (int k = first + 8 * vector; k < end; k += 8 * step, to += 16 * step)
        arch::cp_async<16>(to, from + min(k, (a_.weight.k - 1) & ~7), k < a_.weight.k ? 16 : 0);
    };
    if (has_token_) copy(token_, source_, first_vector(), 1 << shift_);
    if (normalizes()) copy(a_.tokens, static_cast<const std::uint16_t*>(a_.gain), thread_, token_threads);
    arch::cp_async_mbarrier_arrive_noinc(normalizes() ? landed_.full(slot) : ring_.full(slot));
  }

  // To the next stage, which has so much of K. Returns the sum of the thread's squares.
  TILEWRIGHT_DEVICE float apply_gain(int depth) {
    const int slot = landed_.wait_full(), count = has_token_ ? depth / 8 : 0;
    Words<4>* const x = row_in(slot, token_);
    const Words<4>* const gain = row_in(slot, a_.tokens);
    float sums[4] = {};
    constexpr int together = 4;  // vectors whose loads are in flight
    TILEWRIGHT_NO_UNROLL
    for (int first = first_vector(); first < count; first += together << shift_) {
      Words<4> values[together] = {}, gains[together] = {};
      TILEWRIGHT_UNROLL
      for (int i = 0; i < together; ++i) {
        if (const int v = first + (i << shift_); v < count) values[i] = x[v], gains[i] = gain[v];
      }
      TILEWRIGHT_UNROLL
      for (int i = 0; i < together; ++i) {
        TILEWRIGHT_UNROLL
        for (int w = 0; w < 4; ++w) {
          const float low = P::get(values[i].at[w], 0), high = P::get(values[i].at[w], 1);
          sums[w] = __fmaf_rn(low, low, __fmaf_rn(high, high, sums[w]));
          gains[i].at[w] = P::multiply(values[i].at[w], gains[i].at[w]);
        }
        if (const int v = first + (i << shift_); v < count) x[v] = gains[i];
      }
    }
    arch::mbarrier_arrive(ring_.full(slot));
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  // A token has a sum from each of the warps that share it.
  TILEWRIGHT_DEVICE void publish(float squares) const {
    const int lanes = min(1 << shift_, 32);
    TILEWRIGHT_NO_UNROLL
    for (int distance = 1; distance < lanes; distance *= 2)
      squares += __shfl_xor_sync(0xFFFFFFFF, squares, distance);
    if ((thread_ & (lanes - 1)) == 0) shared_header().squares[token_][first_vector() / 32] = squares;
    arch::mbarrier_arrive(barrier_at(squares_barrier));
  }

  const LinearArguments& a_;
  Ring ring_, landed_;
  int thread_, start_, end_;
  int shift_ = 0;  // a token has 2^shift threads
  int token_ = 0;
  bool has_token_ = false;
  const std::uint16_t* source_ = nullptr;
};

}  // namespace tilewright::gemm_detail
