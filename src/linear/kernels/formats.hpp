// The arithmetic of each quantized format. A format reads one lane's scales from a panel, and then turns
// register `j` of a word into a pair of values. `step` counts the panel's fragments. Register j belongs to
// the lane's first row if j is even, and else to its second.
#pragma once

#include "linear/kernels/pairs.hpp"
#include "linear/packed_weight.hpp"

namespace tilewright::gemm_detail {

// A lane's scales in a panel, which follow those of the lanes with earlier rows.
template <class Scales>
TILEWRIGHT_DEVICE Scales lanes_part(const std::uint8_t* section, std::uint32_t lane) {
  return reinterpret_cast<const Scales*>(section)[lane / 4];
}

// Two e4m3, from the top of each half of `word`. Their fields move to the low end of the exponent and the
// high end of the mantissa, where subnormals stay right, and one exact product corrects the bias.
template <class P>
TILEWRIGHT_DEVICE std::uint32_t e4m3_pair(std::uint32_t word) {
  const std::uint32_t moved = (word & 0x7F007F00) >> (11 - P::mantissa_bits) | (word & P::signs);
  return P::multiply(moved, P::power_of_two(P::bias - 7));
}

// A code in the mantissa of a constant adds to it, and one exact FMA takes away the same for the zero point.
// In bf16 that constant is 0, because only subnormals leave room for both codes of a byte.
//
// With a zero point of 8, that FMA applies the scale too, since 8 times a scale needs no rounding.
template <class P, Encoding which, bool is_symmetric = false>
class Int4 {
  static constexpr int groups = traits_of(which).groups;
  static constexpr bool is_scaled = which != Encoding::int4_row;
  using ZeroPoints = std::conditional_t<groups == 1, std::uint8_t,
                                        std::conditional_t<groups == 2, std::uint16_t, std::uint32_t>>;
  using Other = Pairs<P::is_bf16 ? TILEWRIGHT_F16 : TILEWRIGHT_BF16>;

 public:
  static constexpr Encoding encoding = which;

  TILEWRIGHT_DEVICE Int4(const PackedWeight& weight, const std::uint8_t* panel, std::uint32_t lane) {
    if (!is_symmetric && weight.zero_points)
      zero_points_ = lanes_part<ZeroPoints>(panel + Panel::zero_points_at(encoding), lane);
    if constexpr (is_scaled) scales_ = lanes_part<Words<groups>>(panel + Panel::scales_at(encoding), lane);
    if constexpr (is_scaled && !is_symmetric) {
      if ((weight.type == TILEWRIGHT_BF16) == P::is_bf16) return;
      TILEWRIGHT_UNROLL
      for (std::uint32_t& pair : scales_.at) pair = P::pack(Other::get(pair, 0), Other::get(pair, 1));
    }
  }

  TILEWRIGHT_DEVICE std::uint32_t operator()(std::uint32_t word, int j, int step) const {
    const int group = step * groups / 8, row = j % 2;
    const auto codes_in = [&](std::uint32_t bytes) {
      return arch::mask_and_set(bytes, 0x000F000F << 4 * row, P::is_bf16 ? 0 : P::power_of_two(10));
    };
    const std::uint32_t codes = codes_in(word >> j / 2 * 8), scale = P::broadcast(scales_.at[group], row);
    const std::uint32_t factor = P::power_of_two((P::is_bf16 ? 133 - four_bit_shortfall : 0) - 4 * row);
    if constexpr (is_symmetric) {
      return P::fma(codes, P::multiply(scale, factor),
                    P::multiply(scale, P::power_of_two(3 - four_bit_shortfall) | P::signs));
    }
    const std::uint32_t zeros = codes_in(__byte_perm(zero_points_, 0, 0x0101 * group));
    const std::uint32_t centred = P::fma(codes, factor, P::multiply(zeros, factor | P::signs));
    return is_scaled ? P::multiply(centred, scale) : centred;
  }

 private:
  Words<groups> scales_{};
  std::uint32_t zero_points_ = 0x88888888;
};

template <class P>
struct Int8 {
  static constexpr Encoding encoding = Encoding::int8;

