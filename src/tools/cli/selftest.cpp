#include <sys/prctl.h>

#include <csignal>

#include "tools/cli/command.hpp"
#include "tools/selftest/child.hpp"
#include "tools/selftest/report.hpp"

namespace tilewright::cli {
namespace {

constexpr const char* selftest_examples =
    R"(Runs every kernel that the device supports against float64, each in a child process with a time limit, and
prints a report for a bug tracker. What passes on a card is remembered for that card and this build, and the
library may then choose kernels that had never run on hardware. docs/selftest.md says more.
Exit status: 0 all passed; 1 a kernel was wrong, failed, crashed or hung; 2 bad usage, or no such device.

Examples:
  tilewright selftest
  tilewright selftest --device cuda:1 --kernel 'sm120_*' --json
  tilewright selftest --device sim:sm120)";

struct SelftestOptions {
  selftest::Request request;
  std::string device = "cuda";
  double timeout_seconds = selftest::default_seconds_per_child;
  std::string child;
};

int run_child(const SelftestOptions& options) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // a hung kernel must not outlast a parent that is killed
  if (options.child == "survey") {
    selftest::survey(options.device, stdout);
  } else {
    selftest::exercise(options.device, options.child, stdout);
  }
  return exit_success;
}

int run(const SelftestOptions& options) {
  if (!options.child.empty()) return run_child(options);
  if (!(options.timeout_seconds >= 0))
    throw UsageError("--timeout takes a number of seconds, or 0 for no limit");
  const selftest::Parent parent = selftest::parent_in_this_program(options.device, options.timeout_seconds);
  return selftest::run_and_report(parent, options.request, stdout) ? exit_success : exit_finding;
}

}  // namespace

Command add_selftest(CLI::App& parent) {
  CLI::App* app =
      parent.add_subcommand("selftest", "Prove the kernels on this GPU, and remember what passed");
  app->footer(selftest_examples);
  auto options = std::make_shared<SelftestOptions>();

  app->add_option("--device", options->device, "cuda (default), cuda:N, or sim:sm120 ...")->type_name("NAME");
  app->add_option("--kernel", options->request.kernels, "Only these; * matches anything. Repeatable")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  app->add_option("--timeout", options->timeout_seconds, "For each kernel. Default: 120. 0 means none")
      ->type_name("SECONDS");
  app->add_flag("--no-record", options->request.no_record, "Leave the record of what passed as it is");
  app->add_flag("--json", options->request.json, "One JSON object");
  app->add_option("--child", options->child)->group("");
  return {app, [options] { return run(*options); }};
}

}  // namespace tilewright::cli
