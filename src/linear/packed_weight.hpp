// The order of a prepared weight in memory.
//
// A 16-bit weight stays row-major, so that the GEMM kernels can read it too. A quantized one is cut into
// panels of 16 rows by 128 of K, each with its scales, and the panels of one row tile are neighbours. A
// panel's elements lie as the A fragments of mma.sync and of wgmma, which agree, so a lane's 16-byte load
// needs no ldmatrix.
//
// A row tile holds 8 rows of the weight's first half and the same 8 of its second. SwiGLU then finds each
// gate beside its partner, and a weight need not know whether it will meet SwiGLU.
#pragma once

#include <tilewright/weight.h>

#include <cstdint>
#include <tilewright/detail/config.hpp>

namespace tilewright::gemm_detail {

enum class Encoding : std::uint8_t {
  row_major,
  int4_row,  // these four by the size of a group
  int4_128,
  int4_64,
  int4_32,
  int8,
  fp8,
  fp8_block,
  mxfp4,
  nvfp4,
};

struct EncodingTraits {
  int bits;
  int groups;       // scales in a row of a panel
  int scale_bytes;  // of all those in a panel
  bool row_scales;  // an f32 for each row multiplies the accumulators
};

TILEWRIGHT_HOST_DEVICE constexpr EncodingTraits traits_of(Encoding encoding) {
  switch (encoding) {
    case Encoding::int4_row: return {4, 1, 0, true};
    case Encoding::int4_128: return {4, 1, 32, false};
    case Encoding::int4_64: return {4, 2, 64, false};
    case Encoding::int4_32: return {4, 4, 128, false};
    case Encoding::int8:
    case Encoding::fp8: return {8, 1, 0, true};
    case Encoding::fp8_block: return {8, 1, 16, false};
    case Encoding::mxfp4: return {4, 4, 64, false};
    case Encoding::nvfp4: return {4, 8, 128, true};
    default: return {16, 0, 0, false};
  }
}

TILEWRIGHT_HOST_DEVICE constexpr bool is_int4(Encoding encoding) {
  return encoding >= Encoding::int4_row && encoding <= Encoding::int4_32;
}

TILEWRIGHT_HOST_DEVICE constexpr bool is_fp4(Encoding encoding) { return encoding >= Encoding::mxfp4; }

inline constexpr int panel_depth = 128;  // how much of K a warp multiplies at a time

// In bf16, 4-bit codes are read as subnormals, and a scale times the factor that corrects them must be
// finite. So the decoders leave the values too small by this power of two, which the epilogue makes good.
inline constexpr int four_bit_shortfall = 24;
inline constexpr float four_bit_scale_limit = 1 << (four_bit_shortfall - 5);  // which no f16 reaches

// A panel is its elements, then its scales, then any zero points.
struct Panel {
  TILEWRIGHT_HOST_DEVICE static constexpr int scales_at(Encoding encoding) {
    return 2 * panel_depth * traits_of(encoding).bits;
  }
  TILEWRIGHT_HOST_DEVICE static constexpr int zero_points_at(Encoding encoding) {
    return scales_at(encoding) + traits_of(encoding).scale_bytes;
  }
  TILEWRIGHT_HOST_DEVICE static constexpr int bytes(Encoding encoding, bool zero_points) {
    return zero_points_at(encoding) + (zero_points ? (8 * traits_of(encoding).groups + 15) / 16 * 16 : 0);
  }

  // The first bit of element (row, k). A lane's registers follow one another, 16 bytes at a time beside those
  // of the other lanes. A word's lower half has the first element of each of its registers, and its upper
  // half the second, so one shift and one mask give a register.
  TILEWRIGHT_HOST_DEVICE static constexpr int bit_of(int bits, int row, int k) {
    const int lane = row % 8 * 4 + k % 8 / 2, number = k / 8 * 2 + row / 8, word = number * bits / 16;
    return (word / 4 * 32 + lane) * 128 + word % 4 * 32 + k % 2 * 16 + number * bits % 16;
  }

  // The number of a scale, or of a 4-bit zero point. Those of one lane's two rows are neighbours.
  TILEWRIGHT_HOST_DEVICE static constexpr int scale_number(int groups, int row, int group) {
    return (row % 8 * groups + group) * 2 + row / 8;
  }
};

// A word of e2m1 has the bits of its codes spread so that ten instructions put them all where bf16 has its
// sign, the low end of its exponent and the high end of its mantissa.
struct Fp4Word {
  // Those of register `j`.
  TILEWRIGHT_HOST_DEVICE static constexpr std::uint32_t fields(std::uint32_t word, int j) {
    const std::uint32_t moved = j == 0   ? word
                                : j == 1 ? word << 3
                                : j == 2 ? (word & 0x20072007) * 0x44
                                         : (word >> 3 & 0x09C009C0) * 0x11;
    return moved & 0x81C081C0;
  }

  // The first bit of a code's magnitude, and its sign's bit, for the code that Panel::bit_of places at `bit`.
  TILEWRIGHT_HOST_DEVICE static constexpr int magnitude_at(int bit) {
    return bit / 16 * 16 + (0x9036 >> bit % 16 & 15);
  }
  TILEWRIGHT_HOST_DEVICE static constexpr int sign_at(int bit) {
    return bit / 16 * 16 + (0xEDCF >> bit % 16 & 15);
  }
};

// The scales of a panel of fp8_block. The second half's rows may straddle two blocks.
struct alignas(16) Fp8PanelScales {
  float first_half, second_half, next_block;
  int rows_before_next_block;
};

// One matrix, as the kernels see it. It may also describe a plain tensor.
struct PackedWeight {
  std::uint8_t* data;
  std::uint8_t* second_half;  // if row-major
  std::int64_t pitch;         // bytes from one row to the next, or from one row tile to the next
  std::int64_t expert_pitch;  // bytes from each part of this matrix to that of the next
  float* row_scales;          // n of them, and then a 1
  std::int32_t* positions;    // with act-order: where along K each column of the weight is stored
  int n, k;
  int half;  // the rows of the first half
  int panel_bytes;
  std::int32_t type;  // bf16 or f16: that of row-major elements, or of int4's scales
  Encoding encoding;
  bool zero_points;

  TILEWRIGHT_HOST_DEVICE constexpr int row_tiles() const { return (half + 7) / 8; }
  TILEWRIGHT_HOST_DEVICE constexpr int panels() const { return (k - 1) / panel_depth + 1; }
  // What one row of a row-major weight has of a panel, or else the whole panel.
  TILEWRIGHT_HOST_DEVICE constexpr int piece_bytes() const {
    return encoding == Encoding::row_major ? 2 * panel_depth : panel_bytes;
  }

  // The weight's row that is row `r` of a row tile; -1 for padding.
  TILEWRIGHT_HOST_DEVICE constexpr int row_in(int tile, int r) const {
    const int within = 8 * tile + r % 8, row = r / 8 * half + within;
    return within < half && row < n ? row : -1;
  }
};

}  // namespace tilewright::gemm_detail
