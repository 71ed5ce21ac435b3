#include "experts_call.hpp"

#include "workspace_cache.hpp"

namespace tilewright::python {
namespace {

tilewright_expert_weights weights_of(const LayerWeight& weight, const Array& bias, const Array& x) {
  require_shape(bias, std::array{weight.experts, weight.n});
  require_type_of(bias, x);
  return {weight.prepared(), weight.plain, weight.plain_up,
          bias ? tilewright_matrix{bias.data, 0, bias.strides[1], bias.strides[0], bias.type}
               : tilewright_matrix{}};
}

}  // namespace

ExpertsCall::ExpertsCall(const ExpertsInputs& inputs, Fields call, int index_bits)
    : LayerCall(inputs[experts_field::x], call[experts_field::arch]) {
  for (const Array& input : inputs) require_same_device(input, inputs[experts_field::x]);
  const auto& [x, indices, weights, gate_up, up, gate_up_bias, down, down_bias] = inputs;
  require_float(x), require_float(weights);
  if (x.shape.rank == 0 || indices.shape.rank != x.shape.rank)
    wrong_value("x has shape {} and indices has shape {}; they must be (..., H) and (..., top)",
                shape_text(x.shape), shape_text(indices.shape));
  Axes choices = x.shape;
  choices[-1] = problem_.top = indices.shape[-1];
  require_shape(indices, choices.all()), require_shape(weights, choices.all());
  problem_.activation = read_layer_activation(call[experts_field::activation]);
  problem_.batch_invariant = read_flag("batch_invariant", call[experts_field::batch_invariant]);

  first_ = LayerWeight(gate_up, up, call[experts_field::gate_up_layout], x, 3);
  second_ = LayerWeight(down, {}, call[experts_field::down_layout], x, 3);
  problem_.experts = first_.experts, problem_.hidden = x.shape[-1], problem_.inner = second_.k;
  const int halves = is_gated(problem_.activation) ? 2 : 1;
  if (second_.experts != first_.experts || first_.n != halves * second_.k || first_.k != problem_.hidden ||
      second_.n != problem_.hidden) {
    wrong_value(
        "gate_up has shape ({}, {}, {}) and down has shape ({}, {}, {}); they must be (E, {}I, {}) and (E, "
        "{}, I)",
        first_.experts, first_.n, first_.k, second_.experts, second_.n, second_.k, halves == 2 ? "2 " : "",
        problem_.hidden, problem_.hidden);
  }
  problem_.gate_up = weights_of(first_, gate_up_bias, x), problem_.down = weights_of(second_, down_bias, x);
  problem_.x = rows_of(x, &problem_.tokens), problem_.weights = rows_of(weights);
  problem_.indices = indices.data, problem_.index_bits = index_bits;
}

void ExpertsCall::set_outputs(const Outputs& outputs) {
  problem_.y = {outputs[0].data, problem_.hidden, 1, 0, problem_.x.type};
  // Without pairs the others have null data, and no backward pass reads them.
  if (problem_.tokens * problem_.top == 0) return;
  problem_.preactivation = {outputs[1].data, first_.n, 1, 0, problem_.x.type};
  std::size_t i = 2;
  for (std::int32_t** array : {&problem_.offsets, &problem_.pairs, &problem_.slots})
    *array = reinterpret_cast<std::int32_t*>(outputs[i++].data);
}

std::size_t ExpertsCall::cached_workspace_bytes() const {
  std::pair<tilewright_experts_problem, std::array<tilewright_weight, 2>> key(problem_,
                                                                              {first_.key(), second_.key()});
  tilewright_experts_problem& p = key.first;
  forget_addresses({&p.x, &p.weights, &p.y, &p.preactivation});
  for (tilewright_expert_weights* weights : {&p.gate_up, &p.down}) {
    weights->weight = nullptr;
    forget_addresses({&weights->plain, &weights->plain_up, &weights->bias});
  }
  p.indices = alignment_of(p.indices);
  for (std::int32_t** array : {&p.offsets, &p.pairs, &p.slots})
    *array = static_cast<std::int32_t*>(alignment_of(*array));
  return cached_workspace_size(key, options_, [&] { return workspace_bytes(); });
}

GradientCall::GradientCall(const Arrays& arrays, nb::handle activation, nb::handle batch_invariant,
                           nb::handle arch)
    : LayerCall(arrays[0], arch) {
  const auto& [a, b, offsets, preactivation, factors, gradient, output, dots] = arrays;
  for (const Array& array : arrays) require_same_device(array, a);
  if (a.shape.rank != 2 || preactivation.shape.rank != 2) wrong_value("a and preactivation must be matrices");
  tilewright_activation_gradient_problem_init(&problem_);
  problem_.activation = read_layer_activation(activation);
  const std::int64_t m = problem_.m = preactivation.shape[0], k = a.shape[1];
  const std::int64_t columns =
      (problem_.n = preactivation.shape[1]) / (is_gated(problem_.activation) ? 2 : 1);
  require_shape(a, std::array{m, b ? k : columns}), require_shape(factors, std::array{m, std::int64_t{1}});
  problem_.preactivation = matrices_of(preactivation), problem_.factors = matrices_of(factors);
  problem_.gradient = matrices_of(gradient), problem_.output = matrices_of(output),
  problem_.dots = matrices_of(dots);
  problem_.incoming = gemm_.a = matrices_of(a);
  if (!b) return;
  if (offsets && (offsets.type != TILEWRIGHT_INT32 || offsets.shape.rank != 1))
    wrong_type("offsets must be a vector of int32");
  if (offsets)
    gemm_.grouping = TILEWRIGHT_GROUP_ROWS, gemm_.batch = offsets.shape[0],
    gemm_.offsets = reinterpret_cast<const std::int32_t*>(offsets.data);
  require_shape(b, std::span<const std::int64_t>(std::array{gemm_.batch, k, columns}).last(offsets ? 3 : 2));
  gemm_.m = m, gemm_.n = columns, gemm_.k = k;
  gemm_.b = matrices_of(b);
  gemm_.batch_invariant = read_flag("batch_invariant", batch_invariant);
  problem_.gemm = &gemm_;
}

void sum_slots(const Array& values, const Array& slots, const Array& y, nb::handle arch, void* stream) {
  if (slots.type != TILEWRIGHT_INT32 || slots.shape.rank != 2) wrong_type("slots must be a matrix of int32");
  require_shape(values, std::array{slots.shape[0] * slots.shape[1], y.shape[1]});
  tilewright_slot_sum_problem problem;
  tilewright_slot_sum_problem_init(&problem);
  problem.tokens = slots.shape[0], problem.top = slots.shape[1], problem.columns = y.shape[1];
  problem.values = matrices_of(values), problem.y = matrices_of(y);
  problem.slots = reinterpret_cast<const std::int32_t*>(slots.data);
  Options options(values, arch);
  options->stream = stream;
  const nb::gil_scoped_release unlocked;
  require(tilewright_sum_slots(&problem, options.get()), options, [] {});
}

void bind_experts(nb::module_& module) {
  bind_layer_call<ExpertsCall>(module, "ExpertsCall")
      .def("__init__",
           [](ExpertsCall* self, const nb::tuple& fields, int index_bits) {
             const Fields call(fields, experts_field::count);
             new (self) ExpertsCall(read_arrays(experts_field::array_names, fields), call, index_bits);
           })
      .def("set_outputs", [](ExpertsCall& self, const nb::tuple& outputs) {
        constexpr const char* names[] = {"the result", "the preactivation", "offsets", "pairs", "slots"};
        self.set_outputs(read_arrays(names, outputs));
      });
  bind_layer_call<GradientCall>(module, "GradientCall")
      .def("__init__", [](GradientCall* self, const nb::tuple& arrays, const nb::tuple& settings) {
        new (self) GradientCall(read_arrays(GradientCall::array_names, arrays), settings[0], settings[1],
                                settings[2]);
      });
  module.def("sum_slots", [](const nb::tuple& arrays, const nb::tuple& place) {
    constexpr const char* names[] = {"values", "slots", "the result"};
    const auto [values, slots, y] = read_arrays(names, arrays);
    sum_slots(values, slots, y, place[1], reinterpret_cast<void*>(nb::cast<std::uintptr_t>(place[2])));
  });
}

}  // namespace tilewright::python
