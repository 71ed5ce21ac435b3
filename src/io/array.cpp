#include "io/array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <tilewright/numeric/types.hpp>

#include "io/error.hpp"

namespace tilewright::io {
namespace {

static_assert(std::endian::native == std::endian::little, "CUDA's hosts are all little-endian");

// In the order of the enumeration.
constexpr ElementInfo element_table[] = {
    {Element::boolean, 1, "bool", "b1", "BOOL"}, {Element::i8, 1, "int8", "i1", "I8"},
    {Element::u8, 1, "uint8", "u1", "U8"},       {Element::i16, 2, "int16", "i2", "I16"},
    {Element::u16, 2, "uint16", "u2", "U16"},    {Element::i32, 4, "int32", "i4", "I32"},
    {Element::u32, 4, "uint32", "u4", "U32"},    {Element::i64, 8, "int64", "i8", "I64"},
    {Element::u64, 8, "uint64", "u8", "U64"},    {Element::e4m3, 1, "e4m3", "", "F8_E4M3"},
    {Element::e5m2, 1, "e5m2", "", "F8_E5M2"},   {Element::f16, 2, "float16", "f2", "F16"},
    {Element::bf16, 2, "bfloat16", "", "BF16"},  {Element::f32, 4, "float32", "f4", "F32"},
    {Element::f64, 8, "float64", "f8", "F64"},
};

template <class T>
double load(const ArrayView& array, std::int64_t position) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), array.data.data() + position * sizeof(T), sizeof(T));
  if (array.big_endian) std::reverse(bytes.begin(), bytes.end());
  return static_cast<double>(std::bit_cast<T>(bytes));
}

}  // namespace

std::span<const ElementInfo> elements() { return element_table; }

const ElementInfo& info(Element element) { return element_table[static_cast<int>(element)]; }

Shape ArrayView::strides() const {
  Shape result(shape.size());
  std::int64_t stride = 1;
  for (std::size_t step = 0; step < shape.size(); ++step) {
    const std::size_t axis = fortran_order ? step : shape.size() - 1 - step;
    result[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return result;
}

double ArrayView::operator[](std::int64_t position) const {
  switch (element) {
    case Element::boolean: return load<std::uint8_t>(*this, position) != 0 ? 1 : 0;
    case Element::i8: return load<std::int8_t>(*this, position);
    case Element::u8: return load<std::uint8_t>(*this, position);
    case Element::i16: return load<std::int16_t>(*this, position);
    case Element::u16: return load<std::uint16_t>(*this, position);
    case Element::i32: return load<std::int32_t>(*this, position);
    case Element::u32: return load<std::uint32_t>(*this, position);
    case Element::i64: return load<std::int64_t>(*this, position);
    case Element::u64: return load<std::uint64_t>(*this, position);
    case Element::e4m3: return load<float_e4m3_t>(*this, position);
    case Element::e5m2: return load<float_e5m2_t>(*this, position);
    case Element::f16: return load<half_t>(*this, position);
    case Element::bf16: return load<bfloat16_t>(*this, position);
    case Element::f32: return load<float>(*this, position);
    case Element::f64: break;
  }
  return load<double>(*this, position);
}

std::uint64_t byte_count(Element element, const Shape& shape) {
  // An empty axis does not excuse the others: their strides must not overflow either.
  std::int64_t bytes = info(element).bytes;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      throw Error("the header gives the impossible shape " + quoted_excerpt(shape_text(shape)));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

std::string shape_text(const Shape& shape) {
  std::string text = "(";
  for (const std::int64_t extent : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(extent);
  }
  return text + (shape.size() == 1 ? ",)" : ")");
}

}  // namespace tilewright::io
