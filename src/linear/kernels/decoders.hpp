// A warp's readers of the weight's stages, for every main loop. decoder.panel(offset, number) is the panel
// so many bytes into the ring, which has that number along K. Its decode(part, a) gives the four A fragments
// of one half.
#pragma once

#include <tilewright/arch/sm75/ldmatrix.hpp>

#include "linear/kernels/formats.hpp"
#include "linear/kernels/shared_memory.hpp"

namespace tilewright::gemm_detail {

using Fragments = std::uint32_t[4][4];

template <class Format>
class QuantizedDecoder {
  static constexpr int bits = traits_of(Format::encoding).bits, per_word = 16 / bits;

 public:
  struct Reader {
    const Words<4>* vectors;
    Format format;

    TILEWRIGHT_DEVICE void decode(int part, Fragments& a) const {
      TILEWRIGHT_UNROLL
      for (int v = 0; v < bits / 4; ++v) {
        const Words<4> words = vectors[32 * (part * bits / 4 + v)];
        TILEWRIGHT_UNROLL
        for (int i = 0; i < 4 * per_word; ++i) {
          const int number = 4 * per_word * v + i;
          a[number / 4][number % 4] = format(words.at[i / per_word], i % per_word, 4 * part + number / 4);
        }
      }
    }
  };

  TILEWRIGHT_DEVICE QuantizedDecoder(const LinearArguments& a, int row_tile, std::uint32_t lane)
      : a_(a), first_(shared_at(a.shared.weights + row_tile * a.shared.piece_pitch)), lane_(lane) {}

  TILEWRIGHT_DEVICE int panel_bytes() const { return a_.weight.panel_bytes; }
  TILEWRIGHT_DEVICE Reader panel(int offset, int /*number*/) const {
    const std::uint8_t* const start = first_ + offset;
    return {reinterpret_cast<const Words<4>*>(start) + lane_, Format(a_.weight, start, lane_)};
  }

 private:
  const LinearArguments& a_;
  const std::uint8_t* first_;
  std::uint32_t lane_;
};

// Nothing was loaded past the end of K, so it reads zeros there.
class RowDecoder {
 public:
  struct Reader {
    std::uint32_t row, zeros;
    int depth;

    TILEWRIGHT_DEVICE void decode(int part, Fragments& a) const {
      TILEWRIGHT_UNROLL
      for (int step = 0; step < 4; ++step) {
        const int k = 64 * part + 16 * step;
        arch::ldmatrix<4>(a[step], k < depth ? row + 2 * k : zeros);
      }
    }
  };

  TILEWRIGHT_DEVICE RowDecoder(const LinearArguments& a, int row_tile, std::uint32_t lane)
      : a_(a), k_(static_cast<int>(lane / 16 * 8)) {
    const std::uint32_t row = 8 * (row_tile + lane / 8 % 2 * a.partition.row_warps) + lane % 8;
    row_ = arch::shared_address(shared_at(a.shared.weights)) + row * a.shared.piece_pitch + 2 * k_;
  }

  TILEWRIGHT_DEVICE static int panel_bytes() { return 2 * panel_depth; }
  TILEWRIGHT_DEVICE Reader panel(int offset, int number) const {
    return {row_ + offset, arch::shared_address(shared_header().zeros),
            a_.weight.k - k_ - panel_depth * number};
  }

 private:
  const LinearArguments& a_;
  int k_;
  std::uint32_t row_;
};

template <class Format, class... Others, class Body>
TILEWRIGHT_DEVICE void with_one_of(Encoding encoding, Body body) {
  if constexpr (sizeof...(Others) > 0) {
    if (encoding != Format::encoding) return with_one_of<Others...>(encoding, body);
  }
  body.template operator()<QuantizedDecoder<Format>>();
}

// Calls body.template operator()<Decoder>(). A kernel holds one short main loop for each, and everything else
// once.
template <class P, bool reads_rows = true, class Body>
TILEWRIGHT_DEVICE void with_decoder(const PackedWeight& weight, Body body) {
  using enum Encoding;
  if constexpr (reads_rows) {
    if (weight.encoding == row_major) return body.template operator()<RowDecoder>();
  }
  if constexpr (P::is_bf16) {
    if (weight.encoding == int4_128 && !weight.zero_points && weight.type == TILEWRIGHT_BF16)
      return with_one_of<Int4<P, int4_128, true>>(int4_128, body);
  }
  with_one_of<Int4<P, int4_128>, Fp4<P, mxfp4>, Fp8<P>, Int4<P, int4_32>, Fp4<P, nvfp4>, Fp8Block<P>, Int8<P>,
              Int4<P, int4_64>, Int4<P, int4_row>>(weight.encoding, body);
}

}  // namespace tilewright::gemm_detail
