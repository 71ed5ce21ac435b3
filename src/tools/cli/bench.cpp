#include <cstdio>
#include <optional>

#include "io/output.hpp"
#include "tools/bench/runner.hpp"
#include "tools/cli/command.hpp"

namespace tilewright::cli {
namespace {

constexpr const char* bench_examples =
    R"(Times each row of a suite on a GPU, beside cuBLASLt in the same process, and checks every element of
every result against float64. docs/command.md gives the method and the suite's columns.

Examples:
  tilewright bench --csv results.csv
  tilewright bench --family square,backward --min-size 4096
  tilewright bench --quick --rows 21-36
  tilewright bench --rows 4 --kernel auto --kernel NAME@cluster=2x1
  tilewright bench --sweep --family decode --variant split=2 --variant split=4 --csv sweep.csv
  tilewright bench --list > mine.csv && tilewright bench mine.csv)";

struct BenchRequest {
  std::string suite, csv;
  bench::Filter filter;
  bench::Settings settings;
  bool list = false, json = false, batch_invariant = false;
};

void show(std::FILE* stream, const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

std::vector<bench::Row> chosen_rows(const BenchRequest& request) {
  std::vector<bench::Row> rows = bench::select_rows(bench::read_suite(request.suite), request.filter);
  for (bench::Row& row : rows) row.spec.batch_invariant = request.batch_invariant;
  return rows;
}

int run(const BenchRequest& request) {
  const std::vector<bench::Row> rows = chosen_rows(request);
  if (request.list) {
    show(stdout, std::string(bench::suite_header) + "\n");
    for (const bench::Row& row : rows) show(stdout, row.csv() + "\n");
    return exit_success;
  }
  std::optional<io::Outputs> csv;
  if (!request.csv.empty()) {
    const std::string opening = std::string(bench::suite_header) + ",contender,";
    csv = io::Outputs({io::text_output(request.csv, "the results of `tilewright bench`", opening)},
                      {request.suite});
  }

  const bench::Runner runner = bench::make_runner(request.settings);
  bench::Report report(request.settings.mode, runner.setting, rows.size());
  std::FILE* table = request.json ? stderr : stdout;
  show(table, report.heading());
  for (const bench::Row& row : rows) {
    show(table, report.add(runner.run(row)));
    // A file is rewritten after each row, so that an interrupted run keeps its results. A stream is written
    // once.
    if (csv && (!csv->is_stream(0) || &row == &rows.back())) csv->write({{io::as_bytes(report.csv())}});
  }
  show(table, report.summary());
  if (request.json) show(stdout, report.json());

  if (report.count(bench::Outcome::wrong) + report.count(bench::Outcome::failed) > 0) return exit_finding;
  if (report.count(bench::Outcome::ok) == 0) throw UsageError("every row was refused");
  return exit_success;
}

}  // namespace

Command add_bench(CLI::App& parent) {
  CLI::App* app = parent.add_subcommand("bench", "Time the GEMM library beside cuBLASLt");
  app->footer(bench_examples);
  auto request = std::make_shared<BenchRequest>();
  bench::Settings& settings = request->settings;
  const auto add_list = [app](const char* name, std::vector<std::string>& values, const char* help) {
    return app->add_option(name, values, help)->allow_extra_args(false);  // or it would swallow SUITE
  };

  app->add_option("SUITE", request->suite, "A CSV file of problems; default: the built-in suite")
      ->type_name("FILE");
  add_list("--family", request->filter.families, "Only these families")
      ->delimiter(',')
      ->type_name("NAME,...");
  add_list("--rows", request->filter.rows, "Only these rows, such as 4-6,9")
      ->delimiter(',')
      ->type_name("RANGE,...");
  app->add_option("--min-size", request->filter.min_size, "Only rows whose m, n and k are all at least this");
  app->add_flag("--batch-invariant", request->batch_invariant, "Run ours in batch-invariant mode");
  app->add_flag("--list", request->list, "Run nothing; print the chosen rows as a suite");

  CLI::Option* quick = app->add_flag_callback(
      "--quick", [&settings] { settings.mode = bench::Mode::quick; },
      "Quick timing: short shuffled turns, for a first look");
  CLI::Option* sweep = app->add_flag_callback(
      "--sweep", [&settings] { settings.mode = bench::Mode::sweep; },
      "Quickly time every legal kernel on each row; no peer");
  sweep->excludes(quick);
  add_list("--kernel", settings.kernels, "Time or sweep this kernel; repeatable. auto: the plan's choice")
      ->type_name("NAME");
  add_list("--variant", settings.variants, "In a sweep, also try each kernel as NAME@SUFFIX; repeatable")
      ->type_name("SUFFIX")
      ->needs(sweep);
  CLI::Option* no_peer = app->add_flag_callback(
      "--no-peer", [&settings] { settings.peer = false; }, "Leave cuBLASLt out");
  app->add_option("--baseline", settings.baseline, "Take another build of libtilewright_gemm.so as the peer")
      ->type_name("FILE")
      ->excludes(sweep, no_peer);
  app->add_flag("--profile", settings.profile,
                "Show one call of each contender to `ncu --profile-from-start off --nvtx`");
  app->add_option("--device", settings.device, "cuda or cuda:N")->type_name("DEVICE");
  app->add_option("--csv", request->csv, "Write every timing here, after each row")->type_name("FILE");
  app->add_flag("--json", request->json, "Report as JSON; the table goes to standard error");
  return {app, [request] { return run(*request); }};
}

}  // namespace tilewright::cli
