#include "weight.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace tilewright::python {
namespace {

// A name, a dtype as safetensors spells it, an address and a shape.
using NamedTensor = std::tuple<std::string, std::string, std::uintptr_t, std::vector<std::int64_t>>;

std::vector<tilewright_tensor> tensors_of(const std::vector<NamedTensor>& given) {
  std::vector<tilewright_tensor> tensors;
  for (const auto& [name, dtype, address, shape] : given) {
    if (shape.size() > 4) wrong_value("{} has {} dimensions; no format has more than 4", name, shape.size());
    tensors.push_back({name.c_str(),
                       dtype.c_str(),
                       reinterpret_cast<void*>(address),
                       static_cast<std::int32_t>(shape.size()),
                       {}});
    std::ranges::copy(shape, tensors.back().shape);
  }
  return tensors;
}

// What Framework.place gives: a device, an arch and a stream.
class PlacedOptions : public Options {
 public:
  explicit PlacedOptions(const nb::tuple& place) : Options(array_on(nb::cast<int>(place[0])), place[1]) {
    (*this)->stream = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(place[2]));
  }

  template <class Call>
  void call(Call function) const {
    const nb::gil_scoped_release unlocked;
    require(function(get()), *this, [] {});
  }

 private:
  static Array array_on(int device) {
    Array array;
    array.name = "the weight";
    array.device = device;
    return array;
  }
};

// `settings` are the integer fields of the source, in their order.
WeightSource source_of(const std::vector<tilewright_tensor>& tensors, const nb::tuple& settings) {
  WeightSource source(tensors.data(), tensors.size());
  std::size_t i = 0;
  for (std::int32_t* field : {&source.format, &source.group_size, &source.zero_points, &source.gptq_version,
                              &source.interleaved, &source.type})
    *field = nb::cast<std::int32_t>(settings[i++]);
  return source;
}

Weight weight_in(const nb::tuple& layout, const nb::tuple& data) {
  return read_weight(layout, read_array("weight", data));
}

nb::tuple describe_source(const std::vector<NamedTensor>& given, const nb::tuple& settings,
                          const nb::tuple& place) {
  const std::vector<tilewright_tensor> tensors = tensors_of(given);
  const WeightSource source = source_of(tensors, settings);
  Weight w;
  std::size_t workspace_bytes = 0;
  PlacedOptions(place).call([&](const tilewright_options* options) {
    return tilewright_weight_describe(&source, options, &w, &workspace_bytes);
  });
  return nb::make_tuple(
      nb::make_tuple(w.n, w.k, w.experts, w.format, w.type, w.group_size, w.zero_points, w.act_order),
      w.bytes, workspace_bytes);
}

void prepare_source(const std::vector<NamedTensor>& given, const nb::tuple& settings, const nb::tuple& layout,
                    const nb::tuple& data, const nb::tuple& workspace, const nb::tuple& place) {
  const std::vector<tilewright_tensor> tensors = tensors_of(given);
  const WeightSource source = source_of(tensors, settings);
  const Weight weight = weight_in(layout, data);
  const Array scratch = read_array("workspace", workspace);
  PlacedOptions placed(place);
  placed->workspace = scratch.data;
  placed->workspace_bytes = scratch.shape[0];
  placed.call([&](const tilewright_options* options) {
    return tilewright_weight_prepare(&source, options, &weight);
  });
}

void dequantize_weight(const nb::tuple& layout, const nb::tuple& data, const nb::tuple& dense,
                       const nb::tuple& place) {
  dequantize(weight_in(layout, data), read_array("the weight", dense), place[1],
             reinterpret_cast<void*>(nb::cast<std::uintptr_t>(place[2])));
}

std::vector<NamedTensor> list_weight_tensors(const nb::tuple& layout, const nb::tuple& data) {
  std::vector<tilewright_tensor> tensors;
  if (const Status status = list_tensors(weight_in(layout, data), tensors); !status)
    wrong_value("{}", status.message());
  std::vector<NamedTensor> listed;
  listed.reserve(tensors.size());
  for (const tilewright_tensor& each : tensors)
    listed.emplace_back(each.name, each.dtype, 0, std::vector(each.shape, each.shape + each.rank));
  return listed;
}

void export_weight_tensors(const nb::tuple& layout, const nb::tuple& data,
                           const std::vector<NamedTensor>& given, const nb::tuple& place) {
  const Weight weight = weight_in(layout, data);
  const std::vector<tilewright_tensor> tensors = tensors_of(given);
  PlacedOptions(place).call([&](const tilewright_options* options) {
    return tilewright_weight_export(&weight, tensors.data(), static_cast<std::int32_t>(tensors.size()),
                                    options);
  });
}

}  // namespace

Weight read_weight(nb::handle layout, const Array& data) {
  if (data.type != plain_bytes || data.shape.rank != 1 || data.strides[0] != 1)
    wrong_value("a prepared weight's memory must be a contiguous vector of uint8");
  Weight weight;
  weight.data = data.data;
  weight.bytes = data.shape[0];
  std::size_t i = 0;
  for (std::int64_t* field : {&weight.n, &weight.k, &weight.experts})
    *field = nb::cast<std::int64_t>(layout[i++]);
  for (std::int32_t* field :
       {&weight.format, &weight.type, &weight.group_size, &weight.zero_points, &weight.act_order})
    *field = nb::cast<std::int32_t>(layout[i++]);
  return weight;
}

void dequantize(const Weight& weight, const Array& dense, nb::handle arch, void* stream) {
  const tilewright_matrix matrix{dense.data, weight.k, 1, weight.n * weight.k, dense.type};
  Options options(dense, arch);
  options->stream = stream;
  const nb::gil_scoped_release unlocked;
  require(tilewright_weight_dequantize(&weight, &matrix, options.get()), options, [] {});
}

void bind_weights(nb::module_& module) {
  module.def("describe_weight", describe_source);
  module.def("prepare_weight", prepare_source);
  module.def("dequantize_weight", dequantize_weight);
  module.def("list_weight_tensors", list_weight_tensors);
  module.def("export_weight", export_weight_tensors);
  nb::list names;
  while (const char* name = tilewright_weight_format_name(static_cast<std::int32_t>(names.size()) + 1))
    names.append(name);
  module.attr("weight_formats") = nb::tuple(names);
}

}  // namespace tilewright::python
