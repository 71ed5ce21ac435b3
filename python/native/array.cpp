#include "array.hpp"

#include <algorithm>
#include <utility>

namespace tilewright::python {
namespace {

struct TypeFacts {
  std::string_view name;
  std::int32_t type;
  int bits;
};

constexpr TypeFacts types[] = {
    {"bf16", TILEWRIGHT_BF16, 16},   {"f16", TILEWRIGHT_F16, 16},    {"f32", TILEWRIGHT_F32, 32},
    {"e4m3", TILEWRIGHT_E4M3, 8},    {"e5m2", TILEWRIGHT_E5M2, 8},   {"int8", TILEWRIGHT_INT8, 8},
    {"int32", TILEWRIGHT_INT32, 32}, {"e2m1", TILEWRIGHT_E2M1, 4},   {"e2m3", TILEWRIGHT_E2M3, 6},
    {"e3m2", TILEWRIGHT_E3M2, 6},    {"ue8m0", TILEWRIGHT_UE8M0, 8}, {"ue4m3", TILEWRIGHT_UE4M3, 8},
    {"ue5m3", TILEWRIGHT_UE5M3, 8},  {"uint8", plain_bytes, 8}};

const TypeFacts& facts_of(std::int32_t type) { return *std::ranges::find(types, type, &TypeFacts::type); }

// The address after the array's last byte, or its start if it is empty.
const char* end_of(const Array& array) {
  std::int64_t elements = 1;
  for (int axis = 0; axis < array.shape.rank; ++axis) {
    if (array.shape[axis] == 0) return array.data;
    elements += (array.shape[axis] - 1) * array.strides[axis];
  }
  return array.data + (elements * bits_of(array.type) + 7) / 8;
}

}  // namespace

void Array::transpose() {
  std::swap(shape[-1], shape[-2]);
  std::swap(strides[-1], strides[-2]);
}

void Array::insert_axis(int axis) {
  shape.push(1);
  strides.push(0);
  for (int place = -1; place > axis; --place) {
    std::swap(shape[place], shape[place - 1]);
    std::swap(strides[place], strides[place - 1]);
  }
}

void Array::unpack(int axis) {
  const int bits = bits_of(type);
  if (bits >= 8) return;
  if (shape[axis] * 8 % bits != 0)
    wrong_value("{} has {} bytes along K, which are no whole number of {}", name, shape[axis],
                type_name(type));
  for (int other = -shape.rank; other < 0; ++other) {
    if (shape[other] > 1 && (other == axis ? strides[other] != 1 : strides[other] * 8 % bits != 0))
      wrong_value("{} holds packed {}, and must be contiguous along K", name, type_name(type));
    strides[other] = other == axis ? 1 : strides[other] * 8 / bits;
  }
  shape[axis] = shape[axis] * 8 / bits;
}

bool Array::is_contiguous() const {
  std::int64_t stride = 1;
  for (int axis = shape.rank - 1; axis >= 0; stride *= shape[axis--]) {
    if (shape[axis] > 1 && strides[axis] != stride) return false;
  }
  return true;
}

bool Array::may_share_memory(const Array& other) const {
  return std::max<const char*>(data, other.data) < std::min(end_of(*this), end_of(other));
}

Array read_array(const char* name, nb::handle description) {
  Array array;
  if (description.is_none()) return array;
  const auto fields = nb::cast<nb::tuple>(description);
  array.name = name;
  array.data = reinterpret_cast<char*>(nb::cast<std::uintptr_t>(fields[0]));
  // Room is left for the axes that a vector and its scales gain.
  if (const std::size_t rank = nb::len(nb::handle(fields[1])); rank > max_rank - 2)
    wrong_value("{} has {} axes; the limit is {}", name, rank, max_rank - 2);
  for (const nb::handle extent : fields[1]) array.shape.push(nb::cast<std::int64_t>(extent));
  for (const nb::handle stride : fields[2]) array.strides.push(nb::cast<std::int64_t>(stride));
  array.type = type_named(nb::cast<nb::str>(fields[3]).c_str(), fmt::format("{} has dtype", name));
  array.device = nb::cast<int>(fields[4]);
  return array;
}

int bits_of(std::int32_t type) { return facts_of(type).bits; }

std::string_view type_name(std::int32_t type) { return facts_of(type).name; }

std::int32_t type_named(std::string_view name, std::string_view what) {
  const auto* found = std::ranges::find(types, name, &TypeFacts::name);
  if (found != std::end(types)) return found->type;
  wrong_type("{} {}; Tilewright has bfloat16, float16, float32, FP8 (e4m3fn, e5m2), FP6, FP4, int8 and int32",
             what, name);
}

std::string shape_text(const Axes& shape) {
  return fmt::format("({}{})", fmt::join(shape.all(), ", "), shape.rank == 1 ? "," : "");
}

std::string device_text(int device) { return device == host ? "the host" : fmt::format("cuda:{}", device); }

nb::object tuple_of(const Axes& axes) {
  nb::object tuple = nb::steal(PyTuple_New(axes.rank));
  if (!tuple.is_valid()) throw nb::python_error();
  for (int axis = 0; axis < axes.rank; ++axis)
    PyTuple_SetItem(tuple.ptr(), axis, nb::int_(axes[axis]).release().ptr());
  return tuple;
}

void require_same_device(const Array& array, const Array& first) {
  if (array && array.device != first.device) {
    wrong_value("{} is on {}, but {} is on {}", array.name, device_text(array.device), first.name,
                device_text(first.device));
  }
}

}  // namespace tilewright::python
