// The two ways in which an operand reaches the FMA units. Both pass through registers, so that a stage is
// 4-byte values with the rows contiguous, whatever the operand's type and orientation.
//   fetch(range)    starts this thread's loads of one step; steps come in order
//   deposit(stage)  writes them to shared (rows, tile_k)
#pragma once

#include <tilewright/atom/tiled_copy.hpp>
#include <tilewright/gemm/names.hpp>
#include <tilewright/gemm/producer/operand_reader.hpp>
#include <tilewright/gemm/producer/traits.hpp>

namespace tilewright::gemm_detail {

enum class LoadMode : std::uint8_t { vectors, elements };

// Aligned f32, in vectors of four along K or along the rows. A vector that starts in the operand is read
// whole.
template <KernelConfig cfg, int rows, bool mn_major>
class VectorLoader {
  static constexpr int tile_k = cfg.tile_k();
  static constexpr int threads = min(cfg.threads(), rows* tile_k / 4);  // a small tile leaves some idle
  static constexpr int rounds = rows * tile_k / 4 / threads;
  using Threads = std::conditional_t<mn_major, Layout<Shape<Int<rows / 4>, Int<threads / (rows / 4)>>>,
                                     Layout<Shape<Int<threads / 2>, _2>, Stride<_2, _1>>>;
  using Values = Layout<std::conditional_t<mn_major, Shape<_4, _1>, Shape<_1, _4>>>;
  using Copy = decltype(make_tiled_copy(Copy_Atom<UniversalCopy<float>, float>{}, Threads{}, Values{}));

 public:
  // Rows outside the operand repeat its last ones: their accumulators are never stored.
  template <class RowOf>
  TILEWRIGHT_DEVICE VectorLoader(const Operand& operand, int batch, int first_k, RowOf row_of)
      : thread_(opaque_thread()), step_(mn_major ? tile_k * operand.k_stride : tile_k) {
    const int last = mn_major ? (operand.rows - 1) & ~3 : operand.rows - 1;
    TILEWRIGHT_UNROLL
    for (int i = 0; i < rounds; ++i) {
      const auto place = places()(4 * i);
      next_[i] = static_cast<const float*>(operand.data) + batch * operand.batch_stride +
                 min(row_of(get<0>(place)), last) * operand.row_stride +
                 (first_k + get<1>(place)) * operand.k_stride;
    }
  }

  TILEWRIGHT_DEVICE void fetch(const KRange& range) {
    clear(held_);
    TILEWRIGHT_UNROLL
    for (int i = 0; i < rounds; ++i) {
      if (takes_part() && get<1>(places()(4 * i)) < range.end - range.begin)
        copy_aligned(make_tensor(make_gmem_ptr(next_[i]), _4{}), held_(_, i));
      next_[i] += step_;
    }
  }

  template <class Stage>
  TILEWRIGHT_DEVICE void deposit(const Stage& stage) const {
    if (!takes_part()) return;
    if constexpr (mn_major) {
      copy_aligned(held_, part_of(stage));
    } else {
      copy(held_, part_of(stage));
    }
  }

 private:
  template <class Tile>
  TILEWRIGHT_DEVICE auto part_of(const Tile& tile) const {
    return Copy::get_slice(thread_ % threads).partition_D(tile);
  }
  // The (row, k) of each of this thread's elements.
  TILEWRIGHT_DEVICE auto places() const {
    return part_of(make_identity_tensor(Shape<Int<rows>, Int<tile_k>>{}));
  }
  TILEWRIGHT_DEVICE bool takes_part() const { return threads == cfg.threads() || thread_ < threads; }

  int thread_;
  std::int64_t step_;
  const float* next_[rounds];
  decltype(make_tensor<float>(Shape<_4, Int<rounds>>{})) held_;
};

// Any range of any type and strides, element by element. An element becomes the value that it stands for:
// converted, rounded to tf32, or multiplied by its block's scale. tf32x3 needs nothing, for f32 is its aim.
template <KernelConfig cfg, int rows, class RowOf>
class ElementLoader {
  static constexpr int pitch = cfg.threads() / cfg.tile_k();  // between a thread's rows
  static constexpr int count = rows / pitch;

