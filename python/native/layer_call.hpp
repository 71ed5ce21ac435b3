// What the calls of linear, experts and their backward passes share.
#pragma once

#include <tilewright/linear.hpp>

#include "library.hpp"

namespace tilewright::python {

inline bool is_gated(std::int32_t activation) { return activation >= TILEWRIGHT_SWIGLU; }

// Each of these passes an array that was not given.
void require_shape(const Array& array, std::span<const std::int64_t> wanted);
void require_float(const Array& array);
void require_type_of(const Array& array, const Array& x);
// All axes but the last become the rows, which must be evenly spaced.
tilewright_matrix rows_of(const Array& array, std::int64_t* count = nullptr);
// The last two axes, and any before them as the batch.
tilewright_matrix matrices_of(const Array& array);

std::int32_t read_flag(const char* name, nb::handle flag);

// An array of `rank` axes, a pair of such, or with a `layout` the bytes of a Weight.
struct LayerWeight {
  LayerWeight() = default;
  LayerWeight(const Array& weight, const Array& up, nb::handle layout, const Array& x, int rank);

  const tilewright_weight* prepared() const { return packed.format != 0 ? &packed : nullptr; }
  // `packed` as a part of a key of the workspace cache.
  tilewright_weight key() const;

  Weight packed;
  tilewright_matrix plain{}, plain_up{};
  std::int64_t experts = 0, n = 0, k = 0;
};

// A problem with the two functions of the library that take it.
template <class Problem, auto enqueue, auto size_workspace>
class LayerCall {
 public:
  LayerCall(const Array& first, nb::handle arch) : options_(first, arch) {}

  std::size_t workspace_bytes() const {
    std::size_t bytes = 0;
    require(size_workspace(&problem_, options_.get(), &bytes), options_, [] {});
    return bytes;
  }

  void run(void* workspace, std::size_t bytes, void* stream) {
    options_->workspace = workspace;
    options_->workspace_bytes = bytes;
    options_->stream = stream;
    const nb::gil_scoped_release unlocked;
    require(enqueue(&problem_, options_.get()), options_, [] {});
  }

 protected:
  Problem problem_{};
  Options options_;
};

template <class Call>
nb::class_<Call> bind_layer_call(nb::module_& module, const char* name) {
  nb::class_<Call> bound(module, name);
  bound.def("workspace_bytes", [](const Call& self) { return self.workspace_bytes(); });
  bound.def("run", [](Call& self, std::uintptr_t workspace, std::size_t bytes, std::uintptr_t stream) {
    self.run(reinterpret_cast<void*>(workspace), bytes, reinterpret_cast<void*>(stream));
  });
  return bound;
}

}  // namespace tilewright::python
