// PyTorch's tensors and state as the fast path reaches them. It reads tensors through DLPack's C exchange
// interface and receives the few PyTorch functions that it calls as hooks, so nothing here is built against
// PyTorch.
#pragma once

#include <nanobind/ndarray.h>

#include <vector>

#include "library.hpp"

namespace tilewright::python {

// DLPackExchangeAPI of DLPack 1.3, which nanobind does not declare. The functions return 0 for success, and
// otherwise set a Python error.
struct Exchange {
  std::uint32_t major_version, minor_version;
  const void* previous;
  const void *allocate, *export_owned, *import_owned;
  int (*view)(void* object, nb::dlpack::dltensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device, void** stream);
};

struct LayerHooks {
  explicit LayerHooks(const nb::object& hooks)
      : prepare(hooks.attr("prepare")), record(hooks.attr("record")) {}

  nb::object prepare, record;
};

struct Torch {
  Torch(const Exchange* table, nb::handle given) : exchange(table), hooks(nb::borrow(given)) {
    for (const nb::handle watcher : hooks.attr("watchers")) watchers.push_back(nb::borrow(watcher));
    for (const auto [name, dtype] : nb::cast<nb::dict>(hooks.attr("dtypes")))
      dtypes.emplace_back(type_named(read_text("dtypes", name), "dtypes has"), nb::borrow(dtype));
  }

  static nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

  const Exchange* exchange;
  nb::object hooks;
  nb::object record = hooks.attr("record");
  LayerHooks linear{hooks.attr("linear")}, mlp{hooks.attr("mlp")}, experts{hooks.attr("experts")};
  nb::object autocast = hooks.attr("autocast"), fp32_precision = hooks.attr("fp32_precision");
  nb::object is_transforming = hooks.attr("is_transforming");
  nb::object empty_on_host = hooks.attr("empty_on_host"), empty_on_gpu = hooks.attr("empty_on_gpu");
  nb::object current_device = hooks.attr("current_device");
  nb::object tensor = hooks.attr("tensor"), parameter = hooks.attr("parameter");
  nb::object is_autocasting = hooks.attr("is_autocasting"), is_grad_enabled = hooks.attr("is_grad_enabled");
  nb::object forward_mode = hooks.attr("forward_mode"), mark_written = hooks.attr("mark_written");
  nb::object requires_grad = interned("requires_grad"), zero = interned("zero_");
  nb::object is_neg = tensor.attr("is_neg");
  nb::object current_level = interned("_current_level");
  std::vector<nb::object> watchers;
  using Dtype = std::pair<std::int32_t, nb::object>;
  std::vector<Dtype> dtypes;
};

// Null until connect_torch has succeeded. It is never freed: a call may outlive the module.
extern const Torch* torch;

// Takes the Hooks of python/tilewright/_torch/fast_path.py. False if their exchange interface is not known.
bool connect_torch(nb::handle hooks);

// Whether the object is a Tensor or a Parameter, and of no subclass.
bool is_plain(nb::handle object);

// The truth value of a hook's answer, which is a bool or a count.
bool is_set(const nb::object& answer);

// True while a mode, a tracer, the profiler or forward-mode differentiation has to see every operator.
bool is_watched();

// Whether the fast path may serve a call whose first argument this is.
inline bool is_eager(nb::handle first) { return torch != nullptr && is_plain(first) && !is_watched(); }

// Declines a call that the library refuses. The operator then makes any copy, or raises the same error.
template <class Work>
nb::object unless_refused(Work work) {
  try {
    return work();
  } catch (const nb::builtin_exception&) {
    return nb::none();
  }
}

// Whether autograd would record a call that has tensors or None in its first `count` fields, and in `other`.
bool needs_gradient(Fields call, std::size_t count, nb::handle other = nb::none());

// Fills `array` from an argument, which may be None. False if the library cannot use the tensor in place.
bool view_argument(const char* name, nb::handle object, Array& array);

// The same for the first fields of a call, one for each name.
inline bool view_arguments(std::span<const char* const> names, Fields call, std::span<Array> arrays) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!view_argument(names[i], call[i], arrays[i])) return false;
  }
  return true;
}

// The same for contiguous indices of 32 or 64 bits, which it describes as int32. Returns their bits, or 0.
int view_indices(const char* name, nb::handle object, Array& array);

// The same for a call in a backward pass. False too if the call has to be seen or recorded, or if its device
// is not current.
bool view_unrecorded(std::span<const char* const> names, Fields call, std::span<Array> arrays);

// The type that a torch.dtype stands for, or 0.
std::int32_t type_of_dtype(nb::handle dtype);

// Allocates a row-major tensor with PyTorch's allocator, on the current stream, and describes it in `array`.
nb::object allocate(const Axes& shape, std::int32_t type, int device, Array& array);

// The same with the given strides.
nb::object allocate(const Axes& shape, const Axes& strides, std::int32_t type, int device, Array& array);

// The same for a workspace, unless it has no bytes. Once it is freed, PyTorch gives its memory only to later
// work on the same stream.
nb::object allocate_workspace(std::size_t bytes, int device, Array& array);

bool is_current(int device);
void* current_stream(int device);

}  // namespace tilewright::python
