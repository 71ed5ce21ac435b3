// Looks for the rates under which the plan loses the least time.
#pragma once

#include "tuning/timings.hpp"

namespace tilewright::fit {

// Of a row's timings, the one that the plan would take, and the one that it should.
struct Pick {
  const Timing *chosen, *best;

  double ratio() const { return chosen->microseconds / best->microseconds; }
};
Pick pick(const SweptRow& row, const RateValues& rates);

// Each round tries every rate a step higher and a step lower.
RateValues improve(RateValues rates, std::span<const SweptRow> rows, int rounds);

}  // namespace tilewright::fit
