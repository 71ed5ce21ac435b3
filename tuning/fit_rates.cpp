// fit_rates: refits a rates.def to timings. docs/performance.md and docs/linear.md have the recipes.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "io/file.hpp"
#include "io/output.hpp"
#include "tuning/fit.hpp"
#include "tuning/program.hpp"

namespace tilewright::fit {
namespace {

// Rows that lose more than `limit` get lines of their own.
void report(std::string_view title, std::span<const SweptRow> rows, const RateValues& rates, double limit) {
  double logs = 0, worst = 1;
  for (const SweptRow& row : rows) {
    const Pick picked = pick(row, rates);
    logs += std::log(picked.ratio());
    worst = std::max(worst, picked.ratio());
    if (picked.ratio() <= limit) continue;
    fmt::print("{} loses {:.1f}%\n", row.label, 100 * (picked.ratio() - 1));
    for (const Timing* timing : {picked.chosen, picked.best}) {
      fmt::print("  {:8.1f} us, estimated {:8.1f}  {}\n", timing->microseconds, timing->estimate(rates),
                 timing->launch);
    }
  }
  fmt::print("{}: over {} rows the plan loses {:.2f}% as a geometric mean, and {:.0f}% at worst\n", title,
             rows.size(), 100 * std::expm1(logs / static_cast<double>(rows.size())), 100 * (worst - 1));
}

// Changes the values alone, so that the comments stay.
void rewrite(const std::string& path, const CostModel& model, const RateValues& rates) {
  std::string text(io::InputFile(path).text());
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const std::string opening = fmt::format("RATE({}, ", model.names[i]);
    const std::size_t found = text.find(opening), value = found + opening.size();
    if (found == std::string::npos)
      throw std::runtime_error(fmt::format("{}: it lacks {}", path, model.names[i]));
    text.replace(value, text.find(')', value) - value, fmt::format("{:.3g}", rates[i]));
  }
  io::write_file(path, {io::as_bytes(text)});
}

int run(int argc, char** argv) {
  std::vector<std::string> paths;
  std::string target;
  std::vector<double> memories;
  double percent = 10;
  int rounds = 40;
  bool is_linear = false;
  CLI::App app("Fits the plan's cost model to the timings of `tilewright bench --sweep --csv`.");
  app.add_flag("--linear", is_linear, "Fit that of the linear kernels, to the timings of `time_layers`");
  app.add_option("sweeps", paths, "CSV files")->required();
  app.add_option("--memory", memories,
                 "The nominal GB/s of each file's GPU: 3352 for an H100 SXM, 4814 for an H200")
      ->delimiter(',')
      ->required()
      ->check(CLI::PositiveNumber);
  app.add_option("--rounds", rounds, "Of the search")->capture_default_str()->check(CLI::NonNegativeNumber);
  app.add_option("--list", percent, "List the rows that lose more than this many percent")
      ->capture_default_str();
  app.add_option("--write", target, "The rates.def to update");
  CLI11_PARSE(app, argc, argv);

  if (memories.size() != paths.size())
    throw std::runtime_error(
        fmt::format("--memory has {} values for {} files", memories.size(), paths.size()));
  const CostModel model = is_linear ? linear_cost_model() : gemm_cost_model();
  std::vector<gemm_detail::Device> devices(paths.size());
  std::vector<SweptRow> rows;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    devices[i] = hopper_gpu(memories[i]);
    std::ranges::move(model.read(paths[i], devices[i]), std::back_inserter(rows));
  }
  report("As built", rows, model.built, HUGE_VAL);
  const RateValues rates = improve(model.built, rows, rounds);
  report("Fitted", rows, rates, 1 + percent / 100);
  if (!target.empty()) rewrite(target, model, rates);
  return 0;
}

}  // namespace
}  // namespace tilewright::fit

int main(int argc, char** argv) {
  return tilewright::fit::run_program("fit_rates", tilewright::fit::run, argc, argv);
}
