// Leaves out each wait, fence and barrier of the library's kernels in turn. The checker must notice, unless
// harmless.txt says why there is nothing to notice.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <tilewright/sim/checks.hpp>

#include "checker/catalogue_trials.hpp"
#include "checker/linear_trials.hpp"
#include "gemm/random_trial.hpp"
#include "sim/mutation.hpp"
#include "support/sources.hpp"

namespace tilewright::test {
namespace {

// A removal that goes unnoticed in so many trials counts as unnoticed. Fewer do where it has an excuse.
constexpr size_t most_attempts = 30, most_excused_attempts = 5;

struct Attempt {
  std::function<void()> run;
  std::string family;
  size_t form;  // its place among its kernel's trials
  sim::SyncPoint point;
};

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

// As harmless.txt names it, which must outlast a shift of the lines: the file, and the line's text.
std::string name_of(const sim::SyncPoint& point) {
  return in_project(point.file) + ": " + trimmed(source_line(point.file, point.line));
}

// Each entry is a line that names a removal, and indented lines that give the reason.
std::set<std::string> harmless_removals() {
  std::ifstream file = open_source("tests/checker/harmless.txt");
  std::set<std::string> names;
  std::string last;
  for (std::string line; std::getline(file, line); last = line) {
    if (line.starts_with(' ') && !last.starts_with(' ')) names.insert(last);
  }
  return names;
}

// The kind of the first finding; empty if there is none.
std::string run_without(const Attempt& attempt) {
  const sim::LeftOut left_out(attempt.point);
  try {
    attempt.run();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the launch has ended at its finding
  }
  const std::vector<sim::Finding> findings = sim::take_findings();
  return findings.empty() ? "" : findings[0].kind;
}

// One of each form of trial in each family first, then more of each.
void spread_over_forms(std::vector<Attempt>& attempts) {
  std::map<std::pair<size_t, std::string>, size_t> seen;
  std::multimap<size_t, Attempt> by_turn;
  for (const Attempt& attempt : attempts) by_turn.emplace(seen[{attempt.form, attempt.family}]++, attempt);
  attempts.clear();
  for (const auto& entry : by_turn) {
    if (attempts.size() < most_attempts) attempts.push_back(entry.second);
  }
}

using Place = std::tuple<std::string, int, std::string>;  // a file, a line and an instruction

std::map<Place, std::vector<Attempt>> find_places() {
  std::map<Place, std::vector<Attempt>> places;
  sim::take_sync_points();  // those of earlier tests
  const auto add = [&](Attempt attempt, bool is_layer) {
    attempt.run();
    for (const sim::SyncPoint& point : sim::take_sync_points()) {
      attempt.point = point;
      const std::string file = in_project(point.file);
      if (!is_layer || file.starts_with("src/linear/") || file.ends_with("row_gather.hpp"))
        places[{file, point.line, point.instruction}].push_back(attempt);
    }
  };
  for (const std::string& kernel : gemm_kernel_names()) {
    size_t form = 0;
    for (const Trial& trial : trials_of(kernel))
      add({[trial] { run_once(trial, inputs_of(trial)); }, home_of(kernel), form++, {}}, false);
  }
  for (const LinearTrial& trial : linear_trials())
    add({[trial] { run_trial(trial); }, "linear", 0, {}}, true);
  for (const ExpertsTrial& trial : experts_trials())
    add({[trial] { run_trial(trial); }, "experts", 0, {}}, true);
  return places;
}

TEST(Mutation, EachRemovalIsReportedOrHarmless) {
  std::map<Place, std::vector<Attempt>> places = find_places();
  ASSERT_EQ(sim::to_text(sim::take_findings()), "");
  ASSERT_FALSE(places.empty());

  const std::set<std::string> harmless = harmless_removals();
  std::set<std::string> unneeded = harmless;
  size_t reported = 0;
  for (auto& [place, attempts] : places) {
    const auto& [file, line, instruction] = place;
    spread_over_forms(attempts);
    const std::string name = name_of(attempts[0].point);
    const bool excused = harmless.contains(name);
    const size_t count = std::min(attempts.size(), excused ? most_excused_attempts : most_attempts);
    std::string kind;
    for (size_t i = 0; i < count && kind.empty(); ++i) kind = run_without(attempts[i]);
    fmt::print("{}:{}: {}: {}\n", file, line, instruction,
               !kind.empty() ? kind
               : excused     ? "harmless"
                             : "UNNOTICED");
    if (kind.empty()) unneeded.erase(name);
    reported += kind.empty() ? 0 : 1;
    EXPECT_TRUE(!kind.empty() || excused) << "add a trial that needs it, or a reason to harmless.txt:\n"
                                          << name;
  }
  fmt::print("{} removals: {} reported, {} not\n", places.size(), reported, places.size() - reported);
  if (WHOLE_CATALOGUE) {
    EXPECT_EQ(unneeded, std::set<std::string>()) << "these entries of harmless.txt are out of date";
  }
}

}  // namespace
}  // namespace tilewright::test
