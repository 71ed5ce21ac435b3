#include <optional>

#include "check/driver.hpp"
#include "cli/command.hpp"
#include "cli/explain.hpp"

namespace tilewright::cli {
namespace {

constexpr const char* check_examples =
    R"(Compiles a CUDA program for the simulator with the host compiler, runs it, and reports races, hangs and bad
accesses with their lines. docs/checker.md says what is checked and what is not.
Exit status: 0 clean; 1 findings, something not checked, or a failed program; 2 bad usage or a compile error.

Examples:
  tilewright check reduce.cu
  tilewright check gemm.cu --arch sm80 --json -- -I include -DTILE=32)";

int run(const check::Request& request, const std::optional<std::string>& page) {
  require_flags("check", request.flags);
  try {
    const check::Report report = page ? check_and_explain(request, *page) : check::check_program(request);
    std::fputs(report.text.c_str(), stdout);
    return report.clean ? exit_success : exit_finding;
  } catch (const check::Refusal& refusal) {
    throw UsageError(refusal.what());
  }
}

}  // namespace

void require_flags(const std::string& command, const std::vector<std::string>& flags) {
  if (!flags.empty() && !flags.front().starts_with('-'))
    throw UsageError(command + " takes one file, and '" + flags.front() +
                     "' is no compiler flag; #include the others");
}

Command add_check(CLI::App& parent) {
  CLI::App* app = parent.add_subcommand("check", "Find a CUDA program's races and hangs, without a GPU");
  app->footer(check_examples);
  auto request = std::make_shared<check::Request>();

  app->add_option("FILE", request->file, "The program")->required();
  app->add_option("FLAGS", request->flags, "After --, flags for the compiler");
  app->add_option("--arch", request->generation, "sm75, sm80, sm89, sm90 (default), sm100, sm107 or sm120")
      ->type_name("NAME");
  app->add_option("--arg", request->arguments, "An argument for the program; repeatable")
      ->allow_extra_args(false);
  app->add_option("--seed", request->seed, "Chooses the order of blocks, warps and copies")->type_name("N");
  app->add_option("--timeout", request->timeout_seconds, "Default: 600. 0 means none")->type_name("SECONDS");
  app->add_flag("--counters", request->counters, "Bank conflicts, sectors and bytes for each line");
  app->add_flag("--json", request->json, "One JSON object, which holds the program's output too");
  auto page = std::make_shared<std::optional<std::string>>();
  app->add_option("--explain", *page, "Also write the page of `tilewright explain`")->type_name("FILE.html");
  return {app, [request, page] { return run(*request, *page); }};
}

}  // namespace tilewright::cli
