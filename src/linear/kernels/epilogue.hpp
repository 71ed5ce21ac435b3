// What the epilogues of the linear kernels share. Both work on accumulators where the MMAs leave them, as
// fragments of 16 rows by 8 tokens. There a lane has one row in each half of the weight.
#pragma once

#include "linear/kernels/halves.hpp"
#include "linear/kernels/pairs.hpp"
#include "linear/kernels/scheduler.hpp"
#include "linear/kernels/shared_memory.hpp"

namespace tilewright::gemm_detail {

// The tokens of a lane follow one another in each half.
template <int fragments>
using LaneValues = Halves<2 * fragments>;

// The scale and the bias of a lane's two rows.
template <class P>
class RowOperands {
 public:
  // `row` is the lane's in the first half.
  TILEWRIGHT_DEVICE RowOperands(const LinearArguments& a, int expert, int row)
      : a_(a), expert_(expert), row_(row) {}

  // They come from DRAM, and may be asked for before the grid dependency wait.
  TILEWRIGHT_DEVICE void prefetch() const {
    if (a_.bias != nullptr) for_each_half(biases(), [](int, const void* at) { arch::prefetch_l2(at); });
    if (a_.weight.row_scales != nullptr)
      for_each_half(scales(), [](int, const void* at) { arch::prefetch_l2(at); });
  }

  TILEWRIGHT_DEVICE void load() {
    if (a_.bias != nullptr)
      for_each_half(biases(), [&](int half, const std::uint16_t* at) { bias_[half] = *at; });
    if (a_.weight.row_scales != nullptr)
      for_each_half(scales(), [&](int half, const float* at) { scale_[half] = *at; });
  }

  template <int fragments>
  TILEWRIGHT_DEVICE LaneValues<fragments> apply(const float* acc) const {
    LaneValues<fragments> values;
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 4 * fragments; ++i) {
      const int half = i / 2 % 2;
      values.at[half][i / 4 * 2 + i % 2] = __fmaf_rn(acc[i], scale_[half] * a_.unit, P::get(bias_[half], 0));
    }
    return values;
  }

 private:
  TILEWRIGHT_DEVICE const std::uint16_t* biases() const {
    return static_cast<const std::uint16_t*>(a_.bias) + expert_ * a_.bias_pitch;
  }
  TILEWRIGHT_DEVICE const float* scales() const {
    return a_.weight.row_scales + expert_ * (a_.weight.expert_pitch >> 2);
  }

  // Padding repeats the last row.
  template <class T, class Visit>
  TILEWRIGHT_DEVICE void for_each_half(const T* vector, Visit visit) const {
    TILEWRIGHT_UNROLL
    for (int half = 0; half < 2; ++half)
      visit(half, vector + min(row_ + half * a_.weight.half, a_.weight.n - 1));
  }

  const LinearArguments& a_;
  int expert_, row_;
  float scale_[2] = {1, 1};
  std::uint32_t bias_[2] = {};
};

}  // namespace tilewright::gemm_detail