  TILEWRIGHT_DEVICE Int8(const PackedWeight&, const std::uint8_t*, std::uint32_t) {}

  // Seven bits add to a float whose last place is 1. The sign bit, which is worth -128, adds to its negative.
  TILEWRIGHT_DEVICE std::uint32_t operator()(std::uint32_t word, int j, int /*step*/) const {
    const std::uint32_t codes = word >> 8 * j, offset = P::power_of_two(P::mantissa_bits);
    return P::add(arch::mask_and_set(codes, 0x007F007F, offset),
                  arch::mask_and_set(codes, 0x00800080, offset | P::signs));
  }
};

// A prepared weight holds no NaN.
template <class P>
struct Fp8 {
  static constexpr Encoding encoding = Encoding::fp8;

  TILEWRIGHT_DEVICE Fp8(const PackedWeight&, const std::uint8_t*, std::uint32_t) {}

  TILEWRIGHT_DEVICE std::uint32_t operator()(std::uint32_t word, int j, int /*step*/) const {
    return e4m3_pair<P>(word << (8 - 8 * j));
  }
};

template <class P>
class Fp8Block {
 public:
  static constexpr Encoding encoding = Encoding::fp8_block;

  TILEWRIGHT_DEVICE Fp8Block(const PackedWeight&, const std::uint8_t* panel, std::uint32_t lane) {
    const auto block = *reinterpret_cast<const Fp8PanelScales*>(panel + Panel::scales_at(encoding));
    scales_[0] = block.first_half;
    scales_[1] =
        static_cast<int>(lane / 4) < block.rows_before_next_block ? block.second_half : block.next_block;
  }

  TILEWRIGHT_DEVICE std::uint32_t operator()(std::uint32_t word, int j, int /*step*/) const {
    const std::uint32_t pair = e4m3_pair<P>(word << (8 - 8 * j));
    return P::pack(P::get(pair, 0) * scales_[j], P::get(pair, 1) * scales_[j]);
  }

 private:
  float scales_[2];
};

// In bf16, the product that corrects the bias also applies the scale.
template <class P, Encoding which>
class Fp4 {
  static constexpr int groups = traits_of(which).groups;
  using Bf16 = Pairs<TILEWRIGHT_BF16>;

 public:
  static constexpr Encoding encoding = which;

  TILEWRIGHT_DEVICE Fp4(const PackedWeight&, const std::uint8_t* panel, std::uint32_t lane)
      : codes_(lanes_part<Words<groups / 2>>(panel + Panel::scales_at(encoding), lane)) {}

  TILEWRIGHT_DEVICE std::uint32_t operator()(std::uint32_t word, int j, int step) const {
    std::uint32_t pair = Fp4Word::fields(word, j);
    if constexpr (!P::is_bf16) pair = P::multiply(pair * 9 & 0x8E008E00, P::power_of_two(14));
    return P::multiply(pair, P::broadcast(scales(step * groups / 8), j % 2));
  }

 private:
  // Of the lane's two rows.
  TILEWRIGHT_DEVICE std::uint32_t scales(int group) const {
    constexpr int exponent = P::is_bf16 ? 126 - four_bit_shortfall : 0;
    const std::uint32_t word = codes_.at[group / 2];
    if constexpr (encoding == Encoding::nvfp4) {
      const std::uint32_t pair = e4m3_pair<P>(__byte_perm(word, 0, group % 2 == 0 ? 0x1404 : 0x3424));
      return P::is_bf16 ? P::multiply(pair, P::power_of_two(exponent)) : pair;
    }
    const std::uint32_t powers = (__byte_perm(word, 0, group % 2 == 0 ? 0x4140 : 0x4342) + twice(exponent))
                                 << 7;
    return P::is_bf16 ? powers : P::pack(Bf16::get(powers, 0), Bf16::get(powers, 1));
  }

  Words<groups / 2> codes_;
};

}  // namespace tilewright::gemm_detail
