// Elements of operands whose type is known only at run time. For host and device code.
#pragma once

#include <tilewright/gemm.h>

#include <cmath>
#include <tilewright/tensor/subbyte.hpp>

namespace tilewright::reference {

// An operand with its shape: `count` distinct matrices of `rows` by `columns`.
struct View {
  tilewright_matrix matrix{};
  int64_t rows = 0, columns = 0, count = 0;
};

struct Index {
  int64_t matrix, row, column;
};

constexpr int64_t scale_block = 128;          // of the two block scalings
constexpr double least_f32_scale = 0x1p-126;  // the least normal f32, whose reciprocal is finite

TILEWRIGHT_HOST_DEVICE constexpr int64_t blocks_of(int64_t extent, int64_t block) {
  return extent / block + (extent % block != 0 ? 1 : 0);
}

TILEWRIGHT_HOST_DEVICE bool is_fp8(int32_t type) {
  return type == TILEWRIGHT_E4M3 || type == TILEWRIGHT_E5M2;
}
TILEWRIGHT_HOST_DEVICE bool is_integer(int32_t type) {
  return type == TILEWRIGHT_INT8 || type == TILEWRIGHT_INT32;
}

// FP8, FP6 or FP4.
TILEWRIGHT_HOST_DEVICE bool is_narrow(int32_t type) {
  return is_fp8(type) || (type >= TILEWRIGHT_E2M1 && type <= TILEWRIGHT_E3M2);
}
TILEWRIGHT_HOST_DEVICE bool is_block_scaling(int32_t scaling) {
  return scaling == TILEWRIGHT_SCALE_BLOCK128 || scaling == TILEWRIGHT_SCALE_BLOCK1X128;
}
// The elements of K under one MX or NVFP4 scale; 0 for any other scaling.
TILEWRIGHT_HOST_DEVICE int64_t vector_span(int32_t scaling) {
  return scaling == TILEWRIGHT_SCALE_MX ? 32 : scaling == TILEWRIGHT_SCALE_NVFP4 ? 16 : 0;
}
TILEWRIGHT_HOST_DEVICE bool has_scales(int32_t scaling, int32_t type) {
  return vector_span(scaling) > 0 ? is_narrow(type) : scaling != TILEWRIGHT_UNSCALED;
}

// Calls `visitor` with a zero of the C++ type that `type` names.
template <class Visitor>
TILEWRIGHT_HOST_DEVICE auto visit_type(int32_t type, Visitor visitor) {
  switch (type) {
    case TILEWRIGHT_BF16: return visitor(bfloat16_t{});
    case TILEWRIGHT_F16: return visitor(half_t{});
    case TILEWRIGHT_E4M3: return visitor(float_e4m3_t{});
    case TILEWRIGHT_E5M2: return visitor(float_e5m2_t{});
    case TILEWRIGHT_INT8: return visitor(int8_t{});
    case TILEWRIGHT_INT32: return visitor(int32_t{});
    case TILEWRIGHT_E2M1: return visitor(float_e2m1_t{});
    case TILEWRIGHT_E2M3: return visitor(float_e2m3_t{});
    case TILEWRIGHT_E3M2: return visitor(float_e3m2_t{});
    case TILEWRIGHT_UE8M0: return visitor(float_ue8m0_t{});
    case TILEWRIGHT_UE4M3: return visitor(float_ue4m3_t{});
    case TILEWRIGHT_UE5M3: return visitor(float_ue5m3_t{});
    default: return visitor(float{});
  }
}

TILEWRIGHT_HOST_DEVICE int64_t bits_of(int32_t type) {
  return visit_type(type, [](auto zero) { return int64_t{sizeof_bits_v<decltype(zero)>}; });
}

// That `count` elements take, rounded up.
TILEWRIGHT_HOST_DEVICE int64_t bytes_of(int32_t type, int64_t count = 1) {
  return blocks_of(count * bits_of(type), 8);
}

// A pointer, or for elements of 4 and 6 bits its like.
template <class T>
TILEWRIGHT_HOST_DEVICE auto elements_at(void* data) {
  if constexpr (sizeof_bits_v<T> < 8) {
    return subbyte_iterator<T>{static_cast<uint8_t*>(data)};
  } else {
    return static_cast<T*>(data);
  }
}

// The nearest T. Integers and types of up to 8 bits saturate; the others overflow to infinity.
template <class T>
TILEWRIGHT_HOST_DEVICE T nearest(double value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr auto limit = static_cast<double>(int64_t{1} << (8 * sizeof(T) - 1));
    return static_cast<T>(fmin(fmax(rint(value), -limit), limit - 1));
  } else {
    return static_cast<T>(value);
  }
}

TILEWRIGHT_HOST_DEVICE double round_to(int32_t type, double value) {
  return visit_type(type, [=](auto zero) { return static_cast<double>(nearest<decltype(zero)>(value)); });
}

TILEWRIGHT_HOST_DEVICE double largest_of(int32_t type) { return round_to(type, 1e300); }

// Whether a type that saturates takes more from the value than rounding would.
TILEWRIGHT_HOST_DEVICE bool clips(int32_t type, double value) {
  if (is_integer(type)) return round_to(type, value) != rint(value);
  return is_narrow(type) && fabs(value) > largest_of(type) * (1 + 0x1p-5);
}