 public:
  // A block scale covers 1 << scale_shift rows.
  TILEWRIGHT_DEVICE ElementLoader(const Operand& operand, const tilewright_matrix& scales, int scale_shift,
                                  int batch, RowOf row_of)
      : operand_(operand), scales_(scales), scale_shift_(scale_shift), batch_(batch), row_of_(row_of) {}

  TILEWRIGHT_DEVICE void fetch(const KRange& range) {
    const int thread = opaque_thread();
    const int k = range.first + thread % cfg.tile_k();
    block_ = max(k, range.begin) >> 7;  // a group's step may reach into two blocks
    const auto read = [&](auto element) {
      const auto* column = static_cast<const decltype(element)*>(operand_.data) +
                           batch_ * operand_.batch_stride + k * operand_.k_stride;
      TILEWRIGHT_UNROLL
      for (int i = 0; i < count; ++i) {
        held_[i] = k >= range.begin && k < range.end ? column[row(thread, i) * operand_.row_stride] : 0;
      }
    };
    if constexpr (cfg.math == Math::f32) {
      if (operand_.type == TILEWRIGHT_F32) return read(std::uint32_t{});
      if (operand_.type == TILEWRIGHT_BF16 || operand_.type == TILEWRIGHT_F16) return read(std::uint16_t{});
    }
    read(std::uint8_t{});
  }

  template <class Stage>
  TILEWRIGHT_DEVICE void deposit(const Stage& stage) const {
    const int thread = opaque_thread();
    const auto write = [&](auto value_of) {
      TILEWRIGHT_UNROLL
      for (int i = 0; i < count; ++i)
        stage(thread / cfg.tile_k() + i * pitch, thread % cfg.tile_k()) = value_of(i);
    };
    const auto scaled = [&](float value, int i) {
      if (scales_.data == nullptr) return value;
      return __fmul_rn(value, tensor_of<float>(scales_)(row(thread, i) >> scale_shift_, block_, batch_));
    };
    if constexpr (cfg.math == Math::int8) {
      write([&](int i) { return static_cast<std::int8_t>(held_[i]); });
    } else if (operand_.rounding == Rounding::tf32) {
      write([&](int i) { return static_cast<float>(tfloat32_t(__uint_as_float(held_[i]))); });
    } else if (operand_.type == TILEWRIGHT_F32) {
      write([&](int i) { return __uint_as_float(held_[i]); });
    } else if (operand_.type == TILEWRIGHT_BF16) {
      write([&](int i) { return converted<bfloat16_t>(i); });
    } else if (operand_.type == TILEWRIGHT_F16) {
      write([&](int i) { return converted<half_t>(i); });
    } else if (operand_.type == TILEWRIGHT_E4M3) {
      write([&](int i) { return scaled(converted<float_e4m3_t>(i), i); });
    } else {
      write([&](int i) { return scaled(converted<float_e5m2_t>(i), i); });
    }
  }

 private:
  // Rows outside the operand repeat its last one: their accumulators are never stored.
  TILEWRIGHT_DEVICE int row(int thread, int i) const {
    return min(row_of_(thread / cfg.tile_k() + i * pitch), operand_.rows - 1);
  }
  template <class T>
  TILEWRIGHT_DEVICE float converted(int i) const {
    return T::from_bits(static_cast<typename T::Storage>(held_[i]));
  }

  const Operand& operand_;
  const tilewright_matrix& scales_;
  int scale_shift_, batch_;
  RowOf row_of_;
  int block_ = 0;              // of 128 along K
  std::uint32_t held_[count];  // converted only when deposited, so that nothing waits for the loads before
};

}  // namespace tilewright::gemm_detail
