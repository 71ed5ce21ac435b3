// The timings of Hopper's GEMM kernels, with the estimates of src/gemm/cost_model.cpp.
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "gemm/cost_model.hpp"
#include "gemm/routes.hpp"
#include "io/file.hpp"
#include "tools/bench/suite.hpp"
#include "tuning/timings.hpp"

namespace tilewright::fit {
namespace {

using namespace gemm_detail;

// Never called: the plan asks only whether a kernel was built.
void no_launch(const Arguments& /*arguments*/, const void* /*functor*/, void* /*stream*/) {}

constexpr Kernel kernels[] = {
#define KERNEL(name, family, starter, ...) {#name, KernelTraits({__VA_ARGS__}), no_launch, true},
#include "gemm/catalogue.def"
#undef KERNEL
};

ProblemTraits traits_of(const bench::Row& row) {
  return gemm_detail::traits_of(lower(reference::outline_of(row.spec)), true, {});
}

std::optional<Timing> replan(std::string_view launch, ProblemTraits traits, const Device& device,
                             double microseconds) {
  const std::size_t at = launch.find('@');
  const Kernel* kernel = std::ranges::find(kernels, launch.substr(0, at), &Kernel::name);
  if (kernel == std::end(kernels) || kernel->traits.cfg.family() != Family::sm90) return std::nullopt;
  const Verdict verdict = judge(*kernel, traits, device, parse_choices(launch.substr(at + 1)));
  if (!verdict.obstacle.empty()) return std::nullopt;
  if (verdict.plan.transpose) traits = transposed(traits);
  const double preparation = preparation_microseconds(verdict.plan, traits, device);  // which has no rates
  return Timing{full_name(verdict.plan), microseconds,
                [plan = verdict.plan, traits, preparation, &device](const RateValues& values) {
                  return preparation +
                         estimate_hopper_microseconds(plan, traits, device, rates_from<Rates>(values));
                }};
}

std::vector<SweptRow> read_gemm_timings(const std::string& path, const Device& device) {
  const std::string columns = fmt::format("{},us,kernel,outcome", bench::suite_header);
  std::vector<SweptRow> rows;
  for (const io::CsvRow& line : io::read_csv(io::InputFile(path).text(), path, columns)) {
    const std::string &us = line.cells.end()[-3], &kernel = line.cells.end()[-2],
                      &outcome = line.cells.back();
    if (outcome != "ok") continue;
    const double microseconds = microseconds_in(line, us, path);
    const bench::Row row = bench::parse_row(line, path);
    if (const auto timing = replan(kernel, traits_of(row), device, microseconds))
      add_timing(rows, row.label(), *timing);
  }
  if (rows.empty()) throw std::runtime_error(path + ": it has no timing of a Hopper kernel");
  return rows;
}

}  // namespace

CostModel gemm_cost_model() {
  CostModel model{{}, {}, read_gemm_timings};
#define RATE(name, value) model.names.emplace_back(#name), model.built.push_back(value);
#include "gemm/rates.def"
#undef RATE
  return model;
}

}  // namespace tilewright::fit
