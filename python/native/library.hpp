// Translates between Python and the C interface: option names, devices and error statuses.
#pragma once

#include <stdexcept>

#include "array.hpp"

namespace tilewright::python {

// The items of a tuple, which must outlive this.
class Fields {
 public:
  Fields(const nb::tuple& tuple, std::size_t count) : tuple_(tuple) {
    if (tuple.size() != count) wrong_type("a tuple of {} fields, where {} belong", tuple.size(), count);
  }
  nb::handle operator[](std::size_t index) const {
    return PyTuple_GetItem(tuple_.ptr(), static_cast<Py_ssize_t>(index));
  }

 private:
  nb::handle tuple_;
};

// The Python names of the C enumerators, from the value 1 on.
inline constexpr std::string_view activation_names[] = {"relu", "gelu", "gelu_tanh", "silu", "swiglu"};
inline constexpr std::string_view precision_names[] = {"tf32", "tf32x3", "fast"};
inline constexpr std::string_view scaling_names[] = {"tensor", "row",   "block128",
                                                     "mx",     "nvfp4", "block1x128"};

// Each returns the enumerator with that name, or 0 for None.
std::int32_t read_activation(nb::handle name);
std::int32_t read_layer_activation(nb::handle name);  // which may also be a tilewright_gated_activation
std::int32_t read_precision(nb::handle name);
std::int32_t read_scaling(nb::handle name);

// Empty for None.
std::string_view read_text(const char* argument, nb::handle text);

// Takes only Python's own numbers: an array converts to one too, and would lose its gradient.
float read_number(const char* argument, nb::handle given);

inline bool has_byte_scales(std::int32_t scaling) {
  return scaling == TILEWRIGHT_SCALE_MX || scaling == TILEWRIGHT_SCALE_NVFP4;
}

// Give a uint8 array its element type: `format`, or if that is None, the default of the scaling.
void settle_operand_type(Array& operand, std::int32_t scaling, nb::handle format);
void settle_scale_type(Array& scales, std::int32_t scaling, nb::handle format);
void check_tensor_scale_type(const Array& scale);

// Library options that select the device of `first`. For host memory they select the simulated GPU `arch`.
class Options {
 public:
  Options(const Array& first, nb::handle arch);
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;

  tilewright_options* operator->() { return &options_; }
  const tilewright_options* get() const { return &options_; }
  // Raises ValueError if the library does not accept the simulated GPU.
  void check_arch() const;

 private:
  tilewright_options options_;
  std::string device_;
  const char* arch_ = nullptr;  // points into device_; null on a GPU
};

// Turns a failed status into a Python exception. It does not need the GIL.
//
// If the library refused its arguments, `diagnose` may raise an error that names the Python argument at
// fault. If it returns, the library's own message becomes a ValueError.
template <class Diagnose>
void require(tilewright_status status, const Options& options, Diagnose diagnose) {
  if (status == TILEWRIGHT_OK) return;
  const std::string message = tilewright_last_error();
  if (status != TILEWRIGHT_INVALID_ARGUMENT && status != TILEWRIGHT_UNSUPPORTED)
    throw std::runtime_error(message);
  options.check_arch();
  diagnose();
  throw nb::value_error(message.c_str());
}

}  // namespace tilewright::python
