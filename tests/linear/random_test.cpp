// Random layers over every format and feature. TILEWRIGHT_TEST_FIRST and TILEWRIGHT_TEST_COUNT say which, and
// TILEWRIGHT_TEST_SMS the GPU that they are sized for, to replay a GPU's layer on the simulator.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <mutex>

#include "gemm/target.hpp"
#include "linear/experts_trial.hpp"
#include "linear/trial.hpp"
#include "reference/parallel.hpp"
#include "support/settings.hpp"

namespace tilewright::test {
namespace {

TEST(LinearRandom, LayersOfEveryFormatMatchFloat64) {
  const std::int64_t first = setting("FIRST", 0), count = setting("COUNT", is_simulated() ? 600 : 5000);
  const auto sms = static_cast<int>(setting("SMS", target_sm_count()));
  std::mutex mutex;
  std::map<std::string, int> reached;
  std::atomic<int> failures = 0;
  reference::parallel_for(count, 1, [&](std::int64_t index) {
    if (failures >= 25) return;
    LinearTrial trial = random_linear_trial(first + index, sms);
    LinearOutcome outcome = run_trial(trial);
    if (outcome.fault == "refused") outcome = (trial.kernel = "", run_trial(trial));
    if (!outcome.fault.empty()) {
      ++failures;
      ADD_FAILURE() << outcome.fault << "\n  " << describe(trial) << "\n  " << outcome.kernel;
    }
    const std::lock_guard lock(mutex);
    ++reached[fmt::format("{} on format {}", outcome.kernel.substr(0, outcome.kernel.find(',')),
                          trial.format)];
    for (const char* field : {"cp_async", "tokens=8", "tokens=16", "tokens=32", "tokens=64", "tokens=128",
                              "tokens=256", "split_k=2", "split_k=4"})
      reached[field] += outcome.kernel.find(field) != std::string::npos ? 1 : 0;
  });
  if (count < 500 || !is_hopper() || TILEWRIGHT_STARTER) return;
  for (int format = 0; format <= TILEWRIGHT_WEIGHT_NVFP4; ++format) {
    for (const char* route : {"mma_sync", "wgmma", "gemm"})
      reached.try_emplace(fmt::format("{} on format {}", route, format));
  }
  for (const auto& [what, times] : reached) EXPECT_GT(times, 0) << what;
}

TEST(ExpertsRandom, BothPassesMatchFloat64) {
  for (std::int64_t i = 0; i < setting("COUNT", is_simulated() ? 60 : 500) && !HasFailure(); ++i) {
    const ExpertsTrial trial = random_experts_trial(setting("FIRST", 0) + i);
    EXPECT_EQ(run_trial(trial), "") << describe(trial);
  }
}

TEST(LinearInvariance, ATokenGetsTheSameBitsInEveryBatch) {
  for (int format = 0; format <= TILEWRIGHT_WEIGHT_NVFP4; ++format) {
    LinearTrial trial{.n = 48,
                      .k = 1160,
                      .type = format == TILEWRIGHT_WEIGHT_F16 ? TILEWRIGHT_F16 : TILEWRIGHT_BF16,
                      .format = format};
    trial.norm_type = trial.type;
    trial.activation = TILEWRIGHT_SWIGLU;
    trial.batch_invariant = true;
    trial.device = device_name();
    std::vector<double> fewer;
    for (const int tokens : {1, 9, 20, 70}) {
      trial.m = tokens;
      trial.padding = tokens % 2;
      const LinearOutcome outcome = run_trial(trial);
      ASSERT_EQ(outcome.fault, "") << describe(trial);
      EXPECT_TRUE(std::equal(fewer.begin(), fewer.end(), outcome.y.begin())) << describe(trial);
      fewer = outcome.y;
    }
  }
}

}  // namespace
}  // namespace tilewright::test
