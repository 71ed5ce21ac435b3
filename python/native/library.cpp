#include "library.hpp"

#include <tilewright/linear.h>

#include <algorithm>

namespace tilewright::python {
namespace {

// `names` are those of the values from 1 on.
std::int32_t read_choice(const char* argument, nb::handle given, std::span<const std::string_view> names) {
  if (given.is_none()) return 0;
  const std::string_view name = read_text(argument, given);
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    wrong_value("{} = '{}'; it must be None, '{}'", argument, name, fmt::join(names, "', '"));
  return static_cast<std::int32_t>(found - names.begin()) + 1;
}

void settle_type(Array& array, std::int32_t usual, nb::handle format) {
  if (!format.is_none()) {
    const std::int32_t type =
        type_named(read_text("format", format), fmt::format("{} has format", array.name));
    if (array.type != plain_bytes || bits_of(type) > 8)
      wrong_type("{} is Packed, so it must be uint8 with a format of at most 8 bits", array.name);
    array.type = type;
  }
  if (array.type == plain_bytes) array.type = usual;
  if (array.type == plain_bytes)
    wrong_type("{} has dtype uint8, which stands for FP4 or its scales only with scaling 'mx' or 'nvfp4'",
               array.name);
}

}  // namespace

std::int32_t read_activation(nb::handle name) { return read_choice("activation", name, activation_names); }

std::int32_t read_layer_activation(nb::handle name) {
  constexpr std::string_view names[] = {"relu",   "gelu",  "gelu_tanh",  "silu",
                                        "swiglu", "geglu", "geglu_tanh", "clamped_swiglu"};
  const std::int32_t number = read_choice("activation", name, names);
  return number <= TILEWRIGHT_SWIGLU ? number : TILEWRIGHT_GEGLU + number - TILEWRIGHT_SWIGLU - 1;
}

std::int32_t read_precision(nb::handle name) { return read_choice("precision", name, precision_names); }

std::int32_t read_scaling(nb::handle name) { return read_choice("scaling", name, scaling_names); }

std::string_view read_text(const char* argument, nb::handle text) {
  if (text.is_none()) return {};
  if (!nb::isinstance<nb::str>(text))
    wrong_type("{} must be a str, not {}", argument, nb::inst_name(text).c_str());
  Py_ssize_t size = 0;
  const char* characters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (characters == nullptr) throw nb::python_error();
  return {characters, static_cast<std::size_t>(size)};
}

float read_number(const char* argument, nb::handle given) {
  double value = 0;
  if ((PyFloat_Check(given.ptr()) == 0 && PyLong_Check(given.ptr()) == 0) || !nb::try_cast(given, value))
    wrong_type("{} must be a number, not {}", argument, nb::inst_name(given).c_str());
  return static_cast<float>(value);
}

void settle_operand_type(Array& operand, std::int32_t scaling, nb::handle format) {
  settle_type(operand, has_byte_scales(scaling) ? std::int32_t{TILEWRIGHT_E2M1} : plain_bytes, format);
}

void settle_scale_type(Array& scales, std::int32_t scaling, nb::handle format) {
  if (!scales) return;
  if (!has_byte_scales(scaling)) {
    if (scales.type == TILEWRIGHT_F32) return;
    wrong_type("{} has dtype {}; this scaling needs float32", scales.name, type_name(scales.type));
  }
  settle_type(scales, scaling == TILEWRIGHT_SCALE_MX ? TILEWRIGHT_UE8M0 : TILEWRIGHT_UE4M3, format);
  if (scales.type == TILEWRIGHT_E4M3) scales.type = TILEWRIGHT_UE4M3;  // frameworks have only the signed type
  if (scales.type != TILEWRIGHT_UE8M0 && scales.type != TILEWRIGHT_UE4M3 && scales.type != TILEWRIGHT_UE5M3)
    wrong_type("{} has dtype {}; this scaling needs ue8m0, ue4m3 or ue5m3", scales.name,
               type_name(scales.type));
}

void check_tensor_scale_type(const Array& scale) {
  if (scale && scale.type != TILEWRIGHT_F32)
    wrong_type("{} has dtype {}; it must be float32", scale.name, type_name(scale.type));
}

Options::Options(const Array& first, nb::handle arch) {
  tilewright_options_init(&options_);
  if (first.device != host) {
    if (!arch.is_none())
      wrong_value("arch chooses the simulated GPU, but {} is on cuda:{}", first.name, first.device);
    device_ = "cuda:" + std::to_string(first.device);
  } else {
    device_ = arch.is_none() ? "sim:sm90" : "sim:" + std::string(read_text("arch", arch));
    if (device_.find('\0') != std::string::npos) wrong_value("arch holds a null character");
    arch_ = device_.c_str() + std::size("sim:") - 1;
  }
  options_.device = device_.c_str();
}

void Options::check_arch() const {
  if (arch_ == nullptr) return;
  // An empty GEMM is always valid, so the library can refuse it only for its device.
  tilewright_gemm_problem empty;
  tilewright_gemm_problem_init(&empty);
  empty.a.type = empty.b.type = empty.d.type = TILEWRIGHT_BF16;
  std::size_t bytes = 0;
  if (tilewright_gemm_workspace_size(&empty, &options_, &bytes) == TILEWRIGHT_INVALID_ARGUMENT)
    wrong_value("arch = \"{}\" is not a simulated GPU ({})", arch_, tilewright_last_error());
}

}  // namespace tilewright::python
