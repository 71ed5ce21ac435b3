// The module tilewright._native. python/tilewright/_native.pyi describes it.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <tilewright/tuning.h>

#include <tilewright/sim.hpp>

#include "conversion.hpp"
#include "experts_call.hpp"
#include "fast_path.hpp"
#include "gemm_call.hpp"
#include "layer_fast_path.hpp"
#include "linear_call.hpp"
#include "sim/targets.hpp"
#include "tools/layout/draw.hpp"
#include "tools/layout/report.hpp"
#include "torch.hpp"
#include "weight.hpp"
#include "workspace_cache.hpp"

namespace tilewright::python {
namespace {

// A GemmCall built from a Call whose arrays have been replaced by Descriptions.
class DescribedGemm {
 public:
  explicit DescribedGemm(const nb::tuple& call) : DescribedGemm(Fields(call, field::count), call) {}

  GemmCall* operator->() { return &gemm_; }
  void set_output(nb::handle description) { gemm_.set_output(read_array("out", description)); }

 private:
  DescribedGemm(Fields call, const nb::tuple& fields)
      : inputs_(read_arrays(field::array_names, fields)),
        gemm_(inputs_, call, out_type_of(call), call[field::precision]) {}

  static std::int32_t out_type_of(Fields call) {
    const std::string_view name = read_text("out_dtype", call[field::out_dtype]);
    return name.empty() ? read_array("out", call[field::out]).type : type_named(name, "out_dtype =");
  }

  Inputs inputs_;
  GemmCall gemm_;
};

void bind_gemm(nb::module_& module) {
  nb::class_<DescribedGemm>(module, "GemmCall")
      .def(nb::init<const nb::tuple&>())
      .def_prop_ro("shape", [](DescribedGemm& self) { return tuple_of(self->shape()); })
      .def_prop_ro("type", [](DescribedGemm& self) { return std::string(type_name(self->type())); })
      .def_prop_ro("leaves_rows", [](DescribedGemm& self) { return self->leaves_rows(); })
      .def("set_output", &DescribedGemm::set_output)
      .def("workspace_bytes", [](DescribedGemm& self) { return self->workspace_bytes(); })
      .def("run",
           [](DescribedGemm& self, std::uintptr_t workspace, std::size_t bytes, std::uintptr_t stream) {
             self->run(bytes == 0 ? GemmCall::no_bytes() : reinterpret_cast<void*>(workspace), bytes,
                       reinterpret_cast<void*>(stream));
           })
      .def("plan", [](DescribedGemm& self) {
        const GemmPlan plan = self->plan();
        return nb::make_tuple(plan.kernel, plan.workspace_bytes, plan.estimated_microseconds,
                              plan.explanation);
      });
  module.def("convert", convert);
  module.def("connect_torch", connect_torch);
  module.def("fast_matmul", fast_matmul);
  module.def("fast_linear", fast_linear);
  module.def("fast_gradients", fast_gradients, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("can_skip_dispatcher", can_skip_dispatcher);
  module.def("launch_tensors", launch_tensors);
  module.def("locate", [](const nb::ndarray<nb::ro>& array) {
    const bool on_host = array.device_type() == nb::device::cpu::value;
    return nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.data()), on_host ? host : array.device_id());
  });
  module.def("kernel_names", [] {
    nb::list names;
    for (const std::string& name : gemm_kernel_names()) names.append(name);
    return names;
  });
  module.def("tuning_suite", [](const std::string& device) {
    GemmOptions options;
    options.device = device.c_str();
    const char* text = nullptr;
    if (tilewright_tuning_suite(&options, &text) != TILEWRIGHT_OK)
      throw std::runtime_error(tilewright_last_error());
    return text;
  });
  module.def("reload_tuning", [] {
    tilewright_tuning_reload();
    ++workspace_epoch;
  });
}

// The GPU generation to simulate: `wanted`, or if that is empty, the earliest one that runs PTX for `target`.
std::string generation_for(const std::string& target, const std::string& wanted) {
  const char* const name = wanted.empty() ? sim::first_generation_for(target) : wanted.c_str();
  if (name == nullptr) throw std::invalid_argument("the simulator has no GPU that runs PTX for sm_" + target);
  const sim::ScopedOptions chosen({.generation = name});
  if (!sim::compiles_for(target, sim::limits().compute_capability))
    throw std::invalid_argument(wanted + " cannot run PTX for sm_" + target);
  return name;
}

calc::Report report_on(const std::string& expression, const calc::Questions& questions) {
  calc::Report report = calc::report_on(expression, questions);
  if (!report.error.empty()) throw calc::Error(report.error);
  return report;
}

void bind_calculator(nb::module_& module) {
  const nb::exception<calc::Error> error(module, "LayoutError", PyExc_ValueError);
  module.def("calculate", [](const std::string& expression) { return report_on(expression, {}).result; });
  module.def("table", [](const std::string& expression) {
    calc::Questions questions;
    questions.table = true;
    const calc::Table table = *report_on(expression, questions).table;
    nb::list cells;
    for (const std::string& cell : table.cells) cells.append(cell);
    return nb::make_tuple(table.rows, cells);
  });
  module.def("conflict_ways", [](const std::string& expression, int element_bits, int vector) {
    calc::Questions questions;
    questions.banks = true;
    questions.element_bits = element_bits;
    questions.vector = vector;
    return report_on(expression, questions).accesses.at(0).banks->ways;
  });
  module.def("draw", [](const std::string& expression, const std::string& title, bool banks, int element_bits,
                        int vector, const std::string& tile) {
    return draw::picture_of(expression, {title, banks, element_bits, vector, tile});
  });
}

}  // namespace
}  // namespace tilewright::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  module.attr("version") = TILEWRIGHT_VERSION;
  tilewright::python::bind_gemm(module);
  tilewright::python::bind_weights(module);
  tilewright::python::bind_linear(module);
  tilewright::python::bind_experts(module);
  tilewright::python::bind_layer_fast_path(module);
  module.def("generation_for", tilewright::python::generation_for);
  tilewright::python::bind_calculator(module);
}