TILEWRIGHT_HOST_DEVICE int64_t offset_of(const tilewright_matrix& matrix, Index at) {
  return at.matrix * matrix.batch_stride + at.row * matrix.row_stride + at.column * matrix.column_stride;
}

// The element must start on a byte.
TILEWRIGHT_HOST_DEVICE void* address_of(const tilewright_matrix& matrix, Index at) {
  return static_cast<char*>(matrix.data) + bytes_of(matrix.type, offset_of(matrix, at));
}

TILEWRIGHT_HOST_DEVICE double load(const tilewright_matrix& matrix, Index at) {
  const int64_t offset = offset_of(matrix, at);
  return visit_type(matrix.type, [offset, data = matrix.data](auto zero) {
    const decltype(zero) element = elements_at<decltype(zero)>(data)[offset];
    return static_cast<double>(element);
  });
}

// Two threads must not store elements that share a byte.
TILEWRIGHT_HOST_DEVICE void store(const tilewright_matrix& matrix, Index at, double value) {
  const int64_t offset = offset_of(matrix, at);
  visit_type(matrix.type, [offset, value, data = matrix.data](auto zero) {
    elements_at<decltype(zero)>(data)[offset] = nearest<decltype(zero)>(value);
  });
}

TILEWRIGHT_HOST_DEVICE int64_t size_of(const View& view) { return view.count * view.rows * view.columns; }

// The view's elements, numbered in the order in which they lie in memory.
TILEWRIGHT_HOST_DEVICE Index index_of(const View& view, int64_t number) {
  const bool by_columns = view.matrix.row_stride < view.matrix.column_stride;
  const int64_t inner = by_columns ? view.rows : view.columns;
  const int64_t outer = by_columns ? view.columns : view.rows;
  const int64_t line = number / inner, matrix = line / outer;
  const int64_t along = number - line * inner, across = line - matrix * outer;
  return by_columns ? Index{matrix, along, across} : Index{matrix, across, along};
}

// Whether elements can be stored at the same time, in fours by their numbers.
TILEWRIGHT_HOST_DEVICE bool fours_are_apart(const View& view) {
  const tilewright_matrix& m = view.matrix;
  const bool by_columns = m.row_stride < m.column_stride;
  return bits_of(m.type) >= 8 ||
         ((by_columns ? view.rows | m.column_stride : view.columns | m.row_stride) | m.batch_stride) % 4 == 0;
}

// Which scale applies to an element of A or D, and to one of B.
TILEWRIGHT_HOST_DEVICE Index row_scale_index(int32_t scaling, Index at) {
  if (is_block_scaling(scaling)) return {at.matrix, at.row, at.column / scale_block};
  if (const int64_t span = vector_span(scaling))
    return {at.matrix, at.row, span == 32 ? at.column / 32 : at.column / 16};
  return {at.matrix, scaling == TILEWRIGHT_SCALE_ROW ? at.row : 0, 0};
}
TILEWRIGHT_HOST_DEVICE Index column_scale_index(int32_t scaling, Index at) {
  if (scaling == TILEWRIGHT_SCALE_BLOCK128) return {at.matrix, at.row / scale_block, at.column / scale_block};
  if (scaling == TILEWRIGHT_SCALE_BLOCK1X128) return {at.matrix, at.row / scale_block, at.column};
  if (const int64_t span = vector_span(scaling))
    return {at.matrix, span == 32 ? at.row / 32 : at.row / 16, at.column};
  return {at.matrix, 0, scaling == TILEWRIGHT_SCALE_ROW ? at.column : 0};
}

TILEWRIGHT_HOST_DEVICE double tensor_scale(const tilewright_matrix& scale, int64_t matrix) {
  return scale.data == nullptr ? 1 : static_cast<const float*>(scale.data)[matrix * scale.batch_stride];
}

// What an element of A or B stands for: its value times its scales, which are not packed. A group along
// K starts `skipped` elements into its first block of scales.
TILEWRIGHT_HOST_DEVICE double value_of_a(const tilewright_gemm_problem& p, Index at, int64_t skipped = 0) {
  const Index in_blocks{at.matrix, at.row, at.column + skipped};
  const double scale =
      has_scales(p.scaling, p.a.type) ? load(p.scale_a.matrix, row_scale_index(p.scaling, in_blocks)) : 1;
  return load(p.a, at) * scale * tensor_scale(p.tensor_scale_a, at.matrix);
}
TILEWRIGHT_HOST_DEVICE double value_of_b(const tilewright_gemm_problem& p, Index at, int64_t skipped = 0) {
  const Index in_blocks{at.matrix, at.row + skipped, at.column};
  const double scale =
      has_scales(p.scaling, p.b.type) ? load(p.scale_b.matrix, column_scale_index(p.scaling, in_blocks)) : 1;
  return load(p.b, at) * scale * tensor_scale(p.tensor_scale_b, at.matrix);
}

// The scale that an FP8 block takes when its largest magnitude is `amax`.
TILEWRIGHT_HOST_DEVICE double scale_for(int32_t type, double amax) {
  return fmax(amax / largest_of(type), least_f32_scale);
}

TILEWRIGHT_HOST_DEVICE int64_t output_columns(const tilewright_gemm_problem& p) {
  return p.activation == TILEWRIGHT_SWIGLU ? p.n / 2 : p.n;
}

}  // namespace tilewright::reference
