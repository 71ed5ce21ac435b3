// Reading a sweep, and fitting the cost model to it.
#include "tuning/fit.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <tilewright/gemm.hpp>

#include "gemm/plan.hpp"
#include "tuning/layer_row.hpp"

namespace tilewright::fit {
namespace {

constexpr std::string_view header =
    "family,dtype,a_major,b_major,groups,m,n,k,epilogue,contender,us,kernel,outcome\n";

const gemm_detail::Device& h100() {
  static const gemm_detail::Device card = hopper_gpu(3352);
  return card;
}

std::vector<SweptRow> read_text(const std::string& text, const CostModel& model = gemm_cost_model()) {
  const std::string path =
      testing::TempDir() + "sweep_" + testing::UnitTest::GetInstance()->current_test_info()->name() + ".csv";
  std::ofstream(path) << text;
  const std::shared_ptr<void> removal(nullptr, [&](void*) { std::filesystem::remove(path); });
  return model.read(path, h100());
}

std::vector<SweptRow> small_sweep() {
  return read_text(
      std::string(header) +
      "x,bf16,k,k,1,16,4096,4096,none,a,11,\"sm90_16bit_16x128_swapped@cluster=1x1,split=4\",ok\n"
      "x,bf16,k,k,1,16,4096,4096,none,b,12,sm90_16bit_16x128_swapped@streamk=1,ok\n"
      "x,bf16,k,k,1,16,4096,4096,none,c,1,sm90_gone@split=1,ok\n"
      "x,bf16,k,k,1,16,4096,4096,none,d,1,sm90_16bit_128x128@split=1,WRONG\n"
      "x,bf16,k,k,1,4096,4096,4096,bias_gelu,a,200,sm90_16bit_128x256@cluster=2x1,ok\n");
}

TEST(Fit, ReadsTheLaunchesThatWereTimed) {
  const std::vector<SweptRow> rows = small_sweep();
  ASSERT_EQ(rows.size(), 2U);
  ASSERT_EQ(rows[0].timings.size(), 2U);
  EXPECT_THAT(rows[0].timings[0].launch, testing::HasSubstr("split=4"));
  EXPECT_THAT(rows[0].timings[1].launch, testing::HasSubstr("streamk=1"));
  EXPECT_EQ(rows[0].timings[1].microseconds, 12);

  using namespace gemm_detail;
  GemmProblem problem;
  problem.m = problem.n = problem.k = 4096;
  problem.a = problem.d = row_major(nullptr, TILEWRIGHT_BF16, 4096);
  problem.b = column_major(nullptr, TILEWRIGHT_BF16, 4096);
  problem.activation = TILEWRIGHT_GELU_TANH;
  const Kernel kernel{"kernel", KernelTraits({Math::bits16, Form::cooperative, 128, 256}),
                      [](const Arguments&, const void*, void*) {}, true};
  const ProblemTraits fused = traits_of(lower(problem), true, {});
  EXPECT_TRUE(fused.activated);
  EXPECT_DOUBLE_EQ(rows[1].timings.at(0).estimate(gemm_cost_model().built),
                   judge(kernel, fused, h100(), parse_choices("cluster=2x1")).plan.microseconds);
}

TEST(Fit, LearnsWhicheverLaunchIsTheFaster) {
  for (const int faster : {0, 1}) {
    std::vector<SweptRow> rows = small_sweep();
    rows[0].timings[faster].microseconds = 14;
    rows[0].timings[1 - faster].microseconds = 19;
    const RateValues rates = improve(gemm_cost_model().built, rows, 30);
    EXPECT_EQ(pick(rows[0], rates).chosen, &rows[0].timings[faster]);
    EXPECT_NEAR(rows[0].timings[faster].estimate(rates), 14, 0.5);
  }
}

TEST(Fit, RefusesWhatIsNoSweep) {
  const std::pair<std::string, const char*> mistakes[] = {
      {"", "no column 'family'"},
      {std::string(header), "no timing of a Hopper kernel"},
      {std::string(header) + "x,bf16,k,k,1,16", ".csv:2: it has 6 cells"},
      {std::string(header) + "x,bf16,k,k,1,8,8,8,none,a,\"1,5\",sm90_16bit_128x128@split=1,ok",
       "us is '1,5'"},
      {std::string(header) + "x,bf17,k,k,1,8,8,8,none,a,1,sm90_16bit_128x128@split=1,ok", "dtype is 'bf17'"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { read_text(mistake.first); },
                testing::ThrowsMessage<std::exception>(testing::HasSubstr(mistake.second)));
  }
}

TEST(LinearFit, TimesThePlansChoiceFirstAndReadsEveryLaunchBack) {
  if (!TILEWRIGHT_WITH_LINEAR_KERNELS) GTEST_SKIP() << "this build has no linear kernels";
  const CostModel model = linear_cost_model();
  for (const char* tokens : {"1", "16", "48"}) {
    const LayerRow row({2, {"int4", tokens, "4608", "3584", "1", "0"}}, "layers.csv");
    const std::vector<std::string> launches = launches_to_time(row, h100(), 10);
    ASSERT_EQ(std::set(launches.begin(), launches.end()).size(), 10U);
    const gemm_detail::LinearPlan planned = plan_linear(row.traits(), h100(), nullptr);
    EXPECT_EQ(launches[0], name_of(planned));

    std::string text = fmt::format("{},us,kernel\n{},1,gemm\n", layer_header, row.csv());
    for (const std::string& launch : launches) {
      const gemm_detail::LinearPlan forced = plan_linear(row.traits(), h100(), launch.c_str());
      EXPECT_EQ(name_of(forced), launch);
      text += fmt::format("{},{},{}\n", row.csv(), 1.5 * forced.microseconds, io::csv_cell(launch));
    }
    const std::vector<SweptRow> rows = read_text(text, model);
    ASSERT_EQ(rows.size(), 1U);
    ASSERT_EQ(rows[0].timings.size(), 10U);
    EXPECT_DOUBLE_EQ(rows[0].timings[0].estimate(model.built), planned.microseconds);
    EXPECT_NEAR(rows[0].timings[0].estimate(improve(model.built, rows, 30)) / planned.microseconds, 1.5, 0.1);
  }
}

TEST(LinearFit, NamesTheCellAtFault) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"int3,1,64,64,0,0,5,gemm", ".csv:2: 'int3' is not a weight's format"},
      {"int4,0,64,64,0,0,5,gemm", "'0' is not a number from 1 to 4096"},
      {"int4,1,64,64,yes,0,5,gemm", "'yes' is not a number from 0 to 1"},
      {"plain,1,64,64,0,0,5,gemm", "no timing of a linear kernel"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(
        [&] { read_text(fmt::format("{},us,kernel\n{}", layer_header, mistake.first), linear_cost_model()); },
        testing::ThrowsMessage<std::exception>(testing::HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace tilewright::fit
