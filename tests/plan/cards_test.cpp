// The cost models follow a card's tensor cores.
#include <gtest/gtest.h>

#include <tilewright/gemm.hpp>

#include "gemm/cost_model.hpp"
#include "tuning/timings.hpp"

namespace tilewright::gemm_detail {
namespace {

TEST(Cards, GiveThePublishedRates) {
  const struct {
    const char* model;
    int capability, sms;
    double gigahertz, teraflops;
  } published[] = {{"NVIDIA A100-SXM4-80GB", 80, 108, 1.41, 312},
                   {"NVIDIA GeForce RTX 3090", 86, 82, 1.695, 71},
                   {"NVIDIA A10", 86, 72, 1.695, 125},
                   {"NVIDIA GeForce RTX 4090", 89, 128, 2.52, 165},
                   {"NVIDIA L40S", 89, 142, 2.52, 362},
                   {"NVIDIA H100 80GB HBM3", 90, 132, 1.83, 989},
                   {"NVIDIA H200", 90, 132, 1.83, 989},
                   {"NVIDIA H20", 90, 78, 1.83, 148},
                   {"NVIDIA H20-3e", 90, 78, 1.83, 148},
                   {"NVIDIA GeForce RTX 5060 Ti", 120, 36, 2.57, 47.4},
                   {"NVIDIA RTX PRO 6000 Blackwell Workstation Edition", 120, 188, 2.617, 504}};
  for (const auto& card : published) {
    const double peak = tensor_rates_of(card.model, card.capability).peak;
    EXPECT_NEAR(2e-3 * peak * card.sms * card.gigahertz, card.teraflops, 0.02 * card.teraflops) << card.model;
  }
}

void no_launch(const Arguments& /*arguments*/, const void* /*functor*/, void* /*stream*/) {}

// The TFLOP/s that the plan expects of 4096 cubed in bf16.
double expected_rate(const KernelConfig& config, const Device& device) {
  constexpr int size = 4096;
  GemmProblem problem;
  problem.m = problem.n = problem.k = size;
  problem.a = problem.d = row_major(nullptr, TILEWRIGHT_BF16, size);
  problem.b = column_major(nullptr, TILEWRIGHT_BF16, size);
  const Kernel kernel{"kernel", KernelTraits(config), no_launch, true};
  const Verdict verdict = judge(kernel, traits_of(lower(problem), true, {}), device);
  EXPECT_EQ(verdict.obstacle, "");
  return 2e-6 * size * size * size / verdict.plan.microseconds;
}

TEST(Cards, NoEstimateExceedsTheTensorCores) {
  Device h20 = fit::hopper_gpu(4000), geforce = fit::hopper_gpu(448);
  h20.tensor_rates = tensor_rates_of("NVIDIA H20", 90);
  geforce.capability = 120, geforce.sm_count = geforce.resident_clusters[0][1] = 36;
  geforce.tensor_rates = tensor_rates_of("NVIDIA GeForce RTX 5060 Ti", 120);
  const std::pair<KernelConfig, const Device*> cases[] = {
      {{Math::bits16, Form::cooperative, 128, 256}, &h20},
      {{Math::bits16, Form::mma_sync, 128, 256}, &geforce},
      {{Math::bits16, Form::tma_mma_sync, 128, 128}, &geforce}};
  for (const auto& [config, device] : cases) {
    const double peak = 2e-3 * device->tensor_rates.peak * device->sm_count * 1.83;
    EXPECT_LT(expected_rate(config, *device), peak);
    EXPECT_GT(expected_rate(config, *device), 0.7 * peak);
  }
}

}  // namespace
}  // namespace tilewright::gemm_detail
