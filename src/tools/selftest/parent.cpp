#include "tools/selftest/parent.hpp"

#include <chrono>
#include <cstring>
#include <sstream>

#include "io/error.hpp"
#include "io/file.hpp"
#include "io/output.hpp"
#include "reference/device.hpp"

namespace tilewright::selftest {
namespace {

constexpr double least_survey_seconds = 60;  // a driver can take long to wake a GPU
constexpr int refusal_status = 2;
constexpr std::size_t longest_complaint = 2000;

struct Line {
  std::string word, text;
};

Line split(const std::string& line) {
  const std::size_t space = line.find(' ');
  return {line.substr(0, space), space == std::string::npos ? "" : line.substr(space + 1)};
}

}  // namespace

struct Parent::Transcript {
  Ending ending;
  double limit;
  std::vector<Line> lines;
  std::string complaint;  // its standard error

  bool complete() const { return ending.ok() && !lines.empty() && lines.back().word == "end"; }

  std::string cause() const {
    std::ostringstream text;
    if (ending.timed_out) {
      text << "still running after " << limit << " s";
    } else if (ending.signal != 0) {
      text << "killed by signal " << ending.signal << " (" << strsignal(ending.signal) << ")";
    } else if (complaint.empty()) {
      text << "ended early, with status " << ending.status;
    } else {
      return complaint;
    }
    return text.str() + (complaint.empty() ? "" : ": " + complaint);
  }
};

Parent::Transcript Parent::run_child(const std::string& task, double seconds) const {
  Process process{.arguments = command_, .out = workspace_ / "out", .err = workspace_ / "err"};
  process.arguments.insert(process.arguments.end(), {"--child", task});
  process.time_limit_seconds = seconds;
  Transcript transcript{run_process(process), seconds, {}, {}};

  std::istringstream out{std::string(io::InputFile(process.out).text())};
  for (std::string line; std::getline(out, line);) transcript.lines.push_back(split(line));
  std::string& complaint = transcript.complaint =
      io::InputFile(process.err).text().substr(0, longest_complaint);
  if (const std::string lead = "tilewright: error: "; complaint.starts_with(lead))
    complaint.erase(0, lead.size());
  complaint.erase(complaint.find_last_not_of('\n') + 1);
  return transcript;
}

Survey Parent::survey() const {
  const Transcript child =
      run_child("survey", seconds_per_child_ == 0 ? 0 : std::max(seconds_per_child_, least_survey_seconds));
  if (child.ending.status == refusal_status) throw reference::Refusal(child.cause());
  if (!child.complete()) throw std::runtime_error("cannot examine the device: " + child.cause());
  Survey survey;
  for (const auto& [word, text] : child.lines) {
    if (word == "device") survey.device = text;
    if (word == "description") survey.description = text;
    if (word == "card") survey.key.card = text;
    if (word == "build") survey.key.build = text;
    if (word == "kernel") survey.kernels.push_back({.kernel = text});
    if (word == "skip") survey.kernels.push_back({.kernel = split(text).word, .notes = {split(text).text}});
  }
  return survey;
}

Outcome Parent::test(const std::string& kernel) const {
  const auto start = std::chrono::steady_clock::now();
  const Transcript child = run_child(kernel, seconds_per_child_);
  Outcome outcome{.kernel = kernel};
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  std::string running;  // the problem without an answer, as the start of a note
  for (const auto& [word, text] : child.lines) {
    if (word == "wrong") outcome.notes.push_back(running + text);
    if (word == "right") ++outcome.right;
    if (word == "right" || word == "wrong") ++outcome.problems;
    if (word == "right" || word == "wrong" || word == "end") running.clear();
    if (word == "begin") running = text + ": ";
  }
  if (!child.complete()) {
    outcome.verdict = child.ending.timed_out     ? Verdict::timed_out
                      : child.ending.signal != 0 ? Verdict::crashed
                                                 : Verdict::failed;
    outcome.problems += running.empty() ? 0 : 1;
    outcome.notes.insert(outcome.notes.begin(), running + child.cause());
  } else if (outcome.problems == 0) {
    outcome.verdict = Verdict::failed;
    outcome.notes = {"no problem was run"};
  } else {
    outcome.verdict = outcome.right == outcome.problems ? Verdict::passed : Verdict::wrong;
  }
  return outcome;
}

Parent parent_in_this_program(const std::string& device, double seconds_per_child) {
  return {{std::filesystem::read_symlink("/proc/self/exe"), "selftest", "--device", device},
          seconds_per_child};
}

std::vector<std::string> unproven_kernels(const Survey& survey) {
  const record::Kernels passed = record::read(survey.key);
  std::vector<std::string> unproven;
  for (const Outcome& each : survey.kernels) {
    if (!each.notes.empty()) continue;
    if (each.kernel.starts_with("sm90_")) return {};  // Hopper runs SM120's kernels only to check them
    if (record::needs_selftest(each.kernel) && !passed.contains(each.kernel)) unproven.push_back(each.kernel);
  }
  return unproven;
}

std::string prepare_record(const record::Key& key) {
  if (key.build.empty()) throw io::Error("the library was linked without a build ID");
  std::string path = record::path_of(key);
  if (path.empty()) throw io::Error("neither XDG_STATE_HOME nor HOME names a folder");
  io::prepare_own_file(path);
  return path;
}

void remember(const record::Key& key, const Outcome& outcome) {
  record::Kernels passed = record::read(key);
  if (outcome.verdict == Verdict::passed) {
    passed.insert(outcome.kernel);
  } else {
    passed.erase(outcome.kernel);
  }
  io::write_file(prepare_record(key), {io::as_bytes(record::text_of(key, passed))});
}

}  // namespace tilewright::selftest
