// Reads an operand of any strides with ordinary loads, 16 bytes of K at a time. This is the way in for
// whatever the copy engine cannot take.
#pragma once

#include <tilewright/arch/math.hpp>
#include <tilewright/gemm/arguments.hpp>
#include <tilewright/gemm/config.hpp>
#include <tilewright/numeric/types.hpp>

namespace tilewright::gemm_detail {

// Calls body(mn_major) with a constant.
template <class Body>
TILEWRIGHT_DEVICE void with_orientation(const Operand& operand, Body body) {
  if (operand.mn_major) return body(std::true_type{});
  body(std::false_type{});
}

// The elements of K that one step covers: `first` and those after it. Outside [begin, end) they are zero.
struct KRange {
  int first, begin, end;
  int pass;  // for tf32x3, which half of them
};

// A group's last range is moved back to end where the group does, so that the copy engine can clip it at
// its start (see producer/operand_tile.hpp). Both operands move alike, which only reorders the sum.
// A `wgrad` kernel counts its steps from the start of K instead, and moves none.
template <int tile_k, int passes, bool wgrad = false>
TILEWRIGHT_DEVICE KRange k_range_of(const Schedule& schedule, const WorkTile& work, int step) {
  if (wgrad) return {step * tile_k, work.k_begin, work.k_end, 0};
  const int begin = work.k_begin + step / passes * tile_k;
  const int first = schedule.grouping == Grouping::depth ? min(begin, work.k_end - tile_k) : begin;
  return {first, begin, work.k_end, step % passes};
}

// One of the two tf32 parts of an f32.
TILEWRIGHT_DEVICE std::uint32_t part_of(std::uint32_t bits, bool low) {
  // An infinity must meet only the other side's high part: times the low one, it would give NaN or flip its
  // sign. So it is a low part itself, and its high part keeps just the sign, for the other side's infinity.
  if ((bits & 0x7F800000) == 0x7F800000)
    return low ? tfloat32_t(__uint_as_float(bits)).bits : (bits & 0x80000000) | __float_as_uint(1.0F);
  const std::uint32_t rounded = tfloat32_t(__uint_as_float(bits)).bits;
  // Just below the largest f32, rounding up would give infinity.
  const std::uint32_t high = (rounded & 0x7FFFFFFF) == 0x7F800000 ? bits & 0xFFFFE000 : rounded;
  return low ? tfloat32_t(__uint_as_float(bits) - __uint_as_float(high)).bits : high;
}

// What a step holds at k, k + 1, ... of one row. Rows from `row_end` on are zero.
template <int element_bytes>
TILEWRIGHT_DEVICE uint4 read_vector(const Operand& operand, int batch, int row, int row_end, int k,
                                    const KRange& range) {
  using Element = uint_bit_t<8 * element_bytes>;
  constexpr int per_word = 4 / element_bytes;
  std::uint32_t words[4] = {};
  const bool split = element_bytes == 4 && operand.rounding == Rounding::split, low = k - range.first >= 16;
  if (split) k += 16 * (range.pass - int{low});
  std::int64_t offset = batch * operand.batch_stride + row * operand.row_stride + k * operand.k_stride;
  const int end = row < row_end ? range.end : range.begin;
  TILEWRIGHT_UNROLL
  for (int i = 0; i < 4 * per_word; ++i, offset += operand.k_stride) {
    const std::uint32_t element =
        k + i >= range.begin && k + i < end ? static_cast<const Element*>(operand.data)[offset] : 0;
    words[i / per_word] |= element << (i % per_word * 8 * element_bytes);
  }
  if (element_bytes == 4 && operand.rounding != Rounding::none) {
    TILEWRIGHT_UNROLL
    for (std::uint32_t& word : words)
      word = split ? part_of(word, low) : tfloat32_t(__uint_as_float(word)).bits;
  }
  return {words[0], words[1], words[2], words[3]};
}

// The row of B's block scales that covers this row of B, on tensor cores.
template <KernelConfig cfg>
TILEWRIGHT_DEVICE int scale_row_of(const Arguments& arguments, int b_row) {
  return cfg.wgrad ? b_row >> arguments.scale_b_shift : b_row / 128;
}

// The row of B that gives column `offset` of a tile's accumulators. With SwiGLU a tile of D is half as wide
// as its accumulators, whose second half comes from the second half of B.
TILEWRIGHT_DEVICE int b_row_of(const Schedule& schedule, const WorkTile& work, int offset) {
  return work.column + (offset < schedule.tile_n ? offset : offset - schedule.tile_n + schedule.n);
}

}  // namespace tilewright::gemm_detail
