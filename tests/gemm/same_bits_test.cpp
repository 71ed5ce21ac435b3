// A whole product has the same bits on the target as on the simulator, given the same launch and count of
// SMs. On a Hopper GPU that holds the simulator's arithmetic to the hardware's. On the simulator it shows
// that neither the order of the blocks nor the host's cores matter.
#include <gtest/gtest.h>

#include <algorithm>

#include "gemm/trial.hpp"

namespace tilewright::test {
namespace {

using namespace reference;

struct Product {
  const char* name;
  const char* kernel;  // clusters of one in stream-K: how many larger ones fit depends on a GPU's GPCs
  std::int32_t input, output;
  std::int32_t precision = TILEWRIGHT_PRECISION_DEFAULT, scaling = TILEWRIGHT_UNSCALED;
};

const Product products[] = {
    {"bf16", "sm90_16bit_128x256@cluster=2x1", TILEWRIGHT_BF16, TILEWRIGHT_BF16},
    {"bf16_stream_k", "sm90_16bit_128x256@cluster=1x1,streamk=1", TILEWRIGHT_BF16, TILEWRIGHT_F32},
    {"bf16_split_k", "sm90_16bit_16x128_swapped@split=3", TILEWRIGHT_BF16, TILEWRIGHT_F32},
    {"bf16_mma_sync", "sm80_16bit_128x256@streamk=0", TILEWRIGHT_BF16, TILEWRIGHT_F32},
    {"f16", "sm90_16bit_128x128_pingpong", TILEWRIGHT_F16, TILEWRIGHT_F32},
    {"tf32", "sm90_tf32_128x128@streamk=0", TILEWRIGHT_F32, TILEWRIGHT_F32, TILEWRIGHT_PRECISION_TF32},
    {"tf32x3", "sm90_tf32x3_128x256@streamk=0", TILEWRIGHT_F32, TILEWRIGHT_F32, TILEWRIGHT_PRECISION_TF32X3},
    {"e4m3_block128", "sm90_fp8_128x128@streamk=0", TILEWRIGHT_E4M3, TILEWRIGHT_F32,
     TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_BLOCK128},
    {"e4m3_block1x128", "sm90_fp8_128x128_wgrad@streamk=0", TILEWRIGHT_E4M3, TILEWRIGHT_F32,
     TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_BLOCK1X128},
    {"e5m2_rows", "sm90_fp8_128x128@streamk=0", TILEWRIGHT_E5M2, TILEWRIGHT_F32, TILEWRIGHT_PRECISION_DEFAULT,
     TILEWRIGHT_SCALE_ROW},
    {"e4m3_fast", "sm90_fp8fast_128x256@streamk=0", TILEWRIGHT_E4M3, TILEWRIGHT_F32,
     TILEWRIGHT_PRECISION_FAST},
};

Operands on_simulator(const Trial& trial, const Operands& before, const std::string& launch) {
  Operands after = before.copy_to(Memory::host);
  const std::string device = "sim:sm90,seed=7,sms=" + std::to_string(target_sm_count());
  GemmOptions options = options_of(trial);
  options.device = device.c_str();
  options.kernel = launch.c_str();
  EXPECT_TRUE(gemm_workspace_size(after.problem(), options, options.workspace_bytes));
  const Buffer workspace(Memory::host, options.workspace_bytes);
  options.workspace = workspace.data();
  const Status status = run_gemm(after.problem(), options);
  EXPECT_TRUE(status) << status.message();
  return after;
}

class SameBits : public testing::TestWithParam<Product> {};

TEST_P(SameBits, AsOnTheSimulator) {
  const Product& product = GetParam();
  Trial trial{.spec = plain_spec(200, 264, is_simulated() ? 776 : 2056, product.input, product.output),
              .kernel = product.kernel};
  trial.spec.precision = product.precision;
  trial.spec.set_scaling(product.scaling);
  trial.spec.alpha = 0.3F, trial.spec.beta = 0.7F, trial.spec.has_bias = true;

  const std::vector<std::string> built = gemm_kernel_names();
  if (std::ranges::count(built, trial.kernel.substr(0, trial.kernel.find('@'))) == 0)
    GTEST_SKIP() << "this build lacks the kernel";
  if (!is_hopper()) GTEST_SKIP() << "the models are Hopper's";
  GemmPlan plan;
  const Status planned = query_gemm(outline_of(trial.spec), options_of(trial), plan);
  ASSERT_TRUE(planned) << planned.message();

  const Operands before = inputs_of(trial);
  const Operands target = run_once(trial, before), simulated = on_simulator(trial, before, plan.kernel);
  EXPECT_EQ(describe_mismatches(check(before, target).tally), "");
  const Buffer &ours = simulated.buffer(Role::d), &theirs = target.buffer(Role::d);
  const std::byte* const first = std::mismatch(ours.data(), ours.data() + ours.size(), theirs.data()).first;
  EXPECT_EQ(static_cast<std::size_t>(first - ours.data()), ours.size())
      << "the first byte of D that differs; " << describe(trial);
}

INSTANTIATE_TEST_SUITE_P(Whole, SameBits, testing::ValuesIn(products),
                         [](const auto& product) { return product.param.name; });

}  // namespace
}  // namespace tilewright::test
