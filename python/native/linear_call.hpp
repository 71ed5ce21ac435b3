// One call of tilewright.linear, from its arrays to the library's problem.
#pragma once

#include <array>

#include "layer_call.hpp"

namespace tilewright::python {

// The fields of a LinearCall of _layer_calls.py.
namespace linear_field {
enum Index : std::uint8_t {
  x,
  weight,
  up,
  norm,
  bias,
  residual,
  layout,
  eps,
  activation,
  batch_invariant,
  arch,
  count
};
inline constexpr const char* array_names[] = {"x", "weight", "weight[1]", "norm", "bias", "residual"};
}  // namespace linear_field

using LinearInputs = std::array<Array, std::size(linear_field::array_names)>;

struct LinearSettings {
  static LinearSettings of(Fields call) {
    return {call[linear_field::layout], call[linear_field::eps], call[linear_field::activation],
            call[linear_field::batch_invariant], call[linear_field::arch]};
  }

  nb::handle layout, eps, activation, batch_invariant, arch;
};

class LinearCall : public LayerCall<LinearProblem, tilewright_linear, tilewright_linear_workspace_size> {
 public:
  // Raises TypeError or ValueError, naming the argument at fault.
  LinearCall(const LinearInputs& inputs, const LinearSettings& settings);

  const Axes& shape() const { return shape_; }  // of the result, which has the type of x
  std::int64_t preactivation_columns() const { return problem_.n; }
  void set_outputs(const Array& y, const Array& preactivation);  // both contiguous
  // workspace_bytes, from a cache of earlier problems.
  std::size_t cached_workspace_bytes() const;

 private:
  LayerWeight weight_;
  Axes shape_;
};

void bind_linear(nb::module_& module);

}  // namespace tilewright::python
