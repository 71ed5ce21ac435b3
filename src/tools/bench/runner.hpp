// Runs the benchmark's rows on a GPU.
#pragma once

#include <functional>

#include "tools/bench/method.hpp"
#include "tools/bench/report.hpp"

namespace tilewright::bench {

struct Settings {
  Mode mode = Mode::full;
  std::string device = "cuda";
  std::vector<std::string> kernels;   // to time side by side, or to sweep; "auto" is the plan's choice
  std::vector<std::string> variants;  // launch choices that a sweep appends to each kernel's name, after '@'
  bool peer = true;
  std::string baseline{};  // the path of another build of the library, which is then the peer
  bool profile = false;    // after the timing, one more call of each contender for a profiler
  double rotated_bytes = default_rotated_bytes;
};

struct Runner {
  std::string setting;  // the GPU, and the peer's version
  // A contender that is refused, fails to launch or is wrong becomes a result. A fault that leaves the GPU
  // unusable throws.
  std::function<RowResult(const Row&)> run;
  int ordinal = 0;  // of the GPU
};

// Throws reference::Refusal without a GPU, or without a peer that is wanted.
Runner make_runner(const Settings& settings);

}  // namespace tilewright::bench
