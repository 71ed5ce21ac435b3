// A warp's readers of the weight's stages, for every main loop. decoder.panel(offset, number) is the panel
// so many bytes into the ring, which has that number along K. Its decode(part, a) gives the four A fragments
// of one half.
#pragma once

#include <cstddef>
#include <tilewright/arch/sm75/ldmatrix.hpp>
#include <type_traits>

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

// Of a row-major weight. Nothing was loaded past the end of K, so it reads zeros there.
//
// Bulk copies are fastest if they keep their place within 128 bytes, so rows are padded little or not at all,
// and several start in one bank. Half of them therefore read each pair of vectors in the other order, and
// swap it. With `whole_vectors`, a lane takes eight consecutive elements of K, as it must then do from x, and
// the rows need no padding. Otherwise ldmatrix keeps the order of K, which wgmma needs.
template <bool whole_vectors>
class RowDecoder {
 public:
  struct Reader {
    const RowDecoder& decoder;
    int row, depth;

    TILEWRIGHT_DEVICE void decode(int part, Fragments& a) const {
      const int zeros = offsetof(SharedHeader, zeros), swaps = decoder.swaps_;
      TILEWRIGHT_UNROLL
      for (int i = 0; i < 2; ++i) {
        Words<4> read[2];
        TILEWRIGHT_UNROLL
        for (int j = 0; j < 2; ++j) {
          if constexpr (whole_vectors) {  // i is the half of the rows
            const int at = (row ^ 64 * j) + 128 * part + i * decoder.half_pitch();
            read[j] = *shared_at<Words<4>>(64 * part < depth - (decoder.k_ ^ 32 * j) ? at : zeros);
          } else {
            const int k = 64 * part + 32 * i + 16 * j;
            const int at = decoder.k_ + k < depth ? row + 2 * k : zeros;
            arch::ldmatrix<4>(read[j].at, arch::shared_address(shared_at(at)));
          }
        }
        TILEWRIGHT_UNROLL
        for (int w = 0; w < 8; ++w) {
          const std::uint32_t own = read[w / 4].at[w % 4];
          if constexpr (whole_vectors)
            a[w / 2][i + w % 2 * 2] = swaps ? read[1 - w / 4].at[w % 4] : own;
          else
            a[2 * i + w / 4][w % 4] = swaps ? read[w / 4].at[w % 4 ^ 2] : own;
        }
      }
    }
  };

  TILEWRIGHT_DEVICE RowDecoder(const LinearArguments& a, int row_tile, std::uint32_t lane)
      : a_(a),
        k_(static_cast<int>(8 * (whole_vectors ? lane % 8 : lane / 16 ^ lane / 4 % 2))),
        swaps_(static_cast<int>(whole_vectors ? lane / 4 % 2 : lane / 16)) {
    const std::uint32_t row = whole_vectors ? lane / 4 : lane / 8 % 2 * 8 * a.partition.row_warps + lane % 8;
    row_ = a.shared.weights + (8 * row_tile + static_cast<int>(row)) * a.shared.piece_pitch + 2 * k_;
  }

  TILEWRIGHT_DEVICE static int panel_bytes() { return 2 * panel_depth; }
  TILEWRIGHT_DEVICE Reader panel(int offset, int number) const {
    return {*this, row_ + offset, a_.weight.k - panel_depth * number};
  }

 private:
  TILEWRIGHT_DEVICE int half_pitch() const { return a_.shared.stage_bytes / 2; }

  const LinearArguments& a_;
  int k_, swaps_, row_;
};

template <class Format, class... Others, class Body>
TILEWRIGHT_DEVICE void with_one_of(Encoding encoding, Body body) {
  if constexpr (sizeof...(Others) > 0) {
    if (encoding != Format::encoding) return with_one_of<Others...>(encoding, body);
  }
  body.template operator()<QuantizedDecoder<Format>>();
}

// Calls body.template operator()<Decoder>(). A kernel holds one short main loop for each, and everything else
// once. `Rows` is the decoder of a row-major weight, or void if the kernel takes none.
template <class P, class Rows, class Body>
TILEWRIGHT_DEVICE void with_decoder(const PackedWeight& weight, Body body) {
  using enum Encoding;
  if constexpr (!std::is_void_v<Rows>) {
    if (weight.encoding == row_major) return body.template operator()<Rows>();
  }
  if constexpr (P::is_bf16) {
    if (weight.encoding == int4_128 && !weight.zero_points && weight.type == TILEWRIGHT_BF16)
      return with_one_of<Int4<P, int4_128, true>>(int4_128, body);
  }
  with_one_of<Int4<P, int4_128>, Fp4<P, mxfp4>, Fp8<P>, Int4<P, int4_32>, Fp4<P, nvfp4>, Fp8Block<P>, Int8<P>,
              Int4<P, int4_64>, Int4<P, int4_row>>(weight.encoding, body);
}

}  // namespace tilewright::gemm_detail
