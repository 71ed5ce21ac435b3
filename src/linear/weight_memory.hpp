// From the public description of a weight to the places of its parts.
#pragma once

#include "gemm/overlap.hpp"
#include "linear/packed_weight.hpp"

namespace tilewright::gemm_detail {

// `group_size` matters only for int4.
constexpr Encoding encoding_of(std::int32_t format, int group_size) {
  switch (format) {
    case TILEWRIGHT_WEIGHT_FP8: return Encoding::fp8;
    case TILEWRIGHT_WEIGHT_FP8_BLOCK: return Encoding::fp8_block;
    case TILEWRIGHT_WEIGHT_INT8: return Encoding::int8;
    case TILEWRIGHT_WEIGHT_MXFP4: return Encoding::mxfp4;
    case TILEWRIGHT_WEIGHT_NVFP4: return Encoding::nvfp4;
    case TILEWRIGHT_WEIGHT_INT4:
      return group_size == TILEWRIGHT_WHOLE_ROW ? Encoding::int4_row
             : group_size == 32                 ? Encoding::int4_32
             : group_size == 64                 ? Encoding::int4_64
                                                : Encoding::int4_128;
    default: return Encoding::row_major;
  }
}

// How many elements along K share a scale; all of them if that is the row's.
int group_size_of(const tilewright_weight& weight);

// The bytes of one matrix, from the other fields.
std::size_t matrix_bytes(const tilewright_weight& weight);

// A caller's description, refused unless tilewright_weight_describe could have made it.
tilewright_weight checked_weight(const tilewright_weight* given);

// Of a checked weight. Its data may be null.
PackedWeight packed_matrix(const tilewright_weight& weight, std::int64_t expert);

inline std::int64_t count_matrices(const tilewright_weight& weight) {
  return weight.experts > 0 ? weight.experts : 1;
}

inline Footprint footprint_of(const tilewright_weight& weight) {
  return {"weight", {weight.data, 0, 1, 0, TILEWRIGHT_INT8}, 1, static_cast<std::int64_t>(weight.bytes), 1};
}

// The type that an element times its group's scale is rounded to, for activations of type `x`.
inline std::int32_t rounding_for(std::int32_t x, const tilewright_weight& weight) {
  return x == TILEWRIGHT_F32 ? weight.type : x;
}

// Whether the kernels have a decoder for groups of this size.
inline bool is_group_size(std::int64_t size) {
  return size == 32 || size == 64 || (size > 0 && size % 128 == 0);
}

// Hands out aligned pieces of memory. With a null start it only counts.
class Arena {
 public:
  explicit Arena(void* start) : start_(reinterpret_cast<std::uintptr_t>(start)) {}

  template <class T = std::uint8_t>
  T* take(std::int64_t count) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the start may be null
    T* const piece = reinterpret_cast<T*>(start_ + used_);
    used_ += (static_cast<std::size_t>(count) * sizeof(T) + alignment - 1) / alignment * alignment;
    return piece;
  }
  // With rows of whole 16-byte vectors.
  tilewright_matrix take_matrix(std::int64_t rows, std::int64_t columns, std::int32_t type) {
    const std::int64_t pitch = (columns + 7) / 8 * 8;
    return {take(rows * pitch * (type == TILEWRIGHT_F32 ? 4 : 2)), pitch, 1, 0, type};
  }
  std::size_t used() const { return used_; }

  static constexpr std::size_t alignment = 128;

 private:
  std::uintptr_t start_;
  std::size_t used_ = 0;
};

// A workspace may start anywhere, so its size has room to align it.
inline std::size_t workspace_size(const Arena& counted) {
  return counted.used() > 0 ? counted.used() + Arena::alignment : 0;
}
Arena workspace_of(const tilewright_options& options, std::size_t needed);

}  // namespace tilewright::gemm_detail
