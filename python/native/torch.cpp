#include "torch.hpp"

#include <algorithm>

namespace tilewright::python {

const Torch* torch = nullptr;

namespace {

std::int32_t type_of(nb::dlpack::dtype dtype) {
  using enum nb::dlpack::dtype_code;
  if (dtype.code == static_cast<int>(Float4_E2M1FN))
    return dtype.bits * dtype.lanes == 8 ? TILEWRIGHT_E2M1 : 0;
  if (dtype.lanes != 1) return 0;
  switch (static_cast<nb::dlpack::dtype_code>(dtype.code)) {
    case Bfloat: return TILEWRIGHT_BF16;
    case Float: return dtype.bits == 16 ? TILEWRIGHT_F16 : dtype.bits == 32 ? TILEWRIGHT_F32 : 0;
    case Int: return dtype.bits == 8 ? TILEWRIGHT_INT8 : dtype.bits == 32 ? TILEWRIGHT_INT32 : 0;
    case UInt: return dtype.bits == 8 ? plain_bytes : 0;
    case Float8_E4M3FN: return TILEWRIGHT_E4M3;
    case Float8_E5M2: return TILEWRIGHT_E5M2;
    case Float8_E8M0FNU: return TILEWRIGHT_UE8M0;
    default: return 0;
  }
}

// Fills `array` from a tensor. Returns false if the library cannot use the tensor in place.
bool view(const char* name, nb::handle object, Array& array, int* index_bits = nullptr) {
  nb::dlpack::dltensor tensor;
  if (torch->exchange->view(object.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return false;
  }
  const bool on_gpu = tensor.device.device_type == nb::device::cuda::value;
  if (!on_gpu && tensor.device.device_type != nb::device::cpu::value) return false;
  if (tensor.ndim > max_rank - 2 || (tensor.ndim > 0 && tensor.strides == nullptr)) return false;
  array.name = name;
  array.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  array.type = type_of(tensor.dtype);
  if (index_bits != nullptr) {
    const bool is_index =
        tensor.dtype == nb::dtype<std::int32_t>() || tensor.dtype == nb::dtype<std::int64_t>();
    array.type = is_index ? TILEWRIGHT_INT32 : 0;
    *index_bits = tensor.dtype.bits;
  }
  array.device = on_gpu ? tensor.device.device_id : host;
  bool empty = false;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    array.shape.push(tensor.shape[axis]);
    array.strides.push(tensor.strides[axis]);
    empty = empty || tensor.shape[axis] == 0;
  }
  // Some tensors, such as zero tensors, have no storage. The library would read a null bias as no bias.
  return array.type != 0 && (empty || array.data != nullptr);
}

bool requires_gradient(nb::handle object) {
  return !object.is_none() && is_set(object.attr(torch->requires_grad));
}

}  // namespace

bool connect_torch(nb::handle hooks) {
  const nb::object capsule = hooks.attr("exchange");
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return false;
  const auto* exchange =
      static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (exchange->major_version != 1 || exchange->view == nullptr) return false;
  torch = new Torch(exchange, hooks);
  return true;
}

bool is_plain(nb::handle object) {
  return object.type().is(torch->tensor) || object.type().is(torch->parameter);
}

bool is_set(const nb::object& answer) {
  return answer.ptr() != Py_False && PyObject_IsTrue(answer.ptr()) != 0;
}

bool view_argument(const char* name, nb::handle object, Array& array) {
  if (object.is_none()) return true;
  if (!is_plain(object)) return false;
  // A negated view stores its sign in a flag, which DLPack does not export.
  return view(name, object, array) && !is_set(torch->is_neg(object));
}

int view_indices(const char* name, nb::handle object, Array& array) {
  int bits = 0;
  const bool fits = is_plain(object) && view(name, object, array, &bits) && !is_set(torch->is_neg(object));
  return fits && array.is_contiguous() ? bits : 0;
}

bool view_unrecorded(std::span<const char* const> names, Fields call, std::span<Array> arrays) {
  return is_eager(call[0]) && view_arguments(names, call, arrays) && is_current(arrays[0].device) &&
         !needs_gradient(call, names.size());
}

std::int32_t type_of_dtype(nb::handle dtype) {
  const auto found =
      std::ranges::find_if(torch->dtypes, [&](const Torch::Dtype& each) { return each.second.is(dtype); });
  return found == torch->dtypes.end() ? 0 : found->first;
}

nb::object allocate(const Axes& shape, std::int32_t type, int device, Array& array) {
  Axes strides = shape;
  std::int64_t stride = 1;
  for (int axis = shape.rank - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return allocate(shape, strides, type, device, array);
}

nb::object allocate(const Axes& shape, const Axes& strides, std::int32_t type, int device, Array& array) {
  const auto dtype = std::ranges::find(torch->dtypes, type, &Torch::Dtype::first);
  if (dtype == torch->dtypes.end()) wrong_type("PyTorch has no such type");
  const nb::handle empty = device == host ? torch->empty_on_host : torch->empty_on_gpu;
  nb::object tensor = empty(tuple_of(shape), tuple_of(strides), dtype->second);
  if (!view("out", tensor, array)) wrong_type("PyTorch made an unusual tensor");
  return tensor;
}

bool is_watched() {
  return std::ranges::any_of(torch->watchers, [](const nb::object& asks) { return is_set(asks()); }) ||
         nb::cast<int>(torch->forward_mode.attr(torch->current_level)) >= 0;
}

bool needs_gradient(Fields call, std::size_t count, nb::handle other) {
  if (!is_set(torch->is_grad_enabled())) return false;
  for (std::size_t i = 0; i < count; ++i) {
    if (requires_gradient(call[i])) return true;
  }
  return requires_gradient(other);
}

nb::object allocate_workspace(std::size_t bytes, int device, Array& array) {
  return bytes > 0 ? allocate(axes_of(static_cast<std::int64_t>(bytes)), plain_bytes, device, array)
                   : nb::none();
}

bool is_current(int device) { return device == host || device == nb::cast<int>(torch->current_device()); }

void* current_stream(int device) {
  void* stream = nullptr;
  if (device != host && torch->exchange->current_stream(nb::device::cuda::value, device, &stream) != 0)
    throw nb::python_error();
  return stream;
}

}  // namespace tilewright::python
