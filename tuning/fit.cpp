#include "tuning/fit.hpp"

#include <algorithm>
#include <cmath>

namespace tilewright::fit {
namespace {

// Estimates this close share the choice. That makes the loss smooth, and rewards a clear margin.
constexpr double softness = 0.01;
// The choice alone would be fitted to these rows' accidents. So the estimates of a row must also keep their
// proportions, though an error far beyond `usual_error` counts only linearly.
constexpr double proportion_weight = 10, usual_error = 0.05;
// They are also shown to users, and set against other families', so they must stay near the truth.
constexpr double level_weight = 0.7;
// Holds a rate that the timings say little about near where it started.
constexpr double drift_weight = 4e-5;

const Timing& fastest(const SweptRow& row) {
  return *std::ranges::min_element(row.timings, {}, &Timing::microseconds);
}

// What the choice is expected to lose, and the error of the estimates; both of logarithms.
double loss_of(const SweptRow& row, const RateValues& rates) {
  std::vector<double> estimates;
  estimates.reserve(row.timings.size());
  for (const Timing& timing : row.timings) estimates.push_back(std::log(timing.estimate(rates)));
  const double least = std::ranges::min(estimates), best = std::log(fastest(row).microseconds);
  double chances = 0, regret = 0, total = 0, level = 0, spread = 0;
  std::vector<double> errors(estimates.size()), weights(estimates.size());
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    const double measured = std::log(row.timings[i].microseconds);
    const double chance = std::exp((least - estimates[i]) / softness);
    chances += chance;
    regret += chance * (measured - best);
    errors[i] = estimates[i] - measured;
    weights[i] = std::pow(1 + 10 * (measured - best), -2);  // slow launches need only be known as slow
    total += weights[i];
    level += weights[i] * errors[i];
  }
  level /= total;
  for (std::size_t i = 0; i < errors.size(); ++i)
    spread += weights[i] / total * usual_error * (std::hypot(errors[i] - level, usual_error) - usual_error);
  return regret / chances + proportion_weight * spread + level_weight * level * level;
}

}  // namespace

Pick pick(const SweptRow& row, const RateValues& rates) {
  const auto estimated = [&](const Timing& timing) { return timing.estimate(rates); };
  return {&*std::ranges::min_element(row.timings, {}, estimated), &fastest(row)};
}

RateValues improve(RateValues rates, std::span<const SweptRow> rows, int rounds) {
  const RateValues start = rates;
  const auto loss = [&](const RateValues& tried) {
    double sum = 0;
    for (const SweptRow& row : rows) sum += loss_of(row, tried) / static_cast<double>(rows.size());
    for (std::size_t i = 0; i < start.size(); ++i)
      sum += drift_weight * std::pow(std::log(tried[i] / start[i]), 2);
    return sum;
  };
  double least = loss(rates);
  std::vector<double> steps(rates.size(), 0.1);  // of logarithms, so that no rate changes its sign
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      bool better = false;
      for (int side = 0; side < 2 && !better; ++side) {
        RateValues tried = rates;
        tried[i] *= std::exp(steps[i]);
        const double now = loss(tried);
        better = now < least;
        if (better) {
          least = now;
          rates = tried;
        } else {
          steps[i] = -steps[i];
        }
      }
      steps[i] = std::copysign(std::clamp(std::abs(steps[i]) * (better ? 1.6 : 0.5), 0.004, 0.7), steps[i]);
    }
  }
  return rates;
}

}  // namespace tilewright::fit
