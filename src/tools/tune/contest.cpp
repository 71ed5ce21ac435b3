#include "tools/tune/contest.hpp"

#include <algorithm>

namespace tilewright::tune {
namespace {

using bench::Measurement;

constexpr std::size_t challengers = 2;
constexpr double least_gain = 1.01;  // about what two timings of one launch differ by

// Those that were right, with the fastest first. The others join the faults.
std::vector<Measurement> ranked(std::vector<Measurement> all, std::vector<Measurement>& faults) {
  const auto is_faulty = [](const Measurement& each) { return each.outcome != bench::Outcome::ok; };
  std::ranges::copy_if(all, std::back_inserter(faults), is_faulty);
  std::erase_if(all, is_faulty);
  std::ranges::stable_sort(all, {}, &Measurement::seconds);
  return all;
}

}  // namespace

Result hold_contest(const bench::Row& row, const std::vector<std::string>& launches, const Timer& time) {
  Result result;
  const std::string& untuned = launches.front();
  std::vector<Measurement> ranking = ranked(time(row, bench::Mode::sweep, launches), result.faults);
  if (!ranking.empty() && ranking[0].kernel != untuned) {
    // A sweep compares cycles. Under a power cap energy counts too, which only the full method sees.
    std::vector<std::string> finalists;
    for (const Measurement& each : ranking) {
      if (each.kernel == untuned || finalists.size() < challengers) finalists.push_back(each.kernel);
    }
    ranking = ranked(time(row, bench::Mode::full, finalists), result.faults);
  }
  if (ranking.empty()) return result;
  auto winner = ranking.begin();
  if (const auto found = std::ranges::find(ranking, untuned, &Measurement::kernel); found != ranking.end()) {
    result.untuned_seconds = found->seconds;
    if (found->seconds < least_gain * winner->seconds) winner = found;
  }
  result.winner = winner->kernel;
  result.seconds = winner->seconds;
  return result;
}

}  // namespace tilewright::tune
