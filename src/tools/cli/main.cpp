#include <cstdio>
#include <new>

#include "io/error.hpp"
#include "reference/device.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/explain.hpp"

namespace tilewright::cli {
namespace {

int fail(int status, const std::string& message) {
  std::fflush(stdout);
  std::fprintf(stderr, "tilewright: error: %s\n", message.c_str());
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Matrix products on NVIDIA tensor cores, or on a simulator of them.", "tilewright");
  app.set_version_flag("--version", "tilewright " TILEWRIGHT_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  const Command commands[] = {
      add_gemm(app),  add_linear(app), add_quantize(app), add_bench(app),  add_tune(app), add_selftest(app),
      add_check(app), add_run(app),    add_explain(app),  add_layout(app), add_draw(app), add_lesson(app),
  };
  app.footer(
      "Each subcommand has --help with examples.\n"
      "Exit status: 0 success, 1 a failed check or a finding, 2 bad usage or input.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);  // prints the help or the version
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const std::string name = chosen.empty() ? "" : chosen[0]->get_name() + " ";
    return fail(exit_usage, error.what() + (" (see tilewright " + name + "--help)"));
  }
  for (const Command& command : commands) {
    if (command.app->parsed()) return command.run();
  }
  std::fputs(app.help().c_str(), stderr);
  return exit_usage;
}

}  // namespace
}  // namespace tilewright::cli

int main(int argc, char** argv) {
  using namespace tilewright;
  try {
    const int status = cli::run(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    return cli::fail(cli::exit_usage, "cannot write to standard output");
  } catch (const cli::UsageError& error) {
    return cli::fail(cli::exit_usage, error.what());
  } catch (const io::Error& error) {
    return cli::fail(cli::exit_usage, error.what());
  } catch (const reference::Refusal& error) {
    return cli::fail(cli::exit_usage, error.what());
  } catch (const std::bad_alloc&) {
    return cli::fail(cli::exit_usage, "out of memory");
  } catch (const std::exception& error) {
    return cli::fail(cli::exit_finding, error.what());
  }
}
