// Finds the fastest launch of one row.
#pragma once

#include <functional>

#include "tools/bench/report.hpp"

namespace tilewright::tune {

// Times and checks these launches of the row, as `tilewright bench` does in that mode.
using Timer = std::function<std::vector<bench::Measurement>(const bench::Row&, bench::Mode,
                                                            const std::vector<std::string>& launches)>;

struct Result {
  std::string winner;  // empty if no launch was right
  double seconds = 0, untuned_seconds = 0;
  std::vector<bench::Measurement> faults;
};

// The first launch is the cost model's choice, which stays unless another is clearly faster.
Result hold_contest(const bench::Row& row, const std::vector<std::string>& launches, const Timer& time);

}  // namespace tilewright::tune
