// The pointer, type, shape and strides of an array of any framework, and helpers that raise Python errors.
#pragma once

#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <tilewright/gemm.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tilewright::python {

namespace nb = nanobind;

inline constexpr int max_rank = 16;
inline constexpr int host = -1;                  // the device ordinal of host memory
inline constexpr std::int32_t plain_bytes = 64;  // the type of uint8, whose meaning depends on the scaling

// One number for each axis. Only the first `rank` are ever set or read.
struct Axes {
  int rank = 0;
  std::int64_t values[max_rank];

  void push(std::int64_t value) { values[rank++] = value; }
  // Negative axes count from the end, as in Python.
  std::int64_t& operator[](int axis) { return values[axis < 0 ? rank + axis : axis]; }
  std::int64_t operator[](int axis) const { return values[axis < 0 ? rank + axis : axis]; }
  std::span<const std::int64_t> all() const { return {values, static_cast<std::size_t>(rank)}; }
};

template <class... Values>
Axes axes_of(Values... values) {
  Axes axes;
  (axes.push(values), ...);
  return axes;
}

struct Array {
  const char* name = nullptr;  // of the argument; null if it was not given
  char* data = nullptr;
  std::int32_t type = 0;
  int device = host;
  Axes shape, strides;  // strides count elements

  explicit operator bool() const { return name != nullptr; }
  void transpose();
  // Gives the array an axis of one element, which becomes `axis` (negative).
  void insert_axis(int axis);
  // Elements of 4 or 6 bits come as bytes, packed along `axis`. Makes the shape and strides count elements.
  void unpack(int axis);
  bool is_contiguous() const;
  bool may_share_memory(const Array& other) const;
};

// Reads a Description of _framework.py. None gives an array that was not given.
Array read_array(const char* name, nb::handle description);

// The same for the first fields of a tuple, one for each name.
template <std::size_t count>
std::array<Array, count> read_arrays(const char* const (&names)[count], const nb::tuple& descriptions) {
  std::array<Array, count> arrays;
  for (std::size_t i = 0; i < count; ++i) arrays[i] = read_array(names[i], descriptions[i]);
  return arrays;
}

inline bool is_wide(std::int32_t type) {
  return type == TILEWRIGHT_BF16 || type == TILEWRIGHT_F16 || type == TILEWRIGHT_F32;
}
inline bool is_fp8(std::int32_t type) { return type == TILEWRIGHT_E4M3 || type == TILEWRIGHT_E5M2; }
int bits_of(std::int32_t type);
inline bool is_narrow(std::int32_t type) { return is_fp8(type) || bits_of(type) < 8; }
std::string_view type_name(std::int32_t type);
// Raises a TypeError that begins with `what` if no type has this name.
std::int32_t type_named(std::string_view name, std::string_view what);

std::string shape_text(const Axes& shape);
std::string device_text(int device);
nb::object tuple_of(const Axes& axes);

template <class... Values>
[[noreturn]] void wrong_value(fmt::format_string<Values...> format, Values&&... values) {
  throw nb::value_error(fmt::format(format, std::forward<Values>(values)...).c_str());
}

template <class... Values>
[[noreturn]] void wrong_type(fmt::format_string<Values...> format, Values&&... values) {
  throw nb::type_error(fmt::format(format, std::forward<Values>(values)...).c_str());
}

void require_same_device(const Array& array, const Array& first);

}  // namespace tilewright::python
