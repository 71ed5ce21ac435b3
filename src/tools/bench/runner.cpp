#include "tools/bench/runner.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>

#include "reference/verify.hpp"
#include "tools/bench/baseline.hpp"
#include "tools/bench/cublaslt.hpp"
#include "tools/bench/graph_player.hpp"
#include "tools/bench/library_call.hpp"
#include "tools/bench/profiler.hpp"
#include "tools/bench/reference.hpp"

namespace tilewright::bench {
namespace {

using reference::Memory;
using reference::Operands;

constexpr int selection_rounds = 3, quick_rounds = 5, final_rounds = 9;
constexpr double sweep_replay_seconds = 0.5e-3;  // a sweep has some fifty contenders in each row
// cuBLASLt may round partial sums to D's type, so it is held to a limit on the whole error, not on each
// element.
constexpr double largest_peer_error = 1e-2;

// At most one is present.
struct Peer {
  std::optional<CublasLt> cublaslt;
  std::optional<Baseline> baseline;
};

struct Contender {
  Measurement result;
  std::function<void(int set)> enqueue;
  int graph = -1;

  bool is_running() const { return result.outcome == Outcome::ok; }
};
using Contenders = std::vector<Contender*>;

bool is_faster(const Contender* a, const Contender* b) { return a->result.seconds < b->result.seconds; }

Measurement fault(const std::string& contender, Outcome outcome, const std::string& message) {
  return {contender, "", outcome, message};
}

std::string contender_for(const std::string& name) { return name == planned ? "tilewright" : name; }

std::vector<std::string> requested_kernels(const Settings& settings) {
  if (settings.mode != Mode::sweep)
    return settings.kernels.empty() ? std::vector<std::string>{planned} : settings.kernels;
  std::vector<std::string> names{planned};
  for (const std::string& name : settings.kernels.empty() ? gemm_kernel_names() : settings.kernels) {
    names.push_back(name);
    for (const std::string& variant : settings.variants) {
      names.push_back(name);
      names.back().append(variant.starts_with('@') ? "" : "@").append(variant);
    }
  }
  return names;
}

std::vector<Operands> make_sets(const reference::Spec& spec, int count) {
  std::vector<Operands> sets;
  sets.emplace_back(spec, Memory::gpu);
  for (const reference::Filling& filling : sets[0].fillings(0)) fill(filling);
  while (std::ssize(sets) < count) sets.push_back(sets[0].copy_to(Memory::gpu));
  return sets;
}

Contenders running(std::vector<Contender>& contenders) {
  Contenders result;
  for (Contender& contender : contenders) {
    if (contender.is_running()) result.push_back(&contender);
  }
  return result;
}

Contenders joined(Contenders first, const Contenders& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// One row, from its operands to its results.
class RowRun {
 public:
  RowRun(const Settings& settings, const Row& row)
      : settings_(settings),
        row_(row),
        sets_(make_sets(row.spec, set_count(row.spec, settings.rotated_bytes))),
        reference_(sets_[0]) {}

  RowResult run(const Peer& other) {
    row_.guests.empty() ? enter_ours() : enter_guests();
    // For MX and NVFP4, cuBLASLt needs Blackwell.
    const bool has_cublaslt = other.cublaslt && reference::vector_span(row_.spec.scaling) == 0;
    if (has_cublaslt && !running(ours_).empty()) enter_cublaslt(*other.cublaslt);
    if (other.baseline && !running(ours_).empty()) enter_baseline(*other.baseline);
    capture_graphs();
    const Contenders peers = time();
    if (settings_.profile) {
      for (const Contender* contender : joined(running(ours_), peers)) show_to_profiler(*contender);
    }

    RowResult result{row_, {}, {}};
    for (Contender& contender : ours_) {
      if (contender.is_running()) check(contender, false);
      result.ours.push_back(contender.result);
    }
    for (Contender* peer : peers) {
      check(*peer, true);
      result.peers.push_back(peer->result);
    }
    if (peers.empty() && !choices_.empty()) result.peers.push_back(choices_[0].result);  // says why
    return result;
  }

 private:
  void call_library(const std::string& name, int set) const {
    const Status status =
        LibraryCall(settings_.device, name)
            .run(sets_[set].problem(), player_.stream(), workspace_.data(), workspace_.size());
    if (!status) throw std::runtime_error(status.message());
  }

  // Beside the plan's own choice, which comes first. A slow kernel takes the longest to time.
  bool is_hopeless(const GemmPlan& plan) const {
    return settings_.kernels.empty() && !ours_.empty() &&
           plan.estimated_microseconds > 1.4 * ours_[0].result.estimated_microseconds + 1.5;
  }

  void enter_ours() {
    const bool sweep = settings_.mode == Mode::sweep;
    std::set<std::string> seen;
    std::size_t workspace_bytes = 0;
    for (const std::string& name : requested_kernels(settings_)) {
      const std::string contender = contender_for(name);
      GemmPlan plan;
      if (const std::string refusal = LibraryCall(settings_.device, name).query(sets_[0].problem(), plan);
          !refusal.empty()) {
        if (!sweep || ours_.empty()) ours_.push_back({fault(contender, Outcome::refused, refusal), {}});
        continue;
      }
      if (sweep && (!seen.insert(plan.kernel).second || is_hopeless(plan))) continue;
      workspace_bytes = std::max(workspace_bytes, plan.workspace_bytes);
      ours_.push_back({{contender, plan.kernel, Outcome::ok, "", 0, 0, plan.estimated_microseconds},
                       [this, name](int set) { call_library(name, set); }});
    }
    workspace_ = reference::Buffer(Memory::gpu, workspace_bytes);
  }

  void enter_guests() {
    for (const Guest& guest : row_.guests) {
      ours_.push_back({{guest.name, guest.name, Outcome::ok, ""},
                       [this, &guest](int set) { guest.enqueue(sets_[set].problem(), player_.stream()); }});
    }
  }

  void enter_baseline(const Baseline& baseline) {
    GemmOptions options;
    options.device = settings_.device.c_str(), options.stream = player_.stream();
    GemmPlan plan;
    try {
      plan = baseline.plan(sets_[0].problem(), options);
    } catch (const std::runtime_error& error) {
      choices_.push_back({fault("baseline", Outcome::refused, error.what()), {}});
      return;
    }
    baseline_workspace_ = reference::Buffer(Memory::gpu, plan.workspace_bytes);
    options.workspace = baseline_workspace_.data(), options.workspace_bytes = plan.workspace_bytes;
    choices_.push_back({{"baseline", plan.kernel, Outcome::ok, ""}, [this, &baseline, options](int set) {
                          baseline.run(sets_[set].problem(), options);
                        }});
  }

  void enter_cublaslt(const CublasLt& library) {
    try {
      product_.emplace(library, sets_);
    } catch (const std::runtime_error& error) {
      choices_.push_back({fault("cublaslt", Outcome::refused, error.what()), {}});
      return;
    }
    for (int choice = 0; choice < product_->choice_count(); ++choice) {
      choices_.push_back(
          {{choice == 0 ? "cublaslt" : "cublaslt_tuned", product_->describe(choice), Outcome::ok, ""},
           [this, choice](int set) { product_->enqueue(choice, set, player_.stream()); }});
    }
  }

  // A contender that throws drops out.
  template <class Step>
  void for_each_running(Step step) {
    for (Contender* contender : joined(running(ours_), running(choices_))) {
      try {
        step(*contender);
      } catch (const std::runtime_error& error) {
        if (cudaDeviceSynchronize() != cudaSuccess)
          throw std::runtime_error(contender->result.kernel + ": " + error.what());
        cudaGetLastError();  // the GPU is still usable
        contender->result.outcome = Outcome::failed;
        contender->result.message = error.what();
      }
    }
  }

  // Some microseconds pass between two replays. They must weigh alike on all, so all make as many calls.
  void capture_graphs() {
    double fastest = std::numeric_limits<double>::infinity();
    for_each_running([&](const Contender& contender) {
      contender.enqueue(0);  // loads its kernels, and keeps the GPU busy while the next call is enqueued
      fastest = std::min(fastest, reference::time_on_gpu(player_.stream(), [&] { contender.enqueue(1); }));
    });
    const int sets = static_cast<int>(sets_.size());
    const int calls = settings_.mode == Mode::sweep ? calls_per_replay(sets, fastest, sweep_replay_seconds)
                                                    : calls_per_replay(sets, fastest);
    for_each_running([&](Contender& contender) {
      contender.graph = player_.capture(calls, [&](int call) { contender.enqueue(call % sets); });
    });
  }

  template <class Method>
  static void measure(const Contenders& contenders, Method method) {
    std::vector<int> graphs(contenders.size());
    std::transform(contenders.begin(), contenders.end(), graphs.begin(),
                   [](const Contender* c) { return c->graph; });
    const std::vector<double> times = method(graphs);
    for (std::size_t i = 0; i < times.size(); ++i) contenders[i]->result.seconds = times[i];
  }

  // Among many noisy timings the least is too low. So the plan's choice and the leaders are timed afresh,
  // until the fastest of all is one of those.
  void hold_finals(Stopwatch& stopwatch) {
    Contenders waiting = running(ours_), finalists;
    std::stable_sort(waiting.begin() + 1, waiting.end(), is_faster);
    while (!waiting.empty()) {
      if (!finalists.empty() && !is_faster(waiting.front(), std::ranges::min(finalists, is_faster))) return;
      const auto end = waiting.begin() + std::min<std::ptrdiff_t>(4, std::ssize(waiting));
      finalists.insert(finalists.end(), waiting.begin(), end);
      waiting.erase(waiting.begin(), end);
      measure(finalists, [&](const auto& graphs) { return stopwatch.time_quickly(graphs, final_rounds); });
    }
  }

  // Returns the peers that count: cuBLASLt's first choice, and its fastest if that is another.
  Contenders time() {
    Stopwatch stopwatch(player_);
    const bool full = settings_.mode == Mode::full;
    const Contenders choices = running(choices_);
    if (!full || choices.size() > 1) {
      measure(full ? choices : joined(running(ours_), choices), [&](const auto& graphs) {
        return stopwatch.time_quickly(graphs,
                                      settings_.mode == Mode::quick ? quick_rounds : selection_rounds);
      });
    }
    if (settings_.mode == Mode::sweep && running(ours_).size() > 1) hold_finals(stopwatch);

    Contenders peers;
    if (!choices.empty()) {
      Contender* fastest = std::ranges::min(choices, is_faster);
      peers = fastest == choices[0] ? Contenders{fastest} : Contenders{choices[0], fastest};
    }
    if (full) {
      measure(joined(running(ours_), peers),
              [&](const auto& graphs) { return stopwatch.sustain(graphs, windows_for(row_.spec)); });
    }
    return peers;
  }

  // Calls on the other sets go first, so that L2 holds what it would in the timed graph.
  void show_to_profiler(const Contender& contender) const {
    for (int set = 1; set < std::ssize(sets_); ++set) contender.enqueue(set);
    const auto finish = [&] { reference::check_cuda(cudaDeviceSynchronize(), "running a kernel"); };
    finish();
    profile(std::to_string(row_.number) + " " + contender.result.contender, [&] {
      contender.enqueue(0);
      finish();
    });
  }

  // Checks the last call of the graph that was timed, which runs hard on the heels of the others.
  void check(Contender& contender, bool is_peer) {
    sets_.back().poison_output();
    player_.enqueue(contender.graph);
    player_.finish_oldest();
    const reference::Tally tally = reference_.compare(sets_.back());
    contender.result.error = tally.relative_error();
    if (tally.wrong == 0 || (is_peer && contender.result.error < largest_peer_error)) return;
    contender.result.outcome = Outcome::wrong;
    contender.result.message = reference::describe_mismatches(tally);
  }

  const Settings& settings_;
  const Row& row_;
  std::vector<Operands> sets_;
  Reference reference_;
  reference::Buffer workspace_, baseline_workspace_;
  std::optional<CublasProduct> product_;
  GraphPlayer player_;
  std::vector<Contender> ours_, choices_;
};

// A result for each kernel asked for, all refused for the reason that `why` gives. A sweep reports only the
// plan's.
template <class Why>
std::optional<RowResult> refuse_all(const Settings& settings, const Row& row, Why why) {
  RowResult result{row, {}, {}};
  for (const std::string& name : requested_kernels(settings)) {
    const std::string reason = why(name);
    if (reason.empty()) return std::nullopt;
    if (settings.mode != Mode::sweep || result.ours.empty()) {
      result.ours.push_back(fault(contender_for(name), Outcome::refused, reason));
    }
  }
  return result;
}

RowResult run_row(const Settings& settings, const Peer& peer, const Row& row) {
  if (!row.guests.empty()) return RowRun(settings, row).run(peer);
  // No GPU time goes into a row that none of our kernels takes.
  const auto refused = refuse_all(settings, row, [&](const std::string& name) {
    GemmPlan plan;
    return LibraryCall(settings.device, name).query(reference::outline_of(row.spec), plan);
  });
  if (refused) return *refused;
  try {
    return RowRun(settings, row).run(peer);
  } catch (const reference::Refusal& no_room) {
    return *refuse_all(settings, row, [&](const std::string&) { return std::string(no_room.what()); });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("row " + std::to_string(row.number) + " (" + row.label() + "): " + error.what());
  }
}

}  // namespace

Runner make_runner(const Settings& settings) {
  std::string setting = reference::use_gpu(settings.device);
  int ordinal = 0;
  reference::check_cuda(cudaGetDevice(&ordinal), "finding the GPU");
  const auto peer = std::make_shared<Peer>();
  if (!settings.baseline.empty()) {
    peer->baseline.emplace(settings.baseline);
    setting += ", beside " + settings.baseline;
  } else if (settings.peer && settings.mode != Mode::sweep) {
    setting += ", beside cuBLASLt " + peer->cublaslt.emplace().version();
  }
  return {setting, [settings, peer](const Row& row) { return run_row(settings, *peer, row); }, ordinal};
}

}  // namespace tilewright::bench
