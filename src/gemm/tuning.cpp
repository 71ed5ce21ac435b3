#include "gemm/tuning.hpp"

#include <tilewright/tuning.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <tilewright/gemm.hpp>

#include "gemm/boundary.hpp"
#include "gemm/proven.hpp"
#include "gemm/suite_row.hpp"
#include "gemm/validate.hpp"
#include "record/identity.hpp"
#include "record/tuning.hpp"

namespace tilewright::gemm_detail {
namespace {

constexpr std::size_t most_met_rows = 16384, most_candidates = 48;

struct DeviceTuning {
  std::optional<record::Tuning> table;
  std::set<std::string> met;
};

std::mutex tuning_mutex;
std::atomic<int> epoch = 0;

// Other threads may still call while this one exits, so it is never destroyed.
std::map<const Device*, DeviceTuning>& tunings() {
  static auto& known = *new std::map<const Device*, DeviceTuning>;
  return known;
}

bool is_launch(std::string_view name) {
  const std::size_t at = name.find('@');
  if (at == std::string_view::npos || std::ranges::count(catalogue(), name.substr(0, at), &Kernel::name) == 0)
    return false;
  try {
    parse_choices(name.substr(at + 1));
    return true;
  } catch (const Failure&) {
    return false;
  }
}

record::Tuning read_table(const Device& device) {
  const auto card = device.simulated() ? std::nullopt : record::identify_gpu(device.ordinal);
  const record::TuningKey key(card ? card->model : device.name, device.sm_count, gemm_kernel_names());
  record::Tuning table = record::read_tuning(key);
  for (const auto& [row, launch] : table.winners) {
    if (!is_launch(launch))
      return record::ignored(path_of(key), "it is damaged: " + launch + " is no launch");
  }
  return table;
}

// Under the mutex.
const record::Tuning& table_of(const Device& device) {
  std::optional<record::Tuning>& table = tunings()[&device].table;
  return table ? *table : table.emplace(read_table(device));
}

// Estimates are far more often wrong between kernels than between the launches of one. So after the cost
// model's choice comes the best launch of each kernel, and only then the others.
std::vector<std::string> candidates_for(const ProblemTraits& traits, const Device& device) {
  const Plan chosen = cheapest_plan(catalogue(), traits, device);
  std::vector<Plan> plans = all_plans(catalogue(), traits, device);
  const double margin = device.capability == 90 ? 1.4 : 4;  // only Hopper's estimates are fitted
  std::erase_if(plans,
                [&](const Plan& plan) { return plan.microseconds > margin * chosen.microseconds + 1.5; });
  std::ranges::stable_sort(plans, {}, &Plan::microseconds);
  std::vector<std::string> names{full_name(chosen)};
  const auto add = [&](const Plan& plan, std::size_t limit) {
    if (const std::string name = full_name(plan);
        names.size() < limit && std::ranges::count(names, name) == 0)
      names.push_back(name);
  };
  std::set<const Kernel*> kernels;
  for (const Plan& plan : plans) {
    if (kernels.insert(plan.kernel).second) add(plan, most_candidates / 2);
  }
  for (const Plan& plan : plans) add(plan, most_candidates);
  return names;
}

// `make` gives the text for the options' device. It stays valid until the thread's next such call.
template <class Make>
tilewright_status give_text(const tilewright_options* options, const char** text, Make make) {
  return guarded([&] {
    thread_local std::string kept;
    if (text == nullptr) invalid("text is a null pointer");
    const CurrentDevice device(options_or_defaults(options).device);
    kept = make(*device);
    *text = kept.c_str();
  });
}

}  // namespace

std::optional<Plan> tuned_plan(const ProblemTraits& traits, const Device& device) {
  const std::string row = suite_row_of(traits);
  if (row.empty()) return std::nullopt;
  const std::lock_guard lock(tuning_mutex);
  if (std::set<std::string>& met = tunings()[&device].met; met.size() < most_met_rows) met.insert(row);
  const record::Winners& winners = table_of(device).winners;
  const auto found = winners.find(row);
  if (found == winners.end()) return std::nullopt;
  try {
    Plan plan = forced_plan(catalogue(), traits, device, found->second);
    plan.is_tuned = true;
    return reservation_about(*plan.kernel, traits, device).empty() ? std::optional(plan) : std::nullopt;
  } catch (const Failure&) {  // the problem differs from its row, perhaps by having no workspace
    return std::nullopt;
  }
}

std::string objection_to_tuning(const Device& device) {
  const std::lock_guard lock(tuning_mutex);
  return table_of(device).objection;
}

int tuning_epoch() { return epoch.load(std::memory_order_relaxed); }

}  // namespace tilewright::gemm_detail

using namespace tilewright::gemm_detail;

tilewright_status tilewright_tuning_candidates(const tilewright_gemm_problem* problem,
                                               const tilewright_options* options, const char** text) {
  return give_text(options, text, [&](const Device& device) {
    const tilewright_gemm_problem request = checked("problem", problem);
    check_description(request);
    std::string lines;
    if (request.m == 0 || request.n == 0 || request.batch == 0) return lines;
    const ProblemTraits traits = traits_of(lower(request), true, {});
    const std::string row = suite_row_of(traits);
    if (row.empty()) return lines;
    for (const std::string& name : candidates_for(traits, device)) lines += fmt::format("{} {}\n", row, name);
    return lines;
  });
}

tilewright_status tilewright_tuning_suite(const tilewright_options* options, const char** text) {
  return give_text(options, text, [](const Device& device) {
    const std::lock_guard lock(tuning_mutex);
    std::string lines = "family,dtype,a_major,b_major,groups,m,n,k,epilogue\n";
    for (const std::string& row : tunings()[&device].met) lines += row + "\n";
    return lines;
  });
}

void tilewright_tuning_reload(void) {
  forget_selftests();
  const std::lock_guard lock(tuning_mutex);
  for (auto& [device, tuning] : tunings()) tuning.table.reset();
  ++epoch;
}
