#include "fit/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "bench/suite.hpp"
#include "gemm/routes.hpp"
#include "io/file.hpp"

namespace tilewright::fit {
namespace {

using namespace gemm_detail;

// Never called: the plan asks only whether a kernel was built.
void no_launch(const Arguments& /*arguments*/, const void* /*functor*/, void* /*stream*/) {}

constexpr Kernel kernels[] = {
#define KERNEL(name, family, starter, ...) {#name, Family::family, {__VA_ARGS__}, no_launch, no_launch},
#include "gemm/catalogue.def"
#undef KERNEL
};

std::vector<std::string> cells_of(std::string_view line) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == ',' && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  return cells;
}

Traits traits_of(const bench::Row& row) {
  return gemm_detail::traits_of(lower(harness::outline_of(row.spec)), true, false);
}

std::optional<Timing> replan(std::string_view launch, Traits traits, const Device& device,
                             double microseconds) {
  const std::size_t at = launch.find('@');
  const Kernel* kernel = std::ranges::find(kernels, launch.substr(0, at), &Kernel::name);
  if (kernel == std::end(kernels) || kernel->family != Family::sm90) return std::nullopt;
  const Verdict verdict = judge(*kernel, traits, device, parse_choices(launch.substr(at + 1)));
  if (!verdict.obstacle.empty()) return std::nullopt;
  if (verdict.plan.transpose) traits = transposed(traits);
  return Timing{verdict.plan, traits, preparation_microseconds(verdict.plan, traits, device), microseconds};
}

}  // namespace

Device hopper_card(double memory_gigabytes_per_second) {
  return {.name = "Hopper",
          .ordinal = 0,
          .capability = 90,
          .sm_count = 132,
          .shared_bytes_per_block = 227 * 1024,
          .shared_bytes_per_sm = 228 * 1024,
          .memory_bytes_per_microsecond = memory_gigabytes_per_second * 1e3,
          .resident_clusters = {{0, 132, 66, 39, 30, 22, 17, 15, 15}, {0, 264, 132, 79, 62, 47, 39, 32, 30}}};
}

std::vector<SweptRow> read_sweep(const std::string& path, const Device& device) {
  std::istringstream lines{std::string(io::InputFile(path).text())};
  std::string line;
  std::getline(lines, line);
  const std::vector<std::string> header = cells_of(line);
  const auto column = [&](std::string_view name) {
    const auto found = std::ranges::find(header, name);
    if (found == header.end())
      throw std::runtime_error(fmt::format("{}: it has no column '{}', as `bench --csv` writes", path, name));
    return found - header.begin();
  };
  const auto problem_end = column("contender"), us = column("us"), kernel = column("kernel"),
             outcome = column("outcome");

  std::vector<SweptRow> rows;
  for (int number = 2; std::getline(lines, line); ++number) {
    const std::vector<std::string> cells = cells_of(line);
    const double microseconds = cells.size() == header.size() ? std::strtod(cells[us].c_str(), nullptr) : 0;
    if (cells.size() == header.size() && cells[outcome] != "ok") continue;
    if (!(microseconds > 0)) throw std::runtime_error(fmt::format("{}:{}: it is not a timing", path, number));
    const std::string suite = fmt::format("{}\n{}", bench::suite_header,
                                          fmt::join(cells.begin(), cells.begin() + problem_end, ","));
    const bench::Row row = bench::parse_suite(suite, path).front();
    const std::optional<Timing> timing = replan(cells[kernel], traits_of(row), device, microseconds);
    if (!timing) continue;
    if (rows.empty() || rows.back().label != row.label()) rows.push_back({row.label(), device, {}});
    rows.back().timings.push_back(*timing);
  }
  if (rows.empty()) throw std::runtime_error(path + ": it has no timing of a Hopper kernel");
  return rows;
}

}  // namespace tilewright::fit
