#include "tools/tune/tune.hpp"

#include <tilewright/gemm.hpp>

#include "record/identity.hpp"
#include "tools/bench/runner.hpp"
#include "tools/cli/command.hpp"
#include "tools/selftest/report.hpp"

namespace tilewright::cli {
namespace {

constexpr const char* tune_examples =
    R"(Times the launches of each row of a suite on this GPU, checks them against float64, and stores the winners,
which the plan then uses. On a GPU with kernels that have never run on hardware it first runs the selftest on
those. docs/tune.md says more.
Exit status: 0 done; 1 a kernel was wrong or failed; 2 bad usage, or no GPU.

Examples:
  tilewright tune
  tilewright tune mine.csv --device cuda:1
  tilewright tune --family decode,prefill --again)";

struct TuneOptions {
  std::string suite;
  bench::Filter filter;
  tune::Request request;
};

// It must come before the library's first plan, which reads the record.
bool prove_kernels(const std::string& device) {
  const selftest::Parent parent = selftest::parent_in_this_program(device);
  const std::vector<std::string> unproven = selftest::unproven_kernels(parent.survey());
  if (unproven.empty()) return true;
  const bool passed = selftest::run_and_report(parent, {unproven}, stdout);
  std::puts("");
  return passed;
}

int run(TuneOptions options) {
  tune::Request& request = options.request;
  request.rows = bench::select_rows(bench::read_suite(options.suite), options.filter);
  const auto runner_for = [&](bench::Mode mode, const std::vector<std::string>& launches) {
    return bench::make_runner({mode, request.device, launches, {}, false});
  };
  const std::optional<record::Gpu> gpu = record::identify_gpu(runner_for(bench::Mode::sweep, {}).ordinal);
  if (!gpu) throw UsageError("CUDA cannot describe " + request.device);
  const record::TuningKey key(gpu->model, gpu->sm_count, gemm_kernel_names());
  tune::prepare_table(key);
  const bool proven = prove_kernels(request.device);
  const auto time = [&](const bench::Row& row, bench::Mode mode, const std::vector<std::string>& launches) {
    return runner_for(mode, launches).run(row).ours;
  };
  return tune::run_and_report(request, key, time, stdout) && proven ? exit_success : exit_finding;
}

}  // namespace

Command add_tune(CLI::App& parent) {
  CLI::App* app = parent.add_subcommand("tune", "Find the fastest launches on this GPU, for the plan to use");
  app->footer(tune_examples);
  auto options = std::make_shared<TuneOptions>();
  app->add_option("SUITE", options->suite, "A CSV file of problems; default: the built-in suite")
      ->type_name("FILE");
  app->add_option("--family", options->filter.families, "Only these families")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("NAME,...");
  app->add_option("--device", options->request.device, "cuda or cuda:N")->type_name("DEVICE");
  app->add_flag("--again", options->request.again, "Also time the rows that are already in the table");
  return {app, [options] { return run(*options); }};
}

}  // namespace tilewright::cli
