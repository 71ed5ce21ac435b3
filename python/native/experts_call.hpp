// The calls behind tilewright.experts, and those of the layers' backward passes.
#pragma once

#include <array>
#include <tilewright/experts.hpp>

#include "layer_call.hpp"

namespace tilewright::python {

// The fields of an ExpertsCall of _layer_calls.py.
namespace experts_field {
enum Index : std::uint8_t {
  x,
  indices,
  weights,
  gate_up,
  up,
  gate_up_bias,
  down,
  down_bias,
  gate_up_layout,
  down_layout,
  activation,
  batch_invariant,
  arch,
  count
};
inline constexpr const char* array_names[] = {"x",          "indices",      "weights", "gate_up",
                                              "gate_up[1]", "gate_up_bias", "down",    "down_bias"};
}  // namespace experts_field

using ExpertsInputs = std::array<Array, std::size(experts_field::array_names)>;

class ExpertsCall : public LayerCall<ExpertsProblem, tilewright_experts, tilewright_experts_workspace_size> {
 public:
  // y, and then the preactivation, offsets, pairs and slots, which may be absent. All are contiguous.
  using Outputs = std::array<Array, 5>;

  // The indices are contiguous, and are described as int32 whatever their `index_bits`.
  ExpertsCall(const ExpertsInputs& inputs, Fields call, int index_bits);

  const ExpertsProblem& problem() const { return problem_; }
  std::int64_t preactivation_columns() const { return first_.n; }
  void set_outputs(const Outputs& outputs);
  // workspace_bytes, from a cache of earlier problems.
  std::size_t cached_workspace_bytes() const;

 private:
  LayerWeight first_, second_;
};

class GradientCall : public LayerCall<tilewright_activation_gradient_problem, tilewright_activation_gradient,
                                      tilewright_activation_gradient_workspace_size> {
 public:
  // Without b, a is the incoming gradient. The last three are written.
  static constexpr const char* array_names[] = {"a",       "b",        "offsets", "preactivation",
                                                "factors", "gradient", "output",  "dots"};
  using Arrays = std::array<Array, std::size(array_names)>;

  GradientCall(const Arrays& arrays, nb::handle activation, nb::handle batch_invariant, nb::handle arch);

 private:
  GemmProblem gemm_;
};

// `slots` is contiguous.
void sum_slots(const Array& values, const Array& slots, const Array& y, nb::handle arch, void* stream);

void bind_experts(nb::module_& module);

}  // namespace tilewright::python
