// The timings of the linear kernels, with the estimates of src/linear/cost.cpp.
#include <fmt/format.h>

#include <map>

#include "io/file.hpp"
#include "tuning/layer_row.hpp"
#include "tuning/timings.hpp"

namespace tilewright::fit {
namespace {

std::vector<SweptRow> read_linear_timings(const std::string& path, const gemm_detail::Device& device) {
  std::vector<SweptRow> rows;
  std::string label;
  std::map<std::string, gemm_detail::LinearPlan> plans;  // of that row
  for (const io::CsvRow& line :
       io::read_csv(io::InputFile(path).text(), path, fmt::format("{},us,kernel", layer_header))) {
    const LayerRow row(line, path);
    const double microseconds = microseconds_in(line, line.cells.end()[-2], path);
    if (std::exchange(label, row.csv()) != row.csv()) {
      plans.clear();
      for (const gemm_detail::LinearPlan& plan : row.plans(device)) plans.emplace(name_of(plan), plan);
    }
    const auto found = plans.find(line.cells.back());
    if (found == plans.end()) continue;
    const auto estimate = [plan = found->second, traits = row.traits(), &device](const RateValues& values) {
      return estimate_microseconds(plan, traits, device, rates_from<gemm_detail::LinearRates>(values));
    };
    add_timing(rows, label, {found->first, microseconds, estimate});
  }
  if (rows.empty()) throw std::runtime_error(path + ": it has no timing of a linear kernel");
  return rows;
}

}  // namespace

CostModel linear_cost_model() {
  CostModel model{{}, {}, read_linear_timings};
#define RATE(name, value) model.names.emplace_back(#name), model.built.push_back(value);
#include "linear/rates.def"
#undef RATE
  return model;
}

}  // namespace tilewright::fit
