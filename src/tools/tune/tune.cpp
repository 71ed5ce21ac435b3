#include "tools/tune/tune.hpp"

#include <fmt/format.h>
#include <tilewright/tuning.h>

#include <cmath>
#include <set>
#include <sstream>
#include <tilewright/gemm.hpp>

#include "io/error.hpp"
#include "io/output.hpp"

namespace tilewright::tune {
namespace {

struct Candidates {
  std::string row;  // as the table has it
  std::vector<std::string> launches;
  std::string refusal;  // why there are none
};

Candidates candidates_of(const bench::Row& row, const std::string& device) {
  GemmOptions options;
  options.device = device.c_str();
  const tilewright_gemm_problem problem = reference::outline_of(row.spec);
  const char* text = nullptr;
  if (const Status status(tilewright_tuning_candidates(&problem, &options, &text)); !status)
    return {{}, {}, status.message()};
  Candidates found{{}, {}, "the plan never looks such a problem up"};
  std::istringstream lines(text);
  for (std::string launch; lines >> found.row >> launch;) found.launches.push_back(launch);
  return found;
}

// The table is read afresh, because another process may be tuning other rows on another GPU of the same
// model.
void store(const record::TuningKey& key, const std::string& row, const std::string& launch) {
  record::Winners winners = record::read_tuning(key).winners;
  winners[row] = launch;
  io::write_file(prepare_table(key), {io::as_bytes(record::text_of(key, winners))});
}

}  // namespace

std::string prepare_table(const record::TuningKey& key) {
  std::string path = record::path_of(key);
  if (path.empty()) throw io::Error("neither XDG_STATE_HOME nor HOME names a folder");
  io::prepare_own_file(path);
  return path;
}

bool run_and_report(const Request& request, const record::TuningKey& key, const Timer& time, std::FILE* out) {
  fmt::print(out, "device    {} ({})\ntable     {}\n\n", request.device, key.card, prepare_table(key));
  std::set<std::string> done;
  if (!request.again) {
    for (const auto& [row, launch] : record::read_tuning(key).winners) done.insert(row);
  }
  int tuned = 0, known = 0, refused = 0, faults = 0;
  double logs = 0;
  for (const bench::Row& row : request.rows) {
    std::fflush(out);
    const Candidates candidates = candidates_of(row, request.device);
    if (candidates.launches.empty()) {
      ++refused;
      fmt::print(out, "{:40} refused: {}\n", row.label(), candidates.refusal);
      continue;
    }
    if (!done.insert(candidates.row).second) {
      ++known;
      continue;
    }
    const Result result = hold_contest(row, candidates.launches, time);
    for (const bench::Measurement& fault : result.faults) {
      const bool is_refusal = fault.outcome == bench::Outcome::refused;
      ++(is_refusal ? refused : faults);
      fmt::print(out, "{:40} {}: {}\n", row.label(), is_refusal ? "refused" : "FAULT in " + fault.kernel,
                 fault.message);
    }
    if (result.winner.empty()) continue;
    store(key, candidates.row, result.winner);
    const double gain = result.untuned_seconds > 0 ? result.untuned_seconds / result.seconds : 1;
    ++tuned;
    logs += std::log(gain);
    fmt::print(out, "{:40} {:9.1f} us  {:.2f}  {}\n", row.label(), 1e6 * result.seconds, gain, result.winner);
  }
  fmt::print(out, "\nresult    {} rows tuned, {} already in the table, {} refused\n", tuned, known, refused);
  if (tuned > 0)
    fmt::print(out, "gain      {:.3f} times the untuned speed, as a geometric mean\n",
               std::exp(logs / tuned));
  return faults == 0;
}

}  // namespace tilewright::tune
