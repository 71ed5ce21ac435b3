// An exchange among the four lanes that share a row of accumulators.
#pragma once

#include <tilewright/gemm/elements.hpp>

namespace tilewright::gemm_detail {

// Word j of lane i changes places with word i of lane j. Four pairs of 16-bit elements that were 8 columns
// apart then are 16 neighbouring bytes, and the other way round.
//
// A warp's access to global memory takes a cycle for each cache line that it touches, from the unit that also
// feeds wgmma. Pairs would take four times as many.
TILEWRIGHT_DEVICE void transpose_in_quad(Vector<std::uint32_t, 4>& words) {
  TILEWRIGHT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int distance = 1 + i / 2, first = i % 2 * (3 - distance);
    const bool is_upper = (threadIdx.x & distance) != 0;
    std::uint32_t &low = words.at[first], &high = words.at[first + distance];
    const std::uint32_t got = __shfl_xor_sync(0xFFFFFFFF, is_upper ? low : high, distance);
    low = is_upper ? got : low, high = is_upper ? high : got;
  }
}

}  // namespace tilewright::gemm_detail
