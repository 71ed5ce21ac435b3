#include "layer_fast_path.hpp"

#include "experts_call.hpp"
#include "linear_call.hpp"
#include "torch.hpp"
#include "weight.hpp"

namespace tilewright::python {
namespace {

template <class Call>
void launch(Call& call, std::size_t bytes, int device) {
  Array scratch;
  const nb::object workspace = allocate_workspace(bytes, device, scratch);
  call.run(scratch.data, bytes, current_stream(device));
}

// What a call of a layer needs besides its launch.
struct Needs {
  // `norm` is the gain of a layer that has one.
  Needs(bool trains, bool is_prepared, const Array& norm = {})
      : recording(trains),
        preparation(!is_prepared && ((trains && norm) || is_set(torch->is_autocasting()))) {}

  // Under a transform of torch.func, only the operator can do either.
  bool the_operator() const { return (recording || preparation) && is_set(torch->is_transforming()); }

  bool recording, preparation;
};

// Runs before a call goes to layer_dispatch.py, because an operator there would convert a wrong type.
void check_settings(nb::handle activation, nb::handle batch_invariant, nb::handle arch) {
  read_layer_activation(activation);
  read_flag("batch_invariant", batch_invariant);
  read_text("arch", arch);
}

// A linear layer that has been launched.
struct Linear {
  Array y;
  nb::object result, preactivation = nb::none();

  Linear(const LinearInputs& inputs, const LinearSettings& settings, bool keeps) {
    const Array& x = inputs[linear_field::x];
    LinearCall call(inputs, settings);
    result = allocate(call.shape(), x.type, x.device, y);
    Array kept;
    if (keeps) {
      Axes shape = call.shape();
      shape[-1] = call.preactivation_columns();
      preactivation = allocate(shape, x.type, x.device, kept);
    }
    call.set_outputs(y, kept);
    launch(call, call.cached_workspace_bytes(), x.device);
  }
};

nb::object linear(const nb::tuple& fields, bool is_prepared) {
  using namespace linear_field;
  const Fields call(fields, count);
  LinearInputs inputs;
  if (!is_eager(call[x]) || !view_arguments(array_names, call, inputs) || !inputs[weight] ||
      !is_current(inputs[x].device))
    return nb::none();
  const Needs needs(needs_gradient(call, inputs.size()), is_prepared, inputs[norm]);
  if (needs.the_operator()) return nb::none();
  if (needs.preparation) {
    check_settings(call[activation], call[batch_invariant], call[arch]);
    read_number("eps", call[eps]);
    return torch->linear.prepare(fields);
  }
  const Linear layer(inputs, LinearSettings::of(call), needs.recording && !call[activation].is_none());
  if (!needs.recording) return layer.result;
  return torch->linear.record(
      call[x], call[weight], call[up], call[norm], call[bias], call[residual],
      nb::make_tuple(fields, nb::make_tuple(layer.result, layer.preactivation), layer.result));
}

nb::object mlp(const nb::tuple& fields, nb::handle norm, nb::handle eps, bool is_prepared) {
  enum Index : std::uint8_t {
    x,
    gate_up,
    up,
    down,
    residual,
    gate_up_layout,
    down_layout,
    activation,
    batch_invariant,
    arch,
    count
  };
  const Fields call(fields, count);
  LinearInputs first, second;
  const bool fits = is_eager(call[x]) &&
                    view_arguments(std::span(linear_field::array_names).first(3), call, first) &&
                    view_argument("norm", norm, first[linear_field::norm]) &&
                    view_argument("weight", call[down], second[linear_field::weight]) &&
                    view_argument("residual", call[residual], second[linear_field::residual]);
  if (!fits || !first[linear_field::weight] || !second[linear_field::weight] || !is_current(first[x].device))
    return nb::none();
  const Needs needs(needs_gradient(call, gate_up_layout, norm), is_prepared, first[linear_field::norm]);
  // Without an activation, and under autocast in inference, it is two calls of linear.
  if (needs.the_operator() || (needs.recording ? call[activation].is_none() : needs.preparation))
    return nb::none();
  if (needs.preparation) {
    check_settings(call[activation], call[batch_invariant], call[arch]);
    read_number("eps", eps);
    return torch->mlp.prepare(fields, norm, eps);
  }
  const Linear hidden(first, {call[gate_up_layout], eps, call[activation], call[batch_invariant], call[arch]},
                      needs.recording);
  second[linear_field::x] = hidden.y;
  const Linear last(second, {call[down_layout], eps, nb::none(), call[batch_invariant], call[arch]}, false);
  if (!needs.recording) return last.result;
  return torch->mlp.record(
      call[x], call[gate_up], call[up], call[down], call[residual],
      nb::make_tuple(fields, nb::make_tuple(last.result, hidden.preactivation), last.result));
}

nb::object experts(const nb::tuple& fields, bool is_prepared) {
  using namespace experts_field;
  const Fields call(fields, count);
  if (!is_eager(call[x])) return nb::none();
  ExpertsInputs inputs;
  const int index_bits = view_indices(array_names[indices], call[indices], inputs[indices]);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i != indices && !view_argument(array_names[i], call[i], inputs[i])) return nb::none();
  }
  const Array& tokens = inputs[x];
  if (index_bits == 0 || !inputs[weights] || !inputs[gate_up] || !inputs[down] || !is_current(tokens.device))
    return nb::none();
  const Needs needs(needs_gradient(call, inputs.size()), is_prepared);
  if (needs.the_operator()) return nb::none();
  if (needs.preparation) {
    check_settings(call[activation], call[batch_invariant], call[arch]);
    return torch->experts.prepare(fields);
  }

