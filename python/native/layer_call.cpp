#include "layer_call.hpp"

#include <algorithm>

#include "weight.hpp"
#include "workspace_cache.hpp"

namespace tilewright::python {

void require_shape(const Array& array, std::span<const std::int64_t> wanted) {
  if (array && !std::ranges::equal(array.shape.all(), wanted))
    wrong_value("{} has shape {}; it must be ({}{})", array.name, shape_text(array.shape),
                fmt::join(wanted, ", "), wanted.size() == 1 ? "," : "");
}

void require_float(const Array& array) {
  if (array && !is_wide(array.type))
    wrong_type("{} has dtype {}; it must be bfloat16, float16 or float32", array.name, type_name(array.type));
}

void require_type_of(const Array& array, const Array& x) {
  if (array && array.type != x.type)
    wrong_type("{} has dtype {}, but {} has {}", array.name, type_name(array.type), x.name,
               type_name(x.type));
}

tilewright_matrix rows_of(const Array& array, std::int64_t* count) {
  if (!array) return {};
  std::int64_t rows = 1, stride = 0;
  for (int axis = array.shape.rank - 2; axis >= 0; --axis) {
    if (rows == 1) stride = array.strides[axis];
    if (array.shape[axis] > 1 && array.strides[axis] != stride * rows && rows != 0)
      wrong_value("{} has rows that are not evenly spaced", array.name);
    rows *= array.shape[axis];
  }
  if (count != nullptr) *count = rows;
  return {array.data, stride, array.strides[-1], 0, array.type};
}

tilewright_matrix matrices_of(const Array& array) {
  if (!array) return {};
  return {array.data, array.strides[-2], array.strides[-1], array.shape.rank > 2 ? array.strides[-3] : 0,
          array.type};
}

std::int32_t read_flag(const char* name, nb::handle flag) {
  if (!nb::isinstance<nb::bool_>(flag)) wrong_type("{} must be a bool", name);
  return nb::cast<bool>(flag) ? 1 : 0;
}

LayerWeight::LayerWeight(const Array& weight, const Array& up, nb::handle layout, const Array& x, int rank) {
  if (!weight) wrong_type("a weight must be an array or a Weight, not None");
  if (!layout.is_none()) {
    packed = read_weight(layout, weight);
    experts = packed.experts, n = packed.n, k = packed.k;
    if (rank == 3 && experts == 0)
      wrong_value("{} is one matrix; it must be a stack of experts", weight.name);
    return;
  }
  if (weight.shape.rank != rank)
    wrong_value("{} has shape {}; it must be ({}N, K)", weight.name, shape_text(weight.shape),
                rank == 3 ? "E, " : "");
  require_shape(up, weight.shape.all());
  require_type_of(weight, x), require_type_of(up, x);
  plain = matrices_of(weight), plain_up = matrices_of(up);
  experts = rank == 3 ? weight.shape[0] : 0, n = (up ? 2 : 1) * weight.shape[-2], k = weight.shape[-1];
}

tilewright_weight LayerWeight::key() const {
  tilewright_weight key = packed;
  key.data = alignment_of(key.data);
  return key;
}

}  // namespace tilewright::python
