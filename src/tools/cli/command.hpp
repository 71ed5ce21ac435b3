// What a subcommand gives to main.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "tools/cli/outcome.hpp"

namespace tilewright::cli {

// `run` is called after parsing if `app` was chosen, and returns the exit status. It may throw: UsageError,
// io::Error and reference::Refusal end with exit_usage, and anything else with exit_finding.
struct Command {
  CLI::App* app;
  std::function<int()> run;
};

Command add_bench(CLI::App& parent);
Command add_check(CLI::App& parent);
Command add_draw(CLI::App& parent);
Command add_gemm(CLI::App& parent);
Command add_layout(CLI::App& parent);
Command add_lesson(CLI::App& parent);
Command add_linear(CLI::App& parent);
Command add_quantize(CLI::App& parent);
Command add_run(CLI::App& parent);
Command add_selftest(CLI::App& parent);
Command add_tune(CLI::App& parent);

}  // namespace tilewright::cli