  ExpertsCall layer(inputs, call, index_bits);
  ExpertsCall::Outputs outputs;
  const auto output = [&](std::size_t i, const Axes& shape, std::int32_t type) {
    return allocate(shape, type, tokens.device, outputs[i]);
  };
  nb::object result = output(0, tokens.shape, tokens.type), all;
  if (needs.recording) {
    const ExpertsProblem& p = layer.problem();
    all = nb::make_tuple(result,
                         output(1, axes_of(p.tokens * p.top, layer.preactivation_columns()), tokens.type),
                         output(2, axes_of(p.experts), TILEWRIGHT_INT32),
                         output(3, axes_of(p.tokens * p.top), TILEWRIGHT_INT32),
                         output(4, axes_of(p.tokens, p.top), TILEWRIGHT_INT32));
  }
  layer.set_outputs(outputs);
  launch(layer, layer.cached_workspace_bytes(), tokens.device);
  if (!needs.recording) return result;
  return torch->experts.record(call[x], call[indices], call[weights], call[gate_up], call[up],
                               call[gate_up_bias], call[down], call[down_bias],
                               nb::make_tuple(fields, all, result));
}

nb::object activation_gradient(const nb::tuple& fields) {
  enum Index : std::uint8_t {
    a,
    b,
    offsets,
    preactivation,
    factors,
    activation,
    keeps_output,
    batch_invariant,
    arch,
    count
  };
  const Fields call(fields, count);
  GradientCall::Arrays arrays;
  if (!view_unrecorded(std::span(GradientCall::array_names).first(activation), call, arrays) ||
      arrays[preactivation].shape.rank != 2 || !arrays[offsets].is_contiguous())
    return nb::none();
  const std::int64_t m = arrays[preactivation].shape[0], n = arrays[preactivation].shape[1];
  const std::int64_t columns = is_gated(read_layer_activation(call[activation])) ? n / 2 : n;
  const auto output = [&](std::size_t i, std::int64_t width, std::int32_t type) {
    return allocate(axes_of(m, width), type, arrays[a].device, arrays[activation + i]);
  };
  nb::object results = nb::make_tuple(
      output(0, n, arrays[a].type),
      output(1, read_flag("keeps_output", call[keeps_output]) != 0 ? columns : 0, arrays[a].type),
      output(2, arrays[factors] ? (columns + 127) / 128 : 0, TILEWRIGHT_F32));
  GradientCall gradient(arrays, call[activation], call[batch_invariant], call[arch]);
  launch(gradient, gradient.workspace_bytes(), arrays[a].device);
  return results;
}

nb::object sum_of_slots(const nb::tuple& fields) {
  static constexpr const char* names[] = {"values", "slots"};
  const Fields call(fields, 3);
  std::array<Array, 2> arrays;
  const auto& [values, slots] = arrays;
  if (!view_unrecorded(names, call, arrays) || values.shape.rank != 2 || slots.shape.rank != 2 ||
      !slots.is_contiguous())
    return nb::none();
  Array y;
  nb::object result = allocate(axes_of(slots.shape[0], values.shape[1]), values.type, values.device, y);
  sum_slots(values, slots, y, call[2], current_stream(y.device));
  return result;
}

nb::object dense_weight(const nb::tuple& fields) {
  enum Index : std::uint8_t { data, layout, dtype, arch, count };
  static constexpr const char* names[] = {"weight"};
  const Fields call(fields, count);
  std::array<Array, 1> bytes;
  if (!view_unrecorded(names, call, bytes)) return nb::none();
  const Weight weight = read_weight(call[layout], bytes[data]);
  const Axes shape =
      weight.experts > 0 ? axes_of(weight.experts, weight.n, weight.k) : axes_of(weight.n, weight.k);
  Array dense;
  nb::object result = allocate(shape, type_of_dtype(call[dtype]), bytes[data].device, dense);
  dequantize(weight, dense, call[arch], current_stream(dense.device));
  return result;
}

template <class... Arguments>
auto declining_refusals(nb::object (*function)(Arguments...)) {
  return
      [function](Arguments... arguments) { return unless_refused([&] { return function(arguments...); }); };
}

}  // namespace

void bind_layer_fast_path(nb::module_& module) {
  module.def("fast_fused_linear", declining_refusals(linear));
  module.def("fast_mlp", declining_refusals(mlp), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
  module.def("fast_experts", declining_refusals(experts));
  module.def("fast_activation_gradient", declining_refusals(activation_gradient));
  module.def("fast_sum_slots", declining_refusals(sum_of_slots));
  module.def("fast_dequantize_weight", declining_refusals(dense_weight));
}

}  // namespace tilewright::python
