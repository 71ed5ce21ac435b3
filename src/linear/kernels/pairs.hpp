// Arithmetic on two bf16 or two f16 in one register.
#pragma once

#include <tilewright/arch/math.hpp>
#include <tilewright/arch/mma_type.hpp>
#include <tilewright/arch/sm80/bf16x2.hpp>
#include <tilewright/gemm/elements.hpp>
#include <tilewright/gemm/mainloop/dequantizer.hpp>
#include <tilewright/numeric/types.hpp>

namespace tilewright::gemm_detail {

// `count` words that one instruction loads.
template <int count>
using Words = Vector<std::uint32_t, count>;

template <std::int32_t type>
struct Pairs {
  static constexpr bool is_bf16 = type == TILEWRIGHT_BF16;
  using Element = std::conditional_t<is_bf16, bfloat16_t, half_t>;
  static constexpr arch::MmaType mma_type = is_bf16 ? arch::MmaType::bf16 : arch::MmaType::f16;
  static constexpr int mantissa_bits = is_bf16 ? 7 : 10, bias = is_bf16 ? 127 : 15;
  static constexpr std::uint32_t signs = 0x80008000;

  TILEWRIGHT_DEVICE static std::uint32_t power_of_two(int exponent) {
    return twice((bias + exponent) << mantissa_bits);
  }

  TILEWRIGHT_DEVICE static std::uint32_t fma(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
    return is_bf16 ? arch::fma_bf16x2(a, b, c) : arch::fma_f16x2(a, b, c);
  }
  TILEWRIGHT_DEVICE static std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
    return fma(a, b, signs);
  }
  TILEWRIGHT_DEVICE static std::uint32_t add(std::uint32_t a, std::uint32_t b) {
    return fma(a, power_of_two(0), b);
  }

  TILEWRIGHT_DEVICE static std::uint32_t pack(float low, float high) {
    return is_bf16 ? arch::pack_bf16x2(low, high) : arch::pack_f16x2(low, high);
  }
  TILEWRIGHT_DEVICE static float get(std::uint32_t pair, int which) {
    if constexpr (is_bf16) return __uint_as_float(which == 0 ? pair << 16 : pair & 0xFFFF0000);
    return Element::from_bits(static_cast<std::uint16_t>(pair >> 16 * which));
  }
  TILEWRIGHT_DEVICE static std::uint32_t broadcast(std::uint32_t pair, int which) {
    return __byte_perm(pair, 0, which == 0 ? 0x1010 : 0x3232);
  }
};

}  // namespace tilewright::gemm_detail
