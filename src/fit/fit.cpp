#include "fit/fit.hpp"

#include <algorithm>
#include <cmath>

namespace tilewright::fit {
namespace {

// Estimates this close share the choice. That makes the loss smooth, and rewards a clear margin.
constexpr double softness = 0.015;
// The estimates are also shown to users, and set against other families', so they must stay near the truth.
constexpr double error_weight = 3;
// Holds a rate that the timings say little about near where it started.
constexpr double drift_weight = 2e-5;

const Timing& fastest(const SweptRow& row) {
  return *std::ranges::min_element(row.timings, {}, &Timing::microseconds);
}

// What the choice is expected to lose, and the error of the estimates; both of logarithms.
double loss_of(const SweptRow& row, const Rates& rates) {
  std::vector<double> estimates;
  estimates.reserve(row.timings.size());
  for (const Timing& timing : row.timings) estimates.push_back(std::log(estimate(timing, row.device, rates)));
  const double least = std::ranges::min(estimates), best = std::log(fastest(row).microseconds);
  double chances = 0, regret = 0, weights = 0, error = 0;
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    const double measured = std::log(row.timings[i].microseconds);
    const double chance = std::exp((least - estimates[i]) / softness);
    const double weight = 1 / (1 + 10 * (measured - best));  // slow launches need only be known as slow
    chances += chance;
    regret += chance * (measured - best);
    weights += weight;
    error += weight * (estimates[i] - measured) * (estimates[i] - measured);
  }
  return regret / chances + error_weight * error / weights;
}

}  // namespace

double estimate(const Timing& timing, const Device& device, const Rates& rates) {
  return gemm_detail::estimate_hopper_microseconds(timing.plan, timing.traits, device, rates) +
         timing.preparation;
}

Pick pick(const SweptRow& row, const Rates& rates) {
  const auto estimated = [&](const Timing& timing) { return estimate(timing, row.device, rates); };
  return {&*std::ranges::min_element(row.timings, {}, estimated), &fastest(row)};
}

Rates improve(Rates rates, std::span<const SweptRow> rows, int rounds) {
  const Rates start = rates;
  const auto loss = [&](const Rates& tried) {
    double sum = 0;
    for (const SweptRow& row : rows) sum += loss_of(row, tried) / static_cast<double>(rows.size());
    for (const Rate& rate : all_rates)
      sum += drift_weight * std::pow(std::log(tried.*rate.value / start.*rate.value), 2);
    return sum;
  };
  double least = loss(rates);
  std::vector<double> steps(std::size(all_rates), 0.1);  // of logarithms, so that no rate changes its sign
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      bool better = false;
      for (int side = 0; side < 2 && !better; ++side) {
        Rates tried = rates;
        tried.*all_rates[i].value *= std::exp(steps[i]);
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
