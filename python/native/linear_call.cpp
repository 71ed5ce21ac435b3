#include "linear_call.hpp"

#include "workspace_cache.hpp"

namespace tilewright::python {

LinearCall::LinearCall(const LinearInputs& inputs, const LinearSettings& settings)
    : LayerCall(inputs[linear_field::x], settings.arch) {
  const auto& [x, weight, up, norm, bias, residual] = inputs;
  for (const Array& input : inputs) require_same_device(input, x);
  require_float(x), require_float(norm);
  if (x.shape.rank == 0) wrong_value("x needs at least one axis");
  problem_.activation = read_layer_activation(settings.activation);
  problem_.eps = read_number("eps", settings.eps);
  problem_.batch_invariant = read_flag("batch_invariant", settings.batch_invariant);
  weight_ = LayerWeight(weight, up, settings.layout, x, 2);
  problem_.weight = weight_.prepared(), problem_.plain = weight_.plain, problem_.plain_up = weight_.plain_up;
  problem_.n = weight_.n, problem_.k = weight_.k;
  if (x.shape[-1] != problem_.k)
    wrong_value("x has shape {} and weight has shape ({}, {}): their K differ", shape_text(x.shape),
                problem_.n, problem_.k);

  shape_ = x.shape;
  shape_[-1] = is_gated(problem_.activation) ? problem_.n / 2 : problem_.n;
  require_shape(norm, {&problem_.k, 1});
  require_shape(bias, {&problem_.n, 1});
  require_shape(residual, shape_.all());
  for (const Array* addend : {&bias, &residual}) require_type_of(*addend, x);
  problem_.x = rows_of(x, &problem_.m);
  problem_.norm = rows_of(norm), problem_.bias = rows_of(bias), problem_.residual = rows_of(residual);
}

void LinearCall::set_outputs(const Array& y, const Array& preactivation) {
  problem_.y = {y.data, shape_[-1], 1, 0, y.type};
  problem_.preactivation = {preactivation.data, problem_.n, 1, 0, preactivation.type};
}

std::size_t LinearCall::cached_workspace_bytes() const {
  std::pair<tilewright_linear_problem, tilewright_weight> key(problem_, weight_.key());
  tilewright_linear_problem& p = key.first;
  p.weight = nullptr;
  forget_addresses({&p.x, &p.plain, &p.plain_up, &p.norm, &p.bias, &p.residual, &p.y, &p.preactivation});
  return cached_workspace_size(key, options_, [&] { return workspace_bytes(); });
}

void bind_linear(nb::module_& module) {
  bind_layer_call<LinearCall>(module, "LinearCall")
      .def("__init__",
           [](LinearCall* self, const nb::tuple& fields) {
             const Fields call(fields, linear_field::count);
             new (self) LinearCall(read_arrays(linear_field::array_names, fields), LinearSettings::of(call));
           })
      .def_prop_ro("shape", [](const LinearCall& self) { return tuple_of(self.shape()); })
      .def("set_outputs", [](LinearCall& self, const nb::tuple& outputs) {
        self.set_outputs(read_array("the result", outputs[0]), read_array("the preactivation", outputs[1]));
      });
}

}  // namespace tilewright::python
