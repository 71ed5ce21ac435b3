// A call of tilewright.matmul: checks its arguments, works out the result's shape, and runs the library.
#pragma once

#include <array>
#include <tilewright/gemm.hpp>

#include "batch.hpp"
#include "library.hpp"

namespace tilewright::python {

// Indices into the Call tuple of _call.py. The arrays come first.
namespace field {
// clang-format off
enum Index : std::uint8_t {
  a, b, c, bias, scale_a, scale_b, tensor_scale_a, tensor_scale_b, offsets,
  out_dtype, alpha, beta, activation, scaling, precision, batch_invariant, arch,
  a_format, b_format, scale_format, b_transposed, out, count
};
// clang-format on
inline constexpr const char* array_names[] = {"a",       "b",          "c",          "bias",   "scale_a",
                                              "scale_b", "scale_a[1]", "scale_b[1]", "offsets"};
}  // namespace field

using Inputs = std::array<Array, std::size(field::array_names)>;

class GemmCall {
 public:
  // Reads only the settings of `call`. `inputs` must outlive this object, which changes their shapes in
  // place. An `out_type` of 0 selects the default result type. `precision` overrides the one in `call`.
  GemmCall(Inputs& inputs, Fields call, std::int32_t out_type, nb::handle precision);

  const Axes& shape() const { return shape_; }
  std::int32_t type() const { return problem_.d.type; }
  // True if the library may leave rows of the result as they were.
  bool leaves_rows() const { return problem_.grouping == TILEWRIGHT_GROUP_ROWS; }

  // Must be called once, before the functions below.
  void set_output(const Array& given);

  std::size_t workspace_bytes();
  // The same, from a cache of earlier problems.
  std::size_t cached_workspace_bytes();
  // Releases the GIL. A null workspace asks for a plan that needs none.
  void run(void* workspace, std::size_t bytes, void* stream);
  GemmPlan plan();

  // A non-null workspace for a plan that needs no bytes. A null workspace could select another plan.
  static char* no_bytes() {
    static char nothing;
    return &nothing;
  }

 private:
  void read_settings(Fields call, bool has_c, nb::handle precision);
  void check_operand_types(const Array& a, const Array& b) const;
  void check_presence(const Inputs& inputs) const;
  void add_operands(Array& a, Array& b, const Array& offsets);
  void add_groups(const Array& a, const Array& b, const Array& offsets);
  void add_addends(Array& c, Array& bias);
  void add_scales(Array& scales, bool of_a);
  void add_tensor_scale(const Array& scale, bool of_a);
  void require_single(const Array& array) const;
  void check_output_strides() const;
  const Array* input_overlapping_output() const;
  void check(tilewright_status status) const;
  void check_launch(tilewright_status status) const;

  const Inputs& inputs_;
  Array out_;
  GemmProblem problem_;
  Options options_;
  Batch batch_;
  Axes shape_;
  const char* type_argument_;  // the argument that chose the result's type
  bool a_is_vector_ = false, b_is_vector_ = false;
};

}  // namespace tilewright::python
