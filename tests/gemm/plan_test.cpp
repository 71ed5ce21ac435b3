// The query says what would run, and why nothing else would.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <random>
#include <set>

#include "gemm/random_trial.hpp"

namespace tilewright::test {
namespace {

using testing::HasSubstr;

GemmPlan plan_of(const Trial& trial) {
  GemmPlan plan;
  const Status status = query_gemm(outline_of(trial.spec), options_of(trial), plan);
  EXPECT_TRUE(status) << status.message();
  return plan;
}

Trial full_gpu_trial(std::int64_t m, std::int64_t n, std::int64_t k) {
  Trial trial;
  trial.spec = plain_spec(m, n, k);
  trial.device = device_name(132);
  return trial;
}

// Each extent is uniform in its logarithm.
std::array<std::int64_t, 3> draw_shape(std::mt19937& random) {
  const auto extent = [&](int unit, int doublings) -> std::int64_t {
    return unit * std::llround(std::exp2(std::uniform_real_distribution<>(0, doublings)(random)));
  };
  return {extent(8, 10), extent(256, 7), extent(128, 7)};
}

TEST(Plan, ServesEveryType) {
  if (TILEWRIGHT_STARTER) GTEST_SKIP() << "this build has only the starter kernels";
  for (const Arithmetic arithmetic : all_arithmetics()) {
    EXPECT_TRUE(is_accepted(plain_trial(arithmetic))) << tilewright_last_error();
  }
}

// A kernel that no problem gets only costs build time.
TEST(Plan, PicksEveryKernelForSomeProblem) {
  if (TILEWRIGHT_STARTER || !is_simulated()) GTEST_SKIP() << "it takes every kernel and every generation";
  std::set<std::string> unpicked;
  for (const std::string& kernel : gemm_kernel_names()) unpicked.insert(kernel);
  std::vector<Arithmetic> arithmetics = all_arithmetics();
  arithmetics.push_back({.type = TILEWRIGHT_E4M3, .scaling = TILEWRIGHT_SCALE_BLOCK1X128});
  std::mt19937 random(1);
  for (int shape = 0; shape < 4000 && !unpicked.empty(); ++shape) {
    const auto [m, n, k] = draw_shape(random);
    for (const char* generation : {"sm75", "sm80", "sm90", "sm100", "sm107", "sm120"}) {
      for (const Arithmetic arithmetic : arithmetics) {
        Trial trial;
        trial.spec = plain_spec(m, n, k, arithmetic.type);
        arithmetic.apply(trial.spec);
        trial.device = device_name(132, 1, generation);
        GemmPlan plan;
        if (query_gemm(outline_of(trial.spec), options_of(trial), plan)) {
          unpicked.erase(plan.kernel.substr(0, plan.kernel.find('@')));
        }
      }
    }
  }
  EXPECT_THAT(unpicked, testing::IsEmpty());
}

TEST(Plan, ReadsAnFp8WeightGradientInPlaceOnEveryGeneration) {
  if (TILEWRIGHT_STARTER || !is_simulated()) GTEST_SKIP() << "it takes every kernel and every generation";
  Trial trial;
  trial.spec = plain_spec(1536, 2048, 8192, TILEWRIGHT_E4M3);
  trial.spec.grouping = TILEWRIGHT_GROUP_DEPTH, trial.spec.batch = 8;
  for (const char* generation : {"sm80", "sm90", "sm100", "sm107", "sm120"}) {
    for (const std::int32_t scaling :
         {TILEWRIGHT_SCALE_BLOCK1X128, TILEWRIGHT_SCALE_BLOCK128, TILEWRIGHT_SCALE_TENSOR}) {
      trial.spec.scaling = scaling;
      trial.device = device_name(132, 1, generation);
      const GemmPlan plan = plan_of(trial);
      EXPECT_THAT(plan.kernel, HasSubstr("_wgrad")) << describe(trial);
      EXPECT_THAT(plan.explanation, HasSubstr("A is read in place. B is read in place")) << describe(trial);
    }
  }
}

TEST(Plan, GivesEveryKernelAnEstimateOrAReason) {
  Trial trial = full_gpu_trial(4096, 4096, 4096);
  trial.spec.activation = TILEWRIGHT_SWIGLU;
  trial.spec.d.type = TILEWRIGHT_E4M3;
  trial.spec.output_scaling = TILEWRIGHT_SCALE_BLOCK128;
  const GemmPlan plan = plan_of(trial);
  EXPECT_THAT(plan.explanation, testing::StartsWith(plan.kernel + ": "));
  EXPECT_THAT(plan.explanation, HasSubstr("block128 output and reductions along rows need a tile"));
  for (const std::string& kernel : gemm_kernel_names()) {
    trial.kernel = kernel;
    if (is_accepted(trial)) {
      const GemmPlan forced = plan_of(trial);
      EXPECT_THAT(plan.explanation, HasSubstr(" us  " + forced.kernel + "\n"));
      EXPECT_GE(forced.estimated_microseconds, plan.estimated_microseconds) << kernel;
    } else {
      const std::string refusal = tilewright_last_error(), lead = "this problem: ";
      EXPECT_THAT(plan.explanation, HasSubstr("ruled out  " + kernel + ": " +
                                              refusal.substr(refusal.find(lead) + lead.size())));
    }
  }
}

// The search drops launches by a bound on their time. One that is forced in full meets no such bound.
TEST(Plan, PassesOverNoLaunchWithALowerEstimate) {
  std::mt19937 random(2);
  for (int shape = 0; shape < 20; ++shape) {
    const auto [m, n, k] = draw_shape(random);
    Trial trial = full_gpu_trial(m, n, k);
    const GemmPlan chosen = plan_of(trial);
    trial.kernel = chosen.kernel;
    EXPECT_EQ(plan_of(trial).estimated_microseconds, chosen.estimated_microseconds) << chosen.kernel;
    for (const std::string& kernel : gemm_kernel_names()) {
      for (const char* cluster : {"1x1", "2x1", "1x2", "2x2"}) {
        trial.kernel = kernel + "@transpose=0,split=1,streamk=0,cluster=" + cluster;
        if (!is_accepted(trial)) continue;
        EXPECT_GE(plan_of(trial).estimated_microseconds, chosen.estimated_microseconds) << describe(trial);
      }
    }
  }
}

TEST(Plan, ItsNameForcesTheSameLaunch) {
  for (Trial trial :
       {full_gpu_trial(8192, 8192, 8192), full_gpu_trial(1, 4096, 4096), full_gpu_trial(256, 256, 65536)}) {
    const GemmPlan chosen = plan_of(trial);
    trial.kernel = chosen.kernel;
    const GemmPlan forced = plan_of(trial);
    EXPECT_EQ(forced.kernel, chosen.kernel);
    EXPECT_EQ(forced.workspace_bytes, chosen.workspace_bytes);
    EXPECT_GT(chosen.estimated_microseconds, 0);
  }
}

TEST(Plan, RepacksOnlyTheOperandThatNeedsIt) {
  Trial trial = full_gpu_trial(4096, 4096, 4096);
  trial.spec.batch_invariant = true;  // so that the workspace holds nothing else
  EXPECT_EQ(plan_of(trial).workspace_bytes, 0U);
  trial.spec.b.padding = 1;
  const GemmPlan plan = plan_of(trial);
  EXPECT_THAT(plan.explanation, HasSubstr("A is read in place. B is first copied into the workspace"));
  EXPECT_THAT(plan.explanation, HasSubstr("Batch invariance rules out"));
  EXPECT_NEAR(static_cast<double>(plan.workspace_bytes), 4096 * 4096 * 2, 4096);
  std::size_t bytes = 0;
  EXPECT_TRUE(gemm_workspace_size(outline_of(trial.spec), options_of(trial), bytes));
  EXPECT_EQ(bytes, plan.workspace_bytes);
}

TEST(Plan, SlicesALongDepthUnderFewTilesUnlessToldNotToShare) {
  Trial trial = full_gpu_trial(256, 256, 65536);
  const GemmPlan plan = plan_of(trial);
  EXPECT_THAT(plan.explanation, HasSubstr("A second kernel reduces"));
  trial.kernel = plan.kernel.substr(0, plan.kernel.find('@')) + "@streamk=0";
  EXPECT_EQ(plan_of(trial).workspace_bytes, 0U);
}

TEST(Plan, GroupedGemmUsesTheDynamicSchedulerUnlessToldNotTo) {
  Trial trial = full_gpu_trial(8192, 4096, 1024);
  if (!is_hopper()) GTEST_SKIP() << "only Hopper's kernels have the dynamic scheduler";
  EXPECT_THAT(plan_of(trial).kernel, testing::Not(HasSubstr("deal")));
  trial.spec.grouping = TILEWRIGHT_GROUP_ROWS;
  trial.spec.batch = 32;
  trial.spec.offsets.assign(32, 0);
  EXPECT_THAT(plan_of(trial).kernel, HasSubstr("deal=1"));
  EXPECT_GT(plan_of(trial).workspace_bytes, 0U);
  trial.kernel = "sm90_16bit_128x256@deal=0";
  EXPECT_EQ(plan_of(trial).workspace_bytes, 0U);
  trial.kernel = plan_of(trial).kernel;
  EXPECT_EQ(plan_of(trial).workspace_bytes, 0U);
}

TEST(Plan, SaysWhenNothingRuns) {
  const GemmPlan plan = plan_of(full_gpu_trial(0, 8, 8));
  EXPECT_EQ(plan.kernel, "none");
  EXPECT_THAT(plan.explanation, HasSubstr("nothing is launched"));
}

}  // namespace
}  // namespace tilewright::test
